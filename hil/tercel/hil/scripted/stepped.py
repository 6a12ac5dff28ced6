"""An autopilot and its plant, stepped together on request: the base of `tercel.Vehicle`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from math import inf
from pathlib import Path
from typing import Any, NamedTuple, Self
from weakref import finalize

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError, VehicleError, error_context
from tercel.core.interrupts import uninterrupted
from tercel.files.numbers import Number
from tercel.hil.gains import Gains
from tercel.hil.rig.autopilot import Autopilot, Refusal, Setup
from tercel.hil.rig.links import Links
from tercel.hil.rig.run import checked_seed
from tercel.hil.scenario import MAX_DURATION, Scenario, on_the_ground, require_faults_to_happen
from tercel.hil.scripted.core import open_core
from tercel.hil.targets import HOST, STOCK, NotTercelError, require_known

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
        target: str | Path = HOST,
        *,
        airframe: str | Path | None = None,
        scenario: Scenario | str | Path | None = None,
        law: str | Path | None = None,
        gains: Gains = None,
        seed: int = 0,
        log: str | Path | None = None,
        transmitter: bool = False,
    ) -> None:
        self.target = str(target)
        flown = on_the_ground(scenario, airframe)
        if flown.sortie:
            raise InputError(f"{flown.name} has a [sortie]. Fly it with `tercel fly`.")
        require_faults_to_happen(flown, inf)
        unnamed = scenario is None and airframe is None
        setup = Setup(self.target, flown, checked_seed(seed), law, gains, log, transmitter, unnamed)
        self.timeline: list[TimedEvent] = []
        self._closed = False
        with ExitStack() as stack:
            self.autopilot = stack.enter_context(open_autopilot(setup))
            self.plant = self.autopilot.plant
            self._links = Links(self.autopilot)
            self._tick = 1 / self.scenario.loop_rate
            self._advance(self._tick)  # The state is read from the firmware's latest output.
            self._stack = stack.pop_all()
        # Even a script that forgets to close it must take a board out of HIL.
        finalize(self, self._stack.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self._closed = True
        self._stack.__exit__(*failure)

    def __repr__(self) -> str:
        name = self.scenario.airframe.name
        return f"<Vehicle {name} on {self.target} at {self.time:g} s: {self._state}>"

    def close(self) -> None:
        """Ends the flight and its log. The last state can still be read.

        Raises:
            TercelError: The disk filled. The flight went on, and the log has its first part, which
                can be read and plotted but not replayed. Or a real board did not come back from its
                reboot.
        """
        self.__exit__(None, None, None)

    @property
    def scenario(self) -> Scenario:
        """The scenario as it is flown, with the faults that have been injected."""
        return self.plant.scenario

    @property
    def time(self) -> float:
        """Seconds of flight time since power-up."""
        return self.autopilot.time

    @property
    def mode(self) -> str:
        """The flight mode, such as `hold`, `takeoff`, `return`, `land` or `descend`."""
        return self.autopilot.state.mode

    @property
    def armed(self) -> bool:
        """Whether the motors may turn."""
        return self.autopilot.state.armed

    @property
    def airborne(self) -> bool:
        """Whether the firmware believes that it is off the ground."""
        return self.autopilot.state.airborne

    @property
    def position(self) -> NDArray[np.float64]:
        """The firmware's estimate, in metres north, east and down.

        The origin is the first GPS fix. Noise in it leaves the start about a metre from zero.
        """
        return self.autopilot.state.position.copy()

    @property
    def velocity(self) -> NDArray[np.float64]:
        """The firmware's estimate, in m/s north, east and down."""
        return self.autopilot.state.velocity.copy()

    @property
    def attitude(self) -> NDArray[np.float64]:
        """The firmware's estimate, as a scalar-first quaternion from body to world."""
        return self.autopilot.state.attitude.copy()

    @property
    def truth(self) -> dict[str, NDArray[np.float64]]:
        """The plant's true `position`, `velocity`, `attitude`, `rate` and more, in SI units."""
        truth = self.autopilot.truth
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
        return dict(self.autopilot.parameters)

    def wait(self, seconds: float) -> None:
        """Lets the vehicle carry on, even through a failsafe or a crash.

        Args:
            seconds: Flight time, which is rounded to whole ticks.
        """
        self._require_open()
        seconds = checked("The time", SECONDS, seconds)
        end = self.time + seconds
        while end - self.time > self._tick / 2:
            self._advance(min(POLL_PERIOD, end - self.time))

    @property
    def _state(self) -> str:
        place = ", ".join(f"{metres:.1f}" for metres in self.position)
        doing = f"in {self.mode} mode" if self.armed else "disarmed"
        return f"{doing} at ({place}) m"

    @uninterrupted()
    def _advance(self, seconds: float) -> None:
        """Flies on as a ground station would let it: with a heartbeat each second.

        Ctrl-C waits until the end, or the core, the plant and the log would fall out of step.
        """
        self._require_open()
        self._links.keep_up()
        try:
            self.autopilot.advance(seconds)
        finally:
            self.timeline += [TimedEvent(self.time, *each) for each in self.autopilot.take_events()]

    @uninterrupted()
    def _ask(self, command: Callable[..., Refusal], *arguments: object) -> Refusal:
        self._require_open()
        if self._links.station_is_lost:
            raise VehicleError("The link is lost, so no command reaches the vehicle. Call wait().")
        return command(*arguments)

    def _command(self, verb: str, command: Callable[..., Refusal], *arguments: object) -> None:
        """The tick after it makes the command's effect visible."""
        if refusal := self._ask(command, *arguments):
            raise VehicleError(f"The vehicle refused to {verb}: {refusal}.")
        self._advance(self._tick)

    def _require_open(self) -> None:
        if self._closed:
            raise VehicleError("The vehicle has been closed. Make a new one.")


def checked(what: str, allowed: Number, value: float) -> float:
    """Raises InputError, naming `what` the value is for, unless it is allowed."""
    with error_context(what):
        return allowed.parse(value)


@contextmanager
def open_autopilot(setup: Setup) -> Iterator[Autopilot]:
    """The one place that knows which kind of autopilot each target is."""
    require_known(setup.target)
    with ExitStack() as stack:
        autopilot: Autopilot | None = None
        if setup.target not in STOCK:
            with suppress(NotTercelError):
                autopilot = stack.enter_context(open_core(setup))
        if autopilot is None:
            from tercel.hil.stock.opening import open_stock  # The host needs no MAVLink.

            autopilot = stack.enter_context(open_stock(setup))
        yield autopilot
