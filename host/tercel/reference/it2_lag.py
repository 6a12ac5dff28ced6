"""it2-lag. Symbols and step numbers are those of docs/laws/it2-lag.md."""

from functools import cached_property

import numpy as np

from tercel.reference.it2_network import firing, nie_tan
from tercel.reference.law import AxisInput, AxisLaw, Biquad, Vector, clamp, clip

TURNS = 3
"""Ticks per learning period."""
WEIGHT_SCALE = 0.4
UPSET_ERROR = 0.1
HOLD_TIME = 0.3
LEAST_PACE, MOST_PACE = 0.3, 1.15
FASTEST_LEARNED = 16.0


class Law(AxisLaw):
    tabulated = ("network", "basis_band")

    @cached_property
    def _miss_filter(self) -> Biquad:
        return self.low_pass("LAG_FILTER")

    @cached_property
    def _pole(self) -> float:
        return min(60, 0.9 / (TURNS * self.period))

    def reset(self, given: AxisInput) -> None:
        self._forget()
        self.pace = MOST_PACE
        self.weights, self.weight_confidence, self.network = np.zeros(9), 0.1, 0.0

        self.model, self.history = given.applied, np.full(32, given.applied)
        self.observed_rate, self.innovation = given.gyro, np.zeros(4)
        self.disturbance = -given.applied / self.inertia
        self.surface = self.slow_surface = self.switching = 0.0

        self.drive_mean = self.gyro_mean = self.rate_mean = 0.0
        self.drive_band, self.gyro_band, self.rate_band = map(
            _settled,
            (given.applied, clip(given.gyro, FASTEST_LEARNED), clip(given.rate, FASTEST_LEARNED)),
        )
        self.basis_band = np.concatenate([_settled(x) for x in _basis(given)])

    def step(self, given: AxisInput) -> float:
        h, gain, authority = self.period, self.gain, self.authority
        self._follow_motors(given)
        driven = self.model / self.inertia
        if given.tick % TURNS == self.axis:
            self._learn(given)
        if given.payload_changed:
            self._forget()
        if not given.airborne:
            self.disturbance = 0.0

        # Step 2
        self.observed_rate += h * (driven + self.disturbance)
        miss = self._miss_filter.step(self.innovation, given.gyro - self.observed_rate)
        self.observed_rate += h * gain("LAG_L1") * miss
        self.disturbance = clip(self.disturbance + h * gain("LAG_L2") * miss, 2 * authority)

        # Step 3
        pace = min(self.pace, 1)
        lam, c, k = pace * gain("LAG_LAMBDA"), pace * gain("LAG_C"), gain("LAG_K")
        acceleration_error = driven + self.disturbance - given.acceleration
        rate_error = self.observed_rate - given.rate
        fastest = min(gain("ATT_RATE_MAX"), authority / gain("LAG_LAMBDA"))
        self.surface = acceleration_error + c * (rate_error + clip(lam * given.error, fastest))

        # Step 4
        phi = gain("LAG_PHI") * authority
        closing_rate = 0 if self.exceeds(abs(lam * given.error), fastest) else lam * rate_error
        jerk = (
            given.jerk
            - c * (acceleration_error + closing_rate)
            - pace * (k * self.surface + self.switching * clip(self.surface / phi, 1))
        )
        command = self.model + self.lag * jerk - self.network

        # Step 5
        frozen = self.frozen(command, given)
        growth = 0 if frozen else gain("LAG_GK") * max(abs(self.surface) - phi, 0)
        self.switching += h * (growth - 2 * (self.switching - 0.15 * k * phi))
        self.switching = min(self.switching, 0.5 * k * phi)
        if frozen or self.exceeds(abs(given.error), UPSET_ERROR):
            self._sit_out()
        return clip(command, authority)

    def _forget(self) -> None:
        self.inertia = self.gain("LAG_T1")
        self.lag = self.gain("LAG_T2") * self.parameters["AF_MOTOR_LAG"]
        self.inertia_confidence, self.lag_confidence = self.gain("LAG_P1"), self.gain("LAG_P2")
        self._sit_out()

    def _sit_out(self) -> None:
        self.hold = int(HOLD_TIME / (TURNS * self.period) + 0.5)

    def _follow_motors(self, given: AxisInput) -> None:
        """Step 1."""
        h, ring = self.period, len(self.history)
        then = given.tick - int(self.parameters["AF_DELAY"] / h + 0.5)
        self.history[given.tick % ring] = given.applied + self.network
        share = min(h * self.inertia / (self.lag + h * self.inertia / 2), 1)
        self.model += share * (self.history[then % ring] - self.model)
        self.drive_mean += self.history[(then - 1) % ring] / TURNS
        self.gyro_mean += clip(given.gyro, FASTEST_LEARNED) / TURNS
        self.rate_mean += clip(given.rate, FASTEST_LEARNED) / TURNS

    def _learn(self, given: AxisInput) -> None:
        """Steps 6 to 10."""
        period, basis = TURNS * self.period * self.parameters["LAG_NETWORK"], _basis(given)
        basis_stages = self.basis_band.reshape(9, 4).T
        gradient, drive = basis_stages[3], float(self.drive_band[3])

        most = 0.05
        self.weight_confidence = min(
            self.weight_confidence + period * float(gradient @ gradient) / most, 1
        )
        if self.hold > 0:
            self.hold -= 1
        else:
            acceleration, jerk = self._derivatives(self.gyro_band)
            miss = clip(drive - self.inertia * acceleration - self.lag * jerk, 0.1 * self.authority)
            self._learn_motors(miss)
            step = -period * miss * gradient / (most * self.weight_confidence)
            self.weights = np.clip(self.weights + step / (WEIGHT_SCALE * self.authority), -1, 1)
        self.network = WEIGHT_SCALE * self.authority * float(self.weights @ basis)

        self._govern()

        self._band_pass(basis_stages, basis)
        self._band_pass(self.drive_band, self.drive_mean)
        self._band_pass(self.gyro_band, self.gyro_mean)
        self._band_pass(self.rate_band, self.rate_mean)
        self.drive_mean = self.gyro_mean = self.rate_mean = 0.0

    def _govern(self) -> None:
        """Step 10."""
        period, gain = TURNS * self.period, self.gain
        surface, pole = clip(self.surface, 32 * self.authority), min(gain("LAG_C") / 3, self._pole)
        self.slow_surface += pole * period / (1 + pole * period) * (surface - self.slow_surface)
        feedback = self.lag * min(self.pace, 1) * (gain("LAG_C") + gain("LAG_K"))
        ringing = (surface - self.slow_surface) ** 2 - self.slow_surface**2
        effort = clip(ringing * (feedback / (gain("LAG_CALM") * self.authority)) ** 2, 12)
        self.pace = clamp(self.pace + 0.2 * period * (1 - effort), LEAST_PACE, MOST_PACE)

    def _learn_motors(self, miss: float) -> None:
        """Step 8."""
        period = min(TURNS * self.period / self.gain("LAG_MEMORY"), 0.03)
        motor_lag = self.parameters["AF_MOTOR_LAG"]
        z1, z2 = self._derivatives(self.rate_band)
        most1, most2 = (most * (self.authority / 75) ** 2 for most in (40, 15000))
        self.inertia_confidence = min(self.inertia_confidence + period * z1**2 / most1, 1)
        self.lag_confidence = min(self.lag_confidence + period * z2**2 / most2, 1)
        self.inertia += period * z1 * miss / (most1 * self.inertia_confidence)
        self.lag += period * z2 * miss / (most2 * self.lag_confidence)
        self.inertia = clamp(self.inertia, 0.6, 1.5)
        self.lag = clamp(self.lag, 0.6 * motor_lag, 13 / 6 * motor_lag)

    def _band_pass(self, stages: Vector, x: float | Vector) -> None:
        """Step 7. Updates the stages in place."""
        period = TURNS * self.period
        slow, fast = (
            pole * period / (1 + pole * period) for pole in (min(25, self._pole), self._pole)
        )
        stages[0] += slow * (x - stages[0])
        stages[1] += fast * (x - stages[0] - stages[1])
        stages[2] += fast * (stages[1] - stages[2])
        stages[3] += fast * (stages[2] - stages[3])

    def _derivatives(self, stages: Vector) -> tuple[float, float]:
        _, p1, p2, p3 = stages.tolist()
        return self._pole * (p2 - p3), self._pole**2 * (p1 - 2 * p2 + p3)


def _basis(given: AxisInput) -> Vector:
    """Step 6."""
    return nie_tan(*firing((2 * (given.thrust - 1), given.airspeed / 5)))


def _settled(x: float) -> Vector:
    return np.array([x, 0, 0, 0])
