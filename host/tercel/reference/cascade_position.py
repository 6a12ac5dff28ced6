"""cascade's position loop: PX4's design. See docs/reference/laws.md."""

import math
from collections.abc import Sequence
from typing import Self

from tercel.core.constants import GRAVITY
from tercel.reference.law import clip
from tercel.reference.position_law import DOWN, PositionInput, PositionLaw


class Law(PositionLaw):
    def reset(self, given: PositionInput, trim: float) -> None:
        self.last_velocity = given.velocity
        self.velocity_change = 0.0
        self.integral = clip(trim, GRAVITY)

    def step(self, given: PositionInput, axes: Sequence[Self]) -> float:
        gain = self.gain
        share = self.lag_share(1 / (2 * math.pi * self.parameters["CASP_D_FILTER"]))
        self.velocity_change += share * (given.velocity - self.last_velocity - self.velocity_change)
        self.last_velocity = given.velocity

        velocity_error = -given.velocity_error - gain("CASP_POSITION") * given.error
        damping = gain("CASP_D") * self.velocity_change / self.period
        feedback = gain("CASP_P") * velocity_error - damping
        ahead = gain("CASP_FF_ACCEL") * given.acceleration + gain("CASP_FF_JERK") * given.jerk
        acceleration = ahead + feedback + self.integral

        # Against wind-up, the horizontal axes use back-calculation and the vertical one stops.
        if self.axis != DOWN:
            velocity_error -= 2 / gain("CASP_P") * given.shortfall
        elif given.shortfall * velocity_error > 0:
            velocity_error = 0
        self.integral = clip(self.integral + self.period * gain("CASP_I") * velocity_error, GRAVITY)
        return acceleration
