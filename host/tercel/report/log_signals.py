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
    """A signal over time, with one column of `values` for each of `names`."""

    origin: str
    """The message that it came from."""
    names: Sequence[str]
    time: Floats
    values: Floats

    @cached_property
    def gap_threshold(self) -> float:
        """The step, in seconds, above which there is a gap.

        Radios deliver in bursts, so it follows from the longer steps and not from the median.
        """
        steps = np.diff(self.time)
        return _GAP_FACTOR * float(np.percentile(steps, 90)) if len(steps) else 0.0

    @cached_property
    def gaps(self) -> NDArray[np.intp]:
        """The indices of the samples that a gap follows."""
        return np.flatnonzero(np.diff(self.time) > (self.gap_threshold or np.inf))

    @property
    def rate_hz(self) -> float:
        steps = np.delete(np.diff(self.time), self.gaps)
        return len(steps) / float(steps.sum()) if steps.any() else 0.0

    def with_gaps(self) -> tuple[Floats, Floats]:
        """Times and values with a NaN in each gap, so that no line is drawn across it."""
        if not len(self.gaps):
            return self.time, self.values
        after = self.gaps + 1
        time = np.insert(self.time, after, self.time[self.gaps])
        return time, np.insert(self.values, after, np.nan, axis=0)

    def at(self, time: Floats) -> Floats:
        """The nearest sample to each time, or NaN if none is near."""
        nearest = np.searchsorted((self.time[1:] + self.time[:-1]) / 2, time)
        near = np.abs(self.time[nearest] - time) <= self.gap_threshold
        return np.where(near[:, None], self.values[nearest], np.nan)


@dataclass(frozen=True)
class _Origin:
    """A message that may hold a signal. All its `fields` must exist, unless `any_of`."""

    message: str
    fields: str
    convert: Callable[[Floats], Floats] = lambda values: values
    any_of: bool = False


def _numbered(pattern: str, count: int, first: int = 0) -> str:
    return " ".join(pattern.format(number) for number in range(first, first + count))


def _from_degrees(values: Floats) -> Floats:
    return from_euler(values * _DEGREE)


# Where each signal may be found. The first that the log has is used.
_ORIGINS = {
    "attitude": [
        _Origin("vehicle_attitude", _numbered("q[{}]", 4)),
        _Origin("ATT", "Roll Pitch Yaw", _from_degrees),
        _Origin("ATTITUDE", "roll pitch yaw", from_euler),
        _Origin("ATTITUDE_QUATERNION", "q1 q2 q3 q4"),
    ],
    "reference": [
        _Origin("vehicle_attitude_setpoint", _numbered("q_d[{}]", 4)),
        _Origin("ATT", "DesRoll DesPitch DesYaw", _from_degrees),
        _Origin("ATTITUDE_TARGET", _numbered("q[{}]", 4)),
        _Origin("NAV_CONTROLLER_OUTPUT", "nav_roll nav_pitch nav_bearing", _from_degrees),
    ],
    "gyro": [
        _Origin("sensor_combined", _numbered("gyro_rad[{}]", 3)),
        _Origin("vehicle_angular_velocity", _numbered("xyz[{}]", 3)),
        _Origin("IMU", "GyrX GyrY GyrZ"),
        _Origin("HIGHRES_IMU", "xgyro ygyro zgyro"),
        _Origin("ATTITUDE", "rollspeed pitchspeed yawspeed"),
    ],
    "accelerometer": [
        _Origin("sensor_combined", _numbered("accelerometer_m_s2[{}]", 3)),
        _Origin("IMU", "AccX AccY AccZ"),
        _Origin("HIGHRES_IMU", "xacc yacc zacc"),
        _Origin("SCALED_IMU", "xacc yacc zacc", lambda values: values * _MILLI_G),
        _Origin("SCALED_IMU2", "xacc yacc zacc", lambda values: values * _MILLI_G),
    ],
    "outputs": [
        _Origin("actuator_motors", _numbered("control[{}]", 12), any_of=True),
        _Origin("actuator_outputs", _numbered("output[{}]", 16), any_of=True),
        _Origin("RCOU", _numbered("C{}", 14, first=1), any_of=True),
        _Origin("SERVO_OUTPUT_RAW", _numbered("servo{}_raw", 16, first=1)),
    ],
    "position": [
        _Origin("vehicle_local_position", "x y z"),
        _Origin("XKF1", "PN PE PD"),
        _Origin("NKF1", "PN PE PD"),
        _Origin("LOCAL_POSITION_NED", "x y z"),
    ],
    "vibration": [
        _Origin("VIBE", "VibeX VibeY VibeZ"),
        _Origin("VIBRATION", "vibration_x vibration_y vibration_z"),
    ],
    "clipping": [
        _Origin("vehicle_imu_status", _numbered("accel_clipping[{}]", 3)),
        _Origin("VIBE", "Clip Clip0 Clip1 Clip2", any_of=True),
        _Origin("VIBRATION", "clipping_0 clipping_1 clipping_2"),
    ],
}
MESSAGES = {origin.message for origins in _ORIGINS.values() for origin in origins}

