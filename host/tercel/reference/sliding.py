"""The repairs that all the papers' sliding-mode laws share."""

import numpy as np

from tercel.reference.law import Vector

WEIGHT_LEAK = 0.05
"""1/s. Without a leak, noise makes the weights drift."""
THIN_LAYER = 0.005
"""A boundary layer thinner than this lies within the sensors' noise, and acts as sign()."""


def update_weights(weights: Vector, rate: Vector, period: float, limit: float = 1.0) -> Vector:
    """The weights a tick later: they follow `rate`, leak, and are projected onto the limit."""
    return np.clip(weights + period * (rate - WEIGHT_LEAK * weights), -limit, limit)
