"""The law `formation`: the wanted acceleration, and a multirotor's command for it."""

from collections.abc import Mapping

import numpy as np

from tercel.reference.formation.view import HORIZON, Heard, Vector, View

_BARRIER_STEPS = 4
"""Steps from one renewal of a barrier to the next."""
_FADE_TIME = 0.5
"""s. A silent neighbour counts in full for this long, and fades out over as long again."""
_NEIGHBOUR_SHARE = 0.25
"""The weight of all the neighbours together, beside the member's own error."""
_SMALL_ERROR = 0.2
"""m. An error up to this counts at once, and a longer one is admitted gradually."""


def _joint_error(view: View) -> tuple[Vector, Vector, Vector]:
    """The member's error weighed with its neighbours', its rate, and the leader's acceleration."""
    error, rate, leader_acceleration = view.from_leader()
    weights = [np.clip(2 - other.age / _FADE_TIME, 0, 1) for other in view.neighbours]
    share = _NEIGHBOUR_SHARE / max(1, sum(weights))
    joint_error = error.copy()
    joint_rate = rate.copy()
    for weight, other in zip(weights, view.neighbours, strict=True):
        joint_error += share * weight * (error - other.state - other.age * other.state_rate)
        joint_rate += share * weight * (rate - other.state_rate)
    return joint_error, joint_rate, leader_acceleration


def _barrier(
    view: View, other: Heard | None, parameters: Mapping[str, float]
) -> tuple[Vector, float]:
    """The direction away from the other vehicle, and the least acceleration along it."""
    spacing = parameters["FORM_SPACING"]
    if other is None or not spacing:
        return np.zeros(2), 0.0
    away = view.position[:2] - other.position - other.velocity * min(other.age, HORIZON)
    distance = np.linalg.norm(away)
    direction = away / distance
    opening_speed = direction @ (view.velocity[:2] - other.velocity)
    caution = parameters["FORM_CAUTION"]
    needed = -2 * caution * opening_speed - caution**2 * (distance - spacing)
    # The other vehicle does the other half.
    return direction, needed / 2


class Guidance:
    """Tracking and avoidance. `axes` has a 0 for each world axis that the vehicle leaves alone."""

    def __init__(
        self, parameters: Mapping[str, float], period: float, axes: tuple[int, int, int]
    ) -> None:
        self._parameters = parameters
        self._period = period
        self._admitted = 0.0
        self._axes = np.array(axes, float)
        self._steps = 0
        self._barriers: dict[int, tuple[Vector, float]] = {}

    def _track_slot(self, view: View) -> tuple[Vector, Vector]:
        """The acceleration that brings the member to its slot, and the leader's."""
        error, rate, leader_acceleration = _joint_error(view)
        kp, kd, approach = (self._parameters[f"FORM_{name}"] for name in ("KP", "KD", "APPROACH"))
        # A held error e settles at the speed kp e / kd, so shortening it limits the approach.
        grown = max(self._admitted + approach * self._period, _SMALL_ERROR)
        longest = min(grown, approach * kd / kp)
        length = float(np.linalg.norm(error * self._axes))
        self._admitted = min(length, longest)
        error *= longest / max(length, longest)
        return leader_acceleration - kp * error - kd * rate, leader_acceleration

    def step(self, view: View) -> tuple[Vector, Vector]:
        """The wanted acceleration, and the leader's."""
        wanted, leader_acceleration = self._track_slot(view)
        for index in range(self._steps % _BARRIER_STEPS, len(view.nearby), _BARRIER_STEPS):
            self._barriers[index] = _barrier(view, view.nearby[index], self._parameters)
        self._steps += 1
        for _, (away, least) in sorted(self._barriers.items()):
            push = max(least - away @ (wanted - leader_acceleration)[:2], 0)
            # A push to the right as well lets two vehicles that meet head on pass each other.
            right = np.array([away[1], -away[0]])
            wanted[:2] += push * (away + right / 2)
        return wanted, leader_acceleration


class RotorLaw:
    """`formation` for a multirotor, with a disturbance observer on its velocity."""

    def __init__(self, parameters: Mapping[str, float], period: float, first: View) -> None:
        self._parameters = parameters
        self._period = period
        self._guidance = Guidance(parameters, period, (1, 1, 1))
        self._modelled_velocity = first.velocity.copy()
        self._lagged_command = np.zeros(3)
        self._lags = np.array([parameters[f"FORM_LAG_{suffix}"] for suffix in "HHV"])
        self._input_gain = np.array([1, 1, parameters["FORM_Z_GAIN"]])

    def step(self, view: View) -> Vector:
        """The commanded acceleration."""
        parameters = self._parameters
        wanted, _ = self._guidance.step(view)

        # What the vehicle would do with no command: the disturbance, and its own height loop.
        unforced = parameters["FORM_OBSERVER"] * (view.velocity - self._modelled_velocity)
        damping = parameters["FORM_Z_DAMPING"] * view.velocity[2]
        spring = parameters["FORM_Z_SPRING"] * view.position[2]
        unforced[2] -= damping + spring

        limit = parameters["FORM_ACCEL"]
        command = np.clip((wanted - unforced) / self._input_gain, -limit, limit)

        h = self._period
        self._lagged_command += h / (h + self._lags) * (command - self._lagged_command)
        self._modelled_velocity += h * (self._input_gain * self._lagged_command + unforced)
        return command
