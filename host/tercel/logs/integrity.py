"""Finds the ticks of a stored flight that were altered or lost. A ULog has no checks of its own."""

import numpy as np
from numpy.typing import NDArray

from tercel.core.table import Record
from tercel.logs.recording import Flaw, word_names, words


def checksum(table: NDArray[np.int32]) -> NDArray[np.uint64]:
    """One number per row. The weights are odd, so a change to any one word changes it."""
    index = np.arange(1, table.shape[1] + 1, dtype=np.uint64)
    weights = index ** np.uint64(3) * np.uint64(0x9E3779B97F4A7C15) | np.uint64(1)
    return np.einsum("ij,j->i", table.view(np.uint32), weights, dtype=np.uint64)


def checksum_flaws(
    side: str, record: Record, rows: NDArray[np.void], stored: NDArray[np.uint64]
) -> list[Flaw]:
    """The first record that fails its checksum, and the bit to blame if one bit explains it."""
    table = words(rows)
    wrong = np.flatnonzero(checksum(table) != stored[: len(rows)])
    if not len(wrong):
        return []
    tick = int(wrong[0])
    width = table.shape[1]
    # Try every single-bit flip of the record, to see whether one restores its checksum.
    flips = np.kron(np.eye(width, dtype=np.uint32), np.uint32(1) << np.arange(32, dtype=np.uint32))
    matches = np.flatnonzero(checksum(table[tick] ^ flips.T.view(np.int32)) == stored[tick])
    signal = side
    cause = f"the {side} record fails its checksum"
    if len(matches):
        word, bit = divmod(int(matches[0]), 32)
        signal = f"{side}.{word_names(record)[word]}"
        cause = f"bit {bit} of {signal} is flipped"
    others = f" {len(wrong) - 1} later {side} records are altered too." if len(wrong) > 1 else ""
    return [
        Flaw(tick, signal, f"At tick {tick}, {cause}: the log changed after the flight.{others}")
    ]


def length_flaws(ticks: int, written: int | None) -> list[Flaw]:
    """Compares the ticks found with the count that the writer left, if it left one."""
    if written is None:
        return [Flaw(ticks, "", f"The log breaks off after {ticks} ticks: it was cut short.")]
    if written != ticks:
        return [
            Flaw(ticks, "", f"Tick {ticks} of {written} is damaged; only those before it count.")
        ]
    return []
