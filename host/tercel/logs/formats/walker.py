"""The parser that ULog and DataFlash share. It steps through a file message by message.

Both formats have data messages, whose header fixes their size, and rare control messages such as
definitions. Neither has checksums, so a message is trusted only if a valid one follows it.
"""

import re
from abc import abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError
from tercel.logs.arrays import Rows, decode_fields, gather
from tercel.logs.formats import source
from tercel.logs.formats.bulk_scan import RunIndex
from tercel.logs.formats.source import CUT_SHORT, NO_MESSAGE, Source

_MAX_TOPICS = 2000
_STEPS_BEFORE_RUNS = 64
"""Data messages to step through before indexing runs. Each new topic makes the index stale, and
definitions come in bursts, so indexing at once would be wasted."""
_LOOK_AHEAD = 1 << 18
"""Bytes read past each chunk, enough for the longest message and the next, which confirms it."""


@dataclass
class Topic:
    """One kind of data message, and where it occurs in the current chunk."""

    name: str
    dtype: np.dtype[Any]
    divisors: dict[str, float]
    offsets: list[int] = field(default_factory=list)
    bulk_offsets: list[NDArray[np.intp]] = field(default_factory=list)
    """The offsets of further messages, which `RunIndex` found."""


class Walker(Source):
    header_size: int
    """The length of a data message's header, which identifies its topic and so its size."""
    marker: tuple[int, int]
    """The offset and value of a byte that all those headers share."""
    first_offset: int
    start_pattern: re.Pattern[bytes]
    """Matches, without consuming, wherever a message could start."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._topics: dict[str, Topic] = {}
        self._by_header: dict[bytes, tuple[Topic, int]] = {}
        self._runs: RunIndex | None = None
        self._steps = 0
        self._in_damage = False

    @abstractmethod
    def _control_size(self, chunk: bytes, at: int) -> int:
        """The size of the control message at `at`, or 0 if there is none."""

    @abstractmethod
    def _handle_control(self, message: bytes, at: int) -> None:
        """Acts on a control message, which was found at `at` in the current chunk."""

    def _subscribe(
        self, header: bytes, name: str, dtype: np.dtype[Any], divisors: dict[str, float]
    ) -> Topic:
        """Registers the data messages that begin with `header`."""
        # A log may redefine a name with other fields. Each further layout gets a name of its own.
        while name in self._topics and self._topics[name].dtype != dtype:
            name += "+"
        topic = self._topics.setdefault(name, Topic(name, dtype, divisors))
        self._require_at_most(len(self._topics), _MAX_TOPICS, "kinds of message")
        self._flush_runs()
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
        """Copies out the messages that `_walk` found, and forgets their offsets."""
        messages = {}
        self._flush_runs()
        for topic in self._topics.values():
            if (topic.offsets or topic.bulk_offsets) and (names is None or topic.name in names):
                offsets = np.concatenate([*topic.bulk_offsets, np.array(topic.offsets, np.intp)])
                offsets.sort(kind="stable")
                rows = gather(bodies, offsets, topic.dtype)
                messages[topic.name] = decode_fields(rows, topic.divisors)
            topic.offsets.clear()
            topic.bulk_offsets.clear()
        return messages

    def _flush_runs(self) -> None:
        if self._runs:
            for header, offsets in self._runs.skipped_offsets():
                topic, _ = self._by_header[header]
                topic.bulk_offsets.append(offsets)
        self._runs = None
        self._steps = 0

    def _walk(self, chunk: bytes, end: int) -> int:
        """Finds the messages that start before `end`, and returns the offset after the last."""
        at = self._skip_damage(chunk, 0, 0, end) if self._in_damage else 0
        known = self._by_header
        header_size = self.header_size
        index_after = _STEPS_BEFORE_RUNS
        while at < end:
            start = at
            offsets = None
            while at < end and chunk[at : at + header_size] in known:
                if self._runs:
                    at = self._runs.skip_run(at)
                elif self._steps > index_after:
                    sizes = {header: size for header, (_, size) in known.items()}
                    self._runs = RunIndex(chunk, end, sizes, self.marker)
                    index_after *= 2
                topic, size = known[chunk[at : at + header_size]]
                offsets = topic.offsets
                offsets.append(at)
                at += size
                self._steps += 1
            previous = offsets[-1] if offsets else start
            if offsets and at > len(chunk):
                self.damage.add(self.position + offsets.pop(), len(chunk) - previous, CUT_SHORT)
                break
            if at == len(chunk) or (at >= end and self._message_size(chunk, at)):
                break
            size = self._control_size(chunk, at)
            if size and self._is_whole(chunk, at, at + size):
                self._handle_control(chunk[at : at + size], at)
                at += size
                continue
            inside = self._next_valid(chunk, previous + 1, at) if offsets else at
            if offsets and inside < at:
                # The last message lost some bytes, and so ran over the start of a valid one.
                self.damage.add(self.position + offsets.pop(), inside - previous, NO_MESSAGE)
                at = inside
            else:
                at = self._skip_damage(chunk, at, at + 1, max(end, at + 1))
        return at

    def _is_whole(self, chunk: bytes, start: int, end: int) -> bool:
        """Whether a message is intact: a valid one follows it, or none starts inside it."""
        if end >= len(chunk) or self._message_size(chunk, end):
            return end <= len(chunk)
        return self._next_valid(chunk, start + 1, end) == end

    def _skip_damage(self, chunk: bytes, start: int, first: int, end: int) -> int:
        """Records damage from `start` to the next valid message, which is sought from `first`."""
        found = self._next_valid(chunk, first, end)
        if self._in_damage:
            self.damage.extend(found - start)
        else:
            rest = len(chunk) - start
            cut = found == len(chunk) and (
                rest < self.header_size or self._message_size(chunk, start) > rest
            )
            self.damage.add(self.position + start, found - start, CUT_SHORT if cut else NO_MESSAGE)
        self._in_damage = found == end < len(chunk)
        return found

    def _next_valid(self, chunk: bytes, start: int, end: int) -> int:
        """The offset of the first plausible message from `start`, or `end` if there is none."""
        for match in self.start_pattern.finditer(chunk, start, end + self.header_size):
            at = match.start()
            size = self._message_size(chunk, at) if at < end else 0
            if size:
                known = chunk[at : at + self.header_size] in self._by_header
                if known or at + size == len(chunk) or self._message_size(chunk, at + size):
                    return at
        return end

    def _message_size(self, chunk: bytes, at: int) -> int:
        entry = self._by_header.get(chunk[at : at + self.header_size])
        return entry[1] if entry else self._control_size(chunk, at)
