"""Sensor records for a scripted motion, written apart from the plant's sensor models."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from tercel.core.estimator import Estimator
from tercel.core.table import ENUMS, INPUT, OUTPUT

FRESH = ENUMS["fresh"]
VALID = ENUMS["valid"]
FAULT = ENUMS["estimator_fault"]
GRAVITY = np.array([0, 0, 9.80665])
FIELD = np.array([21.0, 0.0, 43.0])
HOME = 45.0, 7.5, 300.0
METRES_PER_DEGREE = np.array([111_131.78, 78_846.84])  # WGS 84 at 45 degrees
TAKE_OFF = 4.0
CALIBRATED = {"CAL_MAG_FIELD": np.linalg.norm(FIELD)}
AT_HOME = dict(zip(("EST_ORIGIN_LAT", "EST_ORIGIN_LON", "EST_ORIGIN_ALT"), HOME, strict=True))


def eased(time, seconds=6.0):
    """Time since take-off, whose rate rises smoothly from 0 to 1."""
    since = np.maximum(time - TAKE_OFF, 0)
    x = np.minimum(since / seconds, 1)
    return seconds * (x**6 - 3 * x**5 + 2.5 * x**4) + np.maximum(since - seconds, 0)


def hover(time):
    return np.zeros((len(time), 3)), np.full(len(time), 1.0)


def circle(radius, speed, nose_first=True):
    def path(time):
        angle = speed / radius * eased(time)
        position = radius * np.column_stack([np.sin(angle), 1 - np.cos(angle), 0 * angle])
        return position, angle * nose_first

    return path


def tour(time):
    flown = eased(time)[:, None]
    return [8, 6, 2] * np.sin([0.5, 0.8, 0.4] * flown), 1.0 + np.sin(0.3 * flown[:, 0])


def dash(speed):
    return lambda time: (np.outer(speed * eased(time), [1, 0, 0]), 0 * time)


@dataclass
class Errors:
    """Per tick, in degrees, m and m/s."""

    tilt: np.ndarray
    heading: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    valid: np.ndarray
    faults: np.ndarray
    estimated_position: np.ndarray


class Motion:
    """A multirotor that follows `path`, which maps times to positions and headings."""

    def __init__(
        self, path, seconds, sensors="compass barometer gps", rate=250, seed=0, mount=None
    ):
        self.rate = rate
        self.time = np.arange(round(seconds * rate)) / rate
        self.armed = self.time >= TAKE_OFF
        self.position, heading = path(self.time)
        self.velocity = np.gradient(self.position, 1 / rate, axis=0, edge_order=2)
        force = np.gradient(self.velocity, 1 / rate, axis=0, edge_order=2) - GRAVITY
        level = Rotation.from_euler("z", heading[:, None])
        x, y, z = -level.inv().apply(force).T
        tilt = np.column_stack([np.arctan2(x, z), -np.arctan2(y, np.hypot(x, z))])
        self.attitude = level * Rotation.from_euler("YX", tilt) * (mount or Rotation.identity())
        self._random = np.random.default_rng(seed)
        self.inputs = np.zeros(len(self.time), INPUT.dtype)
        self._sense_inertia(force)
        for name in sensors.split():
            getattr(self, f"_sense_{name}")()

    def during(self, start, end=np.inf):
        return (self.time >= start) & (self.time < end)

    def add(self, field, amount, rows=slice(None)):
        self.inputs[field][rows] += INPUT.fields[field].encode(amount)

    def silence(self, sensor, start, end=np.inf):
        self.inputs["fresh"][self.during(start, end)] &= ~FRESH[sensor]

    def shift_gps(self, north, start, end=np.inf):
        self.add(
            "gps_coordinates", [1e7 * north / METRES_PER_DEGREE[0], 0], self.during(start, end)
        )

    def estimate(self, **parameters):
        self.estimator = Estimator({"LOOP_RATE": self.rate} | CALIBRATED | AT_HOME | parameters)
        outputs = self.estimator.run(self.inputs, self.armed)
        self.last = outputs[-1]
        attitude = OUTPUT.decode(outputs, "estimate_attitude")
        position = OUTPUT.decode(outputs, "estimate_position")
        velocity = OUTPUT.decode(outputs, "estimate_velocity")
        error = self.attitude * Rotation.from_quat(attitude, scalar_first=True).inv()
        error = error.as_rotvec(degrees=True)
        return Errors(
            np.hypot(error[:, 0], error[:, 1]),
            abs(error[:, 2]),
            np.linalg.norm(position - self.position, axis=1),
            np.linalg.norm(velocity - self.velocity, axis=1),
            outputs["estimate_valid"],
            outputs["estimate_faults"],
            position,
        )

    def _noisy(self, values, deviation):
        return values + self._random.normal(0, deviation, np.shape(values))

    def _sample(self, name, rate, delay):
        """Marks the sensor's ticks, and returns the tick that each row's sample is of."""
        ticks = np.arange(len(self.time))
        self.inputs["fresh"][ticks * rate % self.rate < rate] |= FRESH[name]
        return np.maximum(ticks - round(delay * self.rate), 0)

    def _sense_inertia(self, force):
        turns = (self.attitude[:-1].inv() * self.attitude[1:]).as_rotvec()
        rates = np.vstack([np.zeros(3), turns * self.rate])
        self.inputs["fresh"] = FRESH["imu"]
        self.add("gyro", self._noisy(rates + np.array([0.02, -0.03, 0.01]), 3e-4 * self.rate**0.5))
        force = self.attitude.inv().apply(force) + np.array([0.03, -0.03, 0.2])
        self.add("accelerometer", self._noisy(force, 5e-3 * self.rate**0.5))

    def _sense_compass(self):
        then = self._sample("compass", 50, 0.0)
        self.add("compass", self._noisy(self.attitude[then].inv().apply(FIELD), 0.4))

    def _sense_barometer(self):
        height = self._noisy(
            HOME[2] + 40 - self.position[self._sample("barometer", 50, 0.02), 2], 0.2
        )
        self.add("pressure", 101325 * (1 - 0.0065 * height / 288.15) ** 5.25588)

    def _sense_gps(self):
        then = self._sample("gps", 5, 0.11)
        position = self._noisy(self.position[then], 0.1)
        self.add("gps_coordinates", 1e7 * (HOME[:2] + position[:, :2] / METRES_PER_DEGREE))
        self.add("gps_altitude", 1e3 * (HOME[2] - position[:, 2]))
        self.add("gps_velocity", 1e3 * self._noisy(self.velocity[then], 0.05))
        self.add("gps_accuracy", [600, 900, 150])
        self.inputs["gps_fix"], self.inputs["gps_satellites"] = 3, 12

    def _sense_mocap(self):
        then = self._sample("mocap", 100, 0.02)
        self.add("mocap_position", self._noisy(self.position[then], 0.001))
        self.add("mocap_attitude", self.attitude[then].as_quat(scalar_first=True))


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))
