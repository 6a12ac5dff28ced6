"""adaptive-smc: Chen and Li's law with no network, repaired. See docs/reference/paper-laws.md."""

from functools import cached_property

import numpy as np
from scipy.linalg import solve_continuous_lyapunov

from tercel.reference.law import AxisInput, AxisLaw, Biquad, Vector, clip
from tercel.reference.sliding import THIN_LAYER

INTEGRAL_LIMIT = 0.5
"""rad s"""
SWITCHING_LIMIT = 0.3
"""The cap on K2, and on K1 as a share of the authority. Noise alone would drive both up."""
FADE = 1 / 32
"""Adapting has stopped once this share of the authority is asked for and not given."""


class Law(AxisLaw):
    @property
    def switches(self) -> bool:
        return self.gain("SMC_PHI") < THIN_LAYER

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
        self.switching = self.gain("SMC_K0") * self.authority
        self.relative_switching = 0.0

    def model(self, given: AxisInput, rate: float) -> tuple[float, float]:
        """The drift f and the effect b in y'' = f + b u. A law with a network overrides this."""
        return 0.0, 1.0

    def learn(self, given: AxisInput, sigma: float, command: float) -> None:
        """Improves the model. `sigma` is 0 while nothing may learn."""

    def step(self, given: AxisInput) -> float:
        rate = self._gyro_filter.step(self.gyro_filter, given.gyro)
        errors = np.array([self.integral, -given.error, given.rate - rate])
        drift, effect = self.model(given, rate)

        self.surface = float(self._surface @ errors)
        control = (given.acceleration - drift + float(self._feedback @ errors)) / effect
        switching_gain = self.switching + self.relative_switching * abs(control)
        command = control + switching_gain * clip(self.surface / self.gain("SMC_PHI"), 1) / effect
        torque = clip(command, self.authority)

        # An overload, or the ground, would wind up whatever integrates.
        unmet = (abs(command - torque) + abs(given.shortfall)) / self.authority
        adapting = max(1 - unmet / FADE, 0) if given.airborne else 0.0
        sigma = adapting * self.surface
        self.integral = clip(self.integral - self.period * adapting * given.error, INTEGRAL_LIMIT)
        self._adapt_switching(sigma, min(abs(control), self.authority))
        self.learn(given, sigma, torque)
        return torque

    def _adapt_switching(self, sigma: float, effort: float) -> None:
        """K1 and K2 grow outside the boundary layer, and leak back at 1/s."""
        h = self.period
        outside = max(abs(sigma) - self.gain("SMC_PHI"), 0)

        at_rest = self.gain("SMC_K0") * self.authority
        self.switching += h * (self.gain("SMC_G1") * outside - (self.switching - at_rest))
        self.switching = min(self.switching, max(SWITCHING_LIMIT * self.authority, at_rest))

        growth = self.gain("SMC_G2") * outside * effort
        self.relative_switching += h * (growth - self.relative_switching)
        self.relative_switching = min(self.relative_switching, SWITCHING_LIMIT)
