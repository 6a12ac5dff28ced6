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
"""s of flight that give one sample."""
_LEAST_AIRSPEED = 2.0
_MOST_WINDOWS = 10_000_000
_LOGGED = {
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
    """`data` is a CSV file, or the log of a fixed-wing formation. The lags are the vehicle's."""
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
    samples = samples[np.random.default_rng(0).permutation(len(samples))[:MAX_SAMPLES]]
    speed, heading, rates = samples[:, 0], samples[:, 1], samples[:, 2:]
    speeds = (float(np.floor(speed.min())), min(float(np.floor(speed.max()) + 1), MAX_SPEED))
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
    with path.open("rb") as file:
        is_ulog = file.read(len(ULog.HEADER_BYTES)) == ULog.HEADER_BYTES
    if not is_ulog:
        yield read_columns(path, _COLUMNS, key="time")
        return
    log = read(path)
    wings = [rows for rows in log.values() if set(_LOGGED.values()) <= set(rows.dtype.names or ())]
    if not wings:
        raise InputError(
            f"{path} is not the log of a fixed-wing formation. For another log, export the "
            f"columns time, {', '.join(_LOGGED)} as CSV."
        )
    for rows in wings:
        track = {name: rows[field].astype(float) for name, field in _LOGGED.items()}
        yield track | {"time": rows["timestamp"] / 1e6}


def _samples(path: Path, track: dict[str, Floats], lags: list[float]) -> Floats:
    """Rows of airspeed, heading and the two rates that the commands do not explain."""
    labelled = "f1" in track or "f2" in track
    needed = ("airspeed", "heading", *(("f1", "f2") if labelled else ("acceleration", "bank")))
    if missing := [name for name in needed if name not in track]:
        raise InputError(
            f"{path} has no column named {missing[0]}. It needs time, {', '.join(needed)}."
        )
    if labelled:
        return np.column_stack([track[name] for name in needed])

    time, speed, heading = (
        track["time"] - track["time"][0],
        track["airspeed"],
        np.unwrap(track["heading"]),
    )
    if time[-1] > _MOST_WINDOWS * _WINDOW:
        raise InputError(
            f"{path}: time: spans {time[-1]:g} s. If the unit is not seconds, name it: time_us."
        )
    steps = np.diff(time)
    gain, bank = (
        _lagged(track[name][:-1], steps, lag) for name, lag in zip(needed[2:], lags, strict=True)
    )
    turn = GRAVITY * np.tan(bank) / np.maximum(speed[:-1], _LEAST_AIRSPEED)
    drifts = [x[1:] - np.cumsum(rate * steps) for x, rate in ((speed, gain), (heading, turn))]

    # Each rate is the slope of a line through a window's drift, which averages the noise out.
    _, window, counts = np.unique(time[1:] // _WINDOW, return_inverse=True, return_counts=True)

    def mean(values: Floats) -> Floats:
        return np.asarray(np.bincount(window, values) / counts, float)

    offset = time[1:] - mean(time[1:])[window]
    spread = mean(offset**2)
    kept = (spread > _WINDOW**2 / 20) & (mean(speed[1:]) > _LEAST_AIRSPEED)
    slopes = [mean(offset * drift)[kept] / spread[kept] for drift in drifts]
    return np.column_stack([mean(speed[1:])[kept], mean(heading[1:])[kept], *slopes])


def _lagged(commands: Floats, steps: Floats, lag: float) -> Floats:
    if lag == 0:
        return commands
    followed, state = [], float(commands[0])
    for command, share in zip(commands.tolist(), (-np.expm1(-steps / lag)).tolist(), strict=True):
        state += share * (command - state)
        followed.append(state)
    return np.array(followed)
