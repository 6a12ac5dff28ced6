"""indi: incremental nonlinear dynamic inversion. See docs/reference/laws.md."""

from functools import cached_property

import numpy as np

from tercel.reference.law import AxisInput, AxisLaw, Biquad, clip


class Law(AxisLaw):
    @cached_property
    def _gyro_filter(self) -> Biquad:
        return self.low_pass("IND_FILTER")

    @cached_property
    def _derivative_filter(self) -> Biquad:
        return self.low_pass("IND_D_FILTER")

    def reset(self, given: AxisInput) -> None:
        self.gyro_filter = np.full(4, given.gyro)
        self.derivative_filter = np.zeros(4)
        self.model = given.applied
        self.model_filter = np.full(4, self.model)
        self.acting_filter = np.full(4, self.model)

    def step(self, given: AxisInput) -> float:
        h = self.period
        gain = self.gain
        previous_rate = self.gyro_filter[2]
        rate = self._gyro_filter.step(self.gyro_filter, given.gyro)
        rate_change = self._derivative_filter.step(self.derivative_filter, rate - previous_rate)
        acceleration = rate_change / h

        lag = gain("IND_LAG") * self.parameters["AF_MOTOR_LAG"]
        self.model += h / (h + lag) * (given.applied - self.model)
        if not given.airborne:
            self.model = 0.0
        # The modelled torque passes the gyro's two filters, so that it is as late as the
        # acceleration with which it is compared.
        filtered_model = self._gyro_filter.step(self.model_filter, self.model)
        self.acting = self._derivative_filter.step(self.acting_filter, filtered_model)

        wanted_rate = given.rate - clip(gain("IND_ANGLE") * given.error, gain("ATT_RATE_MAX"))
        self.rate_error = wanted_rate - rate
        wanted_acceleration = given.acceleration + gain("IND_RATE") * self.rate_error
        increment = gain("IND_GAIN") * (wanted_acceleration - acceleration)
        return clip(self.acting + increment + gain("IND_FF_JERK") * given.jerk, self.authority)
