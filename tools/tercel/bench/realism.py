"""Measures a flight, real or simulated, in the ways in which the plant is checked.

`python -m tercel.bench.realism LOG...` prints the figures of Tercel, PX4 and ArduPilot logs.
"""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError, TercelError
from tercel.hil.identify import BAND_HZ, signals_of
from tercel.hil.identify.estimate import BLOCKS, Floats
from tercel.hil.identify.grid import Grid, columns
from tercel.hil.identify.model import fit_model
from tercel.hil.identify.response import MIN_COHERENT_LINES, pinned_yaw_lead
from tercel.hil.identify.signals import (
    Sampled,
    Signals,
    ardupilot_motors,
    first_instance,
    px4_in_air,
    px4_motors,
)
from tercel.hil.identify.spectra import Windows, excited_windows, vibration_rms
from tercel.logs.flights import FLIGHT_MESSAGES, holds_flight, recorded_flight
from tercel.logs.reader import Log, open_log
from tercel.logs.recording import Recording

UNITS = {
    "yaw gain, 20 Hz over 2 Hz": "",
    "yaw phase at 2 Hz": "deg",
    "yaw phase at 20 Hz": "deg",
    "yaw lead": "ms",
    "gyro vibration": "rad/s",
    "accelerometer vibration": "m/s^2",
    "hover command": "",
    "imbalance": "%",
    "battery sag": "%",
}
"""By the figures' names."""

_PX4_TOPICS = {"sensor_combined", "actuator_motors", "battery_status", "vehicle_land_detected"}
_ARDUPILOT_MESSAGES = {"IMU", "RCOU", "BAT", "PARM"}
_SPOOLED_UP = 0.7  # of the upper quartile of the mean command
_LEAST_VOLTS = 2.5  # Below it, no battery is being read.
_SAG_SECONDS = 5.0  # Later, the battery has drained as well.
_NEAR = 0.125  # of a frequency: the lines that are averaged
_MIN_YAW_RATE_HZ = 100  # The spectra stop at a fifth of the rate.


@dataclass
class Readings(Sampled):
    """On the IMU's own times, so that no vibration is lost."""

    gyro: Floats
    accelerometer: Floats
    motors: Floats
    """A column for each motor's command, from 0 to 1."""
    volts: Floats


def measure(log: str | Path | Recording) -> dict[str, float]:
    """The figures that a log or a simulated flight can give, by the names in UNITS.

    Raises:
        InputError: The file is no log, or has no flight with an IMU and motor commands.
    """
    figures = hover_figures(readings_of(log))
    with suppress(InputError):  # Most logs lack what a frequency response needs.
        figures = yaw_figures(signals_of(log)) | figures
    return figures


def hover_figures(readings: Readings) -> dict[str, float]:
    """Vibration is the RMS of the three axes. Imbalance is the commands' range over their mean."""
    flying = readings.airborne
    commands = np.nanmean(readings.motors[flying], axis=0)
    figures = {
        "hover command": commands.mean(),
        "imbalance": 100 * np.ptp(commands) / commands.mean(),
    }
    for name, table in ("gyro", readings.gyro), ("accelerometer", readings.accelerometer):
        if rms := np.sqrt(np.mean(vibration_rms(readings, table) ** 2)):
            figures[f"{name} vibration"] = rms
    lift_off = flying.argmax()
    volts = np.nan_to_num(readings.volts)
    resting = volts[: lift_off + 1].max()
    loaded = volts[flying][: round(_SAG_SECONDS * readings.rate_hz)]
    loaded = loaded[loaded > _LEAST_VOLTS]
    if resting > _LEAST_VOLTS and len(loaded):
        figures["battery sag"] = 100 * (1 - np.median(loaded) / resting)
    return {name: float(value) for name, value in figures.items()}


