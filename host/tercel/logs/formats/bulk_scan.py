"""Finds long runs of data messages at once, so that the walker need not step through each."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from tercel.logs.arrays import gather, groups

_WORD = np.dtype("<u8")


class Runs:
    """Every place before `end` where one of the headers in `sizes` stands, and which adjoin.

    A header may also stand by chance inside a message. That only ends a run early.
    """

    def __init__(
        self, chunk: bytes, end: int, sizes: Mapping[bytes, int], marker: tuple[int, int]
    ) -> None:
        self._headers = sorted(sizes, key=lambda header: header[::-1])
        keys = np.array([int.from_bytes(header, "little") for header in self._headers], _WORD)
        place, octet = marker
        octets = np.frombuffer(chunk, np.uint8)[: max(len(chunk) - _WORD.itemsize, 0)]
        starts = np.flatnonzero(octets[place : end + place] == octet)
        found = gather(chunk, starts, _WORD) if len(starts) else keys[:0]
        found &= np.uint64(256 ** len(self._headers[0]) - 1)
        kinds = np.searchsorted(keys, found).clip(max=len(keys) - 1)
        known = keys[kinds] == found
        self._starts, self._kinds = starts[known], kinds[known]
        ends = self._starts + np.array([sizes[header] for header in self._headers])[self._kinds]
        lasts = np.flatnonzero(np.append(self._starts[1:], -1) != ends)
        self._lasts, self._places = lasts.data, self._starts.data
        self._passed = np.zeros(len(self._starts), bool)

    def leap(self, at: int) -> int:
        """From the message at `at` to the last one of its run."""
        first = bisect_left(self._places, at)
        if first == len(self._places) or self._places[first] != at:
            return at
        last = self._lasts[bisect_left(self._lasts, first)]
        self._passed[first:last] = True
        return self._places[last]

    def passed(self) -> Iterator[tuple[bytes, NDArray[np.intp]]]:
        """The places of the messages that were leapt over, by their header."""
        starts = self._starts[self._passed]
        for kind, chosen in groups(self._kinds[self._passed]):
            yield self._headers[kind], starts[chosen]
