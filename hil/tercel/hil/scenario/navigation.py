"""A scenario's [navigation] section: the sensors of the onboard estimator, and where on Earth.

docs/reference/files.md describes each key.
"""

from math import atan2, hypot
from typing import Annotated, Literal, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from tercel.files.numbers import Drawn, Number, Numbers, Span, Triple
from tercel.files.sections import Section

Estimator = Literal["external", "onboard", "mocap"]
SensorName = Literal["compass", "barometer", "gps", "mocap"]
SENSOR_NAMES: tuple[SensorName, ...] = get_args(SensorName)
FaultySensor = Literal["gyro", "accelerometer", SensorName]
FAULTY_SENSORS: tuple[FaultySensor, ...] = get_args(FaultySensor)
FaultKind = Literal["silent", "offset", "spikes", "stuck"]
FAULT_KINDS: tuple[FaultKind, ...] = get_args(FaultKind)

MAX_DELAY = 0.25  # s
MAX_FAULTS = 8
SPIKES = {"gyro": 30.0, "accelerometer": 150.0, "compass": 100.0, "barometer": 100.0, "gps": 50.0}
"""The largest spike to expect of each sensor, in the unit of its fault's `offset`."""
ALIGNMENT_TIME = 4.0
"""Seconds for which the rig holds a vehicle still, so that its estimator can align."""

Rate = Annotated[float, Number(0, 2000, "Hz")]
Delay = Annotated[Span, Drawn(0, MAX_DELAY, "s")]
Metres = Annotated[float, Number(0, 20, "m")]
Microtesla = Annotated[float, Number(0, 100, "uT")]
Seconds = Annotated[float, Number(0, 86_400, "s")]
DriftTime = Annotated[float, Number(0.1, 86_400, "s")]


class Compass(Section):
    rate: Rate = 50.0
    delay: Delay = (0.005, 0.015)
    noise: Microtesla = 0.4
    field: Annotated[Triple, Numbers(-55, 55, "uT")] = (21.5, 1.2, 43.0)
    hard_iron: Annotated[Triple, Numbers(-200, 200, "uT")] = (12.0, -8.0, 20.0)
    bias: Microtesla = 0.5
    motors: Microtesla = 2.0


class Barometer(Section):
    rate: Rate = 50.0
    delay: Delay = (0.01, 0.03)
    noise: Metres = 0.25
    drift: Metres = 0.3
    drift_time: DriftTime = 100.0
    airflow: Annotated[float, Number(0, 2)] = 0.1


class Gps(Section):
    rate: Rate = 5.0
    delay: Delay = (0.09, 0.13)
    noise: Metres = 0.02
    drift: Metres = 0.5
    drift_time: DriftTime = 60.0
    velocity_noise: Annotated[float, Number(0, 5, "m/s")] = 0.05


class Mocap(Section):
    rate: Rate = 100.0
    delay: Delay = (0.015, 0.025)
    noise: Metres = 0.001
    attitude_noise: Annotated[float, Number(0, 0.5, "rad")] = 0.003


class SensorFault(Section):
    """A sensor, or one axis of it, that fails for a time.

    A silent axis reads zero. Spikes are of any size up to the offset, either way, and hit `share`
    of the samples.
    """

    sensor: FaultySensor
    kind: FaultKind | None = None
    axis: Literal["x", "y", "z"] | None = None
    at: Seconds
    lasts: Seconds = 86_400.0
    offset: Annotated[Triple, Numbers(-1000, 1000)] | None = None
    velocity: Annotated[Triple, Numbers(-100, 100, "m/s")] | None = None
    share: Annotated[float, Number(1e-4, 1)] = 0.1

    @property
    def effect(self) -> FaultKind:
        """The `kind`, or if that is not given, the one that the other keys imply."""
        if self.kind:
            return self.kind
        return "offset" if self.offset or self.velocity else "silent"

    @property
    def silences_imu(self) -> bool:
        """The gyro and accelerometer are one chip, and fall silent together."""
        is_inertial = self.sensor in ("gyro", "accelerometer")
        return is_inertial and self.effect == "silent" and not self.axis

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        adds = self.effect in ("offset", "spikes")
        if adds != bool(self.offset or self.velocity):
            raise ValueError('an offset and kind = "offset" or "spikes" need each other')
        if self.velocity and self.sensor != "gps":
            raise ValueError("velocity: only a GPS has one")
        if self.axis and adds:
            raise ValueError("axis: is for a stuck or silent sensor; an offset has its own three")
        if self.axis and self.sensor == "barometer":
            raise ValueError("axis: a barometer has none")
        return self


class Navigation(Section):
    latitude: Annotated[float, Number.like("EST_ORIGIN_LAT")] = 47.375
    longitude: Annotated[float, Number.like("EST_ORIGIN_LON")] = 8.5
    altitude: Annotated[float, Number(-300, 8000, "m")] = 500.0
    compass: Compass = Compass()
    barometer: Barometer = Barometer()
    gps: Gps = Gps()
    mocap: Mocap = Mocap()
    faults: Annotated[tuple[SensorFault, ...], Field(max_length=MAX_FAULTS)] = ()

    @property
    def origin(self) -> Triple:
        """Latitude, longitude and altitude, rounded as the firmware's parameters round them."""
        return (
            float(np.float32(self.latitude)),
            float(np.float32(self.longitude)),
            float(np.float32(self.altitude)),
        )

    @property
    def parameters(self) -> dict[str, float]:
        """The parameters of a vehicle that was calibrated here, and shares the world's origin."""
        north, east, down = self.compass.field
        latitude, longitude, altitude = self.origin
        iron_x, iron_y, iron_z = self.compass.hard_iron
        return {
            "EST_SOURCE": 1,  # the onboard estimator
            "EST_DECLINATION": atan2(east, north),
            "CAL_MAG_FIELD": hypot(north, east, down),
            "EST_ORIGIN_LAT": latitude,
            "EST_ORIGIN_LON": longitude,
            "EST_ORIGIN_ALT": altitude,
            "CAL_MAG_OFF_X": iron_x,
            "CAL_MAG_OFF_Y": iron_y,
            "CAL_MAG_OFF_Z": iron_z,
            # Each plant draws its own delays, and the firmware is told only the mean.
            "EST_BARO_DELAY": sum(self.barometer.delay) / 2,
            "EST_GPS_DELAY": sum(self.gps.delay) / 2,
            "EST_MOCAP_DELAY": sum(self.mocap.delay) / 2,
        }
