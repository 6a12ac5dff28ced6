"""Setpoints from a recording: a CSV file, or the attitude in a PX4 log."""

from collections.abc import Mapping
from math import pi
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pyulog import ULog

from tercel.core.errors import InputError
from tercel.core.table import INPUT
from tercel.files.columns import Column, read_columns
from tercel.hil.rig.setpoints import (
    DERIVATIVES,
    Departure,
    Floats,
    Rows,
    Setpoints,
    Trajectory,
)
from tercel.hil.scenario import MAX_DURATION, Scenario
from tercel.logs import read
from tercel.signals import from_euler

if TYPE_CHECKING:
    from scipy.interpolate import BSpline

_ANGLE = {"rad": 1.0, "radians": 1.0, "deg": pi / 180, "degrees": pi / 180, "°": pi / 180}
_TIME = {"s": 1.0, "sec": 1.0, "ms": 1e-3, "us": 1e-6}
_LENGTH = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_EULER = ("roll", "pitch", "yaw")
_QUATERNION = ("qw", "qx", "qy", "qz")
_POSITION = ("north", "east", "down")
_COLUMNS = {
    "time": Column(-1e10, 1e10, _TIME, also=("t", "timestamp")),
    "roll": Column(-pi, pi, _ANGLE),
    "pitch": Column(-pi / 2, pi / 2, _ANGLE),
    "yaw": Column(-2 * pi, 2 * pi, _ANGLE),
    **dict.fromkeys(_QUATERNION, Column(-1, 1)),
    "thrust": Column(0, 4, {"hover": 1.0}),
    **dict.fromkeys(_POSITION, Column(-10_000, 10_000, _LENGTH)),
}
_SPLINE_DEGREE = 5
_WAYPOINT_INTERVAL = 0.15  # s. Rows that are further apart are meant exactly.
_KNOT_SPACINGS = (0.1, 0.16, 0.25, 0.4, 0.63, 1.0, 1.6)  # s
_CALM_SNAP = 3.0  # m/s^4, RMS
_HARMLESS_MISS = 0.001  # m, RMS
_MISS_POWER = 1.5
"""With more, a sharp corner stays sharp. With less, a quick and small motion counts as noise."""
_FASTEST_PLANNED_TURN = 1.5 * pi
"""In rad/s. A faster change is an angle that wraps, even in a recording at 1 Hz."""
_NORM_TOLERANCE = 0.02
_MAX_ACCELERATION = 100.0  # m/s^2


class RecordedAttitude:
    """Turns at an even rate from each sample to the next, and starts again after the last."""

    tracks_position = False

    def __init__(self, times: Floats, quaternions: Floats, thrusts: Floats) -> None:
        # q and -q are the same attitude. Each takes the sign that is nearer to the one before.
        flips = np.einsum("ij,ij->i", quaternions[1:], quaternions[:-1]) < 0
        signs = np.append(1, np.cumprod(np.where(flips, -1, 1)))
        self._components = (quaternions * signs[:, None]).T / np.linalg.norm(quaternions, axis=1)
        # The angle from each quaternion to the next, in units of pi as np.sinc takes it.
        self._arcs = 2 * np.arcsin(np.linalg.norm(np.diff(self._components), axis=0) / 2) / pi
        self._times = times
        self._thrusts = thrusts
        self.departure = Departure(attitude=quaternions[0] / np.linalg.norm(quaternions[0]))

    def fill(self, times: Floats, inputs: Rows, truth: Rows) -> None:
        times = times % self._times[-1]
        before = np.searchsorted(self._times, times, "right") - 1
        start = self._times[before]
        end = self._times[before + 1]
        share = (times - start) / (end - start)
        # This is spherical interpolation, with sinc for the sines so that it holds at no turn too.
        arcs = self._arcs[before]
        first = (1 - share) * np.sinc((1 - share) * arcs)
        second = share * np.sinc(share * arcs)
        components = first * self._components[:, before] + second * self._components[:, before + 1]
        attitudes = (components / np.linalg.norm(components, axis=0)).T
        thrusts = np.interp(times, self._times, self._thrusts)
        inputs["setpoint_attitude"] = INPUT.fields["setpoint_attitude"].encode(attitudes)
        inputs["setpoint_thrust"] = INPUT.fields["setpoint_thrust"].encode(thrusts)


