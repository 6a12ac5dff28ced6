"""Opens Tercel's firmware for a `Vehicle`: on the host, on an emulated board or on a real one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from tercel.core.commands import Event
from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError, VehicleError
from tercel.core.flight import Flight
from tercel.core.native import lib
from tercel.core.table import attitude_law_with_id
from tercel.hil.gains import configure, require_gains_to_apply
from tercel.hil.plant import Plant, Tape
from tercel.hil.rig.autopilot import Setup
from tercel.hil.rig.core_autopilot import CoreAutopilot
from tercel.hil.rig.loop import ABANDONED, CommandedLoop, recording_of, why_abandoned
from tercel.hil.scenario import Scenario
from tercel.hil.targets import hardware, open_commandable
from tercel.link.transmitter import EVERY_SWITCH
from tercel.logs.formats.source import SEVERITIES
from tercel.logs.ulog import FlightWriter

_LOG_PERIOD = 1.0  # s of flight that are written at once


class ScriptedCore(CoreAutopilot):
    """It keeps a log, and does not let a user's law be replaced in silence."""

    def __init__(
        self, setup: Setup, scenario: Scenario, configuration: Configuration, stack: ExitStack
    ) -> None:
        parameters = configuration.parameters
        plant = Plant(scenario, setup.seed, position=(0, 0, 0), parameters=parameters)
        core = stack.enter_context(open_commandable(setup.target, configuration))
        kill_switch = parameters["RC_KILL_CHANNEL"]
        super().__init__(
            CommandedLoop(plant, core, replayable=setup.log is not None),
            configuration,
            has_transmitter=kill_switch > 0 or (setup.transmitter and kill_switch < 0),
        )
        self._at_power_up = configuration
        self._info = {
            "scenario": scenario.name,
            "airframe": scenario.airframe.name,
            "estimator": scenario.estimator,
            "seed": setup.seed,
            "law": str(setup.law or attitude_law_with_id(int(parameters["ATT_LAW"])).name),
            "target": setup.target,
            "hardware": hardware(setup.target),
            "commanded": True,  # The commands follow at the end; replay refuses a log without.
        }
        self._law_abandoned = False
        self._unwritten: list[Tape] = []
        self._write_at = 0.0
        self._texts: list[tuple[float, str, str]] = []
        self._log = None if setup.log is None else stack.enter_context(FlightWriter(setup.log))
        if self._log:
            stack.callback(self._log.note, {"calls": self.loop.calls, "texts": self._texts})
            stack.callback(self._write)

    def advance(self, seconds: float) -> None:
        try:
            super().advance(seconds)
        finally:
            if self._log:
                self._unwritten.append(Tape(*(rows.copy() for rows in self.loop.latest)))
        if self.time >= self._write_at:
            self._write()
        self._check_law()

    def take_events(self) -> list[Event]:
        events = super().take_events()
        self._texts += [(self.time, SEVERITIES[severity], text) for severity, text in events]
        return events

    def _write(self) -> None:
        self._write_at = self.time + _LOG_PERIOD
        if self._log and self._unwritten:
            tape = Tape(*map(np.concatenate, zip(*self._unwritten, strict=True)))
            self._unwritten.clear()
            unused = ("position_setpoint",)
            self._log.append(recording_of(tape, self._at_power_up, self._rate, self._info, unused))

    def _check_law(self) -> None:
        """Raises once for each flight in which the law is abandoned."""
        known = self._law_abandoned
        self._law_abandoned = bool(self.output["handover"] == ABANDONED)
        if self._law_abandoned and not known:
            ticks = np.count_nonzero(self.loop.latest.outputs["handover"] == ABANDONED)
            raise VehicleError(why_abandoned(self.loop.controller, self.time - ticks / self._rate))


@contextmanager
def open_core(setup: Setup) -> Iterator[ScriptedCore]:
    real = hardware(setup.target) == "real"
    scenario, configuration = _as_stored(setup) if real else _as_given(setup, setup.scenario)
    with ExitStack() as stack:
        yield ScriptedCore(setup, scenario, configuration, stack)


def _as_given(setup: Setup, scenario: Scenario) -> tuple[Scenario, Configuration]:
    configuration = configure(scenario, str(setup.law or DEFAULT_LAW), setup.gains, setup.seed)
    require_gains_to_apply([configuration], setup.gains)
    if setup.transmitter:
        configuration = configuration.changed(EVERY_SWITCH | configuration.given)
    return scenario, configuration


def _as_stored(setup: Setup) -> tuple[Scenario, Configuration]:
    """A board with no airframe has nothing to test, so it is told the one that was named."""
    from tercel.hil.targets import stored as board  # The host needs no MAVLink.

    stored = board.read_stored(setup.target)
    scenario = board.wired_as_stored(setup.scenario, stored, setup.own_airframe)
    if not stored["AF_ROTORS"]:
        return _as_given(setup, scenario)
    if stored["ATT_LAW"] == lib.TC_LAW_OWN and not setup.law:
        raise InputError("The board flies a law of your own. Give its file as the law.")
    asked = configure(scenario, str(setup.law or DEFAULT_LAW), setup.gains, setup.seed)
    parameters = board.for_simulated_sensors(stored, scenario) | asked.given
    if setup.law:
        parameters["ATT_LAW"] = asked.parameters["ATT_LAW"]
    known = {name: value for name, value in parameters.items() if name in asked.declared}
    return scenario, Flight(known, asked.own).configuration
