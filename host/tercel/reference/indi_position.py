"""indi's position loop. See docs/reference/laws.md."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from tercel.reference.law import Biquad
from tercel.reference.position_law import PositionInput, PositionLaw


class Law(PositionLaw):
    @cached_property
    def _filter(self) -> Biquad:
        return self.low_pass("INDP_FILTER")

    def reset(self, given: PositionInput, trim: float) -> None:
        self.increment = np.full(4, trim)
        self.bias = 0.0

    def step(self, given: PositionInput, axes: Sequence[Self]) -> float:
        gain = self.gain
        velocity_error = -given.velocity_error - gain("INDP_POSITION") * given.error
        wanted = given.acceleration + gain("INDP_FF_JERK") * given.jerk
        wanted += gain("INDP_VELOCITY") * velocity_error + self.bias
        # The accelerometer's bias would leave an offset, which only an integrator removes.
        if given.shortfall == 0:
            self.bias = self.integrate_bias(self.bias, "INDP_I", given.error)
        return wanted + self._filter.step(self.increment, -given.unexplained)
