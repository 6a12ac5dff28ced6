"""Runs Tercel's estimator over the sensors in a PX4 log, beside PX4's own estimate."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError
from tercel.core.estimator import Estimator
from tercel.core.table import ENUMS, INPUT, OUTPUT, PARAMETERS
from tercel.logs.arrays import Rows, field_names
from tercel.logs.reader import Log, read
from tercel.signals import Floats, euler_degrees

MAX_TICKS = 2_000_000
_FRESH = ENUMS["fresh"]
_VALID = ENUMS["valid"]
_MICROTESLA_PER_GAUSS = 100

# PX4's topics.
_IMU = "sensor_combined"
_ATTITUDE = "vehicle_attitude"
_LOCAL = "vehicle_local_position"
_COMPASS = "vehicle_magnetometer"
_AIR = "vehicle_air_data"
_GPS = "vehicle_gps_position"


@dataclass(frozen=True)
class Pair:
    """One quantity's three axes, at the times when PX4 logged it and Tercel had it."""

    time: Floats
    px4: Floats
    tercel: Floats
    difference: Floats

    @property
    def rms(self) -> list[float]:
        return [float(x) for x in np.sqrt(np.mean(self.difference**2, axis=0))]


@dataclass(frozen=True)
class Comparison:
    rate_hz: int
    seconds: float
    attitude: Pair
    """Roll, pitch and yaw, in degrees."""
    velocity: Pair | None
    """North, east and down, in m/s; None unless both were navigating."""

    def as_dict(self) -> dict[str, Any]:
        roll, pitch, yaw = self.attitude.rms
        return {
            "rate_hz": self.rate_hz,
            "seconds": self.seconds,
            "compared_from_s": float(self.attitude.time[0]),
            "roll_rms_deg": roll,
            "pitch_rms_deg": pitch,
            "yaw_rms_deg": yaw,
            "tilt_peak_deg": float(np.hypot(*self.attitude.difference[:, :2].T).max()),
            "velocity_rms_m_s": self.velocity.rms if self.velocity else None,
        }


def estimate(path: str | Path, parameters: Mapping[str, float] | None = None) -> Comparison:
    """Runs the estimator over a PX4 log, and compares it with PX4's estimate.

    Args:
        path: A ULog in which the vehicle stands still for a second, so that the estimator aligns.
        parameters: Firmware parameters to use in position of the defaults.

    Returns:
        Both estimates of the attitude and the velocity, and their differences.

    Raises:
        InputError: The log lacks the topics, is too long, or never lets the estimator align.
    """
    log = read(path, (_IMU, _ATTITUDE, _LOCAL, _COMPASS, _AIR, _GPS))
    if min(len(log.get(_IMU, ())), len(log.get(_ATTITUDE, ()))) < 2:
        raise InputError(f"{path} lacks {_IMU} or {_ATTITUDE}. Give a PX4 log that has both.")
    try:
        sensors = _Sensors(log, path)
        outputs = Estimator({**(parameters or {}), "LOOP_RATE": sensors.rate}).run(sensors.inputs)
        attitude = _compare_attitude(log[_ATTITUDE], sensors, outputs)
        velocity = _compare_velocity(log[_LOCAL], sensors, outputs) if _LOCAL in log else None
    except ValueError as error:
        raise InputError(f"{path} is not laid out as PX4's logs are: {error}.") from error
    if attitude is None:
        raise InputError(
            f"The estimator did not align on {path}. Give a log in which the vehicle stands still "
            "for a second, such as one that begins at boot (SDLOG_MODE = 1)."
        )
    return Comparison(sensors.rate, len(outputs) / sensors.rate, attitude, velocity)


def _columns(rows: Rows, *names: str) -> Floats:
    return np.column_stack([rows[name] for name in names]).astype(np.float64)


def _array(rows: Rows, name: str, count: int = 3) -> Floats:
    return _columns(rows, *(f"{name}[{i}]" for i in range(count)))


