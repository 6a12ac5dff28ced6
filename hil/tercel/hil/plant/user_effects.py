"""Forces, torques and sensor errors that a user writes in plain Python. See docs/guide/effects.md.

The compiled plant calls back into Python for them, once in each step.
"""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError, TercelError
from tercel.core.table import ENUMS, INPUT
from tercel.hil.kernels import Struct, address_of, call_c, kernel, layout
from tercel.hil.own.modules import import_file
from tercel.hil.own.watchdog import CALL_LIMIT_S, LawError, call
from tercel.hil.plant.body import Motion
from tercel.hil.plant.noise import generator
from tercel.hil.plant.vectors import ZERO, Vector, Wrench, store, vector
from tercel.hil.scenario import Scenario

Floats = NDArray[np.float64]

_PUSHES = ("force", "torque")
_SENSORS = {
    "gyro": ("gyro", "imu"),
    "accelerometer": ("accelerometer", "imu"),
    "compass": ("compass", "compass"),
    "barometer": ("pressure", "barometer"),
}
"""By method: the field of the input record that it changes, and that field's `fresh` bit."""
_MISSPELT = 0.8  # A name this similar to a method is taken for a slip, and not for a helper.
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_ssize_t)

USER = layout(
    push=np.intp,  # the address of the callback for forces and torques, or 0
    sense=np.intp,  # the same for sensors
    airspeed=3,
    force=3,
    torque=3,
)


@dataclass(frozen=True)
class State:
    """The true state that an effect sees, in SI units."""

    time: float
    position: Floats
    """North, east, down."""
    velocity: Floats
    attitude: Floats
    """A quaternion from body to world, scalar first."""
    rates: Floats
    """Forward, right, down."""
    airspeed: Floats
    """The velocity through the air, in the body frame."""
    rotor_speeds: Floats
    thrust: float
    """Of all rotors together."""


@kernel
def user_wrench(world: Struct, motion: Motion, airspeed: Vector) -> Wrench:
    user = world.user
    if not (user.push or user.sense):
        return ZERO, ZERO
    store(user.airspeed, airspeed)
    if user.push:
        call_c(user.push, 0)
    return vector(user.force), vector(user.torque)


class UserEffects:
    """A scenario's effects on one plant. The plant must keep it for as long as it runs."""

    def __init__(self, world: Struct, scenario: Scenario, seed: int) -> None:
        self._world = world
        self._methods: dict[str, list[tuple[Path, Callable[..., Any]]]] = {}
        for number, name in enumerate(scenario.effects):
            self._add(Path(name), scenario, generator(seed, f"effect {number}"))
        self._failure: BaseException | None = None
        self._sensed_at: int | None = None
        self._readings: dict[str, Any] = {}
        self._callbacks = []
        for field, names, work in ("push", _PUSHES, self._push), ("sense", _SENSORS, self._sense):
            if self._methods.keys() & set(names):
                self._callbacks.append(_Callback(self._guarded(work)))
                world["user"][field] = address_of(self._callbacks[-1])

    def raise_failure(self) -> None:
        """An exception cannot pass through the compiled plant, so it waits until that returns."""
        if self._failure:
            raise self._failure

    def _add(self, source: Path, scenario: Scenario, random: np.random.Generator) -> None:
        made = getattr(import_file(source), "Effect", None)
        names = [name for name in (*_PUSHES, *_SENSORS) if hasattr(made, name)]
        if made is None or not names:
            raise InputError(
                f"{source.name} must define `class Effect`, with one or more of the methods "
                f"{', '.join([*_PUSHES, *_SENSORS])}."
            )
        _require_methods_to_act(source, made, scenario)
        arguments = () if made.__init__ is object.__init__ else (scenario, random)
        effect = _call(source, made, *arguments)
        for name in names:
            self._methods.setdefault(name, []).append((source, getattr(effect, name)))

    def _guarded(self, work: Callable[[int], None]) -> Callable[[int], None]:
        def guarded(address: int) -> None:
            try:
                work(address)
            except BaseException as error:
                self._failure = error
                self._world["user"]["push"] = self._world["user"]["sense"] = 0

        return guarded

    def _state(self) -> State:
        world = self._world
        body = world["body"]
        rotors = world["rotors"]
        return State(
            time=float(world["time"]),
            **{name: body[name].copy() for name in ("position", "velocity", "attitude", "rates")},
            airspeed=world["user"]["airspeed"].copy(),
            rotor_speeds=rotors["speed"][: rotors["count"]] * rotors["speed_max"],
            thrust=float(rotors["thrust"]),
        )

    def _push(self, _: int) -> None:
        state = self._state()
        for name in _PUSHES:
            self._world["user"][name] = sum(
                _numbers(source, name, (3,), _call(source, method, state))
                for source, method in self._methods.get(name, ())
            )

    def _sense(self, address: int) -> None:
        """The plant may sense a tick twice, but an effect is asked only once."""
        memory = (ctypes.c_char * INPUT.dtype.itemsize).from_address(address)
        record = np.frombuffer(memoryview(memory), INPUT.dtype)[0]
        if self._sensed_at != self._world["steps"]:
            self._sensed_at = int(self._world["steps"])
            self._readings = self._changed_readings(record)
        for field, reading in self._readings.items():
            record[field] = reading

    def _changed_readings(self, record: np.void) -> dict[str, Any]:
        state = self._state()
        readings = {}
        for name, (field, sensor) in _SENSORS.items():
            if name in self._methods and record["fresh"] & ENUMS["fresh"][sensor]:
                reading = INPUT.fields[field].decode(record[field])
                for source, method in self._methods[name]:
                    changed = _call(source, method, state, reading)
                    reading = _numbers(source, name, reading.shape, changed)
                readings[field] = INPUT.fields[field].encode(reading)
        return readings


def _require_methods_to_act(source: Path, made: type, scenario: Scenario) -> None:
    known = [*_PUSHES, *_SENSORS]
    for name in (name for name in vars(made) if not name.startswith("_")):
        if name in ("compass", "barometer") and scenario.estimator == "external":
            raise InputError(
                f'{source.name}: an external state has no {name}. Add estimator = "onboard".'
            )
        meant = get_close_matches(name, known, n=1, cutoff=_MISSPELT)
        if meant and not hasattr(made, meant[0]) and callable(getattr(made, name)):
            raise InputError(f"{source.name}: `{name}` is never called. Did you mean {meant[0]}?")


def _call(source: Path, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return call(source, CALL_LIMIT_S, function, *arguments)
    except LawError as error:
        raise TercelError(f"The effect failed: {error.reason}.") from error


def _numbers(source: Path, method: str, shape: tuple[int, ...], returned: Any) -> Floats:
    try:
        numbers = np.asarray(returned, float)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if numbers.shape != shape or not np.isfinite(numbers).all():
        wanted = "three finite numbers" if shape else "a finite number"
        raise TercelError(f"{source.name}: {method} returned {returned!s:.60}, and not {wanted}.")
    return numbers
