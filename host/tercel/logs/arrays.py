"""Turns messages scattered through a buffer into structured arrays, without a Python loop."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.void]


def gather(
    octets: Any, offsets: NDArray[np.integer] | list[int], dtype: np.dtype[Any]
) -> NDArray[Any]:
    """Copies out one `dtype` from each offset."""
    size = dtype.itemsize
    everywhere = np.ndarray(len(octets) - size + 1, f"V{size}", octets, strides=(1,))
    return everywhere[offsets].view(dtype)


def groups(keys: NDArray[np.integer]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each distinct key, with the indices that hold it, in order."""
    if len(keys):
        keys = keys.astype(np.min_scalar_type(keys.max()))  # numpy radix-sorts up to 16 bits.
        order = np.argsort(keys, kind="stable")
        ordered = keys[order]
        edges = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(keys)]
        for start, end in pairwise(edges):
            yield int(ordered[start]), order[start:end]


def readable(rows: Rows, divisors: Mapping[str, float] | None = None) -> Rows:
    """Decodes the byte strings of `rows`, and divides the fields named in `divisors`."""
    divisors, names = divisors or {}, rows.dtype.names or ()
    if not divisors and not _has_text(rows.dtype):
        return rows
    columns = {name: rows[name] for name in names}
    columns |= {name: _text(values) for name, values in columns.items() if values.dtype.kind == "S"}
    columns |= {name: columns[name] / divisor for name, divisor in divisors.items()}
    result = np.empty(len(rows), [(n, v.dtype, v.shape[1:]) for n, v in columns.items()])
    for name, values in columns.items():
        result[name] = values
    return result


@lru_cache(maxsize=4096)
def _has_text(dtype: np.dtype[np.void]) -> bool:
    return any(dtype[name].kind == "S" for name in dtype.names or ())


def joined(pieces: list[Rows]) -> Rows:
    if len(pieces) == 1:
        return pieces[0]
    # numpy would otherwise copy field by field.
    return np.concatenate([rows.view(np.uint8) for rows in pieces]).view(pieces[0].dtype)


def flat_columns(rows: Rows) -> Iterator[tuple[str, NDArray[Any]]]:
    """Every field, with an array `q` as `q[0]`, `q[1]` and so on."""
    for name in rows.dtype.names or ():
        if rows.dtype[name].shape:
            yield from ((f"{name}[{i}]", column) for i, column in enumerate(rows[name].T))
        else:
            yield name, rows[name]


def _text(values: NDArray[np.bytes_]) -> NDArray[np.str_]:
    """Each string ends at its first zero: senders leave stale bytes behind it."""
    width = values.dtype.itemsize
    octets = values.copy().view(np.uint8).reshape(-1, width)
    zero = octets == 0
    if (risen := zero[:, :-1] > zero[:, 1:]).any():
        stale = risen.any(axis=1)
        octets[stale] *= np.logical_and.accumulate(~zero[stale], axis=1)
    text = octets.astype("<u4").view(f"<U{width}").reshape(-1)
    if octets.max(initial=0) > 127:
        for row in np.flatnonzero((octets > 127).any(axis=1)):
            text[row] = octets[row].tobytes().decode(errors="replace")
    return text
