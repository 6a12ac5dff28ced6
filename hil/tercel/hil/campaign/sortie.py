"""One whole flight of the flight core, from the ground and back, and how it ended."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import cos, sin
from typing import Any

import numpy as np

from tercel.core.configuration import Configuration
from tercel.core.flight import Flight, tick_address
from tercel.core.native import ffi, lib
from tercel.core.table import ENUMS
from tercel.hil.campaign.crew import GLANCE, KILL_CHANNEL, Pilot, Station
from tercel.hil.campaign.physics import Moment, Physics
from tercel.hil.plant import Plant, Tape
from tercel.hil.plant.sortie import CELLS, Fate, start_sortie
from tercel.hil.scenario import Scenario, Sortie
from tercel.hil.scenario.navigation import ALIGNMENT_TIME
from tercel.logs.recording import Call, Recording

FITTED = {"BAT_CELLS": CELLS, "RC_KILL_CHANNEL": KILL_CHANNEL}
"""What the vehicle is told of its battery and transmitter. Every failsafe keeps its default."""

_IMU_FAULTS = lib.TC_ESTIMATOR_FAULT_IMU_STALE | lib.TC_ESTIMATOR_FAULT_IMU_STUCK
_AT_REST = 1.0  # s for which a disarmed vehicle is still watched


def _faults_before(scenario: Scenario, time: float) -> list[str]:
    """The names of those that had begun."""
    names = []
    for fault in scenario.navigation.faults:
        if fault.at < time:
            name = f"{'IMU' if fault.silences_imu else fault.sensor} {fault.effect}"
            names.append(name + ", one axis" * bool(fault.axis))
    for name in ("rotor_loss", "battery_sag", "link_loss", "stick_loss"):
        if (other := getattr(scenario.faults, name)) and other.at < time:
            names.append(name.replace("_", " "))
    return names


@dataclass(frozen=True)
class Outcome:
    fate: Fate
    time: float
    """s from arming, at which the vehicle was lost or came to rest."""
    flew: bool
    faults: list[str]
    """Those that began before the motors stopped. A later one has tested nothing."""
    sink: float
    """m/s, the fastest with a foot on the ground."""
    slide: float
    events: tuple[tuple[float, str], ...]
    """What the firmware told its operator, and when."""
    imu_reported: bool
    """Whether its estimator called the IMU stale or stuck."""
    physics: Physics


class SortieFlight:
    """The ticks run in the plant's compiled loop; Python wakes only for the crew."""

    def __init__(
        self, scenario: Scenario, seed: int, configuration: Configuration, record: bool = False
    ) -> None:
        sortie = scenario.sortie or Sortie()
        self.scenario, self.flight = scenario, Flight(configuration.parameters, configuration.own)
        self.plant = Plant(
            scenario.changed(ground=True, start={"on_ground": True}),
            seed,
            position=(0, 0, 0),
            attitude=(cos(sortie.heading / 2), 0, 0, sin(sortie.heading / 2)),
        )
        world = self.plant.world
        start_sortie(world)
        world["tick"], world["flight"] = tick_address(self.flight.core), self.flight.address
        self._glance = round(GLANCE * scenario.loop_rate)
        self._lead_in = round(ALIGNMENT_TIME / GLANCE) * self._glance
        self.plant.start_early(self._lead_in)
        self._length = self._lead_in + round(scenario.duration * scenario.loop_rate)
        self._record, self._ticks, self._faults = record, 0, 0
        self._last_armed = 0.0
        self._tape = Tape.blank(self._length * record + self._glance + 1)
        self._calls: list[Call] = []
        self._events: list[tuple[float, str]] = []
        self._moments: list[Moment] = []
        self._event = ffi.new("tc_event *")
        self._crew = (
            Station(sortie, scenario.faults, self.flight, self._send)
            if sortie.by in ("mission", "offboard")
            else Pilot(sortie, scenario.faults, self.flight, world)
        )

    @property
    def time(self) -> float:
        return (self._ticks - self._lead_in) / self.scenario.loop_rate

    def fly(self) -> Outcome:
        return self.flight.guarded(self._fly)

    def _fly(self) -> Outcome:
        judge, core = self.plant.world["sortie"], self.flight.pointer
        torque = self.plant.world["torques"]["total"]
        attitude = self.plant.world["body"]["attitude"]
        while not judge["fate"] and self._ticks < self._length:
            self._crew.act(self.time)
            first = self._ticks if self._record else 0
            self.plant.run(self._tape, first, first + self._glance)
            self._ticks += self._glance
            self._moments.append(Moment(self.time, torque.tolist(), attitude.tolist()))
            while self.flight.core.tc_flight_next_event(core, self._event):
                self._events.append((round(self.time, 1), ffi.string(self._event.text).decode()))
            if core.armed:
                self._faults |= core.estimate.faults
                self._last_armed = self.time
            elif self.time > max(self._last_armed, 0) + _AT_REST:
                return self._outcome(Fate(judge["fate"]))
        return self._outcome(Fate(judge["fate"] or Fate.NEVER_LANDED))

    def _outcome(self, fate: Fate) -> Outcome:
        world = self.plant.world
        judge = world["sortie"]
        flew = bool(judge["highest"] > 0.2)
        faults = _faults_before(self.scenario, self._last_armed + GLANCE)
        return Outcome(
            fate if fate or flew or faults else Fate.NEVER_FLEW,
            time=round(float(judge["time"]), 3),
            flew=flew,
            faults=faults,
            sink=float(judge["sink"]),
            slide=float(judge["slide"]),
            events=tuple(self._events),
            imu_reported=bool(self._faults & _IMU_FAULTS),
            physics=Physics(world, self._moments),
        )

    def _send(self, kind: str, option: int = 0, **payload: Any) -> bool:
        command = ffi.new("tc_command *", [ENUMS["command"][kind], option, payload])
        if self._record:
            words = np.trim_zeros(np.frombuffer(ffi.buffer(command), np.int32), "b").tolist()
            self._calls.append(Call(self._ticks, lib.TC_TERCEL_TRACE_KIND_COMMAND, 0, words))
        verdict: int = self.flight.core.tc_flight_command(self.flight.pointer, command)
        return verdict == lib.TC_VERDICT_OK

    def recording(self, info: Mapping[str, Any]) -> Recording:
        """Of a flight that was recorded. Its log replays."""
        tape = self._tape.rows(0, self._ticks)
        unused = ("position_setpoint", "load_position", "tension")
        truth = {n: tape.truth[n] for n in tape.truth.dtype.names or () if n not in unused}
        about = {"held_s": self._lead_in / self.scenario.loop_rate, "calls": self._calls, **info}
        rate, parameters = self.scenario.loop_rate, self.flight.parameters
        recording = Recording(rate, parameters, tape.inputs, tape.outputs, truth, about)
        return recording.flown_by(self.flight.own)
