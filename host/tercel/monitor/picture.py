"""The link at one moment, as plain values that another thread can draw."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tercel.monitor.signals import Signal
from tercel.monitor.telemetry import StatusText


@dataclass(frozen=True)
class SenderRow:
    sender: str
    kind: str
    state: list[str]
    frames: int
    lost: int


@dataclass(frozen=True)
class MessageRow:
    sender: str
    name: str
    count: int
    rate_hz: float
    asked_hz: float | None
    jitter_ms: float | None
    lost: int
    share: float
    """Of the bytes that arrive."""
    fields: dict[str, Any]


@dataclass(frozen=True)
class Picture:
    port: str
    baud: int | None
    """None for USB and networks."""
    time: float
    trouble: str | None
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
