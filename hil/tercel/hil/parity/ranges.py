"""Measures the signals of a law in Python, and recommends a Q format for each."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from tercel.core.errors import InputError, TercelError, error_context
from tercel.core.progress import Progress
from tercel.core.split_flight import SplitFlight
from tercel.core.table import Record
from tercel.files.numbers import Number
from tercel.hil.gains import Gains, configure
from tercel.hil.own import is_law_file
from tercel.hil.own.watchdog import run_with_watchdog
from tercel.hil.parity.case import DURATIONS, overloaded_steps
from tercel.hil.parity.probes import AttitudeProbe
from tercel.hil.simulation import simulate
from tercel.reference.law import AxisLaw

HEADROOM_BITS = 2
COARSE_BITS = 16
"""A typical step of fewer least significant bits than this is spoilt by rounding."""
_FINEST_Q = 62
_FLIGHTS = Number(1, 100, whole=True)
_INHERITED = {"period", "axis", "authority"}  # Every law has these, and they are not signals.


@dataclass
class Signal:
    """One variable of a law, and the values that it took."""

    name: str
    kind: str
    """state, or local for a variable of `step`."""
    unit: str
    declared_q: int | None
    least: float = math.inf
    most: float = -math.inf
    _changes: int = field(default=0, repr=False)
    _log_change_sum: float = field(default=0.0, repr=False)

    def add(self, values: list[float], previous: list[float] | None) -> None:
        self.least = min(self.least, *values)
        self.most = max(self.most, *values)
        for value, before in zip(values, previous or (), strict=False):
            if value != before:
                self._changes += 1
                self._log_change_sum += math.log(abs(value - before))

    @property
    def label(self) -> str:
        """As the law's code writes it."""
        return f"self.{self.name}" if self.kind == "state" else self.name

    @property
    def peak(self) -> float:
        return max(-self.least, self.most)

    @property
    def typical_step(self) -> float | None:
        """The geometric mean of its changes from one tick to the next."""
        return math.exp(self._log_change_sum / self._changes) if self._changes else None

    @property
    def q(self) -> int | None:
        """The finest format that holds four times the peak. None if the signal stayed at zero."""
        if not self.peak:
            return None
        return min(31 - HEADROOM_BITS - math.ceil(math.log2(self.peak)), _FINEST_Q)

    @property
    def advice(self) -> str:
        if self.q is None:
            return "always zero here"
        if self.q < 0:
            return "too large: rescale it"
        q = self.q if self.declared_q is None else self.declared_q
        if self.peak >= 2.0 ** (31 - q):
            return f"overflows Q{q}"
        if self.typical_step and self.typical_step * 2.0**q < COARSE_BITS:
            if q < self.q:
                return f"Q{q} is too coarse"
            return f"Q{q} is too coarse: rescale it, or use two words"
        return "little headroom" if q > self.q else ""

    def as_dict(self) -> dict[str, Any]:
        keys = ("kind", "unit", "least", "most", "typical_step", "declared_q", "q", "advice")
        return {key: getattr(self, key) for key in keys}


def ranges(
    law: str | Path,
    *,
    airframe: str | Path | None = None,
    gains: Gains = None,
    flights: int = 3,
    duration: float = 10.0,
    seed: int = 0,
    progress: Progress | None = None,
) -> list[Signal]:
    """Measures every variable of a law in Python, through steps and a kick that saturates it.

    Args:
        law: The path of your law's .py file.
        airframe: A built-in name or a path.
        gains: Parameters by name, or the path of a gain file. Others keep their defaults.
        flights: How many plants to fly, 1 to 100.
        duration: Seconds of each flight, 2 to 300.
        seed: The first plant's seed. The others follow it.
        progress: Is called after each flight with the share that has been flown, from 0 to 1.

    Returns:
        The states and then the local variables of `step`, each with its range and a Q format.

    Raises:
        InputError: A file or value cannot be used.
        TercelError: The law raised an error, diverged, or made a value that is not finite.
    """
    if not is_law_file(law):
        raise InputError(f"{law} is not a file of yours. Give the .py file of a law.")
    with error_context("The number of flights"):
        _FLIGHTS.parse(flights)
    with error_context("The duration"):
        scenario = overloaded_steps(airframe, DURATIONS.parse(duration))
    configuration = configure(scenario, str(Path(law).with_suffix(".py")), gains)
    signals: dict[tuple[str, str], Signal] = {}
    for index in range(flights):
        flight = SplitFlight(configuration)
        assert flight.own
        probe = AttitudeProbe(flight.own.law, flight)
        tracer = _Tracer(signals, probe.state)
        fly = partial(simulate, scenario, seed=seed + index, controller=probe, record=False)
        flown = run_with_watchdog(partial(tracer.during, fly))
        if flown.info["cut_short"]:
            raise TercelError(f"With seed {seed + index}: {flown.failure}")
        if progress:
            progress((index + 1) / flights)
    return sorted(signals.values(), key=lambda signal: signal.kind != "state")


class _Tracer:
    """Looks at the law's attributes and variables each time that its `step` returns."""

    def __init__(self, signals: dict[tuple[str, str], Signal], state: Record) -> None:
        self._signals = signals
        self._state = state
        self._previous: dict[tuple[int, str, str], list[float]] = {}

    def during(self, work: Callable[[], Any]) -> Any:
        sys.settrace(self._on_call)  # Tracing ends with this thread, which is made for it.
        return work()

    def _on_call(self, frame: FrameType, _event: str, _value: object) -> Any:
        code = frame.f_code
        if code.co_name != "step" or code.co_qualname.endswith("Checked.step"):
            return None
        frame.f_trace_lines = False
        return self._on_return if isinstance(frame.f_locals.get("self"), AxisLaw) else None

    def _on_return(self, frame: FrameType, event: str, _value: object) -> Any:
        if event == "return":
            law = frame.f_locals["self"]
            for kind, variables in (("state", vars(law)), ("local", frame.f_locals)):
                for name, values in _numbers(variables):
                    self._add(law, kind, name, values)
        return self._on_return

    def _add(self, law: AxisLaw, kind: str, name: str, values: list[float]) -> None:
        if (kind, name) not in self._signals:
            declared = self._state.fields.get(name) if kind == "state" else None
            if declared:
                self._signals[kind, name] = Signal(name, kind, declared.unit, declared.q)
            else:
                self._signals[kind, name] = Signal(name, kind, unit="", declared_q=None)
        signal = self._signals[kind, name]
        place = (law.axis, kind, name)
        values = [value / law.scale(signal.unit) for value in values]
        if not all(map(math.isfinite, values)):
            raise ArithmeticError(f"{name} is not finite, which no Q format can hold")
        signal.add(values, self._previous.get(place))
        self._previous[place] = values


def _numbers(variables: dict[str, Any]) -> Iterator[tuple[str, list[float]]]:
    for name, value in variables.items():
        if name in _INHERITED or isinstance(value, bool):
            continue
        if isinstance(value, float | int):
            yield name, [float(value)]
        elif isinstance(value, np.ndarray) and value.dtype.kind in "fi" and value.size:
            yield name, value.ravel().tolist()
