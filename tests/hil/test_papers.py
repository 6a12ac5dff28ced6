import json
from functools import cache

import numpy as np
import pytest

from tercel.core.errors import InputError
from tercel.hil.gains import read_gains
from tercel.hil.papers import at_most, paper_names, reproduce, smaller
from tercel.hil.studies.swarm import minimise
from tercel.hil.studies.tune import tune

VERDICTS = {
    "eight-rotor": {
        "Error: type-2 against no network": True,
        "Error: type-2 against type-1": True,
        "Error: type-2 against type-1 that learns 25 % faster": False,
        "Overshoot: type-2 against no network": True,
        "Overshoot: type-2 against type-1": True,
        "Steady error: type-1 against no network": True,
        "Rise time: no network against type-1": False,
        "Error with motor lag: type-2 against the others": False,
        "Actuator activity with the printed gains": False,
    },
    "fixed-wing-gp": {
        "RMS error of the Gaussian process, f1 against the labels": True,
        "RMS error of the Gaussian process, f2 against the truth": False,
        "RMS error of the network, f1 against the labels": True,
        "RMS error of the network, f2 against the truth": True,
        "RMS error of the cubic, f1 against the labels": True,
        "RMS error of the cubic, f2 against the truth": True,
        "f1: Gaussian process against network": False,
        "f1: Gaussian process against cubic": True,
        "f2: Gaussian process against network": True,
        "f2: Gaussian process against cubic": True,
        "f1's largest error over its uniform bound": False,
        "f2's largest error over its uniform bound": True,
        "Consensus error after 60 s, Gaussian process": True,
        "Consensus error after 60 s, network": True,
        "Consensus error, Gaussian process against no model": True,
        "Consensus error, cubic against no model": False,
        "The bound with actuator lags and limits, which the paper omits": False,
    },
    "pso": {
        "Position errors converge without the swarm": True,
        "Convergence time: with the swarm against without": False,
        "Fit of the position network: with against without": True,
        "Error on gusty-circle: with against without": True,
        "Fit of the attitude network: with against without": True,
        "Error on attitude: with against without": True,
    },
    "quadrotor-consensus": {
        "Height ITAE, estimation error against sigma (all hear the leader)": True,
        "Height ITAE, sigma against nominal (all hear the leader)": True,
        "Cut in height ITAE against sigma (all hear the leader)": True,
        "Cut in height ITSE against sigma (all hear the leader)": False,
        "Height ITAE, estimation error against sigma (the printed graph)": True,
        "Height ITAE, sigma against nominal (the printed graph)": True,
        "Cut in height ITAE against sigma (the printed graph)": False,
        "Cut in height ITSE against sigma (the printed graph)": False,
        "Largest ITAE over the smallest, among the vehicles (the printed graph)": False,
        "Height ITAE itself": False,
        "Height ITAE, with the estimation-error term against without": False,
        "The printed horizontal gains hold the formation: RMS error": False,
        "The coupling gain that the proof needs": False,
        "The graph, as the proof needs": False,
    },
    "slung-load": {
        "Horizontal RMS error in hover, in 2 to 15 m/s of wind": False,
        "Vertical RMS error in hover, in 2 to 15 m/s of wind": True,
        "Horizontal RMS error in hover, in 2 m/s": False,
        "Recovery from a knock, median flight": True,
        "Recovery from a knock, worst flight": False,
        "Attitude error of the printed vehicle and gains, under 0.3 rad/s^2": True,
        "Attitude error of the printed vehicle and gains, under 0.3 N m": False,
        "Delay margin": False,
    },
}
"""Whether each claim holds. The manual reports these, so change both together."""

reproduced = cache(reproduce)


def test_a_claim_holds_only_on_its_measurement():
    assert [smaller("", figure, 1).holds for figure in (0.9, 0.99, 1.1)] == [True, False, False]
    assert [at_most("", 2, figure, "s").holds for figure in (1.9, 2.1)] == [True, False]


def test_an_unknown_paper_is_refused():
    with pytest.raises(InputError, match="eight-rotor"):
        reproduce(["nine-rotor"])


def test_the_network_helps_but_type_two_does_not_and_the_printed_gains_chatter(tercel):
    claims = json.loads(tercel("reproduce", "eight-rotor", "--json").stdout)["claims"]
    by_name = {claim["claim"]: claim for claim in claims}
    assert all(claim["paper"] == "eight-rotor" and claim["published"] for claim in claims)
    assert {name: claim["holds"] for name, claim in by_name.items()} == VERDICTS["eight-rotor"]
    assert 0 < abs(by_name["Error: type-2 against type-1"]["measured"] - 1) < 0.1
    assert by_name["Actuator activity with the printed gains"]["measured"] > 50


def test_every_paper_has_its_verdicts_listed():
    assert sorted(VERDICTS) == sorted(paper_names())


@pytest.mark.slow
@pytest.mark.parametrize("paper", [paper for paper in VERDICTS if paper != "eight-rotor"])
def test_each_claim_of_the_slower_papers_has_its_verdict(paper):
    result = reproduced(paper)
    verdicts = VERDICTS[paper]
    assert [(claim.claim, claim.holds) for claim in result.papers[paper]] == list(verdicts.items())
    assert f"{paper}: {sum(verdicts.values())} of {len(verdicts)}" in repr(result)


@pytest.mark.slow
def test_the_quadrotor_papers_headline_cut_is_reproduced():
    claims = reproduced("quadrotor-consensus").papers["quadrotor-consensus"]
    measured = {claim.claim: claim.measured for claim in claims}
    cut = measured["Cut in height ITAE against sigma (all hear the leader)"]
    assert cut == pytest.approx(45, abs=3)


def test_the_swarm_finds_the_deepest_of_many_hollows():
    def rastrigin(place):
        return float(np.sum((place - 1) ** 2 + 10 - 10 * np.cos(2 * np.pi * (place - 1))))

    best, cost = minimise(rastrigin, np.full(2, -5.0), np.full(2, 5.0), np.random.default_rng(0))
    assert best == pytest.approx([1, 1], abs=1e-3)
    assert cost < 1e-3


def test_placed_nodes_fit_better_than_no_network_and_make_a_gain_file(tmp_path):
    placement = tune("gusty-circle", optimiser="pso", out=str(tmp_path / "nodes.toml"))
    assert placement.fit_error["after"] < 0.3 * placement.fit_error["no_network"]
    assert read_gains(tmp_path / "nodes.toml") == placement.gains
    assert len(placement.gains) == 30
