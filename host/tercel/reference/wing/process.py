"""A Gaussian process over airspeed and heading, with its uniform error bound.

The kernel is a squared exponential in airspeed times its periodic form in heading. Each factor is
expanded in its own eigenfunctions until the rest is below rounding error, so the posterior is the
exact one, at a cost that is linear in the number of samples.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize

from tercel.reference.wing.table import Floats, fine_grid

_NODES = 40
"""Points along each input from which a factor's eigenfunctions are found."""
_NEGLIGIBLE = 1e-11
"""An eigenfunction is dropped if its eigenvalue is below this share of the largest."""
_MAX_SEARCH_SAMPLES = 2500
"""The hyperparameters are sought on no more samples than this."""


def _expand(
    kernel: Callable[[Floats, Floats], Floats], x: Floats, nodes: Floats
) -> tuple[Floats, Floats]:
    """Nystrom's features of a kernel at `x`, and their eigenvalues as shares of the largest."""
    values, vectors = np.linalg.eigh(kernel(nodes, nodes))
    kept = values > _NEGLIGIBLE * values[-1]
    features = kernel(x, nodes) @ (vectors[:, kept] / np.sqrt(values[kept]))
    return features, values[kept] / values[-1]


@dataclass(frozen=True)
class Kernel:
    speeds: tuple[float, float]
    speed_scale: float
    heading_scale: float

    def by_speed(self, a: Floats, b: Floats) -> Floats:
        return np.exp(-0.5 * (np.subtract.outer(a, b) / self.speed_scale) ** 2)

    def by_heading(self, a: Floats, b: Floats) -> Floats:
        closeness = np.outer(np.cos(a), np.cos(b)) + np.outer(np.sin(a), np.sin(b))
        return np.exp((closeness - 1) / self.heading_scale**2)

    def features(self, speed: Floats, heading: Floats) -> Floats:
        """Rows whose products are the kernel, at unit variance."""
        speed_nodes = np.linspace(*self.speeds, _NODES)
        heading_nodes = np.linspace(-np.pi, np.pi, _NODES, endpoint=False)
        of_speed, speed_shares = _expand(self.by_speed, speed, speed_nodes)
        of_heading, heading_shares = _expand(self.by_heading, heading, heading_nodes)
        first, second = np.nonzero(np.outer(speed_shares, heading_shares) > _NEGLIGIBLE)
        return of_speed[:, first] * of_heading[:, second]


@dataclass(frozen=True, eq=False)
class Process:
    """The posterior of one rate."""

    kernel: Kernel
    signal: float
    """The prior's deviation."""
    noise: float
    weights: Floats
    root: Floats
    """The upper Cholesky factor of the weights' precision, times the noise's variance."""
    cost: float
    """The negative log marginal likelihood, less a constant."""

    @classmethod
    def solve(cls, kernel: Kernel, ratio: float, speed: Floats, heading: Floats, y: Floats) -> Self:
        """`ratio` is noise over signal. The signal's size is then the most likely one."""
        features = kernel.features(speed, heading)
        count, size = features.shape
        root = cho_factor(features.T @ features + ratio**2 * np.eye(size))[0]
        weights = cho_solve((root, False), features.T @ y)
        misfit = np.sum((y - features @ weights) ** 2) / ratio**2 + weights @ weights
        variance = max(misfit / count, 1e-20)
        log_determinant = np.log(root.diagonal()).sum() + (count - size) * np.log(ratio)
        cost = 0.5 * count * np.log(variance) + log_determinant
        return cls(kernel, variance**0.5, ratio * variance**0.5, weights, root, float(cost))

    @classmethod
    def fit(
        cls, speeds: tuple[float, float], speed: Floats, heading: Floats, y: Floats
    ) -> "Process":
        """Finds the hyperparameters of greatest marginal likelihood."""
        some = np.random.default_rng(0).permutation(len(y))[:_MAX_SEARCH_SAMPLES]
        span = speeds[1] - speeds[0]
        # The search is over the logarithms of the two scales and of noise over signal.
        bounds = np.log([(span / 16, 20 * span), (0.4, 150), (1e-4, 100)])

        def solve(logs: Floats, rows: Any) -> Process:
            speed_scale, heading_scale, ratio = np.exp(logs).tolist()
            kernel = Kernel(speeds, speed_scale, heading_scale)
            return cls.solve(kernel, ratio, speed[rows], heading[rows], y[rows])

        def cost(logs: Floats) -> float:
            return solve(logs, some).cost

        starts = np.log([(span / 6, 20, 0.1), (2 * span, 0.8, 0.1), (span / 2, 1.5, 0.1)])
        start = min(starts, key=cost)
        options = {"xatol": 0.05, "fatol": 0.5, "initial_simplex": start + np.eye(4, 3, -1) / 2}
        best = minimize(cost, start, method="Nelder-Mead", bounds=bounds, options=options).x
        return solve(best, slice(None))

    def mean(self, speed: Floats, heading: Floats) -> Floats:
        return self.kernel.features(speed, heading) @ self.weights

    def deviation(self, speed: Floats, heading: Floats) -> Floats:
        spread = solve_triangular(self.root, self.kernel.features(speed, heading).T, trans="T")
        return self.noise * np.linalg.norm(spread, axis=0)

    def bound(self, risk: float = 0.05, vehicles: int = 4) -> Floats:
        """The fixed-wing paper's Lemma 3, at each point of `fine_grid`.

        With probability 1 - risk, |f - mean| is below it everywhere, if f is a draw from the
        prior. Lipschitz constants are numerical, and f's is taken as twice the mean's.
        """
        speed, heading = fine_grid(self.kernel.speeds)
        mean = self.mean(speed.ravel(), heading.ravel()).reshape(speed.shape)
        deviation = self.deviation(speed.ravel(), heading.ravel()).reshape(speed.shape)

        def steepest_slope(values: Floats) -> float:
            return float(np.hypot(*np.gradient(values, speed[:, 0], heading[0])).max())

        mean_slope = steepest_slope(mean)
        variance_slope = steepest_slope(deviation**2)
        diameter = np.hypot(np.ptp(speed), 2 * np.pi)

        def bound_for(spacing: float) -> Floats:
            beta = 4 * np.log(diameter * 2**0.5 / (2 * spacing)) + 2 * np.log(vehicles / risk)
            between_points = 3 * mean_slope * spacing + np.sqrt(beta * variance_slope * spacing)
            return np.sqrt(beta) * deviation + between_points

        # The lemma holds for a covering grid of any spacing, so the tightest bound may be chosen.
        bounds = [bound_for(spacing) for spacing in np.geomspace(1e-6, 1e-2, 9)]
        return min(bounds, key=np.max)


@dataclass(frozen=True)
class WingProcess:
    """One process for the rate of airspeed, and one for that of heading."""

    channels: tuple[Process, Process]

    @classmethod
    def fit(
        cls, speeds: tuple[float, float], speed: Floats, heading: Floats, rates: Floats
    ) -> Self:
        airspeed_process = Process.fit(speeds, speed, heading, rates[:, 0])
        heading_process = Process.fit(speeds, speed, heading, rates[:, 1])
        return cls((airspeed_process, heading_process))

    def __call__(self, speed: Floats, heading: Floats) -> Floats:
        return np.column_stack([channel.mean(speed, heading) for channel in self.channels])
