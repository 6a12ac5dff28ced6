"""indi: incremental nonlinear dynamic inversion. See docs/laws/indi.md."""

from functools import cached_property

import numpy as np

from tercel.reference.law import AxisInput, AxisLaw, Biquad, clip


class Law(AxisLaw):
    @cached_property
    def _filters(self) -> tuple[Biquad, Biquad]:
        return self.low_pass("IND_FILTER"), self.low_pass("IND_D_FILTER")

    def reset(self, given: AxisInput) -> None:
        self.gyro_filter, self.derivative_filter = np.full(4, given.gyro), np.zeros(4)
        self.model = given.applied
        self.model_filter, self.acting_filter = np.full(4, self.model), np.full(4, self.model)

    def step(self, given: AxisInput) -> float:
        h, gain = self.period, self.gain
        first, second = self._filters
        previous_rate = self.gyro_filter[2]
        rate = first.step(self.gyro_filter, given.gyro)
        acceleration = second.step(self.derivative_filter, rate - previous_rate) / h

        lag = gain("IND_LAG") * self.parameters["AF_MOTOR_LAG"]
        self.model += h / (h + lag) * (given.applied - self.model)
        if not given.airborne:
            self.model = 0.0
        self.acting = second.step(self.acting_filter, first.step(self.model_filter, self.model))

        closing = clip(gain("IND_ANGLE") * given.error, gain("ATT_RATE_MAX"))
        self.rate_error = given.rate - closing - rate
        wanted = given.acceleration + gain("IND_RATE") * self.rate_error
        increment = gain("IND_GAIN") * (wanted - acceleration)
        return clip(self.acting + increment + gain("IND_FF_JERK") * given.jerk, self.authority)
