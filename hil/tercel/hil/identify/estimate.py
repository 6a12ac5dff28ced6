"""Fitted values with 95 % confidence intervals."""

from collections.abc import Callable
from dataclasses import dataclass
from math import hypot

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

Floats = NDArray[np.floating]
BLOCKS = 10


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @property
    def doubt(self) -> float:
        return max(self.high - self.value, self.value - self.low)

    def widened(self, share: float) -> "Estimate":
        """With an independent error whose standard deviation is this share of the value."""
        reach = hypot(self.doubt, 1.96 * share * self.value)
        return Estimate(self.value, self.value - reach, self.value + reach)

    def not_negative(self) -> "Estimate":
        return Estimate(*(max(x, 0.0) for x in (self.value, self.low, self.high)))

    def text(self, factor: float = 1.0, unit: str = "") -> str:
        value, low, high = (f"{factor * x:.4g}" for x in (self.value, self.low, self.high))
        return f"{value} {unit}".rstrip() + f" ({low} to {high})"


def jackknife(
    values: Floats, refit: Callable[[NDArray[np.bool_]], Floats], count: int
) -> list[Estimate]:
    """`values` were fitted to `count` pieces of data, and `refit` fits a selection of them.

    Whole blocks are left out in turn, so the noise may be coloured or uneven.
    """
    blocks = min(BLOCKS, count)
    block = np.arange(count) * blocks // count
    refits = np.array([refit(block != index) for index in range(blocks)])
    reach = stdtrit(blocks - 1, 0.975) * np.sqrt(blocks - 1) * refits.std(axis=0)
    return [Estimate(x, x - r, x + r) for x, r in zip(values.tolist(), reach.tolist(), strict=True)]
