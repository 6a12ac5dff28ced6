"""The firmware's flight core, on the host."""

import ctypes
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tercel.core.commands import Command, Event
from tercel.core.configuration import Configuration
from tercel.core.errors import InputError
from tercel.core.native import ffi, function_address, lib
from tercel.core.own import UserLaw, declared
from tercel.core.table import OUTPUT, Parameter

T = TypeVar("T")

_SEARCH_POINTS = 48
_BISECTIONS = 16
_METRES_PER_STEP = 2.0 ** -OUTPUT.fields["estimate_position"].q


class ParameterError(InputError):
    """A parameter is unknown, out of range, or unusable beside the others."""

    def __init__(self, name: str, value: float, allowed: str) -> None:
        super().__init__(f"{name} = {value:g} is not allowed. Use {allowed}.")
        self.name = name
        self.value = value
        self.allowed = allowed

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.value, self.allowed)


def real32_bits(value: float) -> int:
    """The bits of the value as a 32-bit float, which is how the firmware takes a parameter."""
    return ctypes.c_uint32.from_buffer(ctypes.c_float(value)).value


class Flight:
    """One vehicle's flight core, configured and disarmed. Other parameters keep their defaults."""

    def __init__(
        self, parameters: Mapping[str, float], own: UserLaw | None = None, core: Any = lib
    ) -> None:
        self.own = own
        self.core = own.core if own else core
        """This package's build, one from `tercel.core.native.load`, or one with a user's law."""
        self._declared = declared(own)
        self.pointer: Any = ffi.new("tc_flight *")
        self.core.tc_flight_init(self.pointer)
        self._sandbox = own.sandbox(self) if own else None
        for name, value in parameters.items():
            self.set(name, value)
        unsuitable = self._configure()
        # With no airframe, a core cannot arm but still serves to check and hold parameters.
        if unsuitable and self.parameters["AF_ROTORS"]:
            value = self.parameters[unsuitable.name]
            raise ParameterError(unsuitable.name, value, self._suitable_range(unsuitable))

    @cached_property
    def address(self) -> int:
        return int(ffi.cast("uintptr_t", self.pointer))

    @cached_property
    def tick_address(self) -> int:
        """The address of tc_flight_tick. With `address`, it lets compiled code tick this core."""
        return function_address("tc_flight_tick", self.core)

    @property
    def member_address(self) -> int:
        """The address of the core's formation member, which a modelled radio reads and writes."""
        return self.address + ffi.offsetof("tc_flight", "formation", "member")

    @property
    def parameters(self) -> dict[str, float]:
        """Every parameter, as the firmware holds it."""
        values = np.frombuffer(ffi.buffer(self.pointer.parameters), dtype=np.float32)
        return dict(zip(self._declared, values.tolist(), strict=False))

    @property
    def configuration(self) -> Configuration:
        return Configuration(self.parameters, self.own)

    @property
    def position(self) -> list[float]:
        """The estimate, external or onboard, in metres north, east and down."""
        return [raw * _METRES_PER_STEP for raw in self.pointer.estimate.position]

    @property
    def law_failure(self) -> str | None:
        """Why a user's law was abandoned, if it was."""
        return self._sandbox.failure if self._sandbox else None

    def abandon_law(self, reason: str) -> None:
        """Notes that a user's law failed in a copy of this core."""
        if self._sandbox:
            self._sandbox.failure = reason

    def take_up_state(self, words: NDArray[np.int32]) -> None:
        """Overwrites the state, unchecked. Do it only in a process that can be lost."""
        ffi.memmove(self.pointer, words, words.nbytes)
        if self.own:
            # A sandbox may keep addresses in the state, and those must never come from a file.
            failure, self._sandbox = self.law_failure, self.own.sandbox(self)
            self._sandbox.failure = failure

    def guarded(self, work: Callable[[], T]) -> T:
        """Does work that ticks this core, so that a user's law cannot hang it."""
        return self._sandbox.run(work) if self._sandbox else work()

    @property
    def authority(self) -> NDArray[np.float64]:
        """The angular acceleration of full torque about each axis, in rad/s^2."""
        return np.array([x.mantissa * 2.0**x.exponent for x in self.pointer.airframe.authority])

    def set(self, name: str, value: float) -> None:
        if name not in self._declared:
            close = get_close_matches(name.upper(), self._declared, n=1)
            example = f", such as {close[0]}" if close else ""
            raise ParameterError(name, value, f"a parameter that exists{example}")
        parameter = self._declared[name]
        verdict = self.core.tc_flight_set_parameter(
            self.pointer, parameter.index, real32_bits(value)
        )
        if verdict == lib.TC_VERDICT_OUT_OF_RANGE:
            raise ParameterError(name, value, parameter.allowed)
        _require(verdict, f"{name} cannot be set")

    def set_parameters(self, values: Mapping[str, float]) -> None:
        """Sets them and derives the settings again, as a board does between two ticks."""
        for name, value in values.items():
            self.set(name, value)
        self._configure()

    def change_while_armed(self, parameters: Mapping[str, float]) -> None:
        """Sets parameters and derives the settings again, as no board would: for a replay."""
        if parameters:
            armed, self.pointer.armed = self.pointer.armed, False
            self.set_parameters(parameters)
            self.pointer.armed = armed

    def arm_in_rig_mode(self) -> None:
        """Arms in the air with no flight modes, to fly the setpoint in each input record.

        This is how scored flights begin. To arm as a pilot does, use `send(commands.ARM)`.
        """
        self._configure()
        _require(
            self.core.tc_flight_enter_rig(self.pointer), "The vehicle cannot enter the rig's mode"
        )
        _require(self.core.tc_flight_arm(self.pointer), "The vehicle cannot arm")

    def send(self, command: Command) -> str | None:
        """Returns None if the command was accepted, or else the firmware's reason."""
        if self.core.tc_flight_command(self.pointer, command.native()) == lib.TC_VERDICT_OK:
            return None
        return ffi.string(self.pointer.refusal).decode()

    def take_events(self) -> list[Event]:
        """The events since the last call, oldest first."""
        events = []
        event = ffi.new("tc_event *")
        while self.core.tc_flight_next_event(self.pointer, event):
            events.append(Event(event.severity, ffi.string(event.text).decode()))
        return events

    def tick(self, record: NDArray[np.void] | np.void) -> np.void:
        """Takes one input record and returns the output record."""
        return self.run(np.atleast_1d(record))[0]

    def run(self, inputs: NDArray[np.void]) -> NDArray[np.void]:
        """Ticks once per input record, open loop."""
        outputs = np.zeros(len(inputs), OUTPUT.dtype)
        sources = ffi.from_buffer("tc_flight_input[]", np.ascontiguousarray(inputs))
        targets = ffi.from_buffer("tc_flight_output[]", outputs)
        tick = self.core.tc_flight_tick
        flight = self.pointer

        def tick_all() -> None:
            for index in range(len(inputs)):
                tick(flight, sources + index, targets + index)

        self.guarded(tick_all)
        return outputs

    def _configure(self) -> Parameter | None:
        """Derives the settings, and returns the parameter that they could not hold, if any."""

        def configure() -> None:
            while not self.core.tc_flight_configure(self.pointer):
                pass

        self.guarded(configure)
        if self.own and self.law_failure:
            raise InputError(f"{self.own.law.name} failed in law_configure: {self.law_failure}.")
        misfit = self.pointer.unsuitable_parameter
        return None if misfit == lib.TC_NO_MISFIT else list(self._declared.values())[misfit]

    def _suitable_range(self, parameter: Parameter) -> str:
        """Asks the firmware itself which values of one parameter suit all the others.

        It tries points over the whole range, and then bisects beyond the outermost that suit.
        """
        if parameter.name.startswith("AF_ROTOR"):
            return "four or more rotors, placed and turning so that they can roll, pitch and yaw"
        low = parameter.minimum
        high = parameter.maximum
        least_positive = low if low > 0 else high * 1e-6
        points = np.array([low, *np.geomspace(least_positive, high, _SEARCH_POINTS)])
        if parameter.whole:
            points = points.round()
        points = np.clip(points, low, high)
        suitable = np.flatnonzero([self._suits(parameter, value) for value in points])
        if not suitable.size:
            return "another airframe or loop rate: no value suits these"
        first = suitable[0]
        last = suitable[-1]
        least = self._bisect(parameter, points[first], points[max(first - 1, 0)])
        most = self._bisect(parameter, points[last], points[min(last + 1, len(points) - 1)])
        span = f"{least:.4g} to {most:.4g} {parameter.unit}".rstrip()
        return f"{span} with this airframe and loop rate"

    def _suits(self, parameter: Parameter, value: float) -> bool:
        self.set(parameter.name, value)
        return self._configure() != parameter

    def _bisect(self, parameter: Parameter, suitable: float, beyond: float) -> float:
        """The value nearest to `beyond` that still suits."""
        if parameter.whole:
            return suitable
        for _ in range(_BISECTIONS):
            middle = (suitable + beyond) / 2
            if self._suits(parameter, middle):
                suitable = middle
            else:
                beyond = middle
        return suitable


def _require(verdict: int, failure: str) -> None:
    if verdict != lib.TC_VERDICT_OK:
        raise InputError(f"{failure}: {ffi.string(lib.tc_verdict_text(verdict)).decode()}.")
