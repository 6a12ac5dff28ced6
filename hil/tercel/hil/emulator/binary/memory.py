"""Registers that hold whatever is written to them, unless a model takes them over."""

from collections.abc import Callable
from typing import Any

from tercel.hil.emulator.bus import WINDOWS
from tercel.hil.emulator.processor import Processor
from tercel.hil.emulator.timeline import Timeline

_POLL_SECONDS = 50e-6
"""What a read takes if it repeats the one before it, so that a wait costs the host little."""


class Registers(dict[int, int]):
    """Words by address. A reader gives a word's value, and a writer takes the place of storing."""

    def __init__(self, processor: Processor, timeline: Timeline) -> None:
        self.readers: dict[int, Callable[[], int]] = {}
        self.writers: dict[int, Callable[[int], None]] = {}
        self._timeline = timeline
        self._last_read = (0, 0)
        for window in WINDOWS:
            start = window.start
            processor.engine.mmio_map(start, len(window), self._read, start, self._write, start)

    def __missing__(self, address: int) -> int:
        return 0

    def _read(self, _: Any, offset: int, width: int, start: int) -> int:
        address = start + offset & ~3
        reader = self.readers.get(address)
        word = reader() if reader else self[address]
        if (address, word) == self._last_read:
            self._timeline.stall(_POLL_SECONDS)
        self._last_read = address, word
        return word >> 8 * (offset & 3) & (1 << 8 * width) - 1

    def _write(self, _: Any, offset: int, width: int, value: int, start: int) -> None:
        address = start + offset & ~3
        shift = 8 * (offset & 3)
        mask = (1 << 8 * width) - 1 << shift
        word = self[address] & ~mask | value << shift & mask
        self._last_read = (0, 0)
        if address in self.writers:
            self.writers[address](word)
        else:
            self[address] = word
