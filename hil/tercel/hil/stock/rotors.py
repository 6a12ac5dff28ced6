"""What a stock autopilot is told of the rotors: all of it comes from the file that Tercel gets."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from tercel.airframe import Airframe, command_for
from tercel.core.errors import InputError

_MOST_OFF_DEG = 15.0

# ArduCopter's FRAME_CLASS and FRAME_TYPE, with each motor's bearing and +1 for anticlockwise.
_FRAMES: dict[tuple[int, int], list[tuple[float, int]]] = {
    (1, 1): [(45, 1), (-135, 1), (-45, -1), (135, -1)],
    (1, 3): [(45, -1), (-135, -1), (-45, 1), (135, 1)],
    (1, 0): [(90, 1), (-90, 1), (0, -1), (180, -1)],
    (1, 6): [(90, -1), (-90, -1), (0, 1), (180, 1)],
    (2, 14): [(30 + 60 * i, (-1) ** i) for i in range(6)],
    (3, 14): [(22.5 + 45 * i, (-1) ** i) for i in range(8)],
    (4, 0): [(0, 1), (-90, -1), (180, 1), (90, -1), (-90, 1), (0, -1), (90, 1), (180, -1)],
}


class Throttle(NamedTuple):
    """Both autopilots count thrust from idle, and Tercel from rest."""

    idle: float
    """The motor command of no thrust."""
    curve: float
    hover: float

    @classmethod
    def of(cls, airframe: Airframe) -> "Throttle":
        motors = airframe.motors
        idle = command_for(motors.idle, motors.curve)
        span = 1 - motors.idle
        hover = (float(airframe.hover_shares.mean()) - motors.idle) / span
        return cls(idle, motors.curve * (1 - idle) ** 2 / span, hover)


def arducopter_frame(airframe: Airframe) -> tuple[tuple[int, int], list[int]]:
    """The frame that has these rotors, and which of its motors, from 0, is each of them."""
    forward, right, spins = airframe.geometry.T
    bearings = np.degrees(np.arctan2(right, forward))
    for frame, motors in _FRAMES.items():
        if len(motors) != len(spins):
            continue
        angles, turns = np.transpose(motors)
        off = np.abs((bearings[:, None] - angles + 180) % 360 - 180)
        off += 360 * (spins[:, None] != turns)
        rotors, chosen = linear_sum_assignment(off)
        if off[rotors, chosen].max() <= _MOST_OFF_DEG:
            return frame, chosen.tolist()
    raise InputError(
        f"Tercel knows no ArduCopter frame with the rotors of {airframe.name}. Use one of the "
        f"named layouts, or rotors within {_MOST_OFF_DEG:g} degrees of one."
    )
