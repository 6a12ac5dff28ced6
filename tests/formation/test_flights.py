"""Whole formations on the rig."""

import json

import numpy as np
import pytest
from pyulog import ULog

from tercel.bench.formations import closest_in_swaps, grid
from tercel.built import dialect
from tercel.hil.formation.compare import compare_formation
from tercel.hil.formation.flight import fly_formation
from tercel.hil.formation.laws import plan
from tercel.hil.formation.scenario import load_formation
from tercel.hil.formation.scored import ScoredFormation, formation_figures

FULL = load_formation("quad-formation")
QUADS = FULL.changed(plant="identified")
WINGS = load_formation("wing-formation")


def positions(formation, law="formation", duration=None):
    rig = ScoredFormation(plan(formation, law), duration=duration)
    with rig.open() as fleet:
        return np.concatenate([chunk.positions for chunk in rig.fly(fleet)]), rig.info(fleet)


@pytest.mark.parametrize(("formation", "paper"), [(QUADS, "rbf"), (FULL, "rbf"), (WINGS, "gp")])
def test_formation_has_a_quarter_of_the_error_of_the_papers_repaired_law(formation, paper):
    laws = compare_formation(formation, ["formation", f"{paper}-consensus"], plants=1).laws
    ours, theirs = (law["position_rms_m"] for law in laws.values())
    assert ours < min(theirs / 4, 0.1)


def test_holding_old_messages_costs_the_papers_law_metres():
    held, predicted = (
        formation_figures(plan(WINGS, "gp-consensus", {"FORM_PREDICT": on}), duration=60)
        for on in (0, 1)
    )
    assert held["position_rms_m"] > 5 * predicted["position_rms_m"]


@pytest.mark.parametrize("formation", [QUADS, WINGS])
def test_vehicles_that_swap_slots_keep_apart_only_with_the_avoidance(formation):
    assert min(closest_in_swaps(formation, 5)) > formation.separation
    swapping = formation.changed(swaps=[{"at": 3, "vehicles": [1, 3]}], scoring={"start": 55})
    swapping = swapping.changed(duration=60)
    assert formation_figures(plan(swapping))["position_peak_m"] < 0.5
    blind = formation_figures(plan(swapping, gains={"FORM_SPACING": 0}))
    assert blind["closest_approach_m"] < formation.separation / 2
    assert "came within" in blind["warnings"][0]


@pytest.mark.slow
@pytest.mark.parametrize("formation", [FULL, WINGS])
def test_a_hundred_swaps_keep_the_separation(formation):
    assert min(closest_in_swaps(formation, 100)) > formation.separation


def test_clocks_agree_through_delay_jitter_and_drift():
    radio = {"delay": 0.3, "jitter": 0.02, "clock_drift": 2e-4}
    assert formation_figures(plan(QUADS.changed(radio=radio)))["clock_error_max_ms"] < 25
    assert formation_figures(plan(QUADS.changed(radio={"delay": 0.3})))["clock_error_max_ms"] < 1


def test_the_radio_loses_and_delays_what_it_is_told_to():
    rig, arrived, sent = ScoredFormation(plan(QUADS), duration=30), [], np.zeros(3000, int)
    find = rig._channel.arrivals
    rig._channel.arrivals = lambda now: arrived.append(find(now).copy()) or arrived[-1]
    with rig.open() as fleet:
        for chunk in rig.fly(fleet):
            sent[chunk.rounds] = chunk.packets["size"][:, 0] > 0
    from_leader = np.array([leader_frames(rig, found) for found in arrived])
    assert sent.sum() == pytest.approx(600, abs=1)
    assert from_leader.sum() == pytest.approx(0.8 * 600, abs=30)
    assert sent[np.flatnonzero(from_leader) - 10].all()


def leader_frames(rig, found):
    packets = rig._channel._packets
    return ((found[1] - packets.ctypes.data) // packets.itemsize % 5 == 0).sum()


@pytest.mark.parametrize("law", ["formation", "rbf-consensus"])
def test_quadrotors_hold_their_places_without_a_leader_and_rejoin(law):
    cut = QUADS.changed(radio={"outages": [{"at": 10, "lasts": 20, "vehicle": 0}]})
    places, info = positions(cut.changed(scoring={"start": 50}), law)
    assert np.ptp(places[2200:2900], axis=0).max() < 0.15
    assert info["leader_lost_s"] == pytest.approx(15, abs=0.6)
    assert info["position_peak_m"] < (0.1 if law == "formation" else 4)
    assert "lost the leader" in info["warnings"][-1]


def test_wings_circle_without_a_leader_and_stay_apart():
    places, info = positions(
        WINGS.changed(radio={"outages": [{"at": 10, "lasts": 500, "vehicle": 0}]}), duration=90
    )
    assert np.ptp(places[2000:], axis=0).max() < 320
    assert np.linalg.norm(np.diff(places[2000:], axis=0), axis=2).min() > 0.1
    assert info["closest_approach_m"] > WINGS.separation


def test_only_the_graph_carries_the_leaders_news():
    cut = QUADS.changed(radio={"outages": [{"at": 5, "lasts": 99, "vehicle": 3}]})
    assert formation_figures(plan(cut), duration=15)["warnings"][-1].startswith("Vehicle 4 lost")


def test_a_position_bias_shows_as_error_of_its_own_size():
    biased = formation_figures(
        plan(grid(QUADS, 16).changed(sensors={"position_bias": 0.2})), duration=15
    )
    assert biased["position_rms_m"] == pytest.approx(0.2 * 3**0.5, rel=0.3)


def test_two_hundred_vehicles_hold_their_grid():
    info = formation_figures(plan(grid(QUADS, 200).changed(duration=12, scoring={"start": 10})))
    assert info["position_rms_m"] < 0.2
    assert not info["warnings"]


def test_four_emulated_boards_give_the_hosts_digest():
    swapping = FULL.changed(swaps=[{"at": 0.8, "vehicles": [1, 3]}])
    host, boards, other = (
        fly_formation(swapping, target=target, seed=seed, duration=1.5, files=False).info
        for target, seed in (("host", 0), ("fmuv5", 0), ("host", 1))
    )
    assert boards["output_digest"] == host["output_digest"] != other["output_digest"]
    assert not boards["warnings"]


def test_fly_writes_a_log_a_report_and_the_radios_frames(tercel, tmp_path):
    done = tercel(
        "fly", "quad-formation", "--target", "host", "--duration", 3, "--out", "run", "--json"
    )
    info = json.loads(done.stdout)
    assert (done.returncode, info["law"], info["ticks"]) == (0, "formation", 3000)
    assert {"attitude_rms_deg", "activity_pct", "output_digest", "itae", "itse"} <= set(info)

    log = ULog(str(tmp_path / "run/flight.ulg"))
    errors = np.array(
        [
            [log.get_dataset(f"member_{n}").data[f"error[{a}]"] for a in range(3)]
            for n in (1, 2, 3, 4)
        ]
    )
    squares = (errors**2).sum(axis=1)
    assert squares[:, 100:].mean() ** 0.5 == pytest.approx(info["position_rms_m"], rel=1e-4)
    assert (squares @ np.arange(300)).mean() / 1e4 == pytest.approx(info["itse"], rel=1e-4)

    parser = dialect.MAVLink(None)
    parser.robust_parsing = True
    messages = parser.parse_buffer((tmp_path / "run/link.tlog").read_bytes()[8:150])
    assert messages[0].get_type() == "TERCEL_BEACON"
    assert '"frames"' in (tmp_path / "run/report.html").read_text(encoding="utf-8")
