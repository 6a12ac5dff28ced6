"""Tercel's own firmware as an `Autopilot`: its core on the host, or a board in HIL."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from tercel.core import commands
from tercel.core.commands import Event
from tercel.core.configuration import Configuration
from tercel.core.flight import Flight
from tercel.core.native import lib
from tercel.core.table import OUTPUT, name_of
from tercel.files.plans import MissionItem
from tercel.hil.gains import given_gains
from tercel.hil.plant.sortie import start_sortie
from tercel.hil.rig.autopilot import Refusal, State
from tercel.hil.rig.loop import CommandedLoop
from tercel.hil.scenario import Scenario
from tercel.link.transmitter import calibrated_pulses

_SPEEDS = ("NAV_SPEED", "NAV_CLIMB", "NAV_SINK", "NAV_LAND_SPEED")
_ESTIMATES = [OUTPUT.fields[f"estimate_{name}"] for name in ("position", "velocity", "attitude")]
_CHOSEN_IN_FLIGHT = "ATT_LAW"


class CoreAutopilot:
    """The same calls give the same bits, whichever core the loop has."""

    def __init__(
        self, loop: CommandedLoop, configuration: Configuration, has_transmitter: bool
    ) -> None:
        self.loop = loop
        self.plant = loop.plant
        self.configuration = configuration
        self.has_transmitter = has_transmitter
        self.commissioned: bool | None = None
        self.mission_finished = False
        self.output: np.void = np.zeros(1, OUTPUT.dtype)[0]
        """The record of the last tick."""
        self._rate = self.plant.scenario.loop_rate
        self._receiver = self.plant.world["sortie"]
        self._controls: Mapping[str, float] | None = None
        self._was_on_mission = False
        start_sortie(self.plant.world)

    @property
    def time(self) -> float:
        return self.loop.ticks / self._rate

    @cached_property
    def state(self) -> State:
        output = self.output
        phase = int(output["phase"])
        return State(
            name_of("mode", int(output["mode"])),
            phase != lib.TC_PHASE_DISARMED,
            phase == lib.TC_PHASE_AIRBORNE,
            *(field.decode(output[field.name]) for field in _ESTIMATES),
        )

    @property
    def truth(self) -> np.void:
        return self.loop.truth

    @property
    def parameters(self) -> Mapping[str, float]:
        return self.configuration.parameters

    @property
    def slowest_speed(self) -> float:
        return min(self.parameters[name] for name in _SPEEDS)

    def advance(self, seconds: float) -> None:
        self._was_on_mission = self.output["mode"] == lib.TC_MODE_MISSION
        self.loop.advance(max(round(seconds * self._rate), 1))
        self.output = self.loop.latest.outputs[-1].copy()
        vars(self).pop("state", None)

    def take_events(self) -> list[Event]:
        events = self.loop.controller.take_events()
        for _, text in events:
            if text.startswith(("Commissioned", "Not commissioned")):
                self.commissioned = text.startswith("Commissioned")
            if text == "Mission finished" or (text == "Landed" and self._was_on_mission):
                self.mission_finished = True
        return events

    def heartbeat(self) -> None:
        self.loop.send(commands.HEARTBEAT)

    def transmit(self, controls: Mapping[str, float] | None) -> None:
        if controls != self._controls:
            self._controls = controls and dict(controls)
            self._receiver["transmitting"] = bool(controls)
            if controls:
                self._receiver["channels"] = calibrated_pulses(controls, self.parameters)

    def set_faults(self, scenario: Scenario) -> Refusal:
        self.plant.set_faults(scenario)
        return None

    def set_parameters(self, values: Mapping[str, float]) -> Refusal:
        values = given_gains(values)
        if values.get("LOOP_RATE", self._rate) != self._rate:
            return "LOOP_RATE is the plant's too, so give it as the scenario's loop_rate"
        checked = Flight({**self.parameters, **values}, self.configuration.own)
        if self.state.armed and values.keys() - {_CHOSEN_IN_FLIGHT}:
            return f"it is armed, and only {_CHOSEN_IN_FLIGHT} can be set until it disarms"
        self.loop.set_parameters(values, checked)
        self.configuration = checked.configuration
        self.transmit(None)  # The channels may have moved, so they are worked out afresh.
        return None

    def upload(self, name: str, items: Sequence[MissionItem]) -> Refusal:
        each = commands.upload_mission([item.record for item in items], fence=name == "fence")
        sent = len(self.loop.calls)
        for index, command in enumerate(each, start=-1):
            if refusal := self.loop.send(command):
                # A board's link refuses some items that the core of a replay would take.
                del self.loop.calls[sent + 1 :]
                if index >= 0 and isinstance(self.loop.controller, Flight):  # A board says which.
                    return f"item {index}, command {items[index].command}: {refusal}"
                return refusal
        return None

    def arm(self) -> Refusal:
        return self.loop.send(commands.ARM)

    def disarm(self) -> Refusal:
        return self.loop.send(commands.DISARM)

    def set_mode(self, mode: str) -> Refusal:
        self.mission_finished &= mode != "mission"
        return self.loop.send(commands.set_mode(mode))

    def take_off(self, height: float) -> Refusal:
        return self.loop.send(commands.do_item(commands.mission_item("takeoff", height=height)))

    def go_to(self, place: Sequence[float]) -> Refusal:
        return self.loop.send(commands.do_item(commands.mission_item("reposition", place)))

    def follow(self, **setpoint: Sequence[float]) -> Refusal:
        # MAVLink carries single precision, and the host must fly the same numbers as a board.
        parts = {name: np.asarray(values, np.float32) for name, values in setpoint.items()}
        return self.loop.send(
            commands.follow_setpoint(commands.offboard_setpoint("local", **parts))
        )

    def commission(self) -> Refusal:
        self.commissioned = None
        return self.loop.send(commands.COMMISSION)
