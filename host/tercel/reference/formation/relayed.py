"""The law `formation`: the wanted acceleration, and a multirotor's command for it."""

from collections.abc import Mapping

import numpy as np

from tercel.reference.formation.view import HORIZON, Heard, Vector, View

_TURNS = 4
"""Steps from one renewal of a barrier to the next."""


def _towards_slot(view: View, p: Mapping[str, float], axes: Vector) -> tuple[Vector, Vector]:
    error, rate, planned = view.from_leader()
    weights = [np.clip(2 - other.age / 0.5, 0, 1) for other in view.neighbours]
    share = 0.25 / max(1, sum(weights))
    joint, joint_rate = error.copy(), rate.copy()
    for weight, other in zip(weights, view.neighbours, strict=True):
        joint += share * weight * (error - other.state - other.age * other.state_rate)
        joint_rate += share * weight * (rate - other.state_rate)
    longest = p["FORM_APPROACH"] * p["FORM_KD"] / p["FORM_KP"]
    joint *= longest / max(float(np.linalg.norm(joint * axes)), longest)
    return planned - p["FORM_KP"] * joint - p["FORM_KD"] * joint_rate, planned


def _barrier(view: View, other: Heard | None, p: Mapping[str, float]) -> tuple[Vector, float]:
    """The direction away from the other, and the least acceleration along it."""
    if other is None or not p["FORM_SPACING"]:
        return np.zeros(2), 0.0
    away = view.position[:2] - other.position - other.velocity * min(other.age, HORIZON)
    distance, caution = np.linalg.norm(away), p["FORM_CAUTION"]
    opening = away / distance @ (view.velocity[:2] - other.velocity)
    return away / distance, (
        -2 * caution * opening - caution**2 * (distance - p["FORM_SPACING"])
    ) / 2


class Guidance:
    """`axes` is 0 for an axis that the vehicle leaves alone."""

    def __init__(self, p: Mapping[str, float], axes: tuple[int, int, int]) -> None:
        self._p, self._axes, self._steps = p, np.array(axes, float), 0
        self._barriers: dict[int, tuple[Vector, float]] = {}

    def step(self, view: View) -> tuple[Vector, Vector]:
        """The wanted acceleration, and the leader's."""
        wanted, planned = _towards_slot(view, self._p, self._axes)
        for index in range(self._steps % _TURNS, len(view.nearby), _TURNS):
            self._barriers[index] = _barrier(view, view.nearby[index], self._p)
        self._steps += 1
        for _, (normal, least) in sorted(self._barriers.items()):
            push = max(least - normal @ (wanted - planned)[:2], 0)
            wanted[:2] += push * (normal + np.array([normal[1], -normal[0]]) / 2)
        return wanted, planned


class RotorLaw:
    def __init__(self, p: Mapping[str, float], period: float, first: View) -> None:
        self._p, self._period, self._guidance = p, period, Guidance(p, (1, 1, 1))
        self._velocity, self._lagged = first.velocity.copy(), np.zeros(3)
        self._lags = np.array([p["FORM_LAG_H"], p["FORM_LAG_H"], p["FORM_LAG_V"]])

    def step(self, view: View) -> Vector:
        p, period = self._p, self._period
        wanted, _ = self._guidance.step(view)
        disturbance = p["FORM_OBSERVER"] * (view.velocity - self._velocity)
        sag = p["FORM_Z_DAMPING"] * view.velocity[2] + p["FORM_Z_SPRING"] * view.position[2]
        unforced, gain = disturbance - [0, 0, sag], np.array([1, 1, p["FORM_Z_GAIN"]])
        command = np.clip((wanted - unforced) / gain, -p["FORM_ACCEL"], p["FORM_ACCEL"])
        self._lagged += period / (period + self._lags) * (command - self._lagged)
        self._velocity += period * (gain * self._lagged + unforced)
        return command
