"""Formations with a noisy leader, new slots and rough airframe files."""

import numpy as np
import pytest
from support.operator import STILL, Operator

from tercel.core.gains import default_gains
from tercel.core.native import lib
from tercel.hil.formation.flight import fly_formation
from tercel.hil.formation.laws import plan
from tercel.hil.formation.leader import Leader
from tercel.hil.formation.scenario import load_formation
from tercel.hil.scenario.belief import ROUGH

CALM = load_formation("quad-formation").changed(duration=14, scoring={"start": 7}, **STILL)


def flown(formation, **options):
    """The figures, and each vehicle's body rate over the scoring window, in deg/s."""
    result = fly_formation(formation, target="host", files=False, record=True, **options)
    assert result.failure is None
    turns = np.diff(result.truth["attitude"][700:].astype(float), axis=0)
    return result.info, np.degrees(200 * np.linalg.norm(turns, axis=2))


def rms(values):
    return np.sqrt(np.mean(values**2))


def test_noise_in_the_leaders_beacons_does_not_rock_the_followers(monkeypatch):
    exact = Leader.inputs
    noise = np.random.default_rng(0).normal
    deviations = np.array([0.03, 0.1, 1])[:, None, None]
    monkeypatch.setattr(
        Leader,
        "inputs",
        lambda self, rounds, motion: exact(self, rounds, noise(motion, deviations)),
    )
    info, rates = flown(CALM)
    assert rms(rates) < 12 and info["position_rms_m"] < 0.3


def test_a_new_slot_makes_no_step_in_the_command():
    _, rates = flown(CALM.changed(swaps=[{"at": 8, "vehicles": [1, 3]}]))
    assert rates.max() < 70


@pytest.mark.parametrize("airframe", ["x500", "octo-10kg"])
def test_a_formation_on_rough_files_is_calm(airframe):
    rough = load_formation(CALM, airframe).changed(belief=ROUGH)
    told = [plan(rough).told(seed).shared["AF_THRUST_MAX"] for seed in (1, 2)]
    assert told[0] != told[1]
    info, rates = flown(rough)
    assert rms(rates) < 3 and info["position_rms_m"] < 0.25


def test_the_firmwares_rule_gives_softer_gains_for_a_guess():
    known, guessed = (
        default_gains(CALM.airframe.changed(uncertainty=factor).parameters) for factor in (1.3, 2)
    )
    assert plan(CALM).shared["FORM_KP"] == pytest.approx(known["FORM_KP"])
    assert guessed["FORM_KP"] == pytest.approx(known["FORM_KP"] / 2, rel=0.01)
    for gains in known, guessed:
        assert gains["FORM_LAG_H"] == pytest.approx(3 / gains["FORM_POLE"], rel=0.03)


def test_the_soft_gains_reach_a_formation_in_flight():
    vehicle = Operator({"FORM_LAW": 1}, airframe="x500").take_off()
    member = vehicle.core.formation.member
    before = member.settings.tracking.position_gain
    member.network.slot[0] = 7
    assert lib.tc_retune_soften(vehicle.core)
    vehicle.fly(0.5)
    assert member.settings.tracking.position_gain == pytest.approx(before / 2, rel=0.01)
    assert member.network.slot[0] == 7
