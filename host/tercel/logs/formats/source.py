"""What the readers of all formats have in common."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError
from tercel.logs.arrays import Rows, field_names

CHUNK_SIZE = 1 << 20
"""Small enough that the allocator reuses each buffer. Page faults cost as much as decoding."""
MAX_LISTED = 1000
"""Damaged places and text messages beyond this many are counted, but not listed."""


@dataclass(slots=True)
class DamagedRegion:
    """A stretch of a file that held no valid message. `offset` and `size` are in bytes."""

    offset: int
    size: int
    cause: str


@dataclass
class Damage:
    """The parts of a file that held no message: how many, their total bytes, and the first few."""

    count: int = 0
    size: int = 0
    places: list[DamagedRegion] = field(default_factory=list)

    def add(self, offset: int, size: int, cause: str) -> None:
        self.count += 1
        self.size += size
        if len(self.places) < MAX_LISTED:
            self.places.append(DamagedRegion(offset, size, cause))

    def extend(self, size: int) -> None:
        """Lengthens the last region, which turned out to continue in the next chunk."""
        self.size += size
        if self.count == len(self.places):
            last = self.places[-1]
            self.places[-1] = DamagedRegion(last.offset, last.size + size, last.cause)

    def __bool__(self) -> bool:
        return self.count > 0

    def __str__(self) -> str:
        if not self:
            return "none"
        first = self.places[0]
        where = "at" if self.count == 1 else f"in {self.count:,} places, first at"
        return f"{self.size:,} bytes skipped {where} byte {first.offset:,} ({first.cause})"


@dataclass(frozen=True)
class Text:
    """A status message. `time` is in seconds, on the same clock as `Source.seconds`."""

    time: float | None
    severity: str
    text: str


SEVERITIES = ("emergency", "alert", "critical", "error", "warning", "notice", "info", "debug")
NO_MESSAGE = "no valid message"
CUT_SHORT = "the file ends inside a message"


def spellings(names: Iterable[str]) -> set[str]:
    """Each name in every case that a log may use: MAVLink and DataFlash upper, ULog lower."""
    return {spelling for name in names for spelling in (name, name.upper(), name.lower())}


def _zero_non_finite(times: NDArray[np.float64]) -> NDArray[np.float64]:
    times[~np.isfinite(times)] = 0
    return times


class Source(ABC):
    """A log, read once in bounded memory. The attributes are complete when `chunks` is done."""

    format: str
    clocks: dict[str, float]
    """The fields that may hold a message's time, each with its unit in seconds."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = path.stat().st_size
        self.position = 0
        """How many bytes have been read so far."""
        self.start: float | None = None
        """When the log begins, on the clock of `seconds`."""
        self.damage = Damage()
        self.texts: list[Text] = []
        self.texts_seen = 0
        """How many status texts there were, including those beyond MAX_LISTED."""

    def __repr__(self) -> str:
        return f"<{self.format} log {self.path}: {self.size:,} bytes>"

    @abstractmethod
    def chunks(self, names: Collection[str] | None = None) -> Iterator[dict[str, Rows]]:
        """Yields the file a chunk at a time, as arrays by message name: all, or only `names`."""

    def metadata(self) -> dict[str, object]:
        """What is particular to this format, such as a tlog's senders or a ULog's dropouts."""
        return {}

    def seconds(self, rows: Rows) -> NDArray[np.float64] | None:
        """When each row was logged, in seconds. None if the message has no time."""
        for name, unit in self.clocks.items():
            if name in field_names(rows) and rows.dtype[name].kind in "iuf":
                return _zero_non_finite(rows[name].astype(np.float64)) * unit
        return None

    def require_messages(self, found: Collection[str], asked: Collection[str] = ()) -> None:
        """Raises InputError if nothing was `found`, or a message `asked` for is missing."""
        if missing := sorted(name for name in asked if spellings([name]).isdisjoint(found)):
            raise InputError(
                f"{self.path} has no {', '.join(missing)}. `tercel log info` lists its messages."
            )
        if not found:
            raise InputError(f"{self.path} holds no readable message. {self._why_empty()}")

    def _update_start(self, messages: dict[str, Rows]) -> None:
        if self.start is None:
            firsts = (self.seconds(rows[:1]) for rows in messages.values())
            self.start = min((float(t[0]) for t in firsts if t is not None), default=None)

    def _why_empty(self) -> str:
        return f"Damage: {self.damage}." if self.damage else "It ends before its first data."

    def _add_text(self, time: float | None, level: int, text: str) -> None:
        self.texts_seen += 1
        if len(self.texts) < MAX_LISTED:
            severity = SEVERITIES[level] if 0 <= level < len(SEVERITIES) else "info"
            self.texts.append(Text(time, severity, text))
