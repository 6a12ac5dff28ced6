"""What the vehicle is told to do: setpoints as functions of time."""

from collections.abc import Callable
from dataclasses import dataclass
from math import pi
from typing import Protocol

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

from tercel.core.table import ENUMS, INPUT
from tercel.files.numbers import Span
from tercel.hil.plant.noise import generator
from tercel.hil.scenario import Mission, Scenario, Waypoint
from tercel.signals import from_euler

Floats = NDArray[np.floating]
Rows = NDArray[np.void]

DERIVATIVES = ("position", "velocity", "acceleration", "jerk", "snap")


@dataclass(frozen=True)
class Departure:
    """The state in which a mission begins. With no position, it is the mission's centre."""

    position: Floats | None = None
    velocity: Floats | tuple[float, ...] = (0, 0, 0)
    attitude: Floats | tuple[float, ...] = (1, 0, 0, 0)


class Setpoints(Protocol):
    @property
    def tracks_position(self) -> bool: ...

    @property
    def departure(self) -> Departure: ...

    def fill(self, times: Floats, inputs: Rows, truth: Rows) -> None:
        """Writes the setpoints for these ascending times into as many rows."""


def _encode(field: str, values: Floats) -> NDArray[np.int32]:
    return INPUT.fields[field].encode(values)


class _StepSignal:
    """A signal that jumps to each of its values at a given time."""

    def __init__(self, starts: Floats, values: NDArray[np.int32]) -> None:
        self._starts = starts
        self._values = values

    def at(self, times: Floats) -> NDArray[np.int32]:
        """The values at these ascending times. Searching for the few jumps is the quick way."""
        first, last = np.searchsorted(self._starts, (times[0], times[-1]), side="right")
        edges = np.searchsorted(times, self._starts[first:last])
        lengths = np.diff(np.concatenate(([0], edges, [len(times)])))
        return np.repeat(self._values[first - 1 : last], lengths, axis=0)


class RandomSteps:
    """Each angle, and the thrust, jumps at times of its own. The firmware shapes the jumps."""

    tracks_position = False
    departure = Departure()

    def __init__(self, mission: Mission, seed: int, duration: float) -> None:
        def draw(name: str, every: Span, values: Span, first: float) -> tuple[Floats, Floats]:
            """The times of one signal's jumps, and its value after each."""
            # Intervals and values are drawn in pairs, so a longer flight begins as a shorter does.
            count = int(duration / every[0]) + 1
            low, high = np.transpose([every, values])
            pairs = generator(seed, name).uniform(low, high, (count, 2))
            return np.append(0, pairs[:, 0].cumsum()), np.append(first, pairs[:, 1])

        axes = [
            draw(name, mission.angle_every, (-angle, angle), 0)
            for name, angle in zip(("roll", "pitch", "yaw"), mission.angle, strict=True)
        ]
        # The attitude jumps whenever any one of its angles does.
        starts = np.unique([jumps for jumps, _ in axes])
        angles = [values[np.searchsorted(jumps, starts, "right") - 1] for jumps, values in axes]
        attitudes = from_euler(np.transpose(angles))
        self._attitude = _StepSignal(starts, _encode("setpoint_attitude", attitudes))
        first_thrust = float(np.clip(1, *mission.thrust))
        starts, thrusts = draw("thrust", mission.thrust_every, mission.thrust, first_thrust)
        self._thrust = _StepSignal(starts, _encode("setpoint_thrust", thrusts))

    def fill(self, times: Floats, inputs: Rows, truth: Rows) -> None:
        inputs["setpoint_attitude"] = self._attitude.at(times)
        inputs["setpoint_thrust"] = self._thrust.at(times)


Curve = Callable[[Floats], Floats]
"""From n times to an array (5, 4, n): position through snap, of north, east, down and yaw."""


class Trajectory:
    """Position and yaw setpoints along a curve, with its derivatives as feed-forward."""

    tracks_position = True

    def __init__(self, curve: Curve) -> None:
        self.curve = curve

    @property
    def departure(self) -> Departure:
        start = self.curve(np.zeros(1))[..., 0]
        yaw = start[0, 3]
        attitude = from_euler(np.array([[0, 0, yaw]]))[0]
        return Departure(start[0, :3], start[1, :3], attitude)

    def fill(self, times: Floats, inputs: Rows, truth: Rows) -> None:
        motion = self.curve(times)
        truth["position_setpoint"] = motion[0, :3].T
        inputs["setpoint_kind"] = ENUMS["setpoint_kind"]["position"]
        for name, derivative in zip(DERIVATIVES, motion, strict=True):
            field = f"setpoint_{name}"
            if field in INPUT.fields:
                inputs[field] = _encode(field, derivative[:3]).T
        inputs["setpoint_yaw"] = _encode("setpoint_yaw", (motion[0, 3] + pi) % (2 * pi) - pi)
        inputs["setpoint_yaw_rate"] = _encode("setpoint_yaw_rate", motion[1, 3])


def sines(mission: Mission) -> Curve:
    """Circles, figures of eight and other Lissajous curves, facing north."""
    speed = 2 * pi * np.array(mission.frequency)[:, None]
    amplitude = np.array(mission.amplitude)[:, None]
    phase = np.array(mission.phase)[:, None]
    centre = np.array(mission.centre)[:, None]

    def curve(times: Floats) -> Floats:
        angle = speed * times + phase
        motion = np.zeros((len(DERIVATIVES), 4, len(times)))
        motion[0, :3] = amplitude * np.sin(angle)
        motion[1, :3] = amplitude * speed * np.cos(angle)
        for order in range(2, len(DERIVATIVES)):
            motion[order, :3] = -(speed**2) * motion[order - 2, :3]
        motion[0, :3] += centre
        return motion

    return curve


def tour(waypoints: tuple[Waypoint, ...]) -> Curve:
    """Holds at each waypoint, then takes the next one's `travel` to reach it, round and round."""
    # This rises from 0 to 1, with no velocity, acceleration, jerk or snap at either end.
    blend = Polynomial([0, 0, 0, 0, 0, 126, -420, 540, -315, 70])
    blends = [blend.deriv(order) for order in range(len(DERIVATIVES))]
    places = np.array([(*waypoint.position, waypoint.yaw) for waypoint in waypoints])
    legs = np.roll(places, -1, axis=0) - places
    holds = np.array([waypoint.hold for waypoint in waypoints])
    travels = np.roll([waypoint.travel for waypoint in waypoints], -1)
    arrivals = np.append(0, np.cumsum(holds + travels))

    def curve(times: Floats) -> Floats:
        times = times % arrivals[-1]
        leg = np.searchsorted(arrivals, times, side="right") - 1
        travel = travels[leg]
        change = legs[leg].T
        share = np.maximum(times - arrivals[leg] - holds[leg], 0) / travel
        motion = np.array([change * (b(share) / travel**order) for order, b in enumerate(blends)])
        motion[0] += places[leg].T
        return motion

    return curve


def mission_setpoints(scenario: Scenario, seed: int, duration: float) -> Setpoints:
    mission = scenario.mission
    if mission.kind == "steps":
        return RandomSteps(mission, seed, duration)
    return Trajectory(sines(mission) if mission.kind == "sines" else tour(mission.waypoints))
