"""Fitted values with 95 % confidence intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from math import hypot

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Floats = NDArray[np.floating]

BLOCKS = 10
"""How many parts of the data the jackknife leaves out in turn."""


@dataclass(frozen=True)
class Estimate:
    """A value, and the ends of its 95 % interval."""

    value: float
    low: float
    high: float

    @property
    def half_width(self) -> float:
        return max(self.high - self.value, self.value - self.low)

    def widened(self, deviation: float) -> "Estimate":
        """With an independent error of this standard deviation."""
        half_width = hypot(self.half_width, 1.96 * deviation)
        return Estimate(self.value, self.value - half_width, self.value + half_width)

    def not_negative(self) -> "Estimate":
        return Estimate(max(self.value, 0.0), max(self.low, 0.0), max(self.high, 0.0))

    def text(self, factor: float = 1.0, unit: str = "") -> str:
        value, low, high = (f"{factor * x:.4g}" for x in (self.value, self.low, self.high))
        return f"{value} {unit}".rstrip() + f" ({low} to {high})"


def jackknife(
    values: Floats, refit: Callable[[NDArray[np.bool_]], Floats], count: int
) -> list[Estimate]:
    """Intervals for `values`, which were fitted to `count` pieces of data, by a block jackknife.

    `refit` fits the pieces that a mask selects. Whole blocks are left out in turn, so the noise
    need not be white or steady.
    """
    blocks = min(BLOCKS, count)
    block_of = np.arange(count) * blocks // count
    refits = np.array([refit(block_of != left_out) for left_out in range(blocks)])
    students_t = stdtrit(blocks - 1, 0.975)
    half_widths = students_t * np.sqrt(blocks - 1) * refits.std(axis=0)
    return [
        Estimate(value, value - half_width, value + half_width)
        for value, half_width in zip(values.tolist(), half_widths.tolist(), strict=True)
    ]
