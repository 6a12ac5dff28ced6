"""An emulated board that adds up the time spent inside the emulator."""

from time import perf_counter, process_time
from typing import Any

from tercel.hil.emulator.board import EmulatedBoard


class TimedBoard:
    """Has the same attributes as a `RenodeBoard`, so that one benchmark can time either."""

    def __init__(self, name: str) -> None:
        began = process_time()
        self.board = EmulatedBoard(name)
        self.seconds = 0.0
        """Wall time for which the chip has run."""
        self.cpu_seconds = process_time() - began
        """Processor time for the same, and for building the board."""
        self.serial = self.board.serial
        self.run = self.board.run
        self._run_until = self.board.chip.run_until
        self.board.chip.run_until = self._timed  # type: ignore[method-assign, assignment]

    def _timed(self, *arguments: Any) -> None:
        wall = perf_counter()
        cpu = process_time()
        self._run_until(*arguments)
        self.cpu_seconds += process_time() - cpu
        self.seconds += perf_counter() - wall

    @property
    def now(self) -> float:
        return self.board.now

    @property
    def instructions(self) -> int:
        return self.board.chip.processor.counter.total
