"""Converts between floats and the firmware's Q formats. A Qn value is its integer over 2^n."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_INT32 = np.iinfo(np.int32)


def to_fixed(values: ArrayLike, q: int) -> NDArray[np.int32]:
    """Rounds to `q` fraction bits, and clips to 32 bits as a sensor would."""
    scaled = np.rint(np.asarray(values, dtype=np.float64) * 2.0**q)
    return np.clip(scaled, _INT32.min, _INT32.max).astype(np.int32)


def from_fixed(raw: ArrayLike, q: int) -> NDArray[np.float64]:
    return np.asarray(raw, dtype=np.float64) * 2.0**-q
