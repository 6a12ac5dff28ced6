"""it2-lag. Symbols and step numbers are those of docs/laws/it2-lag.md."""

from functools import cached_property

import numpy as np

from tercel.reference.it2_network import firing, nie_tan
from tercel.reference.law import AxisInput, AxisLaw, Biquad, Vector, clamp, clip

AXES = SLICES = 3
SLICED_RATE = 750
"""From this loop rate up, a turn does one slice of the slow half, and not all three."""
WEIGHT_SCALE = 0.4
WEIGHT_FADE = 2**-17
UPSET_ERROR = 0.1
HOLD_TIME = 0.3
LEAST_PACE, MOST_PACE = 0.3, 1.15
FASTEST_LEARNED = 16.0


class Law(AxisLaw):
    tabulated = ("network", "basis", "basis_band")

    @cached_property
    def _miss_filter(self) -> Biquad:
        return self.low_pass("LAG_FILTER")

    @cached_property
    def _ticks(self) -> int:
        """Of a learning period."""
        return AXES if self.parameters["LOOP_RATE"] < SLICED_RATE else AXES * SLICES

    @cached_property
    def _slow_period(self) -> float:
        return self._ticks * self.period

    @cached_property
    def _pole(self) -> float:
        return min(60, 0.9 / self._slow_period)

    def reset(self, given: AxisInput) -> None:
        self._forget()
        self.wait, self.slice = self.axis, 0
        self.pace = MOST_PACE
        self.weights, self.weight_confidence, self.network = np.zeros(9), 0.1, 0.0

        self.model, self.history = given.applied, np.full(32, given.applied)
        self.observed_rate, self.innovation = given.gyro, np.zeros(4)
        self.disturbance = -given.applied / self.inertia
        self.surface = self.slow_surface = self.switching = self.miss = 0.0

        self.drive_mean = self.gyro_mean = self.rate_mean = 0.0
        self.drive_band, self.gyro_band, self.rate_band = map(
            _settled,
            (given.applied, clip(given.gyro, FASTEST_LEARNED), clip(given.rate, FASTEST_LEARNED)),
        )
        self.basis = _basis(given)
        self.basis_band = np.concatenate([_settled(x) for x in self.basis])

    def step(self, given: AxisInput) -> float:
        h, gain, authority = self.period, self.gain, self.authority
        self.wait -= 1
        if self.wait < 0:
            self._take_turn(given)
        if given.payload_changed:
            self._forget()
        if not given.airborne:
            self.disturbance = 0.0
        self._follow_motors(given)
        driven = self.model / self.inertia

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
            - pace * (k * self.surface + self.switching * clip(self.surface, phi))
        )
        command = self.model + self.lag * jerk - self.network
        if self.frozen(command, given) or self.exceeds(abs(given.error), UPSET_ERROR):
            self._sit_out()
        return clip(command, authority)

    def _forget(self) -> None:
        self.inertia = self.gain("LAG_T1")
        self.lag = self.gain("LAG_T2") * self.parameters["AF_MOTOR_LAG"]
        self.inertia_confidence, self.lag_confidence = self.gain("LAG_P1"), self.gain("LAG_P2")
        self._sit_out()

    def _sit_out(self) -> None:
        self.hold = int(HOLD_TIME / self._slow_period + 0.5)

    def _follow_motors(self, given: AxisInput) -> None:
        """Step 1."""
        h, ring = self.period, len(self.history)
        then = given.tick - int(self.parameters["AF_DELAY"] / h + 0.5)
        self.history[given.tick % ring] = given.applied + self.network
        share = min(h * self.inertia / (self.lag + h * self.inertia / 2), 1)
        self.model += share * (self.history[then % ring] - self.model)
        self.drive_mean += self.history[then % ring] / self._ticks
        self.gyro_mean = clip(self.gyro_mean + given.gyro / self._ticks, FASTEST_LEARNED)
        self.rate_mean = clip(self.rate_mean + given.rate / self._ticks, FASTEST_LEARNED)

    def _take_turn(self, given: AxisInput) -> None:
        self.wait = AXES - 1
        for _ in range(AXES * SLICES // self._ticks):
            if self.slice == 1:
                self.weights = self.weights * (1 - WEIGHT_FADE)
            if self.slice == 0:
                self._listen()
            elif self.slice == 1 and given.shaken:
                self._sit_out()
            elif self.slice == 1:
                if self.hold == 0:
                    self._learn_motors()
                self._govern()
                self._adapt_switching()
            else:
                self._learn_network(given)
                self.hold = max(self.hold - 1, 0)
            self.slice = (self.slice + 1) % SLICES

    def _listen(self) -> None:
        """Step 5."""
        drive = float(self.drive_band[3])
        self._band_pass(self.basis_band.reshape(9, 4).T, self.basis)
        self._band_pass(self.drive_band, self.drive_mean)
        self._band_pass(self.gyro_band, self.gyro_mean)
        self._band_pass(self.rate_band, self.rate_mean)
        self.drive_mean = self.gyro_mean = self.rate_mean = 0.0
        acceleration, jerk = self._derivatives(self.gyro_band)
        miss = drive - self.inertia * acceleration - self.lag * jerk
        self.miss = clip(miss, 0.1 * self.authority)
        gradient = self.basis_band[3::4]
        gained = self._weight_step * float(gradient @ gradient)
        self.weight_confidence = min(self.weight_confidence + gained, 1)

    @cached_property
    def _weight_step(self) -> float:
        return self._slow_period * self.parameters["LAG_NETWORK"] / 0.05

    def _learn_network(self, given: AxisInput) -> None:
        """Steps 9 and 10."""
        scale = WEIGHT_SCALE * self.authority
        if self.hold == 0:
            step = self._weight_step * self.miss * self.basis_band[3::4] / self.weight_confidence
            self.weights = np.clip(self.weights - step / scale, -1, 1)
        self.basis = _basis(given)
        self.network = scale * float(self.weights @ self.basis)

    def _govern(self) -> None:
        """Step 7."""
        period, gain = self._slow_period, self.gain
        surface, pole = clip(self.surface, 32 * self.authority), min(gain("LAG_C") / 3, self._pole)
        self.slow_surface += pole * period / (1 + pole * period) * (surface - self.slow_surface)
        feedback = self.lag * min(self.pace, 1) * (gain("LAG_C") + gain("LAG_K"))
        ringing = (surface - self.slow_surface) ** 2 - self.slow_surface**2
        effort = clip(ringing * (feedback / (gain("LAG_CALM") * self.authority)) ** 2, 12)
        self.pace = clamp(self.pace + 0.2 * period * (1 - effort), LEAST_PACE, MOST_PACE)

    def _adapt_switching(self) -> None:
        """Step 8."""
        k, phi = self.gain("LAG_K"), self.gain("LAG_PHI") * self.authority
        outside = max(abs(self.surface) / phi - 1, 0) if self.hold == 0 else 0
        change = self.gain("LAG_GK") * outside - 2 * (self.switching - 0.15 * k)
        self.switching = min(self.switching + self._slow_period * change, 0.5 * k)

    def _learn_motors(self) -> None:
        """Step 6."""
        period, miss = min(self._slow_period / self.gain("LAG_MEMORY"), 0.03), self.miss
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
        """Updates the stages in place."""
        period = self._slow_period
        slow, fast = (
            pole * period / (1 + pole * period) for pole in (min(25, self._pole), self._pole)
        )
        stages[0] += slow * (x - stages[0])
        stages[1] += fast * (x - stages[0] - stages[1])
        stages[2] += fast * (stages[1] - stages[2])
        stages[3] += fast * (stages[2] - stages[3])

    def _derivatives(self, stages: Vector) -> tuple[float, float]:
        """Central differences of the last stage, a period ago."""
        _, p1, p2, p3 = stages.tolist()
        second = self._pole**2 * (p1 - 2 * p2 + p3)
        return self._pole * (p2 - p3) - self._slow_period / 2 * second, second


def _basis(given: AxisInput) -> Vector:
    return nie_tan(*firing((2 * (given.thrust - 1), given.airspeed / 5)))


def _settled(x: float) -> Vector:
    return np.array([x, 0, 0, 0])
