"""Loads a law that is written in Python, and lets the C core call it as it would any other."""

import math
from collections.abc import Callable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar
from weakref import proxy

from tercel.core.errors import InputError
from tercel.core.flight import Flight
from tercel.core.native import ffi
from tercel.core.table import Field, Record
from tercel.hil.own import watchdog
from tercel.hil.own.modules import import_file
from tercel.hil.own.sandbox import CSandbox
from tercel.hil.own.watchdog import LawError, call, run_with_watchdog
from tercel.reference.law import AxisInput, AxisLaw, clip

T = TypeVar("T")

_LARGEST_WORD = 2**31 - 1
_TORQUE_ONE = 2**27
"""A torque equal to the axis's authority, in the core's Q27."""


def law_class(source: Path) -> Any:
    """The file's class `Law`, with each of its calls checked and limited in time."""
    law = getattr(import_file(source), "Law", None)
    if not (isinstance(law, type) and issubclass(law, AxisLaw)) or law.__abstractmethods__:
        raise InputError(
            f"{source.name} must define `class Law(AxisLaw)`, with `reset` and `step`. "
            "`tercel new-law` writes an example."
        )
    return _checked(law, source)


def _checked(user_class: Any, source: Path) -> Any:
    class Checked(user_class):
        def __init__(self, *arguments: Any) -> None:
            call(source, watchdog.CALL_LIMIT_S, super().__init__, *arguments)

        def gain(self, family: str) -> float:
            try:
                return super().gain(family)
            except KeyError:
                raise LookupError(f"{source.stem}.toml declares no gain named {family}") from None

        def reset(self, given: AxisInput) -> None:
            call(source, watchdog.CALL_LIMIT_S, super().reset, given)

        def step(self, given: AxisInput) -> float:
            torque = call(source, watchdog.CALL_LIMIT_S, super().step, given)
            if not _is_finite_number(torque):
                axis = ("roll", "pitch", "yaw")[self.axis]
                raise LawError(
                    f"{source.name} returned {torque!s:.60} for {axis}, not a finite number"
                )
            return clip(float(torque), self.authority)

    return Checked


def _is_finite_number(value: Any) -> bool:
    # Testing for float first spares most calls the slow check against the abstract class.
    return isinstance(value, float | Real) and math.isfinite(value)


class PythonSandbox(CSandbox):
    """Gives each axis of a flight a callback, through which own/python_law.h runs the law."""

    def __init__(
        self, core: Path, flight: Flight, law: Any, logged: Mapping[str, Field], state: Record
    ) -> None:
        super().__init__(core, flight)
        self._flight = proxy(flight)  # The flight owns this sandbox, so a reference would cycle.
        self._law_class = law
        self._axes: list[Any] = [None] * 3
        self._logged = [
            (name, state.dtype.fields[name][1] // 4, field)  # type: ignore[index]
            for name, field in logged.items()
        ]
        self._callback = ffi.callback(
            "bool(tc_axis_input *, int32_t *, int32_t *)",
            self._call,
            error=False,
            onerror=self._record_failure,
        )
        for settings in flight.pointer.attitude.settings.own:
            ffi.cast("void **", settings.room)[0] = self._callback

    def run(self, work: Callable[[], T]) -> T:
        return run_with_watchdog(lambda: CSandbox.run(self, work))

    def _record_failure(self, _kind: object, error: BaseException, _traceback: object) -> None:
        self.failure = error.reason if isinstance(error, LawError) else repr(error)

    def _call(self, axis_input: Any, state: Any, torque: Any) -> bool:
        """Steps one axis, or resets it if `torque` is a null pointer."""
        axis = axis_input.axis
        if not torque:
            authority = float(self._flight.authority[axis])
            law = self._law_class(self._flight.parameters, authority, axis)
            self._axes[axis] = law
            law.reset(_in_si_units(axis_input, law.authority))
            return True
        law = self._axes[axis]
        given = _in_si_units(axis_input, law.authority)
        torque[0] = round(law.step(given) / law.authority * _TORQUE_ONE)
        for name, word, field in self._logged:
            value = getattr(law, name, 0.0)
            if not _is_finite_number(value):
                raise LawError(f"its state {name} became {value!s:.60}, not a finite number")
            scale = 2.0**field.q / law.scale(field.unit)
            state[word] = round(clip(float(value) * scale, _LARGEST_WORD))
        return True


def _in_si_units(axis_input: Any, authority: float) -> AxisInput:
    """The formats are those of laws/attitude_law.h and tables/attitude.toml."""
    vehicle = axis_input.vehicle
    axis = axis_input.axis
    return AxisInput(
        error=axis_input.error * 2.0**-29,
        rate=axis_input.rate * 2.0**-25,
        acceleration=axis_input.acceleration * 2.0**-20,
        jerk=axis_input.jerk * 2.0**-14,
        gyro=vehicle.gyro[axis] * 2.0**-25,
        applied=vehicle.applied[axis] * 2.0**-27 * authority,
        shortfall=vehicle.shortfall[axis] * 2.0**-27 * authority,
        airspeed=vehicle.airspeed[axis] * 2.0**-22,
        tilt=vehicle.tilt[axis] * 2.0**-30,
        thrust=vehicle.thrust * 2.0**-27,
        airborne=bool(vehicle.airborne),
        payload_changed=bool(vehicle.payload_changed),
        shaken=bool(vehicle.shaken),
        tick=vehicle.tick,
    )
