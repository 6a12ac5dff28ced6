"""A seed's flight: its airframe, wind, sortie and faults, as a scenario like any other."""

from functools import cache
from math import cos, log, pi, sin
from typing import Any, TypeVar

import numpy as np

from tercel.airframe import load_airframe
from tercel.hil.plant.noise import generator
from tercel.hil.scenario import Scenario, Spread
from tercel.hil.scenario.belief import ROUGH, Belief
from tercel.hil.scenario.navigation import SPIKES

T = TypeVar("T")
Table = dict[str, Any]

WINDS = {
    "eight-rotor": 8.0,
    "x500": 8.0,
    "racer-5in": 8.0,
    "quad-7in": 8.0,
    "octo-10kg": 8.0,
    "px4-sih-quad": 8.0,
    "hummingbird": 4.0,
    "crazyflie-brushless": 3.0,
}
"""The airframes, and the strongest mean wind that each is flown in, in m/s."""
TIME_LIMIT = 120.0  # s from arming

_CONTROL_MODES = ("mission", "mission", "offboard", "position", "altitude", "stabilized")
"""How the sortie is flown. A mission is twice as likely as each other way."""
_FAULT_COUNTS = (0.05, 0.8, 0.15)  # the chances of none, one and two
_FAULT_STARTS = (0.2, 25.0)  # s from arming
_FAULT_DURATIONS = (0.05, 3.0)  # s, of a fault that passes
_SLOW_PART_STRETCH = 4
"""Faults of anything but the IMU last this many times longer, as they take longer to matter."""
_GPS_SPIKE_SPEED = 10.0  # m/s
# The share of a sensor's samples that are spikes.
_IMU_SPIKE_SHARES = (0.002, 0.05)
_OTHER_SPIKE_SHARES = (0.05, 0.5)
_PARTS = (*SPIKES, "link", "motor", "battery")
_REMAINING_THRUST = (0.4, 0.9)
_SAG_TIMES = (2, 30)  # s
_SAGGED_CELL = (2.9, 3.5)  # V
_PLACE_DISTANCES = (5, 15)  # m
_PLACE_HEIGHTS = (3, 8)  # m

# The order of the draws below decides which flight a seed is. Changing it changes every campaign.


@cache
def calm_scenario(airframe: str) -> Scenario:
    """What all flights of that airframe have in common."""
    return Scenario(
        name="campaign", airframe=load_airframe(airframe), duration=TIME_LIMIT, estimator="onboard"
    )


def with_a_rough_file(scenario: Scenario) -> Scenario:
    """The same flight with the firmware told a file as wrong as a user's.

    A scenario that says for itself how its vehicle and its file differ stays as it is.
    """
    if scenario.belief != Belief() or scenario.spread != Spread():
        return scenario
    return scenario.changed(belief=ROUGH, spread={"inertia": 1, "motor_lag": 1})


def _pick(random: np.random.Generator, choices: tuple[T, ...]) -> T:
    return choices[random.integers(len(choices))]


def _uniform(random: np.random.Generator, low: float, high: float) -> float:
    return round(random.uniform(low, high), 3)


def _log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return round(float(np.exp(random.uniform(log(low), log(high)))), 3)


def _timing(random: np.random.Generator, stretch: float = 1.0) -> Table:
    """When a fault starts, and how long it lasts. Half of the faults never end."""
    start = _uniform(random, *_FAULT_STARTS)
    duration = _log_uniform(random, *_FAULT_DURATIONS)
    if random.integers(2):
        return {"at": start, "lasts": stretch * duration}
    return {"at": start}


def _sensor_fault(random: np.random.Generator, sensor: str) -> Table:
    kind = _pick(random, ("stuck", "spikes", "silent"))
    inertial = sensor in ("gyro", "accelerometer")
    fault = {"sensor": sensor, "kind": kind} | _timing(
        random, 1 if inertial else _SLOW_PART_STRETCH
    )
    has_axes = sensor != "barometer" and (sensor, kind) != ("gps", "silent")
    axis = None
    if has_axes and random.integers(2):
        axis = _pick(random, ("x", "y", "z"))
    if kind != "spikes":
        return fault | {"axis": axis}
    size = _uniform(random, 0.1, 1)
    sizes = np.array([size if axis in (None, name) else 0.0 for name in "xyz"])
    fault["offset"] = (SPIKES[sensor] * sizes).round(3).tolist()
    if sensor == "gps":
        fault["velocity"] = (_GPS_SPIKE_SPEED * sizes).round(3).tolist()
    shares = _IMU_SPIKE_SHARES if inertial else _OTHER_SPIKE_SHARES
    return fault | {"share": _log_uniform(random, *shares)}


def _link_fault(random: np.random.Generator, mode: str, seed: int) -> Table:
    timing = _timing(random, _SLOW_PART_STRETCH)
    if mode not in ("mission", "offboard"):
        return {"stick_loss": timing}
    key = _pick(generator(seed, "safety pilot"), ("link_loss", "stick_loss", "takeover"))
    return {key: {"at": timing["at"]} if key == "takeover" else timing}


def _other_fault(random: np.random.Generator, part: str, rotors: int) -> Table:
    start = _timing(random)["at"]
    if part == "motor":
        rotor = int(random.integers(rotors)) + 1
        remaining = _uniform(random, *_REMAINING_THRUST)
        return {"rotor_loss": {"at": start, "rotor": rotor, "remaining": remaining}}
    over = _log_uniform(random, *_SAG_TIMES)
    cell = _uniform(random, *_SAGGED_CELL)
    return {"battery_sag": {"at": start, "over": over, "cell": cell}}


def _place(random: np.random.Generator) -> list[float]:
    bearing = random.uniform(-pi, pi)
    distance = random.uniform(*_PLACE_DISTANCES)
    height = _uniform(random, *_PLACE_HEIGHTS)
    return [round(distance * cos(bearing), 1), round(distance * sin(bearing), 1), -height]


def draw_scenario(seed: int, airframes: tuple[str, ...] = tuple(WINDS)) -> Scenario:
    """The flight of one seed. Values are rounded, so that its scenario file is easy to read."""
    random = generator(seed, "campaign")
    name = _pick(random, airframes)
    mode = _pick(random, _CONTROL_MODES)
    calm = calm_scenario(name)
    places = [_place(random), _place(random)]
    sensor_faults: list[Table] = []
    other_faults: Table = {}
    count = random.choice(len(_FAULT_COUNTS), p=_FAULT_COUNTS)
    for index in random.permutation(len(_PARTS))[:count]:
        part = _PARTS[index]
        if part in SPIKES:
            sensor_faults.append(_sensor_fault(random, part))
        elif part == "link":
            other_faults |= _link_fault(random, mode, seed)
        else:
            other_faults |= _other_fault(random, part, len(calm.airframe.geometry))
    heading = _uniform(random, -pi, pi)
    wind_speed = _uniform(random, 0, WINDS[name])
    return calm.changed(
        name=f"campaign-{seed}",
        sortie={"by": mode, "places": places, "heading": heading},
        wind={"speed": wind_speed},
        navigation={"faults": sensor_faults},
        faults=other_faults,
    )
