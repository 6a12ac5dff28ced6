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

_FRESH_COMPASS = ENUMS["fresh"]["compass"]
_FRESH_BAROMETER = ENUMS["fresh"]["barometer"]
_FRESH_GPS = ENUMS["fresh"]["gps"]
_FRESH_MOCAP = ENUMS["fresh"]["mocap"]
_COMPASS_ONE = 2.0 ** INPUT.fields["compass"].q
_PRESSURE_ONE = 2.0 ** INPUT.fields["pressure"].q
_POSITION_ONE = 2.0 ** INPUT.fields["mocap_position"].q
_ATTITUDE_ONE = 2.0 ** INPUT.fields["mocap_attitude"].q

# A GPS reports in 1e-7 degrees, mm and mm/s.
_COUNTS_PER_DEGREE = 1e7
_MM_PER_METRE = 1e3
_FIX_3D = 3
_SATELLITES = 14
_WGS84_RADIUS = 6378137.0  # m
_WGS84_ECCENTRICITY_SQUARED = 6.69437999014e-3

# The International Standard Atmosphere: p = p0 (1 - height / scale) ^ exponent.
_SEA_LEVEL_PRESSURE = 101325  # Pa
_ATMOSPHERE_SCALE = 44330.77  # m
_ATMOSPHERE_EXPONENT = 5.25588
_MAX_PRESSURE = 500e3  # Pa, so that a wild fault still fits the input record
_WEATHER_OFFSET = 100.0  # m by which the pressure altitude may differ from the true one

_MAX_STEP_RATE = 2000  # Hz
_HISTORY = 1 << int(_MAX_STEP_RATE * MAX_DELAY).bit_length()  # steps

_SENSOR = layout(
    rate=float,  # Hz; 0 if the vehicle does not have it
    delay=int,  # steps
    noise=float,  # standard deviation
    stream=Stream,
)
# A first-order Gauss-Markov process: white noise of deviation `drive` through a lag.
_DRIFT = layout(gain=float, drive=3, stream=Stream, value=3)
_STATE = layout(position=3, velocity=3, attitude=4)

NAVIGATION = layout(
    enabled=bool,
    loop_rate=float,
    compass=_SENSOR,
    barometer=_SENSOR,
    gps=_SENSOR,
    mocap=_SENSOR,
    earth_field=3,  # world frame
    hard_iron=3,  # body frame
    motor_field=3,  # with every rotor at its top speed
    barometer_level=float,  # m: the pressure altitude of the origin
    barometer_drift=_DRIFT,  # m; only the first component is used
    airflow=float,  # m of error in height per (m/s)^2 of airspeed
    gps_drift=_DRIFT,  # m
    gps_velocity_stream=Stream,
    gps_velocity_noise=float,
    gps_accuracy=3,  # what the receiver claims: horizontal, vertical and speed
    origin=3,  # latitude, longitude and altitude, in the GPS's units
    counts_per_metre=2,  # of latitude and longitude
    mocap_attitude_stream=Stream,
    mocap_attitude_noise=float,
    history=(_STATE, (_HISTORY,)),  # a ring of past states, which the delayed sensors read
)


def _draw_drift(
    drift: Struct, deviations: Vector, lag: float, random: np.random.Generator, step: float
) -> None:
    drift["gain"] = lag_gain(step, lag)
    drift["drive"] = unit_drive(drift["gain"]) * np.array(deviations)
    drift["stream"] = new_stream(random)
    drift["value"] = deviations * random.normal(size=3)


def _place_origin(navigation: Struct, latitude: float, longitude: float, altitude: float) -> None:
    """The world is the ellipsoid's tangent plane, so its radii of curvature give the scale."""
    factor = 1 - _WGS84_ECCENTRICITY_SQUARED * sin(radians(latitude)) ** 2
    meridian = _WGS84_RADIUS * (1 - _WGS84_ECCENTRICITY_SQUARED) / factor**1.5
    parallel = _WGS84_RADIUS * cos(radians(latitude)) / sqrt(factor)
    navigation["counts_per_metre"] = _COUNTS_PER_DEGREE * 180 / pi / np.array([meridian, parallel])
    navigation["origin"] = (
        latitude * _COUNTS_PER_DEGREE,
        longitude * _COUNTS_PER_DEGREE,
        altitude * _MM_PER_METRE,
    )


