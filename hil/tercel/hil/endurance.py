"""One very long flight of the whole autopilot on the host: the function behind `tercel endure`.

The vehicle takes off on its own estimate, with modes and supervisor, and patrols in the wind.
Only sums are kept, so memory does not grow with the flight.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import ceil, sqrt
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core import commands
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import error_context
from tercel.core.flight import Flight
from tercel.core.native import ffi, lib
from tercel.core.progress import Progress
from tercel.core.table import LAWS, OUTPUT, RECORDS
from tercel.files.numbers import Number
from tercel.hil.gains import Gains, configure, require_gains_to_apply
from tercel.hil.plant import Plant, Tape
from tercel.hil.rig.loop import CommandedLoop
from tercel.hil.rig.run import checked_seed
from tercel.hil.scenario.navigation import ALIGNMENT_TIME
from tercel.hil.virtual.vehicle import board_scenario
from tercel.signals import error_degrees

HOURS = Number(0.005, 1000, "h")
GROWTH_MAX = 1.5
"""Of an error's RMS, from the first hour to the last."""
CREEP_MAX = 1.1
"""Of any RMS, from the first third of the flight to the last, if every late hour tops every early
one. A signal that only comes and goes does not do that."""
JUDGED_FROM = 12.0
"""Hours. Fewer cannot tell a trend from chance, or from the learning of the first hour."""

_CORNERS = [(0, 0, -5), (12, 0, -5), (12, 12, -9), (-6, 12, -7)]  # m, from the take-off
_LEG_S = 10
_SAMPLE_RATE = 4  # Hz, of the setpoints too
_BLOCK_S = 6
_STATE = " law: "
Floats = NDArray[np.floating[Any]]


def _creeps(hourly: list[float]) -> bool:
    third = len(hourly) // 3
    early, late = hourly[:third], hourly[-third:]
    return min(late) > max(early) and sum(late) > CREEP_MAX * sum(early)


@dataclass
class Endurance:
    hours: float = 0.0
    """Flown so far."""
    saturations: int = 0
    failure: str | None = None
    rms: dict[str, list[float]] = field(default_factory=dict)
    """Of each error and each field of the laws' states, hour by hour."""

    @property
    def grown(self) -> list[str]:
        judged = self.rms.items() if self.hours >= JUDGED_FROM else ()
        return [
            name
            for name, hourly in judged
            if _creeps(hourly) or (_STATE not in name and hourly[-1] > GROWTH_MAX * hourly[0])
        ]

    @property
    def ok(self) -> bool:
        return not (self.failure or self.saturations or self.grown)


class _Patrol:
    """A ground station that streams the corners in turn, and samples the flight."""

    def __init__(self, flight: Flight, plant: Plant, rate: int) -> None:
        self._flight = flight
        self._core = flight.pointer
        self._loop = CommandedLoop(plant, flight)
        self._ticks_per_sample = rate // _SAMPLE_RATE
        self._samples = Tape.blank(_BLOCK_S * _SAMPLE_RATE)
        self._sample_count = 0
        self._loop.advance(round(ALIGNMENT_TIME * _SAMPLE_RATE) * self._ticks_per_sample)
        self._setpoints = [
            commands.follow_setpoint(commands.offboard_setpoint(position=corner))
            for corner in np.add(flight.position, _CORNERS)
        ]

    def take_off(self) -> str | None:
        """Gives the vehicle's reason, if it will not."""
        self._steer()
        return self._loop.send(commands.ARM) or self._loop.send(commands.set_mode("offboard"))

    def _steer(self) -> None:
        leg = self._sample_count // (_LEG_S * _SAMPLE_RATE)
        self._loop.send(commands.HEARTBEAT)
        self._loop.send(self._setpoints[leg % len(self._setpoints)])

    def fly_block(self) -> Tape:
        """Returns the sampled ticks, with the point on the firmware's path as their setpoint."""
        samples = self._samples
        for row in range(len(samples.outputs)):
            self._steer()
            self._loop.advance(self._ticks_per_sample)
            self._sample_count += 1
            flown = self._loop.latest
            samples.outputs[row] = flown.outputs[-1]
            samples.truth[row] = flown.truth[-1]
            samples.inputs["setpoint_position"][row] = list(self._core.setpoint.position)
        return samples

    def trouble(self) -> str | None:
        """Why the last block was not flown as it was commanded, if it was not."""
        events = self._flight.take_events()
        if self._loop.plant.world["ground"]["crashed"]:
            return "the vehicle crashed"
        outputs = self._samples.outputs
        disturbed = (outputs["mode"] != lib.TC_MODE_OFFBOARD) | (outputs["handover"] != 0)
        if self._core.armed and not disturbed.any():
            return None
        warnings = [event.text for event in events if event.severity < lib.TC_EVENT_INFO]
        return "; ".join(warnings) or "it gave no reason"

    def states(self) -> Iterator[tuple[str, Floats]]:
        """A user's law declares no record, and is seen through its errors alone."""
        stages = {"attitude": self._core.attitude.state, "position": self._core.position.laws}
        for law in LAWS:
            stage = stages[law.stage]
            if stage.law == law.id:
                record = RECORDS[f"{law.symbol}_state"]
                rows = np.frombuffer(ffi.buffer(getattr(stage.of, law.symbol)), record.dtype)
                for name, column in record.fields.items():
                    yield f"{law.stage}{_STATE}{name}", column.decode(rows[name])


