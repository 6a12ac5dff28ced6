"""A seed's flight: its airframe, wind, sortie and faults, as a scenario like any other."""

from functools import cache
from math import cos, log, pi, sin
from typing import Any, TypeVar

import numpy as np

from tercel.airframe import load_airframe
from tercel.hil.plant.noise import generator
from tercel.hil.scenario import Scenario

T = TypeVar("T")
Table = dict[str, Any]

WINDS = {
    "eight-rotor": 8.0,
    "x500": 8.0,
    "octo-10kg": 8.0,
    "px4-sih-quad": 8.0,
    "hummingbird": 4.0,
    "crazyflie-brushless": 3.0,
}
"""The airframes, and the strongest mean wind that each is flown in, in m/s."""
TIME_LIMIT = 120.0  # s from arming

_SORTIES = ("mission", "mission", "offboard", "position", "altitude", "stabilized")
_FAULT_COUNTS = (0.05, 0.8, 0.15)  # the chances of none, one and two
_LATEST = 25.0  # s from arming
_SHORT = (0.05, 3.0)  # s
_SPIKES = {"gyro": 30.0, "accelerometer": 150.0, "compass": 100.0, "barometer": 100.0, "gps": 50.0}
_SPIKE_SHARES = {"gyro": (0.002, 0.05), "accelerometer": (0.002, 0.05)}
_OTHER_SPIKE_SHARES = (0.05, 0.5)
_GPS_SPIKE_SPEED = 10.0  # m/s
_PARTS = (*_SPIKES, "link", "motor", "battery")


@cache
def calm_scenario(airframe: str) -> Scenario:
    """What every flight of that airframe has in common, and so all that its parameters rest on."""
    return Scenario(
        name="campaign", airframe=load_airframe(airframe), duration=TIME_LIMIT, estimator="onboard"
    )


def _pick(random: np.random.Generator, choices: tuple[T, ...]) -> T:
    return choices[random.integers(len(choices))]


def _between(random: np.random.Generator, low: float, high: float) -> float:
    return round(random.uniform(low, high), 3)


def _between_by_ratio(random: np.random.Generator, low: float, high: float) -> float:
    return round(float(np.exp(random.uniform(log(low), log(high)))), 3)


def _when(random: np.random.Generator, stretch: float = 1.0) -> Table:
    """Half of the faults last for good."""
    when = {"at": _between(random, 0.2, _LATEST), "lasts": _between_by_ratio(random, *_SHORT)}
    return when | {"lasts": stretch * when["lasts"]} if random.integers(2) else {"at": when["at"]}


def _sensor_fault(random: np.random.Generator, sensor: str) -> Table:
    kind = _pick(random, ("stuck", "spikes", "silent"))
    inertial = sensor in _SPIKE_SHARES
    fault = {"sensor": sensor, "kind": kind} | _when(random, 1 if inertial else 4)
    has_axes = sensor != "barometer" and (sensor, kind) != ("gps", "silent")
    axis = _pick(random, ("x", "y", "z")) if has_axes and random.integers(2) else None
    if kind != "spikes":
        return fault | {"axis": axis}
    axes = np.array([axis in (None, name) for name in "xyz"]) * _between(random, 0.1, 1)
    fault["offset"] = (_SPIKES[sensor] * axes).round(3).tolist()
    if sensor == "gps":
        fault["velocity"] = (_GPS_SPIKE_SPEED * axes).round(3).tolist()
    shares = _SPIKE_SHARES.get(sensor, _OTHER_SPIKE_SHARES)
    return fault | {"share": _between_by_ratio(random, *shares)}


def _other_fault(random: np.random.Generator, part: str, by: str, rotors: int) -> Table:
    if part == "link":
        return {"link_loss" if by in ("mission", "offboard") else "stick_loss": _when(random, 4)}
    at = _when(random)["at"]
    if part == "motor":
        rotor, remaining = int(random.integers(rotors)) + 1, _between(random, 0.4, 0.9)
        return {"rotor_loss": {"at": at, "rotor": rotor, "remaining": remaining}}
    over, cell = _between_by_ratio(random, 2, 30), _between(random, 2.9, 3.5)
    return {"battery_sag": {"at": at, "over": over, "cell": cell}}


def _place(random: np.random.Generator) -> list[float]:
    bearing, distance = random.uniform(-pi, pi), random.uniform(5, 15)
    height = _between(random, 3, 8)
    return [round(distance * cos(bearing), 1), round(distance * sin(bearing), 1), -height]


def draw_scenario(seed: int) -> Scenario:
    random = generator(seed, "campaign")
    name, by = _pick(random, tuple(WINDS)), _pick(random, _SORTIES)
    airframe = calm_scenario(name).airframe
    sortie = {"by": by, "places": [_place(random), _place(random)]}
    sensors: list[Table] = []
    others: Table = {}
    count = random.choice(len(_FAULT_COUNTS), p=_FAULT_COUNTS)
    for part in (_PARTS[index] for index in random.permutation(len(_PARTS))[:count]):
        if part in _SPIKES:
            sensors.append(_sensor_fault(random, part))
        else:
            others |= _other_fault(random, part, by, len(airframe.geometry))
    return calm_scenario(name).changed(
        name=f"campaign-{seed}",
        sortie=sortie | {"heading": _between(random, -pi, pi)},
        wind={"speed": _between(random, 0, WINDS[name])},
        navigation={"faults": sensors},
        faults=others,
    )
