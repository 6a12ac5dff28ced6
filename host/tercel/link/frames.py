"""Cuts a stream of octets into frames."""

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
        self._held = b""

    def split(self, octets: bytes, last: bool = False) -> list[Frame]:
        """The frames that these octets complete. `last` gives up on an unfinished one."""
        held = self._held + octets
        if not held:
            return []
        found, used = self.scanner.scan(held, last)
        self._held = held[used:]
        frames = []
        for at, kind, size, header, length, _, system, component, verified in found.tolist():
            raw = held[at : at + size]
            payload = raw[header : header + length]
            frames.append(Frame(kind, system, component, bool(verified), payload, raw))
        return frames
