"""Fits a fixed wing's model to flight data: `tercel formation fit`."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import pi
from pathlib import Path
from typing import Any

import numpy as np
from pyulog import ULog

from tercel.core.constants import GRAVITY
from tercel.core.errors import InputError, error_context
from tercel.files.columns import Column, read_columns
from tercel.files.numbers import Number
from tercel.logs import read
from tercel.reference.wing.process import WingProcess
from tercel.reference.wing.table import MAX_SPEED, Floats, WingTable, fine_grid

MIN_SAMPLES, MAX_SAMPLES = 50, 50_000
RATES = ("speed", "turn")

_ANGLE = {"rad": 1.0, "deg": pi / 180, "°": pi / 180}
_COLUMNS = {
    "time": Column(-1e10, 1e10, {"s": 1.0, "sec": 1.0, "ms": 1e-3, "us": 1e-6}, also=("t",)),
    "airspeed": Column(0, MAX_SPEED, {"m s": 1.0}, also=("v",)),
    "heading": Column(-2 * pi, 2 * pi, _ANGLE, also=("yaw",)),
    "acceleration": Column(-60, 60, {"m s 2": 1.0, "m s2": 1.0, "m s²": 1.0}),
    "bank": Column(-1.5, 1.5, _ANGLE),
    "f1": Column(-60, 60, {"m s 2": 1.0, "m s2": 1.0, "m s²": 1.0}),
    "f2": Column(-10, 10, {"rad s": 1.0, "deg s": pi / 180}),
}
_WINDOW = 0.5
"""Seconds of flight that give one sample."""
_LEAST_TIME_VARIANCE = _WINDOW**2 / 20
"""A window's times must spread this far to give a slope. A full window has _WINDOW**2 / 12."""
_LEAST_AIRSPEED = 2.0  # m/s
_MAX_WINDOWS = 10_000_000
_LOG_FIELDS = {
    "airspeed": "airspeed",
    "heading": "heading",
    "acceleration": "speed_rate",
    "bank": "bank",
}


@dataclass(frozen=True)
class Fit:
    table: WingTable
    figures: dict[str, Any]


def fit_wing(data: Path, speed_lag: float = 0.5, bank_lag: float = 0.3, risk: float = 0.05) -> Fit:
    """Fits to a CSV file, or to a fixed-wing formation's log.

    The lags are the vehicle's, in seconds. `risk` is the chance that the error bound fails.
    """
    with error_context("The lag"):
        lags = [Number(0, 3, "s").parse(lag) for lag in (speed_lag, bank_lag)]
    with error_context("The risk"):
        risk = Number(1e-9, 0.5).parse(risk)
    samples = np.concatenate([_samples(data, track, lags) for track in _tracks(data)])
    if len(samples) < MIN_SAMPLES:
        raise InputError(
            f"{data} gives {len(samples)} samples, and a fit needs {MIN_SAMPLES}. Each takes "
            f"{_WINDOW:g} s of flight above {_LEAST_AIRSPEED:g} m/s, logged at 5 Hz or more."
        )
    shuffled = np.random.default_rng(0).permutation(len(samples))
    samples = samples[shuffled[:MAX_SAMPLES]]
    speed = samples[:, 0]
    heading = samples[:, 1]
    rates = samples[:, 2:]
    slowest = float(np.floor(speed.min()))
    fastest = min(float(np.floor(speed.max()) + 1), MAX_SPEED)
    speeds = (slowest, fastest)
    process = WingProcess.fit(speeds, speed, heading, rates)
    table = WingTable.fitted(process, speeds)

    grid = [axis.ravel() for axis in fine_grid(speeds)]
    rounding = np.abs(table(*grid) - process(*grid)).max(axis=0)
    figures: dict[str, Any] = {"samples": len(samples), "speeds_m_s": speeds, "risk": risk}
    for name, channel, added in zip(RATES, process.channels, rounding.tolist(), strict=True):
        bound = channel.bound(risk) + added
        figures[name] = {
            "speed_scale_m_s": channel.kernel.speed_scale,
            "heading_scale_rad": channel.kernel.heading_scale,
            "signal": channel.signal,
            "noise": channel.noise,
            "table_error_max": added,
            "bound_mean": float(bound.mean()),
            "bound_max": float(bound.max()),
        }
    return Fit(table, figures)


