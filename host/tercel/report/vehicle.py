"""Finds the same few signals in the logs of PX4, ArduPilot and anything that speaks MAVLink."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tercel.core.constants import GRAVITY
from tercel.logs import Log
from tercel.logs.arrays import field_names, flat_columns
from tercel.signals import Floats, from_euler

_GAP_FACTOR = 4
_MILLI_G = GRAVITY / 1000
_DEGREE = np.pi / 180


@dataclass(frozen=True)
class Series:
    origin: str
    """The message that it came from."""
    names: Sequence[str]
    time: Floats
    values: Floats

    @cached_property
    def longest_usual_step(self) -> float:
        """Radios deliver in bursts, so this is judged by the longer steps, not the median."""
        steps = np.diff(self.time)
        return _GAP_FACTOR * float(np.percentile(steps, 90)) if len(steps) else 0.0

    @cached_property
    def gaps(self) -> NDArray[np.intp]:
        """The samples that a gap follows."""
        return np.flatnonzero(np.diff(self.time) > (self.longest_usual_step or np.inf))

    @property
    def rate_hz(self) -> float:
        steps = np.delete(np.diff(self.time), self.gaps)
        return len(steps) / float(steps.sum()) if steps.any() else 0.0

    def broken(self) -> tuple[Floats, Floats]:
        """Times and values with a NaN in each gap, so that no line is drawn across it."""
        if not len(self.gaps):
            return self.time, self.values
        after = self.gaps + 1
        time = np.insert(self.time, after, self.time[self.gaps])
        return time, np.insert(self.values, after, np.nan, axis=0)

    def at(self, time: Floats) -> Floats:
        """The nearest sample to each time, or NaN if none is near."""
        nearest = np.searchsorted((self.time[1:] + self.time[:-1]) / 2, time)
        near = np.abs(self.time[nearest] - time) <= self.longest_usual_step
        return np.where(near[:, None], self.values[nearest], np.nan)


@dataclass(frozen=True)
class _Place:
    """Where a signal may be. All its fields must exist, unless `any_of`."""

    message: str
    fields: str
    convert: Callable[[Floats], Floats] = lambda values: values
    any_of: bool = False


def _numbered(pattern: str, count: int, first: int = 0) -> str:
    return " ".join(pattern.format(number) for number in range(first, first + count))


def _from_degrees(values: Floats) -> Floats:
    return from_euler(values * _DEGREE)


# For each signal, the first place that the log has wins.
_PLACES = {
    "attitude": [
        _Place("vehicle_attitude", _numbered("q[{}]", 4)),
        _Place("ATT", "Roll Pitch Yaw", _from_degrees),
        _Place("ATTITUDE", "roll pitch yaw", from_euler),
        _Place("ATTITUDE_QUATERNION", "q1 q2 q3 q4"),
    ],
    "reference": [
        _Place("vehicle_attitude_setpoint", _numbered("q_d[{}]", 4)),
        _Place("ATT", "DesRoll DesPitch DesYaw", _from_degrees),
        _Place("ATTITUDE_TARGET", _numbered("q[{}]", 4)),
        _Place("NAV_CONTROLLER_OUTPUT", "nav_roll nav_pitch nav_bearing", _from_degrees),
    ],
    "gyro": [
        _Place("sensor_combined", _numbered("gyro_rad[{}]", 3)),
        _Place("vehicle_angular_velocity", _numbered("xyz[{}]", 3)),
        _Place("IMU", "GyrX GyrY GyrZ"),
        _Place("HIGHRES_IMU", "xgyro ygyro zgyro"),
        _Place("ATTITUDE", "rollspeed pitchspeed yawspeed"),
    ],
    "accelerometer": [
        _Place("sensor_combined", _numbered("accelerometer_m_s2[{}]", 3)),
        _Place("IMU", "AccX AccY AccZ"),
        _Place("HIGHRES_IMU", "xacc yacc zacc"),
        _Place("SCALED_IMU", "xacc yacc zacc", lambda values: values * _MILLI_G),
        _Place("SCALED_IMU2", "xacc yacc zacc", lambda values: values * _MILLI_G),
    ],
    "outputs": [
        _Place("actuator_motors", _numbered("control[{}]", 12), any_of=True),
        _Place("actuator_outputs", _numbered("output[{}]", 16), any_of=True),
        _Place("RCOU", _numbered("C{}", 14, first=1), any_of=True),
        _Place("SERVO_OUTPUT_RAW", _numbered("servo{}_raw", 16, first=1)),
    ],
    "position": [
        _Place("vehicle_local_position", "x y z"),
        _Place("XKF1", "PN PE PD"),
        _Place("NKF1", "PN PE PD"),
        _Place("LOCAL_POSITION_NED", "x y z"),
    ],
    "vibration": [
        _Place("VIBE", "VibeX VibeY VibeZ"),
        _Place("VIBRATION", "vibration_x vibration_y vibration_z"),
    ],
    "clipping": [
        _Place("vehicle_imu_status", _numbered("accel_clipping[{}]", 3)),
        _Place("VIBE", "Clip Clip0 Clip1 Clip2", any_of=True),
        _Place("VIBRATION", "clipping_0 clipping_1 clipping_2"),
    ],
}
MESSAGES = {place.message for places in _PLACES.values() for place in places}

# Fields that tell apart the sensors, filters or ports that share one message.
_INSTANCE_FIELDS = {
    "IMU": "I",
    "VIBE": "IMU",
    "XKF1": "C",
    "NKF1": "C",
    "HIGHRES_IMU": "id",
    "SERVO_OUTPUT_RAW": "port",
}


class Vehicle:
    """One vehicle's part of a log, between two times that count from the log's start."""

    def __init__(self, log: Log, start_s: float, end_s: float, system: int | None) -> None:
        self.log, self._window = log, (start_s, end_s)
        drawn = [rows for name, rows in log.items() if "_system" in field_names(rows)]
        ours = [log[name] for name in MESSAGES & log.keys()] or drawn
        counts = sum(np.bincount(rows["_system"], minlength=256) for rows in ours if drawn)
        self.systems: list[int] = np.flatnonzero(counts).tolist()
        self.system = int(np.argmax(counts)) if system is None else system

    def signal(self, name: str) -> Series | None:
        for place in _PLACES[name]:
            wanted = place.fields.split()
            series = self.series(place.message, wanted)
            if series and (place.any_of or len(series.names) == len(wanted)):
                return Series(
                    series.origin, series.names, series.time, place.convert(series.values)
                )
        return None

    def reaches(self, message: str) -> bool:
        """Whether the message goes on until the window begins."""
        time = self.log.source.seconds(self.log[message])
        return time is not None and time.max() - (self.log.source.start or 0) >= self._window[0]

    def series(self, message: str, fields: Sequence[str]) -> Series | None:
        """Those of `fields` that the message has as numbers, if it has any, and a time."""
        if message not in self.log:
            return None
        rows = self.log[message]
        columns, time = dict(flat_columns(rows)), self.log.source.seconds(rows)
        names = [name for name in fields if name in columns and columns[name].dtype.kind in "iuf"]
        if time is None or not names:
            return None
        time -= self.log.source.start or 0
        chosen = self._own_rows(message) & (time >= self._window[0]) & (time <= self._window[1])
        order = np.flatnonzero(chosen)
        order = order[np.argsort(time[order], kind="stable")]
        exact = np.result_type(np.float32, *(columns[name] for name in names))
        values = np.empty((len(order), len(names)), exact, order="F")
        with np.errstate(invalid="ignore"):  # Converting a signalling NaN would warn.
            for index, name in enumerate(names):
                column = columns[name][order]
                values[:, index] = np.where(np.isfinite(column), column, np.nan)
        return Series(message, names, time[order], values) if len(order) else None

    def _own_rows(self, message: str) -> NDArray[np.bool_]:
        rows = self.log[message]
        present = field_names(rows)
        own = rows["_system"] == self.system if "_system" in present else np.ones(len(rows), bool)
        # A gimbal or a companion computer shares its vehicle's system id. The autopilot is lowest.
        for instance in "_component", _INSTANCE_FIELDS.get(message, ""):
            if instance in present and own.any():
                own &= rows[instance] == rows[instance][own].min()
        return own
