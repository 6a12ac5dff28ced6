"""cascade: PX4's design. See docs/reference/laws.md."""

import math
from functools import cached_property

import numpy as np

from tercel.reference.law import AxisInput, AxisLaw, Biquad, clip

FADE_RATE = math.radians(400)
"""The integrator fades to nothing at this rate error, or a flip would end in a bounce back."""
INTEGRAL_SHARE = 0.5
"""The integrator's limit, as a share of the authority."""


class Law(AxisLaw):
    @cached_property
    def _gyro_filter(self) -> Biquad:
        return self.low_pass("CAS_FILTER")

    @cached_property
    def _derivative_filter(self) -> Biquad:
        return self.low_pass("CAS_D_FILTER")

    def reset(self, given: AxisInput) -> None:
        self.gyro_filter = np.full(4, given.gyro)
        self.derivative_filter = np.zeros(4)
        self.integral = clip(given.applied, INTEGRAL_SHARE * self.authority)

    def step(self, given: AxisInput) -> float:
        h = self.period
        gain = self.gain
        previous_rate = self.gyro_filter[2]
        rate = self._gyro_filter.step(self.gyro_filter, given.gyro)
        rate_change = self._derivative_filter.step(self.derivative_filter, rate - previous_rate)

        wanted_rate = given.rate - clip(gain("CAS_ANGLE") * given.error, gain("ATT_RATE_MAX"))
        self.rate_error = wanted_rate - rate
        command = (
            gain("CAS_P") * self.rate_error
            + self.integral
            - gain("CAS_D") * rate_change / h
            + gain("CAS_FF_ACCEL") * given.acceleration
            + gain("CAS_FF_JERK") * given.jerk
        )

        # Against wind-up, the integrator may not grow toward a torque that cannot be had.
        blocked = command if self.exceeds(abs(command), self.authority) else given.shortfall
        if not given.airborne:
            self.integral = 0.0
        elif blocked * self.rate_error <= 0:
            fade = max(0.0, 1 - (self.rate_error / FADE_RATE) ** 2)
            step = h * gain("CAS_I") * fade * self.rate_error
            self.integral = clip(self.integral + step, INTEGRAL_SHARE * self.authority)
        return clip(command, self.authority)
