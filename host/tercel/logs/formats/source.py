"""What the readers of all formats have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError
from tercel.logs.arrays import Rows

Progress = Callable[[float], None]
"""Takes the share of the work that is done."""

CHUNK_SIZE = 1 << 20
"""Small enough for the allocator to reuse each buffer; fresh pages cost as much as decoding."""
MOST_LISTED = 1000
"""Damaged places and text messages beyond this many are counted, but not listed."""


@dataclass(slots=True)
class Place:
    offset: int
    size: int
    cause: str


@dataclass
class Damage:
    """The parts of a file that held no message."""

    count: int = 0
    size: int = 0
    places: list[Place] = field(default_factory=list)

    def add(self, offset: int, size: int, cause: str) -> None:
        self.count += 1
        self.size += size
        if len(self.places) < MOST_LISTED:
            self.places.append(Place(offset, size, cause))

    def extend(self, size: int) -> None:
        """The last place runs on into the next chunk."""
        self.size += size
        if self.count == len(self.places):
            last = self.places[-1]
            self.places[-1] = Place(last.offset, last.size + size, last.cause)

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
    """What typed names may stand for: MAVLink and DataFlash use upper case, and ULog lower."""
    return {spelling for name in names for spelling in (name, name.upper(), name.lower())}


def _finite(times: NDArray[np.float64]) -> NDArray[np.float64]:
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
        self.start: float | None = None
        """When the log begins, on the clock of `seconds`."""
        self.damage = Damage()
        self.texts: list[Text] = []
        self.texts_seen = 0

    @abstractmethod
    def chunks(self, names: Collection[str] | None = None) -> Iterator[dict[str, Rows]]:
        """The messages of one stretch of the file after another, by name: all, or only `names`."""

    def facts(self) -> dict[str, object]:
        """What only this format can tell, for a summary."""
        return {}

    def seconds(self, rows: Rows) -> NDArray[np.float64] | None:
        """When each message was logged, if the format says."""
        for name, unit in self.clocks.items():
            if name in (rows.dtype.names or ()) and rows.dtype[name].kind in "iuf":
                return _finite(rows[name].astype(np.float64)) * unit
        return None

    def require_messages(self, found: Collection[str], asked: Collection[str] = ()) -> None:
        """Once the log is read: raises if it gave nothing, or lacks a message asked for."""
        if missing := sorted(name for name in asked if spellings([name]).isdisjoint(found)):
            raise InputError(
                f"{self.path} has no {', '.join(missing)}. `tercel log info` lists its messages."
            )
        if not found:
            raise InputError(f"{self.path} holds no readable message. {self._why_empty()}")

    def _note_start(self, messages: dict[str, Rows]) -> None:
        if self.start is None:
            firsts = (self.seconds(rows[:1]) for rows in messages.values())
            self.start = min((float(t[0]) for t in firsts if t is not None), default=None)

    def _why_empty(self) -> str:
        return f"Damage: {self.damage}." if self.damage else "It ends before its first data."

    def _add_text(self, time: float | None, level: int, text: str) -> None:
        self.texts_seen += 1
        if len(self.texts) < MOST_LISTED:
            severity = SEVERITIES[level] if 0 <= level < len(SEVERITIES) else "info"
            self.texts.append(Text(time, severity, text))
