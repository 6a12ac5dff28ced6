"""A Crossfire or ExpressLRS receiver."""

from collections.abc import Sequence
from functools import cache

from tercel.hil.emulator.attached.part import Clock
from tercel.hil.emulator.line import Line

BAUD = 420_000
_PERIOD = 1 / 150
_CRC_POLYNOMIAL = 0xD5
_CENTRE_US = 1500
_CENTRE_VALUE = 992
_CHANNEL_BITS = 11
_CHANNEL_BYTES = 22
_CHANNELS = 0x16
_LINK_STATISTICS = 0x14
_GOOD_LINK = bytes([60, 60, 100, 9, 0, 2, 1, 60, 100, 9])


@cache
def _remainders(polynomial: int) -> list[int]:
    table = list(range(256))
    for _ in range(8):
        table = [(crc << 1 ^ (polynomial if crc & 0x80 else 0)) & 0xFF for crc in table]
    return table


def crc8(polynomial: int, data: bytes) -> int:
    crc = 0
    table = _remainders(polynomial)
    for byte in data:
        crc = table[crc ^ byte]
    return crc


def _frame(sync: int, kind: int, payload: bytes) -> bytes:
    body = bytes([kind]) + payload
    return bytes([sync, len(body) + 1, *body, crc8(_CRC_POLYNOMIAL, body)])


class Crsf:
    def __init__(self, line: Line, clock: Clock) -> None:
        self.line = line
        self._clock = clock
        self.channels: Sequence[int] | None = None
        """Up to sixteen, in us; None while no transmitter is in range."""
        self.sync = 0xC8
        """Each frame's first byte, for which the specification allows other values."""
        self.later_fields = b""
        """Bytes after the channels, which the specification also allows."""
        self._next_at = 0.0

    def poll(self) -> None:
        if self.channels is not None and self._clock() >= self._next_at:
            self._next_at = self._clock() + _PERIOD
            values = [round((us - _CENTRE_US) * 8 / 5) + _CENTRE_VALUE for us in self.channels]
            packed = sum(value << (_CHANNEL_BITS * index) for index, value in enumerate(values))
            self.line.write(_frame(self.sync, _LINK_STATISTICS, _GOOD_LINK))
            payload = packed.to_bytes(_CHANNEL_BYTES, "little") + self.later_fields
            self.line.write(_frame(self.sync, _CHANNELS, payload))
