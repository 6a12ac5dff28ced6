"""it2-smc: Chen and Li's law, repaired. See docs/laws/it2-smc.md."""

from functools import cached_property

import numpy as np
from scipy.linalg import solve_continuous_lyapunov

from tercel.reference.it2_network import firing, reduce
from tercel.reference.law import AxisInput, AxisLaw, Biquad, Vector, clip

DRIFT_SCALE = 0.5
EFFECT_SCALE = 0.6
WEIGHT_LEAK = 0.05
INTEGRAL_LIMIT = 0.5


class Law(AxisLaw):
    tabulated = ("drift", "effect")

    @cached_property
    def _gyro_filter(self) -> Biquad:
        return self.low_pass("SMC_FILTER")

    @cached_property
    def _feedback(self) -> Vector:
        return np.array([self.gain(f"SMC_K{order}") for order in (1, 2, 3)])

    @cached_property
    def _surface(self) -> Vector:
        """B^T P, scaled so that the rate error counts once."""
        a = np.array([[0, 1, 0], [0, 0, 1], -self._feedback])
        row = solve_continuous_lyapunov(a.T, -np.eye(3))[2]
        return row / row[2]

    def reset(self, given: AxisInput) -> None:
        self.gyro_filter = np.full(4, given.gyro)
        self.integral = clip(given.applied / self._feedback[0], INTEGRAL_LIMIT)
        self.switching, self.relative_switching = self.gain("SMC_K0") * self.authority, 0.0
        self.drift_weights, self.effect_weights = np.zeros(9), np.zeros(9)

    def step(self, given: AxisInput) -> float:
        h, gain, authority = self.period, self.gain, self.authority
        rate = self._gyro_filter.step(self.gyro_filter, given.gyro)
        errors = np.array([self.integral, -given.error, given.rate - rate])

        strengths = firing((given.tilt / 0.35, rate / 1.5))
        exact = bool(self.parameters["SMC_EXACT"])
        drift_basis = reduce(*strengths, self.drift_weights, exact)
        effect_basis = reduce(*strengths, self.effect_weights, exact)
        self.drift = DRIFT_SCALE * authority * float(self.drift_weights @ drift_basis)
        self.effect = max(1 + EFFECT_SCALE * float(self.effect_weights @ effect_basis), 0.6)

        self.surface = float(self._surface @ errors)
        control = (given.acceleration - self.drift + float(self._feedback @ errors)) / self.effect
        push = self.switching + self.relative_switching * abs(control)
        command = control + push * clip(self.surface / gain("SMC_PHI"), 1) / self.effect

        frozen = self.frozen(command, given)
        sigma = 0.0 if frozen else self.surface
        if not frozen:
            self.integral = clip(self.integral - h * given.error, INTEGRAL_LIMIT)
        outside = max(abs(sigma) - gain("SMC_PHI"), 0)
        self.switching += h * (
            gain("SMC_G1") * outside - self.switching + gain("SMC_K0") * authority
        )
        self.switching = min(self.switching, 0.3 * authority)
        effort = min(abs(control), authority)
        self.relative_switching += h * (gain("SMC_G2") * outside * effort - self.relative_switching)
        self.relative_switching = min(self.relative_switching, 0.3)

        drift_rate = -gain("SMC_GF") * sigma * drift_basis / (DRIFT_SCALE * authority)
        effect_rate = -gain("SMC_GB") * sigma * command * effect_basis / EFFECT_SCALE
        for weights, learning in (
            (self.drift_weights, drift_rate),
            (self.effect_weights, effect_rate),
        ):
            weights[:] = np.clip(weights + h * (learning - WEIGHT_LEAK * weights), -1, 1)
        return clip(command, authority)
