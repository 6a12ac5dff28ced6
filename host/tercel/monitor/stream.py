"""One message from one sender: its recent past, rate, jitter and loss."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tercel.logs.arrays import Rows, field_names

HISTORY_SECONDS = 10.0

_RATE_SECONDS = 4.0
_RECENT_STEPS = 31
"""The period is the median of this many intervals."""
_CLOCKS = {"time_usec": 1e-6, "time_boot_ms": 1e-3, "_time": 1.0}
"""Best first: the sender's own clock does not suffer from the link's jitter."""


@dataclass(frozen=True)
class Timing:
    rate_hz: float = 0.0
    jitter_ms: float | None = None
    """The standard deviation of the time between arrivals."""
    bytes_per_second: float = 0.0


class Stream:
    def __init__(self) -> None:
        self.count = 0
        self.lost = 0
        """An estimate, since sequence numbers do not say which messages a sender lost."""
        self.latest: np.void
        self._size = 0
        self._history: deque[Rows] = deque()
        self._steps: deque[float] = deque(maxlen=_RECENT_STEPS)
        self._before: tuple[float, int] | None = None

    def add(self, rows: Rows, size: int, lost_so_far: NDArray[np.int64]) -> None:
        """Adds rows that have their arrival time in `_time`, and took `size` bytes on the wire."""
        self.count += len(rows)
        self._size += size
        self.latest = rows[-1]
        self._history.append(rows)
        while self._history[0]["_time"][-1] < rows["_time"][-1] - HISTORY_SECONDS:
            self._history.popleft()
        name = next(name for name in _CLOCKS if name in field_names(rows))
        self._estimate_loss(rows[name] * _CLOCKS[name], lost_so_far)

    def _estimate_loss(self, clock: NDArray[np.float64], lost_so_far: NDArray[np.int64]) -> None:
        """Counts the periods that the stream skipped at the moments when its sender lost frames."""
        time_before, lost_before = self._before or (clock[0], lost_so_far[0])
        self._before = clock[-1], lost_so_far[-1]
        steps = np.diff(clock, prepend=time_before)
        self._steps.extend(steps[-_RECENT_STEPS:].tolist())
        if lost_so_far[-1] <= lost_before:
            return
        period = np.median(self._steps)
        if period > 0:
            losses = np.diff(lost_so_far, prepend=lost_before)
            self.lost += int(np.clip(np.rint(steps / period) - 1, 0, losses).sum())

    def column(self, name: str, since: float) -> tuple[NDArray[np.float64], NDArray[np.generic]]:
        """The arrival times and values of one field."""
        times = np.concatenate([rows["_time"] for rows in self._history])
        values = times if name == "_time" else np.concatenate([r[name] for r in self._history])
        return times[times >= since], values[times >= since]

    def timing(self, now: float) -> Timing:
        times, _ = self.column("_time", now - HISTORY_SECONDS)
        # Use the last few seconds, but at least three arrivals, so that a slow stream has a rate.
        first_recent = int(np.searchsorted(times, now - _RATE_SECONDS))
        times = times[min(first_recent, max(len(times) - 3, 0)) :]
        if len(times) < 2:
            return Timing()
        # Arrivals come in bursts. The first burst was sent before the span, so it is not counted.
        later = np.count_nonzero(times > times[0])
        span = float(times[-1] - times[0])
        if not later or now - times[-1] > max(3 * span / later, 1.0):
            return Timing()  # The stream has stopped.
        rate = later / span
        return Timing(rate, 1000 * float(np.diff(times).std()), rate * self._size / self.count)
