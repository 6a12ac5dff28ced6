"""Walks the formats whose messages have a fixed header and size, and no checksum."""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError
from tercel.logs.arrays import Rows, gather, readable
from tercel.logs.formats import source
from tercel.logs.formats.bulk_scan import Runs
from tercel.logs.formats.source import CUT_SHORT, NO_MESSAGE, Source

_MOST_TOPICS = 2000
_STEPS_BEFORE_RUNS = 64
"""Definitions come in bursts, and each new topic makes the runs out of date."""
_LOOK_AHEAD = 1 << 18
"""Read beyond each chunk: room for the longest message and the next, which vouches for it."""


@dataclass
class Topic:
    name: str
    dtype: np.dtype[Any]
    divisors: dict[str, float]
    offsets: list[int] = field(default_factory=list)
    leapt: list[NDArray[np.intp]] = field(default_factory=list)
    """More offsets, of the messages inside runs."""


class Walker(Source):
    header_size: int
    """Of a data message. Those octets tell its topic and size."""
    marker: tuple[int, int]
    """The place and value of an octet that all those headers share."""
    first_offset: int
    start_pattern: re.Pattern[bytes]
    """Matches, without consuming, wherever a message could start."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._topics: dict[str, Topic] = {}
        self._by_header: dict[bytes, tuple[Topic, int]] = {}
        self._runs: Runs | None = None
        self._steps = 0
        self._searching = False

    @abstractmethod
    def _measure(self, chunk: bytes, at: int) -> int:
        """The size of the definition or other rare message at `at`, or 0 if there is none."""

    @abstractmethod
    def _take(self, message: bytes, at: int) -> None:
        """Acts on such a message."""

    def _subscribe(
        self, header: bytes, name: str, dtype: np.dtype[Any], divisors: dict[str, float]
    ) -> Topic:
        while (topic := self._topics.setdefault(name, Topic(name, dtype, divisors))).dtype != dtype:
            name += "+"  # The log gave this name other fields before.
        self._require_at_most(len(self._topics), _MOST_TOPICS, "kinds of message")
        self._end_runs()
        self._by_header[header] = topic, len(header) + dtype.itemsize
        return topic

    def _require_at_most(self, count: int, limit: int, what: str) -> None:
        if count > limit:
            raise InputError(
                f"{self.path} has over {limit:,} {what}, far more than a vehicle logs."
            )

    def chunks(self, names: Collection[str] | None = None) -> Iterator[dict[str, Rows]]:
        self.position = self.first_offset
        with self.path.open("rb") as file:
            while self.position < self.size:
                file.seek(self.position)
                chunk = file.read(min(source.CHUNK_SIZE + _LOOK_AHEAD, self.size - self.position))
                last = len(chunk) < source.CHUNK_SIZE + _LOOK_AHEAD
                used = self._walk(chunk, len(chunk) if last else source.CHUNK_SIZE)
                self.position = self.size if last else self.position + used
                yield self._collect(memoryview(chunk)[self.header_size :], names)

    def _collect(self, bodies: memoryview, names: Collection[str] | None) -> dict[str, Rows]:
        messages = {}
        self._end_runs()
        for topic in self._topics.values():
            if (topic.offsets or topic.leapt) and (names is None or topic.name in names):
                offsets = np.concatenate([*topic.leapt, np.array(topic.offsets, np.intp)])
                offsets.sort(kind="stable")
                rows = gather(bodies, offsets, topic.dtype)
                messages[topic.name] = readable(rows, topic.divisors)
            topic.offsets.clear()
            topic.leapt.clear()
        return messages

    def _end_runs(self) -> None:
        for header, offsets in self._runs.passed() if self._runs else ():
            self._by_header[header][0].leapt.append(offsets)
        self._runs, self._steps = None, 0

    def _walk(self, chunk: bytes, end: int) -> int:
        at = self._skip_damage(chunk, 0, 0, end) if self._searching else 0
        known, width, patience = self._by_header, self.header_size, _STEPS_BEFORE_RUNS
        while at < end:
            start, offsets = at, None
            while at < end and chunk[at : at + width] in known:
                if self._runs:
                    at = self._runs.leap(at)
                elif self._steps > patience:
                    sizes = {header: size for header, (_, size) in known.items()}
                    self._runs, patience = Runs(chunk, end, sizes, self.marker), 2 * patience
                topic, size = known[chunk[at : at + width]]
                offsets = topic.offsets
                offsets.append(at)
                at += size
                self._steps += 1
            previous = offsets[-1] if offsets else start
            if offsets and at > len(chunk):
                self.damage.add(self.position + offsets.pop(), len(chunk) - previous, CUT_SHORT)
            elif at == len(chunk) or (at >= end and self._size(chunk, at)):
                break
            elif (size := self._measure(chunk, at)) and self._is_whole(chunk, at, at + size):
                self._take(chunk[at : at + size], at)
                at += size
            elif offsets and (inside := self._search(chunk, previous + 1, at)) < at:
                # The last message lost some octets, and so ran over the start of a sound one.
                self.damage.add(self.position + offsets.pop(), inside - previous, NO_MESSAGE)
                at = inside
            else:
                at = self._skip_damage(chunk, at, at + 1, max(end, at + 1))
        return at

    def _is_whole(self, chunk: bytes, start: int, end: int) -> bool:
        """A message that nothing follows must at least hide no other."""
        if end >= len(chunk) or self._size(chunk, end):
            return end <= len(chunk)
        return self._search(chunk, start + 1, end) == end

    def _skip_damage(self, chunk: bytes, start: int, first: int, end: int) -> int:
        found = self._search(chunk, first, end)
        if self._searching:
            self.damage.extend(found - start)
        else:
            rest = len(chunk) - start
            cut = found == len(chunk) and (
                rest < self.header_size or self._size(chunk, start) > rest
            )
            self.damage.add(self.position + start, found - start, CUT_SHORT if cut else NO_MESSAGE)
        self._searching = found == end < len(chunk)
        return found

    def _search(self, chunk: bytes, start: int, end: int) -> int:
        """The first believable message from `start`, or `end`."""
        for match in self.start_pattern.finditer(chunk, start, end + self.header_size):
            at = match.start()
            if at < end and (size := self._size(chunk, at)):
                known = chunk[at : at + self.header_size] in self._by_header
                if known or at + size == len(chunk) or self._size(chunk, at + size):
                    return at
        return end

    def _size(self, chunk: bytes, at: int) -> int:
        entry = self._by_header.get(chunk[at : at + self.header_size])
        return entry[1] if entry else self._measure(chunk, at)
