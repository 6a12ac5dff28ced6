"""A Crossfire or ExpressLRS receiver."""

from collections.abc import Sequence
from functools import cache

from tercel.hil.emulator.attached.part import Clock
from tercel.hil.emulator.line import Line

BAUD = 420_000
_PERIOD = 1 / 150
_CHANNELS, _LINK_STATISTICS = 0x16, 0x14
_GOOD_LINK = bytes([60, 60, 100, 9, 0, 2, 1, 60, 100, 9])


@cache
def _remainders(polynomial: int) -> list[int]:
    table = list(range(256))
    for _ in range(8):
        table = [(crc << 1 ^ (polynomial if crc & 0x80 else 0)) & 0xFF for crc in table]
    return table


def crc8(polynomial: int, octets: bytes) -> int:
    crc, table = 0, _remainders(polynomial)
    for octet in octets:
        crc = table[crc ^ octet]
    return crc


def _frame(sync: int, kind: int, payload: bytes) -> bytes:
    body = bytes([kind]) + payload
    return bytes([sync, len(body) + 1, *body, crc8(0xD5, body)])


class Crsf:
    def __init__(self, line: Line, clock: Clock) -> None:
        self.line, self._clock = line, clock
        self.channels: Sequence[int] | None = None
        """Up to sixteen, in us; None while no transmitter is in range."""
        self.sync, self.later_fields = 0xC8, b""
        """The specification allows other first octets, and more after the channels."""
        self._next_at = 0.0

    def poll(self) -> None:
        if self.channels is not None and self._clock() >= self._next_at:
            self._next_at = self._clock() + _PERIOD
            values = [round((us - 1500) * 8 / 5) + 992 for us in self.channels]
            packed = sum(value << 11 * index for index, value in enumerate(values))
            self.line.write(_frame(self.sync, _LINK_STATISTICS, _GOOD_LINK))
            self.line.write(
                _frame(self.sync, _CHANNELS, packed.to_bytes(22, "little") + self.later_fields)
            )
