"""A scenario's [navigation] section: the sensors of the onboard estimator, and where on Earth.

docs/estimator.md describes each key.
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
    """One axis that is silent reads zero. Spikes are of any size up to the offset, either way."""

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
        return self.kind or ("offset" if self.offset or self.velocity else "silent")

    @property
    def silences_imu(self) -> bool:
        """The gyro and accelerometer are one chip, and fall silent together."""
        return (
            self.sensor in ("gyro", "accelerometer") and self.effect == "silent" and not self.axis
        )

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
        latitude, longitude, altitude = map(
            np.float32, (self.latitude, self.longitude, self.altitude)
        )
        return float(latitude), float(longitude), float(altitude)

    @property
    def parameters(self) -> dict[str, float]:
        """Those of a vehicle that was calibrated here, and shares the scenario's world frame."""
        north, east, down = self.compass.field
        delays = {"BARO": self.barometer.delay, "GPS": self.gps.delay, "MOCAP": self.mocap.delay}
        return {
            "EST_SOURCE": 1,
            "EST_DECLINATION": atan2(east, north),
            "CAL_MAG_FIELD": hypot(north, east, down),
            **{
                f"EST_ORIGIN_{n}": x
                for n, x in zip(("LAT", "LON", "ALT"), self.origin, strict=True)
            },
            **{f"CAL_MAG_OFF_{n}": x for n, x in zip("XYZ", self.compass.hard_iron, strict=True)},
            **{f"EST_{n}_DELAY": sum(span) / 2 for n, span in delays.items()},
        }
