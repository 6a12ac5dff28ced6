"""A firmware core and its plant, stepped together on request: the base of `tercel.Vehicle`."""

from contextlib import ExitStack
from math import inf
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
from tercel.core.table import OUTPUT, name_of
from tercel.files.numbers import Number
from tercel.hil.gains import Gains, configure, require_gains_to_apply
from tercel.hil.plant import Plant
from tercel.hil.plant.sortie import start_sortie
from tercel.hil.rig.loop import ABANDONED, CommandedLoop, recording_of, why_abandoned
from tercel.hil.rig.run import checked_seed
from tercel.hil.scenario import MAX_DURATION, Scenario, on_the_ground, require_faults_to_happen
from tercel.hil.targets import HOST, Commandable, hardware
from tercel.logs.ulog import FlightWriter

POLL_PERIOD = 0.1
"""Seconds of flight between two looks at the vehicle."""

SECONDS = Number(0, MAX_DURATION, "s")


class TimedEvent(NamedTuple):
    time: float
    """Seconds of flight time, at most `POLL_PERIOD` after it happened."""
    severity: int
    """As MAVLink numbers it: 2 is critical, 4 a warning and 6 information."""
    text: str


class SteppedVehicle:
    """Keeps the time, the state, the events and the log. `Vehicle` explains the arguments."""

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
        require_faults_to_happen(self.scenario, inf)
        configuration = configure(self.scenario, str(law), gains, seed)
        require_gains_to_apply([configuration], gains)
        parameters = configuration.parameters
        self.plant = Plant(self.scenario, seed, position=(0, 0, 0), parameters=parameters)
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
        return name_of("mode", int(self._output["mode"]))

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

    def wait(self, seconds: float) -> None:
        """Lets the vehicle carry on, even through a failsafe or a crash.

        Args:
            seconds: Flight time, which is rounded to whole ticks.
        """
        self._require_open()
        seconds = checked("The time", SECONDS, seconds)
        end = self._loop.ticks + round(seconds * self.scenario.loop_rate)
        while self._loop.ticks < end:
            self._advance(min(self._poll_ticks, end - self._loop.ticks))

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

    def _require_open(self) -> None:
        if self._closed:
            raise VehicleError("The vehicle has been closed. Make a new one.")


def checked(what: str, allowed: Number, value: float) -> float:
    """Raises InputError, naming `what` the value is for, unless it is allowed."""
    with error_context(what):
        return allowed.parse(value)


def _open_core(target: str, configuration: Configuration, stack: ExitStack) -> Commandable:
    if target == HOST:
        return Flight(configuration.parameters, configuration.own)
    from tercel.hil.targets.link import open_link_target  # The host needs no MAVLink.

    return stack.enter_context(open_link_target(target, configuration, None, rig=False))
