"""What the readers of all formats have in common."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tercel.logs.rows import Rows

CHUNK_SIZE = 4 << 20
MOST_LISTED = 1000
"""Damaged places and text messages beyond this many are counted, but not listed."""


@dataclass(frozen=True)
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


class Source(ABC):
    """A log, read once in bounded memory. The attributes are complete when `chunks` is done."""

    format: str
    clocks: dict[str, float]
    """The fields that may hold a message's time, each with its unit in seconds."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = path.stat().st_size
        self.position = 0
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
                return rows[name] * unit
        return None

    def _add_text(self, time: float | None, level: int, text: str) -> None:
        self.texts_seen += 1
        if len(self.texts) < MOST_LISTED:
            severity = SEVERITIES[level] if 0 <= level < len(SEVERITIES) else "info"
            self.texts.append(Text(time, severity, text))
