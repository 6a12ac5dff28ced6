"""The plant's readings in SI units, for an autopilot that cannot take an input record."""

from typing import NamedTuple

import numpy as np

from tercel.core.table import ENUMS, INPUT
from tercel.hil.plant.vectors import Vector

FRESH = ENUMS["fresh"]
_LSB = {name: 2.0**-field.q for name, field in INPUT.fields.items()}


def reading(record: np.void, name: str) -> float:
    return int(record[name]) * _LSB[name]


def triple(record: np.void, name: str) -> Vector:
    x, y, z = record[name].tolist()
    lsb = _LSB[name]
    return x * lsb, y * lsb, z * lsb


class Fix(NamedTuple):
    """A GPS's sample. Its accuracies are in m, m and m/s."""

    kind: int
    satellites: int
    latitude: int
    longitude: int
    altitude: float
    velocity: list[float]
    accuracy: list[float]


def gps_fix(record: np.void) -> Fix:
    latitude, longitude = record["gps_coordinates"].tolist()
    return Fix(
        int(record["gps_fix"]),
        int(record["gps_satellites"]),
        latitude,
        longitude,
        int(record["gps_altitude"]) / 1000,
        (record["gps_velocity"] / 1000).tolist(),
        (record["gps_accuracy"] / 1000).tolist(),
    )
