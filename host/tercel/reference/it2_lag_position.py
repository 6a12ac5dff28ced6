"""it2-lag's position loop. Symbols and step numbers are those of docs/laws/it2-lag.md."""

from collections.abc import Sequence
from typing import Self

from tercel.core.constants import GRAVITY
from tercel.reference.law import clamp, clip
from tercel.reference.position_law import DOWN, PositionInput, PositionLaw

DRAG_LIMIT = 2.0
DRAG_MEMORY = 20.0
LOAD_THRESHOLD = 0.7
SWING_START, SWING_END, SWING_MOST = 0.2, 0.04, 0.7
WIND_THRESHOLD = 0.8
HEAVIEST_UNLOADED = 1.0
SWAY_LIMITS = (0.5, 2.0, 4.0)
"""Of its position, velocity and acceleration."""


class Law(PositionLaw):
    def reset(self, given: PositionInput, trim: float) -> None:
        self.disturbance = self.steady = -trim
        self.disturbance_rate = self.bias = self.sway = self.swing = 0.0
        self.load = self.swing_response = self.steady_trailing = self.gustiness = 0.0
        self.drag, self.drag_confidence = 0.0, 0.1
        self.steady_velocity, self.unloaded = given.reference_velocity, HEAVIEST_UNLOADED

    def step(self, given: PositionInput, axes: Sequence[Self]) -> float:
        h, gain = self.period, self.gain
        drag = self.drag * given.reference_velocity

        # Steps 1 and 2
        pole = gain("LAGP_OBSERVER")
        miss = given.unexplained + drag - self.disturbance
        self.disturbance_rate += h * (pole**2 * miss - 1.5 * pole * self.disturbance_rate)
        self.disturbance += h * self.disturbance_rate
        self.steady += self._steady_share * (self.disturbance - self.steady)

        sway = sway_rate = sway_acceleration = 0.0
        if self.axis == DOWN:
            self._weigh_load(*axes[:DOWN])
        else:
            self._learn_drag(given.reference_velocity)
            sway, sway_rate, sway_acceleration = self._follow_load(given, axes[DOWN])

        # Step 6
        error = given.error - sway
        needed = given.acceleration + sway_acceleration + drag - self.disturbance
        acceleration = (
            needed
            + self.bias
            + gain("LAGP_VELOCITY")
            * (sway_rate - given.velocity_error - gain("LAGP_POSITION") * error)
            + gain("LAGP_ACCEL") * (needed - given.applied)
            + gain("LAGP_FF_JERK") * (given.jerk + self.drag * given.acceleration)
            - gain("LAGP_LEAD") * self.disturbance_rate
        )
        if given.shortfall == 0:
            self.bias = self.integrate_bias(self.bias, "LAGP_I", error)
        return acceleration

    @property
    def _steady_share(self) -> float:
        return self.share(self.parameters["LAGP_STEADY"])

    def _learn_drag(self, velocity: float) -> None:
        """Step 3."""
        self.steady_velocity += self._steady_share * (velocity - self.steady_velocity)
        surge, weight = velocity - self.steady_velocity, self.period / DRAG_MEMORY
        self.drag_confidence = min(self.drag_confidence + weight * surge**2, 1)
        step = weight * surge * (self.disturbance - self.steady) / self.drag_confidence
        self.drag = clamp(self.drag - step, 0, DRAG_LIMIT)

    def _weigh_load(self, north: Self, east: Self) -> None:
        """Step 4."""
        damping = self.swing_response > 0
        self.load, self.swing_response = max(self.steady - self.unloaded, 0), 0.0
        if not self.exceeds(self.load, LOAD_THRESHOLD):
            self.gustiness = max(north.swing, east.swing)
            self.unloaded += self.period / 2 * (self.steady - self.unloaded)
            self.unloaded = min(self.unloaded, self.steady, HEAVIEST_UNLOADED)
            return
        angle = max(north.swing, east.swing) / self.load
        if self.exceeds(angle, SWING_MOST):
            self.gustiness = angle * self.load
        if not (damping or self.exceeds(angle, SWING_START)):
            return
        certainty = min(
            _ramp(self.load, LOAD_THRESHOLD),
            _ramp(angle, SWING_END),
            1 - _ramp(max(abs(north.steady), abs(east.steady), 6 * self.gustiness), WIND_THRESHOLD),
        )
        self.swing_response = self.parameters["LAGP_SWING"] * certainty / self.load

    def _follow_load(self, given: PositionInput, down: Self) -> tuple[float, float, float]:
        """Step 5."""
        leak, position = self.parameters["LAGP_RETURN"], self.sway
        trailing = (down.load * given.acceleration + down.unloaded * given.applied) / GRAVITY
        self.steady_trailing += self._steady_share * (trailing - self.steady_trailing)
        pull = self.disturbance - self.steady + trailing - self.steady_trailing
        self.swing += self.period / 2 * (abs(pull) - self.swing)
        velocity = clip(down.swing_response * pull - leak * position, SWAY_LIMITS[1])
        acceleration = down.swing_response * self.disturbance_rate - leak * velocity
        self.sway = clip(position + self.period * velocity, SWAY_LIMITS[0])
        return position, velocity, clip(acceleration, SWAY_LIMITS[2])


def _ramp(value: float, low: float) -> float:
    """From 0 at `low` to 1 at twice that."""
    return clamp(value / low - 1, 0, 1)
