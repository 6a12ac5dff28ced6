"""cascade's position loop: PX4's design. See docs/laws/cascade.md."""

import math
from collections.abc import Sequence
from typing import Self

from tercel.core.constants import GRAVITY
from tercel.reference.law import clip
from tercel.reference.position_law import DOWN, PositionInput, PositionLaw


class Law(PositionLaw):
    def reset(self, given: PositionInput, trim: float) -> None:
        self.last_velocity, self.velocity_change = given.velocity, 0.0
        self.integral = clip(trim, GRAVITY)

    def step(self, given: PositionInput, axes: Sequence[Self]) -> float:
        gain = self.gain
        share = self.share(1 / (2 * math.pi * self.parameters["CASP_D_FILTER"]))
        self.velocity_change += share * (given.velocity - self.last_velocity - self.velocity_change)
        self.last_velocity = given.velocity

        miss = -given.velocity_error - gain("CASP_POSITION") * given.error
        feedback = gain("CASP_P") * miss - gain("CASP_D") * self.velocity_change / self.period
        acceleration = given.acceleration + feedback + self.integral

        if self.axis != DOWN:
            miss -= 2 / gain("CASP_P") * given.shortfall
        elif given.shortfall * miss > 0:
            miss = 0
        self.integral = clip(self.integral + self.period * gain("CASP_I") * miss, GRAVITY)
        return acceleration
