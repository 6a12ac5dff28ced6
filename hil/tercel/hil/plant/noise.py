"""Random numbers that depend on the seed, a name and a count, and on nothing else.

No generator has a state, so neither the law that flies nor a sensor that is switched on can
shift the noise of anything else.
"""

from math import sqrt
from statistics import NormalDist
from zlib import crc32

import numpy as np

from tercel.hil.kernels import kernel
from tercel.hil.plant.vectors import Vector

Stream = np.uint64
"""The key of one sequence of random numbers."""

# Normal deviates come from a table of quantiles, so they end at 3.7 standard deviations.
_BITS = 12
_MASK = np.uint64(2**_BITS - 1)
_QUANTILES = np.array([NormalDist().inv_cdf((i + 0.5) / 2**_BITS) for i in range(2**_BITS)])
_NORMAL = (_QUANTILES / _QUANTILES.std()).astype(np.float32)


def generator(seed: int, name: str) -> np.random.Generator:
    """The generator for whatever `name` draws once, before the flight."""
    return np.random.default_rng([seed, crc32(name.encode())])


def new_stream(random: np.random.Generator) -> Stream:
    return random.integers(2**64, dtype=np.uint64)


def lag_gain(step: float, lag: float) -> float:
    """The share of the gap that a first-order lag closes in one step."""
    return float(-np.expm1(-step / lag))


def unit_drive(gain: float) -> float:
    """The deviation of the white noise that keeps a lag with this gain at unit variance."""
    return sqrt(gain * (2 - gain))


@kernel
def _bits(stream: Stream, count: int) -> np.uint64:
    """Output number `count` of SplitMix64 (Steele, Lea and Flood, 2014)."""
    z = stream + np.uint64(count) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def uniform(stream: Stream, count: int, low: float, high: float) -> float:
    """Number `count` of the stream, from the top 53 bits, which is all that a float holds."""
    return low + (high - low) * 2.0**-53 * float(_bits(stream, count) >> np.uint64(11))


@kernel
def normals(stream: Stream, count: int, deviation: float) -> Vector:
    """Three independent normal deviates, from three groups of bits of number `count`."""
    z = _bits(stream, count)
    return (
        deviation * _NORMAL[z & _MASK],
        deviation * _NORMAL[(z >> np.uint64(_BITS)) & _MASK],
        deviation * _NORMAL[(z >> np.uint64(2 * _BITS)) & _MASK],
    )
