"""Virtual time. An instruction takes one cycle of the core's clock, and a sleep is skipped."""

import heapq
import itertools
from collections.abc import Callable

from tercel.hil.emulator.counter import InstructionCounter


class Timeline:
    def __init__(self, counter: InstructionCounter) -> None:
        self._counter = counter
        # The time and the instruction count at one moment, from which `now` is reckoned.
        self._seconds = 0.0
        self._instructions = 0
        self.hz = 1.0
        self._events: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._stop_time = 0.0

    @property
    def now(self) -> float:
        return self._seconds + (self._counter.total - self._instructions) / self.hz

    def set_speed(self, hz: float) -> None:
        self._seconds = self.now
        self._instructions = self._counter.total
        self.hz = hz
        self._stop_processor_at(self._stop_time)

    def stall(self, seconds: float) -> None:
        """Lets time pass inside a register access, in place of the polling that would fill it."""
        self._seconds += seconds
        self._stop_processor_at(self._stop_time)

    def at(self, time: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._events, (time, next(self._order), action))
        if time < self._stop_time:
            self._stop_processor_at(time)

    def cancel_all(self) -> None:
        self._events.clear()

    def allow_until(self, deadline: float) -> None:
        """The processor may run until the deadline or the next event."""
        self._stop_processor_at(min(deadline, self._events[0][0]) if self._events else deadline)

    def sleep_until(self, deadline: float) -> None:
        """Skips to the deadline or the next event."""
        wake = min(deadline, self._events[0][0]) if self._events else deadline
        self._seconds = max(wake, self.now)
        self._instructions = self._counter.total

    def run_due(self) -> None:
        events = self._events
        now = self.now
        while events and events[0][0] <= now:
            _, _, action = heapq.heappop(events)
            action()

    def _stop_processor_at(self, time: float) -> None:
        self._stop_time = time
        limit = self._instructions + int((time - self._seconds) * self.hz) + 1
        # Rounding can leave `now` just short of the time at that count, where nothing would move.
        if self._seconds + (limit - self._instructions) / self.hz < time:
            limit += 1
        self._counter.stop_at(limit)
