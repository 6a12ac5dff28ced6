"""it2-lag's attitude law. Symbols and step numbers are those of docs/reference/laws.md.

The fast half (steps 1 to 4) runs in every tick. The slow half (steps 5 to 10) learns, and is cut
into three slices at which the axes take turns, so that no one tick carries all of it.
"""

from functools import cached_property

import numpy as np

from tercel.reference.it2_network import SPREAD, firing, nie_tan
from tercel.reference.law import AxisInput, AxisLaw, Biquad, Vector, clamp, clip

AXES = 3
SLICES = 3
PREDICTION_SLICE, ADAPTATION_SLICE, NETWORK_SLICE = range(SLICES)
SLICED_RATE = 750
"""Hz. From this loop rate up, an axis's turn does one slice. Below it, a turn does all three."""

RULES = 9
HISTORY_TICKS = 32
"""Enough for the longest AF_DELAY."""
HIGH_PASS_POLE = 25
LOW_PASS_POLE = 60
"""rad/s. Between the two, the motors' lag shows above both slow disturbances and noise."""
MAX_LEARNING_RATE = 16.0
"""rad/s. Faster turns count as this in the learning."""
MAX_PREDICTION_ERROR = 0.1
"""Of the authority, so that one knock teaches little."""
UPSET_ERROR = 0.1
"""rad. A larger attitude error pauses the learning."""
PAUSE_TIME = 0.3
"""s"""

INERTIA_RANGE = (0.6, 1.5)
"""Of the nominal inertia."""
LAG_RANGE = (0.6, 13 / 6)
"""Of AF_MOTOR_LAG. It has a floor because the loop also rings when its gain is too low."""
PACE_RANGE = (0.3, 1.15)
"""The part above 1 is credit, which a short burst of ringing spends before the law slows."""
WEIGHT_SCALE = 0.4
"""The share of the authority that a weight of 1 stands for."""
WEIGHT_MEMORY = 0.005
"""s. The cap on Pw, which is about what one large step of thrust gives."""
WEIGHT_FADE = 2**-17
"""Per learning period. Blends of weights that the output hardly shows would otherwise creep."""