# Fields that tell apart the sensors, filters or ports that share one message.
_INSTANCE_FIELDS = {
    "IMU": "I",
    "VIBE": "IMU",
    "XKF1": "C",
    "NKF1": "C",
    "HIGHRES_IMU": "id",
    "SERVO_OUTPUT_RAW": "port",
}


class VehicleLog:
    """One vehicle's part of a log, between two times that count from the log's start."""

    def __init__(self, log: Log, start_s: float, end_s: float, system: int | None) -> None:
        self.log = log
        self._window = (start_s, end_s)
        # Only MAVLink has senders. The default vehicle is the one that sent the most of what is
        # drawn.
        from_senders = [rows for rows in log.values() if "_system" in field_names(rows)]
        counts = np.zeros(256, np.intp)
        if from_senders:
            for rows in [log[name] for name in MESSAGES & log.keys()] or from_senders:
                counts += np.bincount(rows["_system"], minlength=256)
        self.systems: list[int] = np.flatnonzero(counts).tolist()
        self.system = int(np.argmax(counts)) if system is None else system

    def signal(self, name: str) -> Series | None:
        for origin in _ORIGINS[name]:
            wanted = origin.fields.split()
            series = self.series(origin.message, wanted)
            if series and (origin.any_of or len(series.names) == len(wanted)):
                return Series(
                    series.origin, series.names, series.time, origin.convert(series.values)
                )
        return None

    def reaches(self, message: str) -> bool:
        """Whether the message goes on until the window begins."""
        time = self.log.source.seconds(self.log[message])
        return time is not None and time.max() - (self.log.source.start or 0) >= self._window[0]

    def series(self, message: str, fields: Sequence[str]) -> Series | None:
        """Those of `fields` that are numbers in the message. None if it has none, or no time."""
        if message not in self.log:
            return None
        rows = self.log[message]
        columns = dict(flat_columns(rows))
        time = self.log.source.seconds(rows)
        names = [name for name in fields if name in columns and columns[name].dtype.kind in "iuf"]
        if time is None or not names:
            return None
        time -= self.log.source.start or 0
        chosen = self._vehicle_rows(message) & (time >= self._window[0]) & (time <= self._window[1])
        order = np.flatnonzero(chosen)
        order = order[np.argsort(time[order], kind="stable")]
        dtype = np.result_type(np.float32, *(columns[name] for name in names))
        values = np.empty((len(order), len(names)), dtype, order="F")
        with np.errstate(invalid="ignore"):  # Converting a signalling NaN would warn.
            for index, name in enumerate(names):
                column = columns[name][order]
                values[:, index] = np.where(np.isfinite(column), column, np.nan)
        return Series(message, names, time[order], values) if len(order) else None

    def _vehicle_rows(self, message: str) -> NDArray[np.bool_]:
        """Which rows are from this vehicle's autopilot, and from the sensor's first instance."""
        rows = self.log[message]
        present = field_names(rows)
        selected = (
            rows["_system"] == self.system if "_system" in present else np.ones(len(rows), bool)
        )
        # A gimbal or a companion computer shares its vehicle's system id. The autopilot is lowest.
        for instance in "_component", _INSTANCE_FIELDS.get(message, ""):
            if instance in present and selected.any():
                selected &= rows[instance] == rows[instance][selected].min()
        return selected
