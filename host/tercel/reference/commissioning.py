"""The float64 reference of firmware/flight/commissioning: a shaken hover's fitted model."""

from collections.abc import Mapping
from math import tau

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Floats = NDArray[np.float64]

TONES_HZ = np.array([[3, 7, 11, 15], [3, 7, 11, 15], [1, 5, 9, 13]])
BLOCKS = 6
BLOCK_SECONDS = 2
_MODEL_VARIANCE = 0.02**2
_UNKNOWN_VARIANCE = 0.0006


def responses(
    gyro: Floats, torque: Floats, rate: int, authority: Floats
) -> tuple[NDArray[np.complex128], Floats]:
    """By axis and tone: angular acceleration over torque, and the variance of its logarithm.

    `torque` is what the mixer gave in each measured tick, and `gyro` has one more row, after it.
    """
    ticks = BLOCK_SECONDS * rate
    index = np.arange(BLOCKS * ticks).reshape(BLOCKS, ticks)
    weights = np.sin(np.pi * index / ticks) ** 2
    tones = weights * np.exp(-1j * tau / rate * np.multiply.outer(TONES_HZ, index))

    def phasors(signal: Floats) -> NDArray[np.complex128]:
        return np.asarray(np.einsum("atbk,bka->bat", tones, signal.reshape(BLOCKS, ticks, 3)))

    given = phasors(torque)
    turned = phasors(np.diff(gyro, axis=0) * rate / authority)
    u = given / given.mean(axis=0)
    y = turned / turned.mean(axis=0)
    scatter = (np.abs(y - u) ** 2 + np.abs(u - 1) ** 2 / 4).sum(axis=0)
    return turned.sum(axis=0) / given.sum(axis=0), scatter / (2 * BLOCKS * (BLOCKS - 1))


def fit(
    measured: NDArray[np.complex128], variance: Floats, parameters: Mapping[str, float]
) -> tuple[Floats, Floats]:
    """The unknowns of commissioning/fit.h, and the half-widths of their 95 % intervals."""
    s = 1j * tau * TONES_HZ
    lag = parameters["AF_MOTOR_LAG"]
    lead = np.array([[0], [0], [max(parameters["AF_YAW_LEAD"], lag)]])
    deviation = np.sqrt(np.minimum(variance, 2) + _MODEL_VARIANCE)

    def residuals(x: Floats) -> Floats:
        delay = parameters["AF_DELAY"] + x[4] / 100
        damping = 0.75 + x[6] / 2
        model = np.exp(x[:3, None] - delay * s - damping / s)
        model *= (1 + lead * np.exp(x[5]) * s) / (1 + lag * np.exp(x[3]) * s)
        miss = (np.log(measured / model) / deviation).ravel()
        return np.concatenate([miss.real, miss.imag, x])  # Each unknown has a prior of 0 +- 1.

    solution = least_squares(residuals, np.zeros(7))
    misses = solution.fun[: -len(solution.x)]
    misfit = misses @ misses / (len(misses) - len(solution.x))
    variances = np.diag(np.linalg.inv(solution.jac.T @ solution.jac)) * max(misfit, 1)
    return solution.x, 2 * np.sqrt(variances + _UNKNOWN_VARIANCE)