def _tracks(path: Path) -> Iterator[dict[str, Floats]]:
    """Each vehicle's signals, under the names of the CSV columns."""
    with path.open("rb") as file:
        is_ulog = file.read(len(ULog.HEADER_BYTES)) == ULog.HEADER_BYTES
    if not is_ulog:
        yield read_columns(path, _COLUMNS, key="time")
        return
    log = read(path)
    fields = set(_LOG_FIELDS.values())
    wings = [rows for rows in log.values() if fields <= set(rows.dtype.names or ())]
    if not wings:
        raise InputError(
            f"{path} is not the log of a fixed-wing formation. For another log, export the "
            f"columns time, {', '.join(_LOG_FIELDS)} as CSV."
        )
    for rows in wings:
        track = {name: rows[field].astype(float) for name, field in _LOG_FIELDS.items()}
        yield track | {"time": rows["timestamp"] / 1e6}


def _samples(path: Path, track: dict[str, Floats], lags: list[float]) -> Floats:
    """Rows of airspeed, heading and the two rates that the commands do not explain."""
    has_rates = "f1" in track or "f2" in track
    needed = ["airspeed", "heading"]
    needed += ["f1", "f2"] if has_rates else ["acceleration", "bank"]
    missing = [name for name in needed if name not in track]
    if missing:
        raise InputError(
            f"{path} has no column named {missing[0]}. It needs time, {', '.join(needed)}."
        )
    if has_rates:
        return np.column_stack([track[name] for name in needed])

    time = track["time"] - track["time"][0]
    speed = track["airspeed"]
    heading = np.unwrap(track["heading"])
    if time[-1] > _MAX_WINDOWS * _WINDOW:
        raise InputError(
            f"{path}: time: spans {time[-1]:g} s. If the unit is not seconds, name it: time_us."
        )
    steps = np.diff(time)
    speed_lag, bank_lag = lags
    acceleration = _lagged(track["acceleration"][:-1], steps, speed_lag)
    bank = _lagged(track["bank"][:-1], steps, bank_lag)
    turn_rate = GRAVITY * np.tan(bank) / np.maximum(speed[:-1], _LEAST_AIRSPEED)
    drifts = [
        speed[1:] - np.cumsum(acceleration * steps),
        heading[1:] - np.cumsum(turn_rate * steps),
    ]

    # Each rate is the slope of a line through a window's drift, which averages the noise out.
    _, window, counts = np.unique(time[1:] // _WINDOW, return_inverse=True, return_counts=True)

    def mean(values: Floats) -> Floats:
        return np.asarray(np.bincount(window, values) / counts, float)

    offset = time[1:] - mean(time[1:])[window]
    variance = mean(offset**2)
    kept = (variance > _LEAST_TIME_VARIANCE) & (mean(speed[1:]) > _LEAST_AIRSPEED)
    slopes = [mean(offset * drift)[kept] / variance[kept] for drift in drifts]
    return np.column_stack([mean(speed[1:])[kept], mean(heading[1:])[kept], *slopes])


def _lagged(commands: Floats, steps: Floats, lag: float) -> Floats:
    """The commands through a first-order lag, over time steps that need not be even."""
    if lag == 0:
        return commands
    followed = []
    state = float(commands[0])
    shares = -np.expm1(-steps / lag)
    for command, share in zip(commands.tolist(), shares.tolist(), strict=True):
        state += share * (command - state)
        followed.append(state)
    return np.array(followed)
