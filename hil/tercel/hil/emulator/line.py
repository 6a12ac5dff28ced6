"""The far end of a serial line, in virtual time."""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tercel.hil.emulator.chip import Chip

BURST = 256
"""The most bytes that an unpaced line delivers each time that the firmware polls."""
BITS_PER_BYTE = 10
"""With the start and stop bits."""


class Line:
    """Behaves like a pyserial port. Reading runs the chip, and `timeout` is in virtual seconds.

    A paced line takes ten bit times for a byte, and loses what is sent at the wrong baud rate.
    An unpaced one takes no time, which lockstep does not need, and raises at a wrong rate.
    """

    def __init__(self, chip: "Chip", tx: str, rx: str, baudrate: int, paced: bool) -> None:
        self.tx = tx
        self.rx = rx
        """The chip's pins."""
        self.baudrate = baudrate
        self.paced = paced
        self.timeout = 1.0
        self._chip = chip
        self._to_chip = bytearray()
        self._from_chip = bytearray()
        self._next_starts = 0.0
        self.on_receive: Callable[[bytes], None] = self._from_chip.extend
        """Takes what the chip sends. A model of a device replaces it."""

    def write(self, data: bytes) -> int:
        if not self._to_chip:
            self._next_starts = self._chip.timeline.now
        self._to_chip += data
        return len(data)

    def read(self, size: int = 1) -> bytes:
        received = self._from_chip
        if len(received) < size:
            deadline = self._chip.timeline.now + self.timeout
            self._chip.run_until(deadline, lambda: len(received) >= size)
        data = bytes(received[:size])
        del received[:size]
        return data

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
            elapsed = self._chip.timeline.now - self._next_starts
            count = int(elapsed * self.baudrate / BITS_PER_BYTE)
            self._next_starts += count * BITS_PER_BYTE / self.baudrate
        data = bytes(self._to_chip[:count])
        del self._to_chip[:count]
        return data
