"""Turns messages scattered through a buffer into structured arrays, without a Python loop."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.void]


def field_names(rows: Rows) -> tuple[str, ...]:
    return rows.dtype.names or ()


def gather(
    data: Any, offsets: NDArray[np.integer] | list[int], dtype: np.dtype[Any]
) -> NDArray[Any]:
    """Copies one item of `dtype` from each byte offset in `data`."""
    size = dtype.itemsize
    # With a stride of one byte an item starts at every offset, so one indexing copies them all.
    overlapping = np.ndarray(len(data) - size + 1, f"V{size}", data, strides=(1,))
    return overlapping[offsets].view(dtype)


def groups(keys: NDArray[np.integer]) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Each distinct key, with the indices that hold it, in order."""
    if len(keys):
        keys = keys.astype(np.min_scalar_type(keys.max()))  # numpy radix-sorts up to 16 bits.
        order = np.argsort(keys, kind="stable")
        ordered = keys[order]
        edges = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(keys)]
        for start, end in pairwise(edges):
            yield int(ordered[start]), order[start:end]


def decode_fields(rows: Rows, divisors: Mapping[str, float] | None = None) -> Rows:
    """Decodes the byte strings of `rows`, and divides the fields named in `divisors`."""
    divisors = divisors or {}
    if not divisors and not _has_text(rows.dtype):
        return rows
    columns = {name: rows[name] for name in field_names(rows)}
    columns |= {
        name: _decode_strings(values)
        for name, values in columns.items()
        if values.dtype.kind == "S"
    }
    columns |= {name: columns[name] / divisor for name, divisor in divisors.items()}
    result = np.empty(len(rows), [(n, v.dtype, v.shape[1:]) for n, v in columns.items()])
    for name, values in columns.items():
        result[name] = values
    return result


@lru_cache(maxsize=4096)
def _has_text(dtype: np.dtype[np.void]) -> bool:
    return any(dtype[name].kind == "S" for name in dtype.names or ())


def concatenate(pieces: list[Rows]) -> Rows:
    if len(pieces) == 1:
        return pieces[0]
    # Joining the raw bytes is faster, because numpy copies structured arrays field by field.
    return np.concatenate([rows.view(np.uint8) for rows in pieces]).view(pieces[0].dtype)


def flat_columns(rows: Rows) -> Iterator[tuple[str, NDArray[Any]]]:
    """Every field, with an array `q` as `q[0]`, `q[1]` and so on."""
    for name in field_names(rows):
        if rows.dtype[name].shape:
            yield from ((f"{name}[{i}]", column) for i, column in enumerate(rows[name].T))
        else:
            yield name, rows[name]


def _decode_strings(values: NDArray[np.bytes_]) -> NDArray[np.str_]:
    """Decodes C strings. Each ends at its first zero, as senders leave stale bytes after it."""
    width = values.dtype.itemsize
    data = values.copy().view(np.uint8).reshape(-1, width)
    zero = data == 0
    nonzero_after_zero = zero[:, :-1] > zero[:, 1:]
    if nonzero_after_zero.any():
        stale = nonzero_after_zero.any(axis=1)
        data[stale] *= np.logical_and.accumulate(~zero[stale], axis=1)
    # Widening each byte to a code point is right for ASCII. The rare other rows are redone.
    text = data.astype("<u4").view(f"<U{width}").reshape(-1)
    if data.max(initial=0) > 127:
        for row in np.flatnonzero((data > 127).any(axis=1)):
            text[row] = data[row].tobytes().decode(errors="replace")
    return text
