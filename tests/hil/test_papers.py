import json

import numpy as np
import pytest

from tercel.core.errors import InputError
from tercel.hil.gains import read_gains
from tercel.hil.papers import at_most, reproduce, smaller
from tercel.hil.studies.swarm import minimise, place_nodes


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
    assert by_name["Error: type-2 against no network"]["holds"]
    assert 0 < abs(by_name["Error: type-2 against type-1"]["measured"] - 1) < 0.1
    assert not by_name["Error: type-2 against type-1 that learns 25 % faster"]["holds"]
    assert by_name["Actuator activity with the printed gains"]["measured"] > 50


@pytest.mark.slow
def test_the_other_single_vehicle_papers_have_claims_that_hold_and_claims_that_fail():
    for claims in reproduce(["pso", "slung-load"]).values():
        assert {claim.holds for claim in claims} == {True, False}


def test_the_swarm_finds_the_deepest_of_many_hollows():
    def rastrigin(place):
        return float(np.sum((place - 1) ** 2 + 10 - 10 * np.cos(2 * np.pi * (place - 1))))

    best, cost = minimise(rastrigin, np.full(2, -5.0), np.full(2, 5.0), np.random.default_rng(0))
    assert best == pytest.approx([1, 1], abs=1e-3)
    assert cost < 1e-3


def test_placed_nodes_fit_better_than_no_network_and_make_a_gain_file(tmp_path):
    placement = place_nodes("gusty-circle", out=tmp_path / "nodes.toml")
    assert placement.fit_error["after"] < 0.3 * placement.fit_error["no_network"]
    assert read_gains(tmp_path / "nodes.toml") == placement.gains
    assert len(placement.gains) == 30
