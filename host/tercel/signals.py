"""Angles and spectra of sampled signals. Quaternions are rows, scalar first."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]

F = TypeVar("F", bound=Callable[..., Floats])

_MOST_WINDOWS = 256
_BLOCK = 8192


def _in_blocks(function: F) -> F:
    """For a function of each row alone. Over a long log its temporaries would outweigh the log."""

    @wraps(function)
    def blockwise(*tables: Floats) -> Floats:
        if (count := len(tables[0])) <= _BLOCK or any(len(table) != count for table in tables):
            return function(*tables)
        result = np.empty((count, function(*(table[:1] for table in tables)).shape[1]))
        for start in range(0, count, _BLOCK):
            result[start : start + _BLOCK] = function(*(t[start : start + _BLOCK] for t in tables))
        return result

    return cast(F, blockwise)


@_in_blocks
def euler_degrees(quaternions: Floats) -> Floats:
    """Roll, pitch and yaw. An all-zero quaternion gives NaN."""
    w, x, y, z = _unit(quaternions).T
    roll = np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    pitch = np.arcsin(np.clip(2 * (w * y - x * z), -1, 1))
    yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    return np.degrees(np.stack([roll, pitch, yaw], axis=1))


@_in_blocks
def from_euler(radians: Floats) -> Floats:
    half = radians.T.astype(np.float64) / 2
    (cr, cp, cy), (sr, sp, sy) = np.cos(half), np.sin(half)
    w, x = cr * cp * cy + sr * sp * sy, sr * cp * cy - cr * sp * sy
    y, z = cr * sp * cy + sr * cp * sy, cr * cp * sy - sr * sp * cy
    return np.stack([w, x, y, z], axis=1)


@_in_blocks
def error_degrees(reference: Floats, actual: Floats) -> Floats:
    """The shortest turn from `reference` to `actual`, as a rotation vector in the body frame."""
    a, b = _unit(reference), _unit(actual)
    scalar = np.einsum("ij,ij->i", a, b)
    vector = a[:, :1] * b[:, 1:] - b[:, :1] * a[:, 1:] - np.cross(a[:, 1:], b[:, 1:])
    sine = np.maximum(np.linalg.norm(vector, axis=1), 1e-30)
    angle = np.copysign(2 * np.arctan2(sine, np.abs(scalar)), scalar)
    return np.degrees(vector * (angle / sine)[:, None])


def spectrum(samples: Floats, rate_hz: float) -> tuple[Floats, Floats]:
    """Frequencies, and each column's amplitude density per root hertz, by Welch's method."""
    length = min(len(samples), max(256, 2 ** int(np.log2(max(rate_hz, 1)))), 4096)
    starts = np.arange(0, len(samples) - length + 1, length // 2)
    window = np.hanning(length + 1)[:-1]
    power = np.zeros((samples.shape[1], length // 2 + 1))
    pieces = np.lib.stride_tricks.sliding_window_view(np.nan_to_num(samples), length, axis=0)
    for batch in np.array_split(starts, -(-len(starts) // _MOST_WINDOWS)):
        centred = pieces[batch] - pieces[batch].mean(axis=2, keepdims=True)
        power += (np.abs(np.fft.rfft(centred * window)) ** 2).sum(axis=0)
    density = 2 * power.T / (len(starts) * rate_hz * (window**2).sum())
    return np.fft.rfftfreq(length, 1 / rate_hz)[1:-1], np.sqrt(density[1:-1])


def _unit(quaternions: Floats) -> Floats:
    rows = quaternions.astype(np.float64)
    with np.errstate(invalid="ignore", divide="ignore"):
        return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