def read_setpoints(scenario: Scenario, path: Path) -> tuple[Scenario, Setpoints]:
    """Returns the scenario, made as long as the file's setpoints, and those setpoints."""
    with path.open("rb") as file:
        is_ulog = file.read(len(ULog.HEADER_BYTES)) == ULog.HEADER_BYTES
    columns = _read_ulog(path) if is_ulog else read_columns(path, _COLUMNS, "time")
    times = columns["time"] - columns["time"][0]
    if not 0.01 <= times[-1] <= MAX_DURATION:
        raise InputError(
            f"{path}: time: spans {times[-1]:g} s; allowed: 0.01 to {MAX_DURATION:g} s. "
            "If the unit is not seconds, name it: time_ms or time_us."
        )
    _refuse_long_turns(path, times, columns)
    if any(name in columns for name in _POSITION):
        setpoints = _trajectory(path, times, columns)
    else:
        setpoints = _attitude(path, times, columns)
    duration = float(times[-1])
    start = min(scenario.window(duration)[0], duration / 2)
    changed = scenario.changed(
        name=path.stem[:100], duration=duration, scoring={"start": start, "end": None}
    )
    return changed, setpoints


def _require(path: Path, columns: Mapping[str, Floats], *choices: tuple[str, ...]) -> None:
    """The columns besides time must all come from one of the choices."""
    given = set(columns) - {"time"}
    if not any(given <= set(choice) for choice in choices):
        allowed = "; or ".join(", ".join(choice) for choice in choices)
        raise InputError(
            f"{path}: the columns {', '.join(columns)} do not go together; allowed: {allowed}."
        )


def _refuse_long_turns(path: Path, times: Floats, columns: Mapping[str, Floats]) -> None:
    """Refuses a step such as 170 to -170 degrees, if it is slow enough to mean the long way."""
    for name in columns.keys() & _EULER:
        steps = np.abs(np.diff(columns[name]))
        unclear = (steps > 1.001 * pi) & (steps < _FASTEST_PLANNED_TURN * np.diff(times))
        rows = np.flatnonzero(unclear)
        if rows.size:
            raise InputError(
                f"{path}: {name}: changes by {np.degrees(steps[rows[0]]):.0f} degrees after "
                f"{times[rows[0]]:g} s, which could be a turn either way; allowed: 180 degrees "
                "from row to row. Add rows in between, or count on past 180."
            )


def _attitude(path: Path, times: Floats, columns: Mapping[str, Floats]) -> Setpoints:
    _require(path, columns, (*_EULER, "thrust"), (*_QUATERNION, "thrust"))
    zeros = np.zeros_like(times)
    if any(name in columns for name in _QUATERNION):
        quaternions = np.transpose([columns.get(name, zeros) for name in _QUATERNION])
        norms = np.linalg.norm(quaternions, axis=1)
        bad = np.flatnonzero(np.abs(norms - 1) > _NORM_TOLERANCE)
        if bad.size:
            raise InputError(
                f"{path}: qw, qx, qy, qz: the quaternion at {times[bad[0]]:g} s has length "
                f"{norms[bad[0]]:.3g}; allowed: 0.98 to 1.02."
            )
    else:
        quaternions = from_euler(np.transpose([columns.get(name, zeros) for name in _EULER]))
    return RecordedAttitude(times, quaternions, columns.get("thrust", zeros + 1))


