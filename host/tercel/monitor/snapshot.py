"""The link at one moment, as plain values that another thread can draw."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tercel.monitor.signals import Signal
from tercel.monitor.telemetry import StatusText


@dataclass(frozen=True)
class SenderRow:
    """One MAVLink sender. `state` is what a vehicle is doing, in a few words."""

    sender: str
    kind: str
    state: list[str]
    frames: int
    lost: int


@dataclass(frozen=True)
class MessageRow:
    """One message from one sender. `fields` has its latest values."""

    sender: str
    name: str
    count: int
    rate_hz: float
    asked_hz: float | None
    jitter_ms: float | None
    lost: int
    share: float
    """Its fraction of the bytes that arrive."""
    fields: dict[str, Any]


@dataclass(frozen=True)
class Snapshot:
    port: str
    baud: int | None
    """None for USB and networks."""
    time: float
    """Seconds since 1970."""
    trouble: str | None
    """What is wrong with the link just now, as a sentence."""
    reconnections: int
    tlog: Path | None
    bytes_per_second: float
    frames: int
    lost: int
    skipped_bytes: int
    senders: list[SenderRow]
    messages: list[MessageRow]
    texts: list[StatusText]
    signals: list[Signal]

    def __repr__(self) -> str:
        counts = f"{self.frames:,} frames from {len(self.senders)} senders, {self.lost:,} lost"
        return f"<Snapshot of {self.port}: {counts}>"
