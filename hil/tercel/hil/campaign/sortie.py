"""One whole flight of the flight core, from the ground and back, and how it ended."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from math import cos, sin
from threading import Event
from typing import Any

from tercel.core.configuration import Configuration
from tercel.core.flight import Flight
from tercel.core.native import lib
from tercel.core.progress import Progress
from tercel.hil.campaign.operators import OPERATOR_PERIOD, Pilot, SafetyPilot, Station
from tercel.hil.campaign.physics import Physics, Sample
from tercel.hil.plant import Plant
from tercel.hil.plant.sortie import FlightEnd
from tercel.hil.plant.watch import oscillation, start_watch
from tercel.hil.rig.core_autopilot import CoreAutopilot
from tercel.hil.rig.links import Links
from tercel.hil.rig.loop import CommandedLoop, recording_of
from tercel.hil.scenario import Scenario, Sortie
from tercel.hil.scenario.navigation import ALIGNMENT_TIME
from tercel.hil.targets import Commandable
from tercel.logs.formats.source import SEVERITIES
from tercel.logs.recording import Recording

FITTED = {"RC_MODE_CHANNEL": 5, "RC_ARM_CHANNEL": 0, "RC_KILL_CHANNEL": -1}
"""The transmitter, which not every sortie has. Every failsafe keeps its default."""

_IMU_FAULTS = lib.TC_ESTIMATOR_FAULT_IMU_STALE | lib.TC_ESTIMATOR_FAULT_IMU_STUCK
_FLEW_ABOVE = 0.2  # m
_AT_REST = 1.0  # s for which a disarmed vehicle is still watched


def _faults_before(scenario: Scenario, time: float) -> list[str]:
    """The names of those that had begun."""
    names = []
    for fault in scenario.navigation.faults:
        if fault.at < time:
            sensor = "IMU" if fault.silences_imu else fault.sensor
            extent = ", one axis" if fault.axis else ""
            names.append(f"{sensor} {fault.effect}{extent}")
    for name in ("rotor_loss", "battery_sag", "link_loss", "stick_loss", "takeover"):
        other = getattr(scenario.faults, name)
        if other and other.at < time:
            names.append(name.replace("_", " "))
    return names


@dataclass(frozen=True)
class Outcome:
    end: FlightEnd
    time: float
    """s from arming, at which the vehicle was lost, was found to oscillate, or came to rest."""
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
    oscillation: str | None
    """What oscillated, in words, if anything did."""
    physics: Physics


class SortieFlight:
    """On the host the ticks run in the plant's compiled loop, and Python wakes for the operator."""

    def __init__(
        self,
        scenario: Scenario,
        seed: int,
        configuration: Configuration,
        record: bool = False,
        core: Commandable | None = None,
    ) -> None:
        sortie = scenario.sortie or Sortie()
        self.scenario = scenario
        self._configuration = configuration
        core = core or Flight(configuration.parameters, configuration.own)
        self.plant = Plant(
            scenario.changed(ground=True, start={"on_ground": True}),
            seed,
            position=(0, 0, 0),
            attitude=(cos(sortie.heading / 2), 0, 0, sin(sortie.heading / 2)),
            parameters=configuration.parameters,
        )
        start_watch(self.plant.world, scenario.airframe.authority, holds_position=True)
        self._period_ticks = round(OPERATOR_PERIOD * scenario.loop_rate)
        self._lead_in = round(ALIGNMENT_TIME / OPERATOR_PERIOD) * self._period_ticks
        self.plant.start_early(self._lead_in)
        self._loop = CommandedLoop(self.plant, core, record)
        self._length = self._lead_in + round(scenario.duration * scenario.loop_rate)
        self._estimator_faults = 0
        self.last_armed = 0.0
        self._texts: list[tuple[float, str, str]] = []
        self._samples: list[Sample] = []
        # A transmitter counts as a link, so a safety pilot comes only when a fault needs one.
        stands_by = bool(scenario.faults.stick_loss or scenario.faults.takeover)
        self._autopilot = CoreAutopilot(self._loop, configuration, sortie.is_piloted or stands_by)
        self._links = Links(self._autopilot)
        first = Pilot if sortie.is_piloted else Station
        self._operators = [first(sortie, self._autopilot, self._links)]
        if stands_by and not sortie.is_piloted:
            self._operators.append(SafetyPilot(self._autopilot, self._links))

    @property
    def time(self) -> float:
        """Seconds since the estimator had its time to align."""
        return (self._loop.ticks - self._lead_in) / self.scenario.loop_rate

    def fly(self, progress: Progress | None = None, stop: Event | None = None) -> Outcome:
        watch = self.plant.world["sortie"]
        torque = self.plant.world["torques"]["total"]
        attitude = self.plant.world["body"]["attitude"]
        battery = self.plant.world["battery"]
        while not watch["end"] and self._loop.ticks < self._length:
            if progress:
                progress(self._loop.ticks / self._length)
            if stop and stop.is_set():
                break
            for operator in self._operators:
                operator.act(self.time)
            self._links.keep_up()
            self._autopilot.advance(OPERATOR_PERIOD)
            now = self.time
            cells = battery["voltage"], battery["healthy"]
            self._samples.append(Sample(now, torque.tolist(), attitude.tolist(), *cells))
            for event in self._autopilot.take_events():
                self._texts.append((round(now, 1), SEVERITIES[event.severity], event.text))
            if self._autopilot.state.armed:
                self._estimator_faults |= int(self._autopilot.output["estimate_faults"])
                self.last_armed = now
            elif now > max(self.last_armed, 0) + _AT_REST:
                return self._outcome(FlightEnd(watch["end"]))
        return self._outcome(FlightEnd(watch["end"] or FlightEnd.NEVER_LANDED))

    def _outcome(self, end: FlightEnd) -> Outcome:
        world = self.plant.world
        watch = world["sortie"]
        flew = bool(watch["highest"] > _FLEW_ABOVE)
        faults = _faults_before(self.scenario, self.last_armed + OPERATOR_PERIOD)
        if end == FlightEnd.SAFE and not flew and not faults:
            end = FlightEnd.NEVER_FLEW
        time = watch["time"]
        if end == FlightEnd.SAFE and world["watch"]["found"]:
            end = FlightEnd.OSCILLATED
            time = world["watch"]["found_at"]
        return Outcome(
            end,
            time=round(float(time), 3),
            flew=flew,
            faults=faults,
            sink=float(watch["sink"]),
            slide=float(watch["slide"]),
            events=tuple((time, text) for time, _, text in self._texts),
            imu_reported=bool(self._estimator_faults & _IMU_FAULTS),
            oscillation=oscillation(world["watch"]),
            physics=Physics(world, self._samples),
        )

    def recording(self, info: Mapping[str, Any]) -> Recording:
        """Of a flight that was recorded. Its log replays."""
        rate = self.scenario.loop_rate
        outputs = self._loop.recorded.outputs
        figures = {
            "ticks": len(outputs) - self._lead_in,
            "output_digest": sha256(outputs.data).hexdigest()[:16],
        }
        about = figures | {
            "held_s": self._lead_in / rate,
            "calls": self._loop.calls,
            "texts": self._texts,
            **info,
        }
        unused = ("position_setpoint", "load_position", "tension")
        return recording_of(self._loop.recorded, self._configuration, rate, about, unused)
