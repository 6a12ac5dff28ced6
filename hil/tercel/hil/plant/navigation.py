"""The compass, barometer, GPS and motion capture that the onboard estimator flies on."""

from math import cos, pi, radians, sin, sqrt

import numpy as np

from tercel.core.constants import GRAVITY
from tercel.core.table import ENUMS, INPUT
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.faults import BAROMETER, COMPASS, GPS, MOCAP, fault_effect
from tercel.hil.plant.noise import Stream, lag_gain, new_stream, normals, unit_drive
from tercel.hil.plant.vectors import (
    Vector,
    add,
    add_scaled,
    conjugate,
    dot,
    quaternion,
    rotate,
    store,
    store_fixed,
    subtract,
    turn,
    vector,
)
from tercel.hil.scenario import Scenario
from tercel.hil.scenario.navigation import MAX_DELAY, SENSOR_NAMES

_COMPASS, _BAROMETER, _GPS, _MOCAP = (ENUMS["fresh"][name] for name in SENSOR_NAMES)
_COMPASS_UNIT, _PRESSURE_UNIT, _POSITION_UNIT, _ATTITUDE_UNIT = (
    2.0 ** INPUT.fields[name].q
    for name in ("compass", "pressure", "mocap_position", "mocap_attitude")
)
_STEPS_PER_DEGREE = 1e7
_WGS84_RADIUS, _WGS84_ECCENTRICITY_SQUARED = 6378137.0, 6.69437999014e-3
_FIX, _SATELLITES = 3, 14
_WEATHER = 100.0  # m by which the pressure altitude may differ from the true one
_MEMORY = 1 << int(2000 * MAX_DELAY).bit_length()  # steps

_INSTRUMENT = layout(rate=float, delay=int, noise=float, stream=Stream)  # delay in steps
_DRIFT = layout(gain=float, drive=3, stream=Stream, value=3)
_PAST = layout(position=3, velocity=3, attitude=4)

NAVIGATION = layout(
    enabled=bool,
    loop_rate=float,
    compass=_INSTRUMENT,
    barometer=_INSTRUMENT,
    gps=_INSTRUMENT,
    mocap=_INSTRUMENT,
    earth_field=3,
    hard_iron=3,
    motor_field=3,  # with every rotor at its top speed
    barometer_level=float,
    barometer_drift=_DRIFT,
    airflow=float,
    gps_drift=_DRIFT,
    gps_velocity_stream=Stream,
    gps_velocity_noise=float,
    gps_accuracy=3,
    origin=3,  # in the input record's units
    steps_per_metre=2,
    mocap_attitude_stream=Stream,
    mocap_attitude_noise=float,
    past=(_PAST, (_MEMORY,)),
)


def _draw_drift(
    drift: Struct, deviations: Vector, lag: float, random: np.random.Generator, step: float
) -> None:
    gain = drift["gain"] = lag_gain(step, lag)
    drift["drive"] = unit_drive(gain) * np.array(deviations)
    drift["stream"], drift["value"] = new_stream(random), deviations * random.normal(size=3)


def _place_origin(navigation: Struct, latitude: float, longitude: float, altitude: float) -> None:
    squash = 1 - _WGS84_ECCENTRICITY_SQUARED * sin(radians(latitude)) ** 2
    meridian = _WGS84_RADIUS * (1 - _WGS84_ECCENTRICITY_SQUARED) / squash**1.5
    parallel = _WGS84_RADIUS * cos(radians(latitude)) / sqrt(squash)
    navigation["steps_per_metre"] = _STEPS_PER_DEGREE * 180 / pi / np.array([meridian, parallel])
    navigation["origin"] = (
        latitude * _STEPS_PER_DEGREE,
        longitude * _STEPS_PER_DEGREE,
        altitude * 1e3,
    )


def draw_navigation(
    navigation: Struct, scenario: Scenario, random: np.random.Generator, world: Struct
) -> None:
    """The body must already be in its place."""
    if scenario.estimator == "external":
        return
    wanted, step = scenario.navigation, world["step"]
    compass, barometer, gps = wanted.compass, wanted.barometer, wanted.gps
    navigation["enabled"], navigation["loop_rate"] = True, scenario.loop_rate
    for name in SENSOR_NAMES:
        sensor, instrument = getattr(wanted, name), navigation[name]
        instrument["rate"], instrument["noise"] = sensor.rate, sensor.noise
        instrument["delay"] = round(random.uniform(*sensor.delay) / step)
        instrument["stream"] = new_stream(random)
    navigation["gps" if scenario.estimator == "mocap" else "mocap"]["rate"] = 0

    navigation["earth_field"] = compass.field
    navigation["hard_iron"] = compass.hard_iron + compass.bias * random.uniform(-1, 1, 3)
    navigation["motor_field"] = compass.motors * random.uniform(-1, 1, 3)
    navigation["barometer_level"] = wanted.altitude + _WEATHER * random.uniform(-1, 1)
    navigation["airflow"] = barometer.airflow * random.uniform(-1, 1) / (2 * GRAVITY)
    drift = (barometer.drift, 0.0, 0.0)
    _draw_drift(navigation["barometer_drift"], drift, barometer.drift_time, random, step)
    drift = (gps.drift, gps.drift, 2 * gps.drift)
    _draw_drift(navigation["gps_drift"], drift, gps.drift_time, random, step)
    navigation["gps_velocity_noise"] = gps.velocity_noise
    navigation["gps_velocity_stream"] = new_stream(random)
    error = np.hypot(gps.drift, gps.noise)
    navigation["gps_accuracy"] = 2 * error, 4 * error, 3 * gps.velocity_noise
    _place_origin(navigation, *wanted.origin)
    navigation["mocap_attitude_noise"] = wanted.mocap.attitude_noise
    navigation["mocap_attitude_stream"] = new_stream(random)

    for state in ("position", "velocity", "attitude"):
        navigation["past"][state] = world["body"][state]