class _Sensors:
    """The log's sensors as input records at a steady rate. PX4 logs them calibrated."""

    def __init__(self, log: Log, path: str | Path) -> None:
        imu = log[_IMU]
        self._start = float(imu["timestamp"][0])
        times = self.seconds(imu)
        rate = 1 / max(float(np.median(np.diff(times))), 1e-6)
        limits = PARAMETERS["LOOP_RATE"]
        self.rate = round(float(np.clip(rate, limits.minimum, limits.maximum)))
        if not 0 < times[-1] * self.rate < MAX_TICKS:
            raise InputError(
                f"{path} spans {times[-1]:g} s. At {self.rate} Hz, give a log of at most "
                f"{MAX_TICKS / self.rate:g} s."
            )
        self.time = np.arange(int(times[-1] * self.rate) + 1) / self.rate
        self.inputs = np.zeros(len(self.time), INPUT.dtype)
        self.inputs["fresh"] = _FRESH["imu"] | _FRESH["simulated"]
        for field, name in (("gyro", "gyro_rad"), ("accelerometer", "accelerometer_m_s2")):
            samples = _array(imu, name)
            good = np.isfinite(samples).all(axis=1)
            steady = [np.interp(self.time, times[good], axis) for axis in samples[good].T]
            self.inputs[field] = INPUT.fields[field].encode(np.column_stack(steady))

        compass = log.get(_COMPASS, imu)  # Before PX4 1.8 it came with the IMU.
        if "magnetometer_ga[0]" in field_names(compass):
            fields = _MICROTESLA_PER_GAUSS * _array(compass, "magnetometer_ga")
            self._add("compass", compass, compass=fields)
        if _AIR in log:
            self._add("barometer", log[_AIR], pressure=log[_AIR]["baro_pressure_pa"])
        if _GPS in log:
            self._add_gps(log[_GPS])

    def seconds(self, rows: Rows) -> Floats:
        return (rows["timestamp"].astype(np.float64) - self._start) / 1e6

    def _add(self, sensor: str, rows: Rows, **fields: NDArray[Any]) -> None:
        """Puts each of a slow sensor's samples into the first tick at or after its time."""
        ticks = np.ceil(self.seconds(rows) * self.rate)
        good = (ticks >= 0) & (ticks < len(self.time))
        good &= np.isfinite(np.column_stack(list(fields.values()))).all(axis=1)
        ticks_used = ticks[good].astype(np.intp)
        self.inputs["fresh"][ticks_used] |= _FRESH[sensor]
        for name, values in fields.items():
            self.inputs[name][ticks_used] = INPUT.fields[name].encode(values[good])

    def _add_gps(self, rows: Rows) -> None:
        if "lat" in field_names(rows):
            position = _columns(rows, "lat", "lon", "alt")
        else:
            # Newer logs have degrees and metres. The input record takes 1e-7 degrees and mm.
            position = _columns(rows, "latitude_deg", "longitude_deg", "altitude_msl_m")
            position *= [1e7, 1e7, 1e3]
        self._add(
            "gps",
            rows,
            gps_fix=rows["fix_type"],
            gps_satellites=rows["satellites_used"],
            gps_coordinates=position[:, :2],
            gps_altitude=position[:, 2],
            gps_velocity=1e3 * _columns(rows, "vel_n_m_s", "vel_e_m_s", "vel_d_m_s"),
            gps_accuracy=1e3 * _columns(rows, "eph", "epv", "s_variance_m_s"),
        )


def _align(
    rows: Rows, px4_values: Floats, sensors: _Sensors, outputs: Rows, field: str, needed: int
) -> tuple[Floats, Floats, Floats]:
    """The times, PX4's values and Tercel's, wherever Tercel's `needed` validity bits are set."""
    times = sensors.seconds(rows)
    ticks = np.clip(np.rint(times * sensors.rate), 0, len(outputs) - 1).astype(np.intp)
    good = (outputs["estimate_valid"][ticks] & needed == needed) & np.isfinite(px4_values).all(
        axis=1
    )
    good &= times <= sensors.time[-1]
    return times[good], px4_values[good], OUTPUT.decode(outputs[ticks[good]], field)


def _compare_attitude(rows: Rows, sensors: _Sensors, outputs: Rows) -> Pair | None:
    px4_values = euler_degrees(_array(rows, "q", 4))
    has_heading = (outputs["estimate_valid"] & _VALID["heading"]).any()
    needed = _VALID["heading" if has_heading else "attitude"]
    time, px4, ours = _align(rows, px4_values, sensors, outputs, "estimate_attitude", needed)
    ours = euler_degrees(ours)
    wrapped_difference = (ours - px4 + 180) % 360 - 180
    return Pair(time, px4, ours, wrapped_difference) if len(time) else None


def _compare_velocity(rows: Rows, sensors: _Sensors, outputs: Rows) -> Pair | None:
    rows = rows[rows["v_xy_valid"] != 0]
    px4_values = _columns(rows, "vx", "vy", "vz")
    time, px4, ours = _align(
        rows, px4_values, sensors, outputs, "estimate_velocity", _VALID["position"]
    )
    return Pair(time, px4, ours, ours - px4) if len(time) else None
