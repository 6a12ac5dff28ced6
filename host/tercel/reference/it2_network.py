"""The interval type-2 fuzzy network of Chen and Li (2013)."""

import numpy as np

from tercel.reference.law import Vector

WIDTH = 0.6
"""The standard deviation of each Gaussian set. Neighbouring centres are 1 apart."""
SPREAD = 0.2
"""Each set's mean lies anywhere within this of its centre."""
INPUT_LIMIT = 1.2

GRID = np.array([(a, b) for a in (-1, 0, 1) for b in (-1, 0, 1)], dtype=float)
"""The rules' centres."""


def firing(inputs: Vector | tuple[float, ...], spread: float = SPREAD) -> tuple[Vector, Vector]:
    """Each rule's lower and upper strength. With no spread the sets are type-1."""
    distance = np.abs(np.clip(inputs, -INPUT_LIMIT, INPUT_LIMIT) - GRID)
    farthest = distance + spread
    nearest = np.maximum(distance - spread, 0)
    lower, upper = np.exp(-np.square([farthest, nearest]).sum(axis=2) / (2 * WIDTH**2))
    return lower, upper


def nie_tan(lower: Vector, upper: Vector) -> Vector:
    """Nie and Tan's basis: each rule's mean strength, scaled so that they sum to 1."""
    return (lower + upper) / (lower + upper).sum()


def karnik_mendel(lower: Vector, upper: Vector, weights: Vector) -> tuple[Vector, Vector]:
    """The bases of the least and the greatest output, by trying every switch point."""
    rank = np.argsort(np.argsort(weights, kind="stable"))
    # Row k marks the k rules of least weight.
    below = rank < np.arange(len(weights) + 1)[:, None]
    candidates = np.stack([np.where(below, upper, lower), np.where(below, lower, upper)])
    left, right = candidates / candidates.sum(axis=2, keepdims=True)
    return left[np.argmin(left @ weights)], right[np.argmax(right @ weights)]
