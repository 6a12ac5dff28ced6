"""Parameters, the reference filter, and inputs that no sane sensor gives."""

import math

import numpy as np
import pytest
from scipy import signal
from scipy.spatial.transform import Rotation

from tercel.airframe import load_airframe
from tercel.core.errors import InputError
from tercel.core.flight import Flight, ParameterError
from tercel.core.table import ATTITUDE_LAWS, INPUT, OUTPUT, PARAMETERS

AIRFRAME = load_airframe("eight-rotor").parameters


def armed(**parameters):
    flight = Flight(AIRFRAME | parameters)
    flight.arm_in_rig_mode()
    return flight


def steady(ticks, **fields):
    inputs = np.zeros(ticks, INPUT.dtype)
    level = {"attitude": [1, 0, 0, 0], "setpoint_attitude": [1, 0, 0, 0], "setpoint_thrust": 1}
    for name, value in (level | fields).items():
        inputs[name] = INPUT.fields[name].encode(value)
    return inputs


def reference(setpoint, ticks):
    outputs = armed().run(steady(ticks, setpoint_attitude=setpoint.as_quat(scalar_first=True)))
    return Rotation.from_quat(OUTPUT.decode(outputs, "reference"), scalar_first=True)


@pytest.mark.parametrize(("axis", "pole"), [(0, 10), (1, 10), (2, 4)])
def test_a_small_step_passes_through_a_triple_pole(axis, pole):
    flown = reference(Rotation.from_rotvec(0.1 * np.eye(3)[axis]), 3000).as_rotvec()[:, axis]
    _, expected = signal.step(([], [-pole] * 3, pole**3), T=np.arange(3000) / 1000)
    np.testing.assert_allclose(flown, 0.1 * expected, atol=4e-4)


def test_half_a_turn_keeps_to_the_rate_limit_and_arrives():
    setpoint = Rotation.from_rotvec([3.1, 0, 0])
    flown = reference(setpoint, 3000)
    assert (flown[:-1].inv() * flown[1:]).magnitude().max() * 1000 < 1.15 * 3.84
    assert (flown[-1].inv() * setpoint).magnitude() < 1e-4


def test_nothing_turns_until_armed():
    assert not Flight(AIRFRAME).run(steady(5))["motors"].any()
    assert armed().run(steady(5))["motors"].all()


def test_a_core_with_no_airframe_does_not_arm():
    with pytest.raises(InputError, match="no airframe"):
        Flight({}).arm_in_rig_mode()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AF_MASS", math.nan),
        ("AF_MASS", -1),
        ("LAG_K_R", math.inf),
        ("LAG_K_R", 1e39),
        ("AF_ROTORS", 4.5),
        ("ATT_LAW", 15),
    ],
)
def test_a_bad_value_is_refused_and_changes_nothing(name, value):
    flight = Flight(AIRFRAME)
    before = flight.parameters
    with pytest.raises(ParameterError, match=name):
        flight.set(name, value)
    assert flight.parameters == before


def test_a_gain_that_its_format_cannot_hold_is_given_its_true_range():
    with pytest.raises(ParameterError, match=r"CAS_D_Y = 10 .* 0 to 4\.09") as refusal:
        Flight(AIRFRAME | {"AF_INERTIA_Z": 0.4, "CAS_D_Y": 10})
    Flight(AIRFRAME | {"AF_INERTIA_Z": 0.4, refusal.value.name: 4.09})


def test_only_the_law_can_change_in_flight():
    flight = armed()
    with pytest.raises(InputError, match="disarm first"):
        flight.set("LAG_K_R", 20)
    flight.set("ATT_LAW", ATTITUDE_LAWS["cascade"].id)
    assert flight.run(steady(1))["law"] == ATTITUDE_LAWS["cascade"].id


def test_each_end_of_every_range_is_taken_or_refused_by_name():
    for name, row in PARAMETERS.items():
        for value in (row.minimum, row.maximum):
            flight = Flight(AIRFRAME)
            try:
                flight.set(name, value)
                flight.arm_in_rig_mode()
            except InputError:
                continue
            motors = OUTPUT.decode(flight.run(steady(8)), "motors")
            assert motors.min() >= 0 and motors.max() <= 1, name


@pytest.mark.parametrize("law", ATTITUDE_LAWS)
def test_wild_inputs_are_counted_and_keep_the_motors_in_range(law):
    words = np.random.default_rng(5).integers(-(2**31), 2**31, (3000, INPUT.dtype.itemsize // 4))
    inputs = words.astype("<i4").view(INPUT.dtype)[:, 0]
    inputs["hardware"] = inputs["fresh"] = 0
    inputs["setpoint_kind"] = np.arange(3000) // 1000
    outputs = armed(ATT_LAW=ATTITUDE_LAWS[law].id).run(inputs)
    motors = OUTPUT.decode(outputs, "motors")
    assert motors.min() > 0.14 and motors.max() <= 1
    assert outputs["saturations"][-1] > 0
