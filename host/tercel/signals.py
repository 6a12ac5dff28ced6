"""Angles and spectra of sampled signals, by SciPy. Quaternions are rows, scalar first.

Logs have gaps and can be long, so these wrappers pass NaN through and work in blocks. Each imports
SciPy only when it is called, because that takes longer than many commands do.
"""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.spatial.transform import Rotation

Floats = NDArray[np.floating]

_ROWS_PER_BLOCK = 8192
_WINDOWS_PER_BLOCK = 256


def euler_degrees(quaternions: Floats) -> Floats:
    """Roll, pitch and yaw. A row that is all zeros, or not finite, gives NaN."""

    def convert(block: Floats) -> Floats:
        return _rotations(block).as_euler("xyz", degrees=True)

    with warnings.catch_warnings():
        # Pointing straight up, only roll and yaw together are defined. Any split will do.
        warnings.filterwarnings("ignore", "Gimbal lock")
        return _by_rows(convert, 3, _is_rotation, quaternions)


def from_euler(radians: Floats) -> Floats:
    """The quaternions of rows of roll, pitch and yaw. A row that is not finite gives NaN."""
    from scipy.spatial.transform import Rotation

    def convert(block: Floats) -> Floats:
        return Rotation.from_euler("xyz", block).as_quat(scalar_first=True)

    return _by_rows(convert, 4, _is_finite, radians)


def error_degrees(reference: Floats, actual: Floats) -> Floats:
    """The shortest turn from `reference` to `actual`, as a rotation vector in the body frame.

    Either may be a single row. The result is NaN where one is all zeros, or not finite.
    """

    def convert(start: Floats, end: Floats) -> Floats:
        return (_rotations(start).inv() * _rotations(end)).as_rotvec(degrees=True)

    return _by_rows(convert, 3, _is_rotation, *np.broadcast_arrays(reference, actual))


def spectrum(samples: Floats, rate_hz: float) -> tuple[Floats, Floats]:
    """Frequencies, and each column's amplitude density per root hertz, by Welch's method.

    A NaN counts as zero. The bins at 0 Hz and at the highest frequency are left out.
    """
    from scipy.signal import welch

    # A window of about a second resolves 1 to 2 Hz.
    length = np.clip(2 ** int(np.log2(max(rate_hz, 1))), 256, 4096)
    length = min(int(length), len(samples))
    hop = length // 2
    windows = (len(samples) - length) // hop + 1
    power = np.zeros((length // 2 + 1, samples.shape[1]))
    for first in range(0, windows, _WINDOWS_PER_BLOCK):
        count = min(_WINDOWS_PER_BLOCK, windows - first)
        block = samples[first * hop : (first + count - 1) * hop + length]
        block = np.nan_to_num(block).astype(np.float64)
        frequencies, density = welch(block, rate_hz, nperseg=length, noverlap=length - hop, axis=0)
        power += count * density
    return frequencies[1:-1], np.sqrt(power[1:-1] / windows)


def _by_rows(
    convert: Callable[..., Floats],
    width: int,
    is_valid: Callable[[Floats], NDArray[np.bool_]],
    *tables: Floats,
) -> Floats:
    """Converts the rows that are valid in every table, and leaves the others NaN.

    SciPy refuses a whole array for one bad row, and over a long log its temporary arrays would
    take more memory than the log itself.
    """
    result = np.full((len(tables[0]), width), np.nan)
    for start in range(0, len(result), _ROWS_PER_BLOCK):
        rows = slice(start, start + _ROWS_PER_BLOCK)
        blocks = [table[rows].astype(np.float64) for table in tables]
        valid = np.logical_and.reduce([is_valid(block) for block in blocks])
        if valid.any():
            result[rows][valid] = convert(*(block[valid] for block in blocks))
    return result


def _is_finite(rows: Floats) -> NDArray[np.bool_]:
    return np.asarray(np.isfinite(rows).all(axis=1))


def _is_rotation(quaternions: Floats) -> NDArray[np.bool_]:
    squared_norms = np.einsum("ij,ij->i", quaternions, quaternions)
    return np.asarray(np.isfinite(squared_norms) & (squared_norms > 0))


def _rotations(quaternions: Floats) -> "Rotation":
    from scipy.spatial.transform import Rotation

    return Rotation.from_quat(quaternions, scalar_first=True)
