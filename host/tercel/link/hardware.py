"""What a Pixhawk's drivers see, and the motor test."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tercel.built import dialect
from tercel.core.table import ENUMS, INPUT
from tercel.link.commands import request_message, run_command
from tercel.link.connection import Connection

_SAMPLES = ("gyro", "accelerometer", "compass", "pressure", "battery_voltage", "battery_current")


class Part(NamedTuple):
    health: str
    """starting, working, missing or unknown"""
    identity: int
    errors: int


@dataclass(frozen=True)
class Hardware:
    """Samples are in the board's frame, before calibration: rad/s, m/s^2, uT, Pa, V and A."""

    parts: dict[str, Part]
    """imu, barometer, compass, gps and io"""
    gyro: NDArray[np.float64]
    accelerometer: NDArray[np.float64]
    compass: NDArray[np.float64]
    pressure: float
    battery_voltage: float
    battery_current: float
    gps_fix: int
    gps_satellites: int
    receiver: str
    """none, io or crsf"""
    channels: list[int]
    widths: list[int]
    """For each motor, in us; 0 is no pulses."""
    safety_on: bool
    objection: str
    """Why the board would not arm, or nothing."""
    second_imu: str
    """starting, working (ready to take over), missing, or unknown (it disagrees with the first)"""
    on_second_imu: bool


def name_of(enum: str, value: int) -> str:
    return next((name for name, number in ENUMS[enum].items() if number == value), str(value))


def read_hardware(connection: Connection) -> Hardware:
    message = request_message(connection, "TERCEL_HARDWARE")
    states = zip(message.health, message.identity, message.errors, strict=True)
    samples: dict[str, Any] = {
        name: INPUT.fields[name].decode(getattr(message, name)) for name in _SAMPLES
    }
    return Hardware(
        parts={
            name_of("part", index): Part(name_of("health", health), identity, errors)
            for index, (health, identity, errors) in enumerate(states)
        },
        gps_fix=message.gps_fix,
        gps_satellites=message.gps_satellites,
        receiver=name_of("receiver", message.receiver),
        channels=list(message.channels),
        widths=list(message.widths),
        safety_on=bool(message.safety_on),
        objection=message.objection,
        second_imu=name_of("health", message.second_imu),
        on_second_imu=bool(message.on_second_imu),
        **samples,
    )


def spin_motor(
    connection: Connection, motor: int, percent: float, seconds: float, *, propellers_off: bool
) -> None:
    """Starts one motor, counted from 1. The firmware stops it, and refuses over 20 % or 2 s."""
    command = dialect.MAV_CMD_TERCEL_TEST_MOTOR
    run_command(connection, command, motor, percent, seconds, propellers_off)


def stop_motor(connection: Connection) -> None:
    spin_motor(connection, 0, 0, 0, propellers_off=False)
