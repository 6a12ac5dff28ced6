"""Puts the messages of another autopilot's log on one even grid of times."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tercel.hil.identify.estimate import Floats
from tercel.logs.arrays import Rows
from tercel.logs.reader import Log

_LONGEST_GAP = 5  # samples; a longer one is not interpolated


class Grid(NamedTuple):
    """Even times at the rate of one message, onto which the others are interpolated."""

    log: Log
    times: Floats

    @classmethod
    def of(cls, log: Log, name: str) -> "Grid":
        times = _seconds(log[name])
        steps = np.diff(times)
        if len(times) < 100 or np.median(steps) <= 0:
            raise ValueError(f"too few of {name}")
        # Long gaps are cut short, so that a wild time stamp costs no memory.
        counts = np.clip(np.round(steps / np.median(steps)), 0, 4 * _LONGEST_GAP)
        index = np.append(0, counts.cumsum())
        return cls(log, np.interp(np.arange(index[-1]), index, times))

    @property
    def rate_hz(self) -> float:
        steps = np.diff(self.times)
        regular = np.abs(steps / np.median(steps) - 1) < 0.5
        return float(1 / steps[regular].mean())

    def take(
        self, rows: Rows | None, *names: str, convert: Callable[[Floats], Floats] = np.asarray
    ) -> Floats:
        """Columns on the grid, with NaN where the log has a gap or lacks the message.

        `convert` is applied first, so that angles can be unwrapped before they are interpolated.
        """
        if rows is None or len(rows) < 2:
            return convert(np.full((len(self.times), len(names)), np.nan))
        times = _seconds(rows)
        table = convert(np.column_stack([rows[name] for name in names]).astype(float))
        gaps = np.diff(times, prepend=-np.inf, append=np.inf)[np.searchsorted(times, self.times)]
        values = np.column_stack([np.interp(self.times, times, column) for column in table.T])
        values[gaps > _LONGEST_GAP * np.median(np.diff(times))] = np.nan
        return values

    def latest(self, rows: Rows, values: NDArray[Any], before: int) -> NDArray[Any]:
        """At each time, the value of the latest of `rows`, or `before` if there is none yet."""
        return np.append(before, values)[np.searchsorted(_seconds(rows), self.times)]


def _seconds(rows: Rows) -> Floats:
    """The rows' times, which never go back: when the sensors were sampled, if the message says."""
    names = rows.dtype.names or ()
    if "timestamp_sample" in names and rows["timestamp_sample"].all():
        microseconds = rows["timestamp_sample"]
    elif "timestamp" in names:
        microseconds = rows["timestamp"]
    else:
        microseconds = rows["TimeUS"]
    return np.maximum.accumulate(microseconds * 1e-6)


def columns(name: str, count: int = 3) -> list[str]:
    return [f"{name}[{index}]" for index in range(count)]
