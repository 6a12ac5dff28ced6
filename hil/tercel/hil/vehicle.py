"""A simulated vehicle that a script flies by commands, as an operator would outdoors."""

from collections.abc import Callable
from contextlib import ExitStack
from math import dist
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tercel.core import commands
from tercel.core.boards import BOARDS
from tercel.core.commands import Command
from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError, VehicleError, error_context
from tercel.core.flight import Flight
from tercel.core.interrupts import uninterrupted
from tercel.core.native import lib
from tercel.core.table import ENUMS, OUTPUT
from tercel.files.numbers import Number
from tercel.hil.gains import Gains, configure
from tercel.hil.plant import Plant
from tercel.hil.plant.sortie import CELLS, start_sortie
from tercel.hil.rig.loop import ABANDONED, CommandedLoop, recording_of, why_abandoned
from tercel.hil.rig.run import checked_seed
from tercel.hil.scenario import MAX_DURATION, Scenario, on_the_ground
from tercel.hil.targets import HOST, Commandable, hardware
from tercel.logs.ulog import FlightWriter

POLL_PERIOD = 0.1
"""Seconds of flight between two looks at the vehicle."""

_MODE_NAMES = {number: name for name, number in ENUMS["mode"].items()}
_SECONDS = Number(0, MAX_DURATION, "s")
_HEIGHTS = Number(0.5, 5000, "m")
_COORDINATES = Number(-10_000, 10_000, "m")
_TOLERANCES = Number(0.01, 100, "m")
_SETTLED_SPEED = 0.5  # m/s
_SPARE_TIME = 30.0  # s that a manoeuvre may take, beyond twice what its distance needs


class TimedEvent(NamedTuple):
    time: float
    """Seconds of flight time, at most `POLL_PERIOD` after it happened."""
    severity: int
    """As MAVLink numbers it: 2 is critical, 4 a warning and 6 information."""
    text: str


