"""A board in another simulator, as a serial port whose reads let virtual time pass."""

from collections.abc import Callable

from tercel.hil.emulator.line import BURST


class SteppedPort:
    """`step` hands the board some bytes, runs it for a millisecond, and returns what it sent."""

    def __init__(self, step: Callable[[bytes], bytes]) -> None:
        self.now = 0.0
        """Virtual time in seconds."""
        self.timeout = 1.0
        self._step = step
        self._to_chip = self._from_chip = b""

    def write(self, data: bytes) -> int:
        self._to_chip += data
        return len(data)

    @property
    def in_waiting(self) -> int:
        return len(self._from_chip)

    def read(self, size: int = 1) -> bytes:
        deadline = self.now + self.timeout
        while len(self._from_chip) < size and self.now < deadline:
            self._from_chip += self._step(self._to_chip[:BURST])
            self._to_chip = self._to_chip[BURST:]
            self.now += 0.001
        data = self._from_chip[:size]
        self._from_chip = self._from_chip[size:]
        return data

    def close(self) -> None:
        self._to_chip = self._from_chip = b""
