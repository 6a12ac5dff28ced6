"""Splits a stream of bytes into MAVLink frames."""

from typing import Any, NamedTuple

from tercel.built import dialect
from tercel.core.frames import Scanner

_CODEC = dialect.MAVLink(None)


class Frame(NamedTuple):
    id: int
    system: int
    component: int
    known: bool
    """Whether the dialect has this id, and so whether the checksum was checked."""
    payload: bytes
    raw: bytes

    def decode(self) -> Any:
        """As a pymavlink message."""
        return _CODEC.decode(bytearray(self.raw))


class FrameSplitter:
    def __init__(self) -> None:
        self.scanner = Scanner()
        self._pending = b""

    def split(self, data: bytes, last: bool = False) -> list[Frame]:
        """The frames that these bytes complete. `last` gives up on an unfinished one."""
        buffer = self._pending + data
        if not buffer:
            return []
        found, used = self.scanner.scan(buffer, last)
        self._pending = buffer[used:]
        frames = []
        for at, kind, size, header, length, _, system, component, verified in found.tolist():
            raw = buffer[at : at + size]
            payload = raw[header : header + length]
            frames.append(Frame(kind, system, component, bool(verified), payload, raw))
        return frames
