"""The far end of a serial line, in virtual time."""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tercel.hil.emulator.chip import Chip

BURST = 256
"""The most that an unpaced line hands over each time that the firmware looks."""


class Line:
    """Behaves like a pyserial port. Reading runs the chip, and `timeout` is in virtual seconds.

    A paced line takes ten bit times for an octet, and loses what is sent at the wrong baud rate.
    An unpaced one skips those times, as lockstep has no use for them, and insists on the rate.
    """

    def __init__(self, chip: "Chip", tx: str, rx: str, baudrate: int, paced: bool) -> None:
        self.tx, self.rx = tx, rx
        """The chip's pins."""
        self.baudrate, self.paced = baudrate, paced
        self.timeout = 1.0
        self._chip = chip
        self._to_chip, self._from_chip = bytearray(), bytearray()
        self._next_starts = 0.0
        self.on_receive: Callable[[bytes], None] = self._from_chip.extend
        """Takes what the chip sends. A model of a device replaces it."""

    def write(self, octets: bytes) -> int:
        if not self._to_chip:
            self._next_starts = self._chip.timeline.now
        self._to_chip += octets
        return len(octets)

    def read(self, size: int = 1) -> bytes:
        received = self._from_chip
        if len(received) < size:
            deadline = self._chip.timeline.now + self.timeout
            self._chip.run_until(deadline, lambda: len(received) >= size)
        octets = bytes(received[:size])
        del received[:size]
        return octets

    @property
    def in_waiting(self) -> int:
        return len(self._from_chip)

    @property
    def out_waiting(self) -> int:
        return len(self._to_chip)

    def reset_input_buffer(self) -> None:
        self._from_chip.clear()

    def close(self) -> None:
        self._to_chip.clear()
        self._from_chip.clear()

    def take_arrived(self) -> bytes:
        """For the chip's side: what has crossed the line by now."""
        if not self._to_chip:
            return b""
        count = BURST
        if self.paced:
            count = int((self._chip.timeline.now - self._next_starts) * self.baudrate / 10)
            self._next_starts += count * 10 / self.baudrate
        octets = bytes(self._to_chip[:count])
        del self._to_chip[:count]
        return octets
