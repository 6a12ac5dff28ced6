"""Speeds up `Walker`: finds runs of back-to-back data messages with numpy, a chunk at a time."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from tercel.logs.arrays import gather, groups

_WORD = np.dtype("<u8")


class RunIndex:
    """Every offset before `end` that holds a known header, grouped into runs of adjacent messages.

    `sizes` gives each header's message size, and `marker` is as in `Walker`. A header's bytes may
    also occur by chance inside a message. That only ends a run early.
    """

    def __init__(
        self, chunk: bytes, end: int, sizes: Mapping[bytes, int], marker: tuple[int, int]
    ) -> None:
        # Headers are compared as little-endian integers, so sort them by their last byte first.
        self._headers = sorted(sizes, key=lambda header: header[::-1])
        keys = np.array([int.from_bytes(header, "little") for header in self._headers], _WORD)
        marker_offset, marker_value = marker
        data = np.frombuffer(chunk, np.uint8)[: max(len(chunk) - _WORD.itemsize, 0)]
        starts = np.flatnonzero(data[marker_offset : end + marker_offset] == marker_value)
        # Read eight bytes at each candidate, and mask off those beyond the header.
        found = gather(chunk, starts, _WORD) if len(starts) else keys[:0]
        found &= np.uint64(256 ** len(self._headers[0]) - 1)
        kinds = np.searchsorted(keys, found).clip(max=len(keys) - 1)
        known = keys[kinds] == found
        self._starts = starts[known]
        self._kinds = kinds[known]
        ends = self._starts + np.array([sizes[header] for header in self._headers])[self._kinds]
        lasts = np.flatnonzero(np.append(self._starts[1:], -1) != ends)
        # bisect on a memoryview is faster than numpy for one look-up at a time.
        self._run_ends = lasts.data
        self._start_list = self._starts.data
        self._skipped = np.zeros(len(self._starts), bool)

    def skip_run(self, at: int) -> int:
        """The offset of the last message in the run that holds the one at `at`."""
        first = bisect_left(self._start_list, at)
        if first == len(self._start_list) or self._start_list[first] != at:
            return at
        last = self._run_ends[bisect_left(self._run_ends, first)]
        self._skipped[first:last] = True
        return self._start_list[last]

    def skipped_offsets(self) -> Iterator[tuple[bytes, NDArray[np.intp]]]:
        """The offsets of the messages that `skip_run` jumped over, by their header."""
        starts = self._starts[self._skipped]
        for kind, chosen in groups(self._kinds[self._skipped]):
            yield self._headers[kind], starts[chosen]
