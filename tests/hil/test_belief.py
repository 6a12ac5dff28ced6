"""The firmware is told a file, and the plant flies the truth."""

import numpy as np
import pytest

from tercel.airframe import load_airframe
from tercel.core.errors import InputError
from tercel.hil.campaign.draw import calm_scenario, with_a_rough_file
from tercel.hil.gains import configure
from tercel.hil.plant import Plant
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.hil.studies.variation import Variation

X500 = load_scenario("attitude", "x500")
NAMES = ("AF_THRUST_MAX", "AF_INERTIA_X", "AF_MOTOR_LAG")


def told_over_true(scenario, seed):
    told = configure(scenario, seed=seed).parameters
    world = Plant(scenario, seed).world
    true = scenario.airframe.motors.thrust_max, world["body"]["inertia"][0], world["rotors"]["lag"]
    return np.array([told[name] for name in NAMES]) / true


def test_a_belief_changes_the_firmware_and_its_gains_and_not_the_plant():
    wrong = X500.changed(belief={"thrust": 1.5, "inertia": 0.5, "motor_lag": 2})
    told, exact = configure(wrong).parameters, configure(X500).parameters
    assert [told[name] / exact[name] for name in NAMES] == pytest.approx([1.5, 0.5, 2])
    assert told["CAS_D_R"] != exact["CAS_D_R"]
    assert Plant(wrong, 3).world.tobytes() == Plant(X500, 3).world.tobytes()
    assert simulate(wrong, duration=0.1).parameters == told


def test_a_belief_may_be_another_file(tmp_path):
    (tmp_path / "guess.toml").write_text('version = 1\nbase = "x500"\nmass = 1.6')
    text = 'version = 1\nairframe = "x500"\nbelief.airframe = "guess.toml"'
    (tmp_path / "s.toml").write_text(text)
    scenario = load_scenario(tmp_path / "s.toml")
    assert (scenario.airframe.mass, configure(scenario).parameters["AF_MASS"]) == pytest.approx(
        (2, 1.6)
    )


def test_a_file_with_other_rotors_is_refused():
    with pytest.raises(InputError, match="has 8 rotors"):
        X500.changed(belief={"airframe": load_airframe("eight-rotor")})


@pytest.mark.parametrize(
    "scenario_of",
    [
        lambda seed: Variation().draw(X500, seed)[1],
        lambda seed: with_a_rough_file(calm_scenario("x500")),
    ],
    ids=["sweep", "campaign"],
)
def test_by_default_the_file_is_as_wrong_as_a_users(scenario_of):
    errors = np.array([told_over_true(scenario_of(seed), seed) for seed in range(60)])
    assert errors.min(axis=0) == pytest.approx([0.6, 0.5, 0.5], rel=0.1)
    assert errors.max(axis=0) == pytest.approx([1.7, 2, 2], rel=0.1)


def test_an_exact_file_is_told_as_it_is():
    scenario = Variation(exact_file=True).draw(X500, 0)[1]
    assert configure(scenario).parameters == configure(X500).parameters


def test_a_fixed_thrust_that_could_not_hover_is_refused():
    with pytest.raises(InputError, match="could not hover"):
        load_scenario("attitude").changed(belief={"thrust": 0.3})