def yaw_figures(signals: Signals) -> dict[str, float]:
    """From command to acceleration. There are none unless yaw moved on command in a fast log."""
    if signals.rate_hz < _MIN_YAW_RATE_HZ:
        return {}
    windows = excited_windows(signals, BAND_HZ)
    if len(windows.instrument) < BLOCKS or windows.coherent()[2].sum() < MIN_COHERENT_LINES:
        return {}
    low = _yaw_response(windows, 2)
    high = _yaw_response(windows, 20)
    figures = {
        "yaw gain, 20 Hz over 2 Hz": abs(high / low),
        "yaw phase at 2 Hz": float(np.angle(low, deg=True)),
        "yaw phase at 20 Hz": float(np.angle(high, deg=True)),
    }
    if lead := pinned_yaw_lead(fit_model(windows, axes=(False, False, True))):
        figures["yaw lead"] = 1000 * lead.value
    return figures


def _yaw_response(windows: Windows, hertz: float) -> complex:
    """With no model: the ratio of the cross-spectra with the instrument."""
    near = np.abs(windows.hertz - hertz) <= _NEAR * hertz
    command = windows.cross(windows.command)[2, near]
    acceleration = windows.cross(windows.acceleration)[2, near]
    return complex(np.vdot(command, acceleration) / np.vdot(command, command))


def readings_of(log: str | Path | Recording) -> Readings:
    if isinstance(log, Recording):
        return _tercel(log)
    messages = Log(open_log(log), FLIGHT_MESSAGES | _PX4_TOPICS | _ARDUPILOT_MESSAGES)
    if holds_flight(messages):
        return _tercel(recorded_flight(messages))
    try:
        return _px4(messages) if messages.source.format == "ulog" else _ardupilot(messages)
    except InputError:
        raise
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{log} lacks a flight with an IMU and motor commands ({error}). Give the vehicle's "
            "own .ulg or .bin log. Telemetry is too slow."
        ) from None


def spooled_up(motors: Floats) -> NDArray[np.bool_]:
    """Where the motors run at about their speed in flight."""
    if not np.nan_to_num(motors).any():
        raise InputError("There is no flight to measure: no motor runs in the log.")
    mean = np.nan_to_num(motors.mean(axis=1))
    return mean > _SPOOLED_UP * np.percentile(mean, 75)


def _tercel(flight: Recording) -> Readings:
    motors = flight.output("motors")[:, : int(flight.parameters["AF_ROTORS"])]
    return Readings(
        rate_hz=flight.rate_hz,
        airborne=spooled_up(motors),
        gyro=flight.input("gyro"),
        accelerometer=flight.input("accelerometer"),
        motors=motors,
        volts=flight.input("battery_voltage"),
    )


def _px4(log: Log) -> Readings:
    grid = Grid.of(log, "sensor_combined")
    imu = log["sensor_combined"]
    motors = px4_motors(grid)
    airborne = spooled_up(motors) & px4_in_air(grid)
    if not airborne.any():
        raise ValueError("it never took off")
    return Readings(
        rate_hz=grid.rate_hz,
        airborne=airborne,
        gyro=grid.take(imu, *columns("gyro_rad")),
        accelerometer=grid.take(imu, *columns("accelerometer_m_s2")),
        motors=motors,
        volts=grid.take(log.get("battery_status"), "voltage_v")[:, 0],
    )


def _ardupilot(log: Log) -> Readings:
    for name in log.keys() & {"IMU", "BAT"}:
        log[name] = first_instance(log[name])
    grid = Grid.of(log, "IMU")
    motors = ardupilot_motors(grid)
    return Readings(
        rate_hz=grid.rate_hz,
        airborne=spooled_up(motors),
        gyro=grid.take(log["IMU"], "GyrX", "GyrY", "GyrZ"),
        accelerometer=grid.take(log["IMU"], "AccX", "AccY", "AccZ"),
        motors=motors,
        volts=grid.take(log.get("BAT"), "Volt")[:, 0],
    )


def main(paths: Sequence[str]) -> None:
    try:
        if not paths:
            raise InputError("There is nothing to measure. Name one or more logs.")
        print(json.dumps({path: measure(path) for path in paths}, indent=2))
    except TercelError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)


if __name__ == "__main__":
    main(sys.argv[1:])