@kernel
def _wander(drift: Struct, steps: int) -> None:
    white = normals(drift.stream, steps, 1.0)
    for i in range(3):
        drift.value[i] += drift.drive[i] * white[i] - drift.gain * drift.value[i]


@kernel
def remember(navigation: Struct, body: Struct, steps: int) -> None:
    """After every step."""
    if not navigation.enabled:
        return
    past = navigation.past[steps % _MEMORY]
    store(past.position, vector(body.position))
    store(past.velocity, vector(body.velocity))
    store(past.attitude, quaternion(body.attitude))
    _wander(navigation.barometer_drift, steps)
    _wander(navigation.gps_drift, steps)


@kernel
def _read(world: Struct, instrument: Struct, sensor: int) -> tuple[bool, Vector, int]:
    """Whether there is a new sample, its noise and faults, and where in `past` its state is."""
    navigation = world.navigation
    tick, rate = world.steps // world.steps_per_tick, instrument.rate
    fresh = tick * rate // navigation.loop_rate != (tick - 1) * rate // navigation.loop_rate
    speaks, error, _ = fault_effect(world.faults, world, sensor)
    error = add(normals(instrument.stream, world.steps, instrument.noise), error)
    return fresh and speaks, error, (world.steps - instrument.delay) % _MEMORY


@kernel
def _report_compass(navigation: Struct, world: Struct, inputs: Struct) -> None:
    fresh, error, then = _read(world, navigation.compass, COMPASS)
    past = navigation.past[then]
    inputs.fresh |= _COMPASS * fresh
    load = 0.0
    for i in range(world.rotors.count):
        load += world.rotors.speed[i] ** 2 / world.rotors.count
    field = rotate(conjugate(quaternion(past.attitude)), vector(navigation.earth_field))
    field = add_scaled(
        add(field, vector(navigation.hard_iron)), load, vector(navigation.motor_field)
    )
    store_fixed(inputs.compass, add(field, error), _COMPASS_UNIT * fresh)


@kernel
def _report_barometer(navigation: Struct, world: Struct, inputs: Struct) -> None:
    fresh, error, then = _read(world, navigation.barometer, BAROMETER)
    past = navigation.past[then]
    inputs.fresh |= _BAROMETER * fresh
    air = subtract(vector(past.velocity), vector(world.wind.velocity))
    height = navigation.barometer_level - past.position[2] - error[2]
    height += navigation.barometer_drift.value[0] + navigation.airflow * dot(air, air)
    pressure = 101325 * max(1 - height / 44330.77, 0.0) ** 5.25588 if fresh else 0.0
    inputs.pressure = round(min(pressure, 500e3) * _PRESSURE_UNIT)


@kernel
def _report_gps(navigation: Struct, world: Struct, inputs: Struct) -> None:
    fresh, error, then = _read(world, navigation.gps, GPS)
    past = navigation.past[then]
    inputs.fresh |= _GPS * fresh
    north, east, down = add(add(vector(past.position), error), vector(navigation.gps_drift.value))
    latitude = navigation.origin[0] + north * navigation.steps_per_metre[0]
    longitude = navigation.origin[1] + east * navigation.steps_per_metre[1]
    longitude = (longitude + 180 * _STEPS_PER_DEGREE) % (360 * _STEPS_PER_DEGREE)
    inputs.gps_fix, inputs.gps_satellites = _FIX * fresh, _SATELLITES * fresh
    inputs.gps_coordinates[0] = round(latitude) * fresh
    inputs.gps_coordinates[1] = round(longitude - 180 * _STEPS_PER_DEGREE) * fresh
    inputs.gps_altitude = round(navigation.origin[2] - 1e3 * down) * fresh
    noise = normals(navigation.gps_velocity_stream, world.steps, navigation.gps_velocity_noise)
    noise = add(noise, fault_effect(world.faults, world, GPS)[2])
    store_fixed(inputs.gps_velocity, add(vector(past.velocity), noise), 1e3 * fresh)
    store_fixed(inputs.gps_accuracy, vector(navigation.gps_accuracy), 1e3 * fresh)


@kernel
def _report_mocap(navigation: Struct, world: Struct, inputs: Struct) -> None:
    fresh, error, then = _read(world, navigation.mocap, MOCAP)
    past = navigation.past[then]
    inputs.fresh |= _MOCAP * fresh
    store_fixed(inputs.mocap_position, add(vector(past.position), error), _POSITION_UNIT * fresh)
    noise = normals(navigation.mocap_attitude_stream, world.steps, navigation.mocap_attitude_noise)
    store_fixed(
        inputs.mocap_attitude, turn(quaternion(past.attitude), noise), _ATTITUDE_UNIT * fresh
    )


@kernel
def report_navigation(navigation: Struct, world: Struct, inputs: Struct) -> None:
    """Puts these sensors in an input record in place of the external state. Changes nothing else.

    The fields of a sensor with no new sample are 0.
    """
    if not navigation.enabled:
        return
    inputs.attitude[:] = 0
    inputs.velocity[:] = 0
    inputs.position[:] = 0
    _report_compass(navigation, world, inputs)
    _report_barometer(navigation, world, inputs)
    _report_gps(navigation, world, inputs)
    _report_mocap(navigation, world, inputs)