class Law(AxisLaw):
    tabulated = ("network", "basis", "basis_band")

    @cached_property
    def _innovation_filter(self) -> Biquad:
        return self.low_pass("LAG_FILTER")

    @cached_property
    def _learning_ticks(self) -> int:
        return AXES if self.parameters["LOOP_RATE"] < SLICED_RATE else AXES * SLICES

    @cached_property
    def _learning_period(self) -> float:
        """H."""
        return self._learning_ticks * self.period

    @cached_property
    def _low_pass_pole(self) -> float:
        """A slow loop lowers it, to stay below the rate at which the learning samples."""
        return min(LOW_PASS_POLE, 0.9 / self._learning_period)

    @cached_property
    def _weight_step(self) -> float:
        return self._learning_period * self.parameters["LAG_NETWORK"] / WEIGHT_MEMORY

    def reset(self, given: AxisInput) -> None:
        self._reset_motor_estimates()
        self.wait = self.axis
        self.slice = PREDICTION_SLICE
        self.pace = PACE_RANGE[1]
        self.weights = np.zeros(RULES)
        self.weight_confidence = 0.2
        self.network = 0.0

        self.model = given.applied
        self.history = np.full(HISTORY_TICKS, given.applied)
        self.observed_rate = given.gyro
        self.innovation = np.zeros(4)
        # The torque that holds the vehicle steady must be balancing a disturbance.
        self.disturbance = -given.applied / self.inertia
        self.surface = self.slow_surface = self.switching = self.miss = 0.0

        self.drive_mean = self.gyro_mean = self.rate_mean = 0.0
        self.drive_band = _settled_band_pass(given.applied)
        self.gyro_band = _settled_band_pass(clip(given.gyro, MAX_LEARNING_RATE))
        self.rate_band = _settled_band_pass(clip(given.rate, MAX_LEARNING_RATE))
        self.basis = self._find_basis(given)
        self.basis_band = np.concatenate([_settled_band_pass(share) for share in self.basis])

    def step(self, given: AxisInput) -> float:
        self.wait -= 1
        if self.wait < 0:
            self._run_slow_half(given)
        if given.payload_changed:
            self._reset_motor_estimates()
        if not given.airborne:
            self.disturbance = 0.0

        self._step_motor_model(given)
        self._step_observer(given)
        command = self.model + self.lag * self._wanted_jerk(given) - self.network
        if self.frozen(command, given) or self.exceeds(abs(given.error), UPSET_ERROR):
            self._pause_learning()
        return clip(command, self.authority)

    def _reset_motor_estimates(self) -> None:
        self.inertia = self.gain("LAG_T1")
        self.lag = self.gain("LAG_T2") * self.parameters["AF_MOTOR_LAG"]
        self.inertia_confidence = self.gain("LAG_P1")
        self.lag_confidence = self.gain("LAG_P2")
        self._pause_learning()

    def _pause_learning(self) -> None:
        self.hold = int(PAUSE_TIME / self._learning_period + 0.5)

    def _step_motor_model(self, given: AxisInput) -> None:
        """Step 1, and the means over the learning period that step 5 takes."""
        h = self.period
        delay_ticks = int(self.parameters["AF_DELAY"] / h + 0.5)
        self.history[given.tick % HISTORY_TICKS] = given.applied + self.network
        drive = self.history[(given.tick - delay_ticks) % HISTORY_TICKS]
        share = min(h * self.inertia / (self.lag + h * self.inertia / 2), 1)
        self.model += share * (drive - self.model)

        ticks = self._learning_ticks
        self.drive_mean += drive / ticks
        self.gyro_mean = clip(self.gyro_mean + given.gyro / ticks, MAX_LEARNING_RATE)
        self.rate_mean = clip(self.rate_mean + given.rate / ticks, MAX_LEARNING_RATE)

    def _step_observer(self, given: AxisInput) -> None:
        """Step 2."""
        h = self.period
        self.observed_rate += h * (self.model / self.inertia + self.disturbance)
        innovation = self._innovation_filter.step(self.innovation, given.gyro - self.observed_rate)
        self.observed_rate += h * self.gain("LAG_L1") * innovation
        disturbance = self.disturbance + h * self.gain("LAG_L2") * innovation
        self.disturbance = clip(disturbance, 2 * self.authority)

    def _wanted_jerk(self, given: AxisInput) -> float:
        """Steps 3 and 4: the sliding surface, and the jerk v that drives it to zero."""
        pace = min(self.pace, 1)
        lam = pace * self.gain("LAG_LAMBDA")
        c = pace * self.gain("LAG_C")
        acceleration_error = self.model / self.inertia + self.disturbance - given.acceleration
        rate_error = self.observed_rate - given.rate
        # From any faster approach, full torque could not stop the vehicle at the reference.
        rate_limit = min(self.gain("ATT_RATE_MAX"), self.authority / self.gain("LAG_LAMBDA"))
        self.surface = acceleration_error + c * (rate_error + clip(lam * given.error, rate_limit))

        # While the approach is at its limit it is constant, and so has no derivative.
        rate_limited = self.exceeds(abs(lam * given.error), rate_limit)
        approach_change = 0 if rate_limited else lam * rate_error
        phi = self.gain("LAG_PHI") * self.authority
        reaching = self.gain("LAG_K") * self.surface + self.switching * clip(self.surface, phi)
        return given.jerk - c * (acceleration_error + approach_change) - pace * reaching

    def _run_slow_half(self, given: AxisInput) -> None:
        self.wait = AXES - 1
        slices_per_turn = AXES * SLICES // self._learning_ticks
        for _ in range(slices_per_turn):
            if self.slice == PREDICTION_SLICE:
                self._find_prediction_error()
            elif self.slice == ADAPTATION_SLICE:
                self._adapt(given)
            else:
                self._learn_network(given)
                self.hold = max(self.hold - 1, 0)
            self.slice = (self.slice + 1) % SLICES

    def _find_prediction_error(self) -> None:
        """Step 5."""
        # The central differences below describe the period before the latest, so this must too.
        drive = float(self.drive_band[3])
        self._band_pass(self.basis_band.reshape(RULES, 4).T, self.basis)
        self._band_pass(self.drive_band, self.drive_mean)
        self._band_pass(self.gyro_band, self.gyro_mean)
        self._band_pass(self.rate_band, self.rate_mean)
        self.drive_mean = self.gyro_mean = self.rate_mean = 0.0

        acceleration, jerk = self._derivatives(self.gyro_band)
        prediction_error = drive - self.inertia * acceleration - self.lag * jerk
        self.miss = clip(prediction_error, MAX_PREDICTION_ERROR * self.authority)

        gradient = self._filtered_basis
        information = self._weight_step * float(gradient @ gradient)
        self.weight_confidence = min(self.weight_confidence + information, 1)

    def _adapt(self, given: AxisInput) -> None:
        self.weights = self.weights * (1 - WEIGHT_FADE)
        if given.shaken:
            # The governor would take identification's torque for ringing.
            self._pause_learning()
            return
        if self.hold == 0:
            self._learn_inertia_and_lag()
        self._govern_pace()
        self._adapt_switching()

    def _learn_inertia_and_lag(self) -> None:
        """Step 6.

        The regressors come from the reference and not from the gyro. In closed loop the motion is
        correlated with the disturbance, which would bias the fit.
        """
        step = min(self._learning_period / self.gain("LAG_MEMORY"), 0.03)
        z1, z2 = self._derivatives(self.rate_band)
        # The caps on P1 and P2 are given for an authority of 75 rad/s^2, and follow its square.
        size = (self.authority / 75) ** 2
        max_p1 = 40 * size
        max_p2 = 15000 * size
        self.inertia_confidence = min(self.inertia_confidence + step * z1**2 / max_p1, 1)
        self.lag_confidence = min(self.lag_confidence + step * z2**2 / max_p2, 1)
        self.inertia += step * z1 * self.miss / (max_p1 * self.inertia_confidence)
        self.lag += step * z2 * self.miss / (max_p2 * self.lag_confidence)

        motor_lag = self.parameters["AF_MOTOR_LAG"]
        self.inertia = clamp(self.inertia, *INERTIA_RANGE)
        self.lag = clamp(self.lag, LAG_RANGE[0] * motor_lag, LAG_RANGE[1] * motor_lag)

    def _govern_pace(self) -> None:
        """Step 7: slows the law while its quick feedback has an RMS above LAG_CALM."""
        surface = clip(self.surface, 32 * self.authority)
        pole = min(self.gain("LAG_C") / 3, self._low_pass_pole)
        self.slow_surface += self._lag_share(pole) * (surface - self.slow_surface)

        # Slow effort, as against a gust, is no sign of ringing, and so counts against it.
        ringing = (surface - self.slow_surface) ** 2 - self.slow_surface**2
        feedback = self.lag * min(self.pace, 1) * (self.gain("LAG_C") + self.gain("LAG_K"))
        calm = self.gain("LAG_CALM") * self.authority
        effort = clip(ringing * (feedback / calm) ** 2, 12)
        self.pace = clamp(self.pace + 0.2 * self._learning_period * (1 - effort), *PACE_RANGE)

    def _adapt_switching(self) -> None:
        """Step 8. The state is K / phi."""
        k = self.gain("LAG_K")
        phi = self.gain("LAG_PHI") * self.authority
        outside = max(abs(self.surface) / phi - 1, 0) if self.hold == 0 else 0
        change = self.gain("LAG_GK") * outside - 2 * (self.switching - 0.15 * k)
        self.switching = min(self.switching + self._learning_period * change, 0.5 * k)

    def _learn_network(self, given: AxisInput) -> None:
        """Steps 9 and 10."""
        scale = WEIGHT_SCALE * self.authority
        # Once the governor has slowed the law, the prediction error is mostly ringing.
        if self.hold == 0 and not self.exceeds(1, self.pace):
            step = clip(self._weight_step * self.miss / (scale * self.weight_confidence), 1)
            self.weights = np.clip(self.weights - step * self._filtered_basis, -1, 1)
        self.basis = self._find_basis(given)
        self.network = scale * float(self.weights @ self.basis)

    def _find_basis(self, given: AxisInput) -> Vector:
        """xi. Half the weight of thrust from a hover, or 5 m/s, moves an input by one rule."""
        spread = SPREAD if self.parameters["LAG_FUZZY_TYPE"] == 2 else 0
        return nie_tan(*firing((2 * (given.thrust - 1), given.airspeed / 5), spread))

    @property
    def _filtered_basis(self) -> Vector:
        """B(xi): the last of each rule's four stages."""
        return self.basis_band[3::4]

    def _lag_share(self, pole: float) -> float:
        """The share of its gap that a first-order lag closes in a learning period."""
        return pole * self._learning_period / (1 + pole * self._learning_period)

    def _band_pass(self, stages: Vector, x: float | Vector) -> None:
        """B, in place. Stage 0 is the slow part that the high-pass removes; three lags follow."""
        slow = self._lag_share(min(HIGH_PASS_POLE, self._low_pass_pole))
        fast = self._lag_share(self._low_pass_pole)
        stages[0] += slow * (x - stages[0])
        stages[1] += fast * (x - stages[0] - stages[1])
        stages[2] += fast * (stages[1] - stages[2])
        stages[3] += fast * (stages[2] - stages[3])

    def _derivatives(self, stages: Vector) -> tuple[float, float]:
        """B' and B'' a period ago. The gaps between the lags give their central differences."""
        pole = self._low_pass_pole
        _, lag1, lag2, lag3 = stages.tolist()
        second = pole**2 * (lag1 - 2 * lag2 + lag3)
        first = pole * (lag2 - lag3) - self._learning_period / 2 * second
        return first, second


def _settled_band_pass(x: float) -> Vector:
    """The stages of a band-pass whose input has always been `x`."""
    return np.array([x, 0, 0, 0])