def _errors(samples: Tape) -> Iterator[tuple[str, Floats]]:
    def output(name: str) -> Floats:
        return OUTPUT.fields[name].decode(samples.outputs[name])

    truth = samples.truth
    attitude = output("estimate_attitude")
    path = OUTPUT.fields["estimate_position"].decode(samples.inputs["setpoint_position"])
    misalignment = error_degrees(attitude, truth["attitude"])
    astray = error_degrees(output("reference"), attitude)  # There is no reference before lift-off.
    yield "estimate from path, m", output("estimate_position") - path
    yield "estimate from attitude reference, deg", np.nan_to_num(astray)
    yield "estimated position's error, m", output("estimate_position") - truth["position"]
    yield "estimated velocity's error, m/s", output("estimate_velocity") - truth["velocity"]
    yield "estimated tilt's error, deg", misalignment[:, :2]
    yield "estimated heading's error, deg", misalignment[:, 2]
    yield "torque, of the authority", output("torque")


def endure(
    scenario: str | Path = "gusty-circle",
    law: str = DEFAULT_LAW,
    *,
    hours: float = 24.0,
    airframe: str | Path | None = None,
    gains: Gains = None,
    seed: int = 0,
    progress: Progress = lambda share: None,
) -> Endurance:
    """Flies a patrol on the host for many hours, and looks for anything that grows.

    Args:
        scenario: A built-in name or a path. It gives the vehicle, its sensors and the weather.
        law: A built-in law's name, or the path of your own .py or .c file.
        hours: Flight time. Trends are judged only from 12 hours on.
        airframe: A built-in name or a path, to fly in place of the scenario's.
        gains: Parameters by name, or the path of a gain file.
        seed: Picks the plant and the noise.
        progress: Is called now and then with the share that has been flown, from 0 to 1.

    Returns:
        The RMS per component of each error and law state, hour by hour, and whether all is `ok`.

    Raises:
        InputError: A name, file or value cannot be used.
    """
    with error_context("The number of hours"):
        blocks = round(HOURS.parse(hours) * 3600 / _BLOCK_S)
    seed = checked_seed(seed)
    world = board_scenario(scenario, airframe)
    configuration = configure(world, law, gains, seed)
    require_gains_to_apply([configuration], gains)
    flight = Flight(configuration.parameters, configuration.own)
    result = Endurance()
    plant = Plant(world, seed, position=(0, 0, 0), parameters=configuration.parameters)
    patrol = _Patrol(flight, plant, world.loop_rate)
    if refusal := patrol.take_off():
        return Endurance(failure=f"The vehicle would not take off: {refusal}.")
    squares: dict[str, list[float]] = defaultdict(list)
    blocks_per_hour = ceil(blocks / ceil(hours))
    for block in range(1, blocks + 1):
        samples = patrol.fly_block()
        for name, values in (*_errors(samples), *patrol.states()):
            squares[name].append(float(np.mean(values**2)))
        result.hours = block * _BLOCK_S / 3600
        result.saturations = flight.pointer.saturations.count
        if trouble := patrol.trouble():
            result.failure = f"The patrol ended within {result.hours:.3f} h: {trouble}."
        if block % blocks_per_hour == 0 or block == blocks or trouble:
            for name, means in squares.items():
                result.rms.setdefault(name, []).append(sqrt(np.mean(means)))
            squares.clear()
        if trouble:
            break
        progress(block / blocks)
    return result
