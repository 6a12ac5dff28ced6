"""my_law in floating point: one axis of attitude control, in SI units.

A torque is given as the angular acceleration that it would give the nominal inertia, and
`self.authority` is the most that the rotors can give.
"""

import numpy as np

from tercel.reference.law import AxisInput, AxisLaw, clip


class Law(AxisLaw):
    def reset(self, given: AxisInput) -> None:
        """Takes over a moving vehicle, whose `applied` torque holds it in trim."""
        self.filter = self.low_pass("OWN_FILTER")
        self.gyro_filter = np.full(4, given.gyro)
        self.integral = clip(given.applied, self.authority / 2)

    def step(self, given: AxisInput) -> float:
        gyro = self.filter.step(self.gyro_filter, given.gyro)
        self.surface = gyro - given.rate + self.gain("OWN_SLOPE") * given.error
        push = self.surface
        drift = self.surface

        torque = given.acceleration - self.gain("OWN_K1") * push + self.integral
        if not self.frozen(torque, given):
            step = self.period * self.gain("OWN_K2") * drift
            self.integral = clip(self.integral - step, self.authority / 2)
        return clip(torque, self.authority)