class Vehicle:
    """The firmware with a simulated multirotor, on the ground and disarmed.

    It flies on its own estimator, with every mode and failsafe. Time passes only within a call,
    and the same calls give the same bits on every target. Use it in a `with` block, or `close` it.

    Ctrl-C ends a call within 0.1 s of flight, and the vehicle can fly on. If your own law faults or
    overruns, cascade takes over and the call in progress raises VehicleError with the cause. A law
    that merely diverges is also replaced, but only `events` says so.

    Args:
        target: `host`, or a board to emulate such as `fmuv5`.
        airframe: A built-in name or a path, to fly in place of the scenario's.
        scenario: A built-in name, a path or a loaded scenario. It gives the vehicle, its sensors,
            the weather and the faults; its mission is not flown. The default is a light breeze.
        law: A built-in law's name, or the path of your own .py or .c file.
        gains: Any parameters by name, or the path of a gain file. Others keep their defaults.
        seed: Picks the plant and the noise: 0 to 2**32 - 1.
        log: A new file for a ULog of the whole flight, at about 1 MB a second. It replays once
            the vehicle is closed.

    Attributes:
        timeline: Each of `events`, with its `time`, `severity` and `text`.
        scenario: The scenario as it is flown.

    Raises:
        InputError: A name, file or value cannot be used. The message gives the cause and the cure.
    """

    def __init__(
        self,
        target: str = HOST,
        *,
        airframe: str | Path | None = None,
        scenario: Scenario | str | Path | None = None,
        law: str | Path = DEFAULT_LAW,
        gains: Gains = None,
        seed: int = 0,
        log: str | Path | None = None,
    ) -> None:
        if target != HOST and target not in BOARDS:
            targets = ", ".join([HOST, *BOARDS])
            raise InputError(f"A vehicle cannot fly on {target!r}. Use one of {targets}.")
        self.target = target
        self.scenario = on_the_ground(scenario, airframe)
        if self.scenario.sortie:
            raise InputError(f"{self.scenario.name} has a [sortie]. Fly it with `tercel campaign`.")
        seed = checked_seed(seed)
        configuration = configure(self.scenario, str(law), gains)
        if not configuration.parameters["BAT_CELLS"]:
            configuration = configuration.changed({"BAT_CELLS": CELLS})
        self.plant = Plant(self.scenario, seed, position=(0, 0, 0))
        start_sortie(self.plant.world)
        self.timeline: list[TimedEvent] = []
        self._configuration = configuration
        self._info = {
            "scenario": self.scenario.name,
            "airframe": self.scenario.airframe.name,
            "estimator": self.scenario.estimator,
            "seed": seed,
            "law": str(law),
            "target": target,
            "hardware": hardware(target),
            "commanded": True,  # The commands follow at the end; replay refuses a log without.
        }
        self._poll_ticks = round(POLL_PERIOD * self.scenario.loop_rate)
        self._next_heartbeat = 0
        self._closed = False
        self._law_abandoned = False
        self._log: FlightWriter | None = None
        with ExitStack() as stack:
            core = _open_core(target, configuration, stack)
            self._loop = CommandedLoop(self.plant, core, replayable=log is not None)
            if log is not None:
                self._log = stack.enter_context(FlightWriter(log))
                stack.callback(self._log.note, {"calls": self._loop.calls})
            self._advance(1)  # The state is read from the firmware's latest output.
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        name = self.scenario.airframe.name
        return f"<Vehicle {name} on {self.target} at {self.time:g} s: {self._state}>"

    def close(self) -> None:
        """Ends the flight and its log. The last state can still be read.

        Raises:
            TercelError: The disk filled. The flight went on, and the log has its first part, which
                can be read and plotted but not replayed.
        """
        self._closed = True
        self._stack.close()

    @property
    def time(self) -> float:
        """Seconds of flight time since power-up."""
        return self._loop.ticks / self.scenario.loop_rate

    @property
    def mode(self) -> str:
        """The flight mode, such as `hold`, `takeoff`, `return`, `land` or `descend`."""
        return _MODE_NAMES[int(self._output["mode"])]

    @property
    def armed(self) -> bool:
        """Whether the motors may turn."""
        return bool(self._output["phase"] != lib.TC_PHASE_DISARMED)

    @property
    def airborne(self) -> bool:
        """Whether the firmware believes that it is off the ground."""
        return bool(self._output["phase"] == lib.TC_PHASE_AIRBORNE)

    @property
    def position(self) -> NDArray[np.float64]:
        """The firmware's estimate, in metres north, east and down.

        The origin is the first GPS fix. Noise in it leaves the start about a metre from zero.
        """
        return OUTPUT.fields["estimate_position"].decode(self._output["estimate_position"])

    @property
    def velocity(self) -> NDArray[np.float64]:
        """The firmware's estimate, in m/s north, east and down."""
        return OUTPUT.fields["estimate_velocity"].decode(self._output["estimate_velocity"])

    @property
    def attitude(self) -> NDArray[np.float64]:
        """The firmware's estimate, as a scalar-first quaternion from body to world."""
        return OUTPUT.fields["estimate_attitude"].decode(self._output["estimate_attitude"])

    @property
    def truth(self) -> dict[str, NDArray[np.float64]]:
        """The plant's true `position`, `velocity`, `attitude`, `rate` and more, in SI units."""
        truth = self._loop.truth
        names = [name for name in truth.dtype.names or () if name != "position_setpoint"]
        return {name: np.array(truth[name], float) for name in names}

    @property
    def crashed(self) -> bool:
        """Whether the plant has hit the ground hard or tipped over. The firmware cannot know."""
        return bool(self.plant.world["ground"]["crashed"])

    @property
    def events(self) -> list[str]:
        """All that the vehicle has told its operator, oldest first."""
        return [event.text for event in self.timeline]

    @property
    def parameters(self) -> dict[str, float]:
        """A copy of every parameter that the firmware was given."""
        return dict(self._configuration.parameters)

    def arm(self, timeout: float = 30.0) -> None:
        """Waits until the pre-arm checks pass, and arms. Left idle, the vehicle disarms again.

        Args:
            timeout: Seconds of flight time to keep trying. The estimator needs about three.

        Raises:
            VehicleError: It has crashed, or a check still fails. The message gives the reason.
        """
        if self.crashed:
            raise VehicleError("The vehicle has crashed, so it cannot fly again. Make a new one.")
        timeout = _checked("The timeout", _SECONDS, timeout)
        deadline = self.time + timeout
        while refusal := self._send(commands.ARM):
            if self.time >= deadline:
                raise VehicleError(f"The vehicle would not arm in {timeout:g} s: {refusal}.")
            self.wait(1)
        self._advance(1)

    def disarm(self) -> None:
        """Stops the motors on the ground.

        Raises:
            VehicleError: The vehicle is flying.
        """
        if self.airborne:  # The firmware's own refusal offers a forced disarm, which is not here.
            raise VehicleError("The vehicle is flying, so it cannot disarm. Call land() first.")
        self._command("disarm", commands.DISARM)

    def take_off(self, height: float) -> None:
        """Climbs straight up, and returns once the vehicle holds its place.

        Args:
            height: Metres above home, which is where the vehicle was armed.

        Raises:
            VehicleError: It is disarmed or already flying, it refused, a failsafe took over, it
                crashed or it did not get there.
        """
        height = _checked("The height", _HEIGHTS, height)
        self._require_armed("take off")
        if self.airborne:  # The firmware would call it done at once, if it were already higher.
            raise VehicleError("The vehicle is already flying. Call go_to() to change its height.")
        self._command("take off", commands.do_item(commands.mission_item("takeoff", height=height)))

        def holding() -> bool:
            return self.airborne and self.mode == "hold"

        self._complete("take-off", holding, {"takeoff"}, self._time_for(height, "NAV_CLIMB"))

    def go_to(self, north: float, east: float, down: float, *, tolerance: float = 0.25) -> None:
        """Flies straight to a place, and returns once the vehicle has slowed down there.

        Args:
            north: Metres, in the frame of `position`.
            east: Likewise.
            down: Likewise, so 5 m above the ground is -5.
            tolerance: How near the estimate must come, in metres.

        Raises:
            VehicleError: It is not holding its place in the air, it refused, a failsafe took over,
                it crashed or it did not get there.
        """
        place = [_checked("A coordinate", _COORDINATES, each) for each in (north, east, down)]
        tolerance = _checked("The tolerance", _TOLERANCES, tolerance)
        self._require_armed("go anywhere")
        if not self.airborne:
            raise VehicleError("The vehicle is on the ground. Call take_off() first.")
        if self.mode != "hold":  # A script must not take the vehicle from a failsafe by accident.
            raise VehicleError(f"The vehicle cannot go there: it is {self._state}{self._news(0)}.")
        self._command("go there", commands.do_item(commands.mission_item("reposition", place)))

        def arrived() -> bool:
            near = dist(self.position, place) < tolerance
            return near and bool(np.linalg.norm(self.velocity) < _SETTLED_SPEED)

        timeout = self._time_for(dist(self.position, place), "NAV_SPEED", "NAV_CLIMB", "NAV_SINK")
        self._complete(f"flight to {tuple(place)}", arrived, {"hold"}, timeout)

    def land(self) -> None:
        """Lands where it is, and returns once the vehicle has disarmed itself.

        A landing that a failsafe has begun is left to finish.

        Raises:
            VehicleError: It refused, it crashed or it did not come down.
        """
        self._require_open()
        if self.armed and self.mode not in ("land", "descend"):
            self._command("land", commands.do_item(commands.mission_item("land")))
        timeout = self._time_for(abs(self.position[2]), "NAV_LAND_SPEED")
        self._complete("landing", lambda: not self.armed, {"land", "descend"}, timeout)

    def return_home(self) -> None:
        """Climbs, flies home and lands, and returns once the vehicle has disarmed itself.

        Raises:
            VehicleError: It is disarmed, it refused, a failsafe took over, it crashed or it did
                not come down.
        """
        self._require_armed("return")
        self._command("return", commands.do_item(commands.mission_item("return")))
        distance = float(np.linalg.norm(self.position)) + 2 * self.parameters["NAV_RETURN"]
        timeout = self._time_for(distance, "NAV_SPEED", "NAV_CLIMB", "NAV_LAND_SPEED")
        self._complete("return", lambda: not self.armed, {"return"}, timeout)

    def wait(self, seconds: float) -> None:
        """Lets the vehicle carry on, even through a failsafe or a crash.

        Args:
            seconds: Flight time, which is rounded to whole ticks.
        """
        self._require_open()
        seconds = _checked("The time", _SECONDS, seconds)
        end = self._loop.ticks + round(seconds * self.scenario.loop_rate)
        while self._loop.ticks < end:
            self._advance(min(self._poll_ticks, end - self._loop.ticks))

    def wait_until(self, condition: Callable[[], object], timeout: float = 60.0) -> None:
        """Lets the vehicle carry on until something holds.

        Args:
            condition: Is called every 0.1 s of flight time, until it returns a true value.
            timeout: Seconds of flight time.

        Raises:
            VehicleError: It did not come to hold in that time.
        """
        timeout = _checked("The timeout", _SECONDS, timeout)
        deadline = self.time + timeout
        first_event = len(self.timeline)
        while not condition():
            if self.time >= deadline:
                raise VehicleError(
                    f"The condition did not hold within {timeout:g} s: the vehicle is "
                    f"{self._state}{self._news(first_event)}."
                )
            self.wait(POLL_PERIOD)

    @property
    def _state(self) -> str:
        place = ", ".join(f"{metres:.1f}" for metres in self.position)
        doing = f"in {self.mode} mode" if self.armed else "disarmed"
        return f"{doing} at ({place}) m"

    @uninterrupted()
    def _advance(self, ticks: int) -> None:
        """Flies on as a ground station would let it: with a heartbeat each second.

        Ctrl-C waits until the end, or the core, the plant and the log would fall out of step.
        """
        if self._loop.ticks >= self._next_heartbeat:
            self._next_heartbeat = self._loop.ticks + self.scenario.loop_rate
            self._send(commands.HEARTBEAT)
        self._loop.advance(ticks)
        flown = self._loop.latest
        self._output = flown.outputs[-1].copy()
        for event in self._loop.controller.take_events():
            self.timeline.append(TimedEvent(self.time, *event))
        if self._log:
            rate = self.scenario.loop_rate
            unused = ("position_setpoint",)
            self._log.append(recording_of(flown, self._configuration, rate, self._info, unused))
        self._check_law(flown.outputs)

    def _check_law(self, outputs: NDArray[np.void]) -> None:
        """Raises once for each flight in which the law is abandoned."""
        known = self._law_abandoned
        abandoned = outputs["handover"] == ABANDONED
        self._law_abandoned = bool(abandoned[-1])
        if self._law_abandoned and not known:
            time = self.time - np.count_nonzero(abandoned) / self.scenario.loop_rate
            raise VehicleError(why_abandoned(self._loop.controller, time))

    @uninterrupted()
    def _send(self, command: Command) -> str | None:
        self._require_open()
        return self._loop.send(command)

    def _command(self, verb: str, command: Command) -> None:
        """The tick after it makes the command's effect visible."""
        if refusal := self._send(command):
            raise VehicleError(f"The vehicle refused to {verb}: {refusal}.")
        self._advance(1)

    def _require_open(self) -> None:
        if self._closed:
            raise VehicleError("The vehicle has been closed. Make a new one.")

    def _require_armed(self, verb: str) -> None:
        """The firmware might accept the command, and carry it out when it is next armed."""
        self._require_open()
        if not self.armed:
            raise VehicleError(f"The vehicle is disarmed, so it cannot {verb}. Call arm() first.")

    def _time_for(self, distance: float, *speeds: str) -> float:
        slowest = min(self._configuration.parameters[name] for name in speeds)
        return _SPARE_TIME + 2 * distance / slowest

    def _complete(
        self, name: str, done: Callable[[], bool], modes: set[str], timeout: float
    ) -> None:
        """Flies until `done`. Leaving `modes` before that means that a failsafe has taken over."""
        deadline = self.time + timeout
        first_event = len(self.timeline)
        while True:
            if self.crashed:
                problem = "ended in a crash"
            elif done():
                return
            elif not self.armed or self.mode not in modes:
                problem = "was cut short"
            elif self.time >= deadline:
                problem = f"had not ended after {timeout:.0f} s"
            else:
                self._advance(self._poll_ticks)
                continue
            news = self._news(first_event)
            raise VehicleError(f"The {name} {problem}: the vehicle is {self._state}{news}.")

    def _news(self, first_event: int) -> str:
        """The end of a sentence, with the warnings among the events from this one on."""
        events = self.timeline[first_event:]
        texts = [event.text for event in events if event.severity < lib.TC_EVENT_INFO]
        return f". It said: {'; '.join(dict.fromkeys(texts))}" if texts else ""


def _checked(what: str, allowed: Number, value: float) -> float:
    with error_context(what):
        return allowed.parse(value)


def _open_core(target: str, configuration: Configuration, stack: ExitStack) -> Commandable:
    if target == HOST:
        return Flight(configuration.parameters, configuration.own)
    from tercel.hil.targets.link import open_link_target  # The host needs no MAVLink.

    return stack.enter_context(open_link_target(target, configuration, None, rig=False))
