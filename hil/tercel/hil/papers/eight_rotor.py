"""Chen and Li (2013): three sliding-mode laws on a coaxial octo. Its claims are all in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import pi

import numpy as np

from tercel.hil.papers import Claim, smaller
from tercel.hil.papers._measures import completed, mean_errors, per_axis
from tercel.hil.rig.follow import RecordedAttitude
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.simulation import simulate
from tercel.hil.studies.trials import OSCILLATING_PCT
from tercel.signals import euler_degrees, from_euler

_LAWS = ("adaptive-smc", "t1-smc", "it2-smc")
_STEP_DEG = 10.0
_SECONDS = 20.0
_PRINTED_FEEDBACK = per_axis(SMC_K1=(150, 145, 160), SMC_K2=(55, 65, 60), SMC_K3=(12, 18, 22))
# The printed switching gain, 1.2e5, is far beyond any vehicle's authority, so this is all of it.
# The paper switches on a bare sign(), so the boundary layer is made very thin.
_PRINTED_SWITCHING = per_axis(SMC_K0=1, SMC_PHI=0.001)


@dataclass(frozen=True)
class _Response:
    rms: float
    overshoot: float
    steady_error: float
    rise_time: float


def _near_ideal() -> Scenario:
    """Quick motors and clean sensors, as in the paper, with its sine at 1 rad/s."""
    scenario = load_scenario("attitude").undisturbed().nominal()
    return scenario.changed(
        duration=_SECONDS,
        spread={"inertia": 1.3, "motor_lag": 0.1, "delay": 0, "drag": 0},
        torques={"sine": 0.1, "sine_frequency": 1 / (2 * pi)},
    )


def _step_response(law: str, learning: float = 1.0) -> _Response:
    """To a step on all three axes. `learning` is a factor on the network's learning rates."""
    angles = np.radians(np.outer([0, 1, 1], [_STEP_DEG] * 3))
    step = RecordedAttitude(np.array([0, 0.001, _SECONDS]), from_euler(angles), np.ones(3))
    # Our copy of the paper lacks the learning rates. These are high, to favour the networks.
    gains = per_axis(SMC_GF=100 * learning, SMC_GB=0.03 * learning, SMC_K0=0.056, SMC_PHI=0.05)
    # The rule grid is fixed. Growing it, a step would make one rule, on which the types are equal.
    gains |= _PRINTED_FEEDBACK | {"SMC_GROW": 0} | per_axis(SMC_GP=30)
    flight = completed(simulate(_near_ideal(), law, gains=gains, setpoints=step))
    error = euler_degrees(flight.truth["attitude"]) - _STEP_DEG
    return _Response(
        rms=flight.info["attitude_rms_deg"],
        overshoot=float(error[flight.time < 3].max()),
        steady_error=float(np.sqrt(np.mean(error[flight.time > _SECONDS / 2] ** 2))),
        rise_time=float(flight.time[(error > -0.1 * _STEP_DEG).argmax(axis=0)].mean()),
    )


def claims() -> Iterator[Claim]:
    plain, type_1, type_2 = map(_step_response, _LAWS)
    yield smaller("Error: type-2 against no network", type_2.rms, plain.rms)
    yield smaller("Error: type-2 against type-1", type_2.rms, type_1.rms)
    faster = _step_response("t1-smc", learning=1.25)
    yield smaller("Error: type-2 against type-1 that learns 25 % faster", type_2.rms, faster.rms)
    yield smaller("Overshoot: type-2 against no network", type_2.overshoot, plain.overshoot)
    yield smaller("Overshoot: type-2 against type-1", type_2.overshoot, type_1.overshoot)
    yield smaller(
        "Steady error: type-1 against no network", type_1.steady_error, plain.steady_error
    )
    yield smaller("Rise time: no network against type-1", plain.rise_time, type_1.rise_time)

    errors = mean_errors("attitude", _LAWS)
    best_other = min(errors["adaptive-smc"], errors["t1-smc"])
    yield smaller("Error with motor lag: type-2 against the others", errors["it2-smc"], best_other)

    gains = _PRINTED_FEEDBACK | _PRINTED_SWITCHING
    activity = simulate("attitude", "it2-smc", gains=gains, record=False).info["activity_pct"]
    usable = activity < OSCILLATING_PCT
    yield Claim("Actuator activity with the printed gains", "usable", activity, usable, "%")