def _calm_spline(times: Floats, values: Floats) -> "BSpline":
    """Passes through waypoints, and between the rows of a noisy or stepped recording.

    A path's derivatives are fed forward, and they magnify even the rounding of its last digit.
    Wider knots remove much of the snap of noise, and hardly move the path. They remove that of a
    real motion only by missing it. So the best spacing has the least product of snap and miss.
    """
    from scipy.interpolate import BSpline, make_interp_spline  # slow to import
    from scipy.linalg import solveh_banded

    count = len(times)
    interval = times[-1] / (count - 1)
    evenly = np.linspace(0, times[-1], count)

    def snap(spline: "BSpline") -> float:
        return float(np.sqrt(np.mean(spline(evenly, 4) ** 2)))

    def cost(spline: "BSpline") -> float:
        freedom = count - len(spline.c)  # Close knots fit some of the noise, and so hide it.
        miss = np.sqrt(np.sum((spline(times) - values) ** 2) / freedom)
        return float((snap(spline) + _CALM_SNAP) * (miss + _HARMLESS_MISS) ** _MISS_POWER)

    def fitted(pieces: int) -> "BSpline":
        # Knots lie on rows, so that a gap in the recording leaves no piece without any.
        rows = np.linspace(0, count - 1, pieces + 1).round().astype(int)
        knots = np.pad(times[rows], _SPLINE_DEGREE, "edge")
        # SciPy's own least-squares spline takes minutes over a long recording.
        basis = BSpline.design_matrix(times, knots, _SPLINE_DEGREE, extrapolate=True)
        normal = basis.T @ basis
        bands = [np.pad(normal.diagonal(k), (0, k)) for k in range(_SPLINE_DEGREE + 1)]
        return BSpline(knots, solveh_banded(bands, basis.T @ values, lower=True), _SPLINE_DEGREE)

    exact = make_interp_spline(times, values, k=_SPLINE_DEGREE)
    if interval > _WAYPOINT_INTERVAL or snap(exact) < _CALM_SNAP:
        return exact
    choices = sorted({max(int(times[-1] / spacing), 1) for spacing in _KNOT_SPACINGS})
    fits = (fitted(pieces) for pieces in choices if pieces + _SPLINE_DEGREE < 0.8 * count)
    return min(fits, key=cost, default=exact)


def _trajectory(path: Path, times: Floats, columns: Mapping[str, Floats]) -> Setpoints:
    """A spline along the points. After the last, the setpoint stays there."""
    _require(path, columns, (*_POSITION, "yaw"))
    if len(times) <= _SPLINE_DEGREE:
        raise InputError(f"{path}: a path needs at least {_SPLINE_DEGREE + 1} rows. Add some.")
    north, east, down, yaw = (
        columns.get(name, np.zeros_like(times)) for name in (*_POSITION, "yaw")
    )
    splines = [_calm_spline(times, values) for values in (north, east, down, np.unwrap(yaw))]
    acceleration = np.linalg.norm([spline(times, 2) for spline in splines[:3]], axis=0)
    if acceleration.max() > _MAX_ACCELERATION:
        raise InputError(
            f"{path}: the path needs {acceleration.max():.0f} m/s^2 at "
            f"{times[acceleration.argmax()]:g} s; allowed: 0 to {_MAX_ACCELERATION:g} m/s^2. "
            "Smooth it, or write it with more decimals or fewer rows."
        )

    def curve(at: Floats) -> Floats:
        held = np.minimum(at, times[-1])
        motion = np.array(
            [[spline(held, order) for spline in splines] for order in range(len(DERIVATIVES))]
        )
        motion[1:, :, at > times[-1]] = 0
        return motion

    return Trajectory(curve)


def _read_ulog(path: Path) -> dict[str, Floats]:
    rows = read(path, "vehicle_attitude").get("vehicle_attitude")
    fields = ["timestamp", *(f"q[{i}]" for i in range(4))]
    if rows is None or not set(fields) <= set(rows.dtype.names or ()):
        raise InputError(f"{path} has no vehicle_attitude topic. Give a PX4 log that records it.")
    times = rows["timestamp"] * 1e-6
    components = np.array([rows[field] for field in fields[1:]], dtype=float)
    # A log can hold NaN before its estimator starts, and repeats after a dropout.
    usable = np.abs(np.linalg.norm(components, axis=0) - 1) < _NORM_TOLERANCE
    times = times[usable]
    components = components[:, usable]
    later = times > np.append(-1, np.maximum.accumulate(times))[:-1]
    if later.sum() < 2:
        raise InputError(f"{path} records fewer than two attitudes. Give a longer log.")
    return {"time": times[later], **dict(zip(_QUATERNION, components[:, later], strict=True))}