def pressure_altitude(pressure: float) -> float:
    """The height in metres at which the barometer reads so many pascals."""
    return _ATMOSPHERE_SCALE * (1 - (pressure / _SEA_LEVEL_PRESSURE) ** (1 / _ATMOSPHERE_EXPONENT))


def draw_navigation(world: Struct, scenario: Scenario, random: np.random.Generator) -> None:
    """Call it once the body is in its place, which becomes the sensors' whole past."""
    if scenario.estimator == "external":
        return
    navigation = world["navigation"]
    settings = scenario.navigation
    step = world["step"]
    navigation["enabled"] = True
    navigation["loop_rate"] = scenario.loop_rate
    for name in SENSOR_NAMES:
        sensor = getattr(settings, name)
        navigation[name]["rate"] = sensor.rate
        navigation[name]["noise"] = sensor.noise
        navigation[name]["delay"] = round(random.uniform(*sensor.delay) / step)
        navigation[name]["stream"] = new_stream(random)
    absent = "gps" if scenario.estimator == "mocap" else "mocap"
    navigation[absent]["rate"] = 0

    compass = settings.compass
    navigation["earth_field"] = compass.field
    navigation["hard_iron"] = compass.hard_iron + compass.bias * random.uniform(-1, 1, 3)
    navigation["motor_field"] = compass.motors * random.uniform(-1, 1, 3)

    barometer = settings.barometer
    navigation["barometer_level"] = settings.altitude + _WEATHER_OFFSET * random.uniform(-1, 1)
    navigation["airflow"] = barometer.airflow * random.uniform(-1, 1) / (2 * GRAVITY)
    drift = (barometer.drift, 0.0, 0.0)
    _draw_drift(navigation["barometer_drift"], drift, barometer.drift_time, random, step)

    gps = settings.gps
    drift = (gps.drift, gps.drift, 2 * gps.drift)
    _draw_drift(navigation["gps_drift"], drift, gps.drift_time, random, step)
    navigation["gps_velocity_noise"] = gps.velocity_noise
    navigation["gps_velocity_stream"] = new_stream(random)
    error = np.hypot(gps.drift, gps.noise)
    navigation["gps_accuracy"] = 2 * error, 4 * error, 3 * gps.velocity_noise
    _place_origin(navigation, *settings.origin)

    navigation["mocap_attitude_noise"] = settings.mocap.attitude_noise
    navigation["mocap_attitude_stream"] = new_stream(random)

    for field in ("position", "velocity", "attitude"):
        navigation["history"][field] = world["body"][field]


@kernel
def _step_drift(drift: Struct, steps: int) -> None:
    white = normals(drift.stream, steps, 1.0)
    for i in range(3):
        drift.value[i] += drift.drive[i] * white[i] - drift.gain * drift.value[i]


@kernel
def step_navigation(world: Struct) -> None:
    """Adds the body's new state to the history, and advances the sensors' drifts."""
    navigation = world.navigation
    if not navigation.enabled:
        return
    state = navigation.history[world.steps % _HISTORY]
    store(state.position, vector(world.body.position))
    store(state.velocity, vector(world.body.velocity))
    store(state.attitude, quaternion(world.body.attitude))
    _step_drift(navigation.barometer_drift, world.steps)
    _step_drift(navigation.gps_drift, world.steps)


@kernel
def _sample(world: Struct, sensor: Struct, index: int) -> tuple[bool, Vector, int]:
    """Whether there is a new sample, its noise and faults, and the row of `history` it measures."""
    navigation = world.navigation
    tick = world.steps // world.steps_per_tick
    samples = tick * sensor.rate // navigation.loop_rate
    samples_before = (tick - 1) * sensor.rate // navigation.loop_rate
    reporting, fault, _ = fault_effect(world, index)
    error = add(normals(sensor.stream, world.steps, sensor.noise), fault)
    row = (world.steps - sensor.delay) % _HISTORY
    return samples != samples_before and reporting, error, row


