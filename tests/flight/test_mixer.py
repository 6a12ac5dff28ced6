"""The mixer, judged by what its motor commands would really do."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from tercel.airframe import load_airframe
from tercel.core.fixed import from_fixed, to_fixed
from tercel.core.flight import Flight, ParameterError
from tercel.core.native import ffi, lib

LOPSIDED = [
    {"x": 0.14, "y": 0.22, "turns": "ccw"},
    {"x": -0.2, "y": -0.15, "turns": "ccw"},
    {"x": 0.14, "y": -0.22, "turns": "cw"},
    {"x": -0.2, "y": 0.15, "turns": "cw"},
]
EVEN = ["quad-x", "hex", "octo", "coaxial-octo"]
share = st.floats(-1, 1)


@cache
def vehicle(layout, curve=1.0):
    changes = {"rotors": LOPSIDED, "arm": None} if layout == "custom" else {}
    airframe = load_airframe("eight-rotor").changed(
        layout=layout, motors={"thrust_max": 7, "curve": curve}, **changes
    )
    return airframe, Flight(airframe.parameters)


def mix(layout, torque, thrust, curve=1.0):
    """What the mixer says that it applied, what its commands give, and each rotor's load."""
    airframe, flight = vehicle(layout, curve)
    result = ffi.new("tc_mix *")
    lib.tc_mixer_mix(
        ffi.addressof(flight.pointer.airframe, "mixer"),
        to_fixed(torque, 27).tolist(),
        int(to_fixed(thrust, 27)),
        result,
    )
    commands = from_fixed(list(result.motors), 30)[: len(airframe.geometry)]
    loads = (1 - curve) * commands + curve * commands**2
    given = airframe.effectiveness @ loads * airframe.motors.thrust_max
    return (
        from_fixed([result.thrust, *result.torque], 27),
        given / [airframe.weight, *airframe.torque_limits],
        loads,
    )


@pytest.mark.parametrize("layout", [*EVEN, "custom"])
def test_authority_is_the_torque_at_which_a_rotor_meets_a_limit(layout):
    airframe, flight = vehicle(layout)
    assert flight.authority == pytest.approx(airframe.torque_limits / airframe.inertia, rel=1e-5)


@pytest.mark.parametrize("layout", [*EVEN, "custom"])
@pytest.mark.parametrize("curve", [1.0, 0.6, 0.0])
def test_a_demand_that_fits_is_met_exactly(layout, curve):
    told, given, _ = mix(layout, [0.2, -0.1, 0.15], 1.05, curve)
    assert told == pytest.approx([1.05, 0.2, -0.1, 0.15], abs=1e-8)
    assert given == pytest.approx(told, abs=1e-4)


@given(st.sampled_from([*EVEN, "custom"]), share, share, share, st.floats(-1, 6))
def test_the_law_is_told_what_was_really_applied(layout, roll, pitch, yaw, thrust):
    told, given, loads = mix(layout, [roll, pitch, yaw], thrust)
    assert given == pytest.approx(told, abs=2e-4)
    assert loads.min() >= 0.02 - 1e-5 and loads.max() <= 1
    assert told[1] * pitch == pytest.approx(told[2] * roll, abs=1e-6)  # the same direction
    assert told[3] * yaw >= 0 and abs(told[3]) <= abs(yaw) + 1e-6


@given(st.sampled_from(EVEN), share, share, share, st.floats(1, 4))
def test_roll_and_pitch_are_kept_whenever_any_thrust_allows_it(layout, roll, pitch, yaw, thrust):
    airframe, _ = vehicle(layout)
    columns = (
        np.linalg.pinv(airframe.effectiveness) * [airframe.weight, *airframe.torque_limits] / 7
    )
    loads = np.column_stack([columns[:, 1:3] @ [roll, pitch], columns[:, 0]])
    count = len(loads)
    best = linprog(
        [-1, 0],
        np.vstack([loads, -loads]),
        [1] * count + [-0.02] * count,
        bounds=[(0, 1), (0, 1.9)],
    )
    told, _, _ = mix(layout, [roll, pitch, yaw], thrust)
    assert np.hypot(*told[1:3]) >= best.x[0] * np.hypot(roll, pitch) - 1e-4


@pytest.mark.parametrize("layout", EVEN)
def test_no_torque_can_turn_a_closed_throttle_into_thrust(layout):
    _, _, loads = mix(layout, [1, -1, 1], 0)
    assert loads == pytest.approx(0.02, abs=1e-4)


def test_yaw_keeps_some_authority_at_full_throttle():
    told, _, _ = mix("quad-x", [0, 0, 1], 5)
    assert 0.2 < told[3] < 1


def test_rotors_that_cannot_yaw_are_refused():
    parameters = vehicle("quad-x")[0].parameters | {f"AF_ROTOR_YAW_{n}": 0.02 for n in (1, 2, 3, 4)}
    with pytest.raises(ParameterError, match="roll, pitch and yaw"):
        Flight(parameters)