@kernel
def _report_compass(world: Struct, inputs: Struct) -> None:
    navigation = world.navigation
    fresh, error, row = _sample(world, navigation.compass, COMPASS)
    if not fresh:
        inputs.compass[:] = 0
        return
    inputs.fresh |= _FRESH_COMPASS
    past = navigation.history[row]
    power = 0.0  # The motors' field is taken to follow their thrust.
    for i in range(world.rotors.count):
        power += world.rotors.speed[i] ** 2 / world.rotors.count
    field = rotate(conjugate(quaternion(past.attitude)), vector(navigation.earth_field))
    field = add(field, vector(navigation.hard_iron))
    field = add_scaled(field, power, vector(navigation.motor_field))
    store_fixed(inputs.compass, add(field, error), _COMPASS_ONE)


@kernel
def _report_barometer(world: Struct, inputs: Struct) -> None:
    navigation = world.navigation
    fresh, error, row = _sample(world, navigation.barometer, BAROMETER)
    if not fresh:
        inputs.pressure = 0
        return
    inputs.fresh |= _FRESH_BAROMETER
    past = navigation.history[row]
    airspeed = subtract(vector(past.velocity), vector(world.wind.velocity))
    height = navigation.barometer_level - past.position[2] - error[2]
    height += navigation.barometer_drift.value[0] + navigation.airflow * dot(airspeed, airspeed)
    ratio = max(1 - height / _ATMOSPHERE_SCALE, 0.0) ** _ATMOSPHERE_EXPONENT
    inputs.pressure = round(min(_SEA_LEVEL_PRESSURE * ratio, _MAX_PRESSURE) * _PRESSURE_ONE)


@kernel
def _report_gps(world: Struct, inputs: Struct) -> None:
    navigation = world.navigation
    fresh, error, row = _sample(world, navigation.gps, GPS)
    if not fresh:
        inputs.gps_fix = 0
        inputs.gps_satellites = 0
        inputs.gps_coordinates[:] = 0
        inputs.gps_altitude = 0
        inputs.gps_velocity[:] = 0
        inputs.gps_accuracy[:] = 0
        return
    inputs.fresh |= _FRESH_GPS
    past = navigation.history[row]
    inputs.gps_fix = _FIX_3D
    inputs.gps_satellites = _SATELLITES
    north, east, down = add(add(vector(past.position), error), vector(navigation.gps_drift.value))
    latitude = navigation.origin[0] + north * navigation.counts_per_metre[0]
    longitude = navigation.origin[1] + east * navigation.counts_per_metre[1]
    half_turn = 180 * _COUNTS_PER_DEGREE
    longitude = (longitude + half_turn) % (2 * half_turn) - half_turn
    inputs.gps_coordinates[0] = round(latitude)
    inputs.gps_coordinates[1] = round(longitude)
    inputs.gps_altitude = round(navigation.origin[2] - _MM_PER_METRE * down)
    _, _, velocity_fault = fault_effect(world, GPS)
    noise = normals(navigation.gps_velocity_stream, world.steps, navigation.gps_velocity_noise)
    velocity = add(vector(past.velocity), add(noise, velocity_fault))
    store_fixed(inputs.gps_velocity, velocity, _MM_PER_METRE)
    store_fixed(inputs.gps_accuracy, vector(navigation.gps_accuracy), _MM_PER_METRE)


@kernel
def _report_mocap(world: Struct, inputs: Struct) -> None:
    navigation = world.navigation
    fresh, error, row = _sample(world, navigation.mocap, MOCAP)
    if not fresh:
        inputs.mocap_position[:] = 0
        inputs.mocap_attitude[:] = 0
        return
    inputs.fresh |= _FRESH_MOCAP
    past = navigation.history[row]
    store_fixed(inputs.mocap_position, add(vector(past.position), error), _POSITION_ONE)
    noise = normals(navigation.mocap_attitude_stream, world.steps, navigation.mocap_attitude_noise)
    store_fixed(inputs.mocap_attitude, turn(quaternion(past.attitude), noise), _ATTITUDE_ONE)


@kernel
def report_navigation(world: Struct, inputs: Struct) -> None:
    """Puts these sensors in an input record in place of the external state. Changes nothing else.

    The fields of a sensor with no new sample are 0.
    """
    if not world.navigation.enabled:
        return
    inputs.attitude[:] = 0
    inputs.velocity[:] = 0
    inputs.position[:] = 0
    _report_compass(world, inputs)
    _report_barometer(world, inputs)
    _report_gps(world, inputs)
    _report_mocap(world, inputs)
