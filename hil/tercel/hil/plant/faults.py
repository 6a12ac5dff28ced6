"""Faults of the sensors: silence, an offset, spikes, or a reading that sticks."""

from typing import Any

import numpy as np

from tercel.core.table import ENUMS, INPUT
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.noise import Stream, new_stream, uniform
from tercel.hil.plant.vectors import Vector, add_scaled, store_fixed, vector
from tercel.hil.scenario.navigation import FAULT_KINDS, FAULTY_SENSORS, MAX_FAULTS, SensorFault

GYRO, ACCELEROMETER, COMPASS, BAROMETER, GPS, MOCAP = range(len(FAULTY_SENSORS))
_SILENT, _OFFSET, _SPIKES, _STUCK = range(len(FAULT_KINDS))
_FRESH_IMU = ENUMS["fresh"]["imu"]
_GYRO_UNIT, _ACCELEROMETER_UNIT = (2.0 ** INPUT.fields[n].q for n in ("gyro", "accelerometer"))

_FAULT = layout(
    sensor=int,
    fresh=int,  # the sensor's bit
    kind=int,
    start=float,
    end=float,
    whole=bool,
    axes=(int, (3,)),
    offset=3,
    velocity=3,
    share=float,
    stream=Stream,
    held=(np.int32, (7,)),  # the last sound sample, as the input record has it
)
FAULTS = layout(count=int, each=(_FAULT, (MAX_FAULTS,)))


def draw_faults(
    faults: Struct, wanted: tuple[SensorFault, ...], random: np.random.Generator
) -> None:
    faults["count"] = len(wanted)
    for slot, fault in zip(faults["each"], wanted, strict=False):
        slot["sensor"] = FAULTY_SENSORS.index(fault.sensor)
        slot["fresh"] = ENUMS["fresh"].get(fault.sensor, _FRESH_IMU)
        slot["kind"] = FAULT_KINDS.index(fault.effect)
        slot["start"], slot["end"] = fault.at, fault.at + fault.lasts
        slot["whole"] = fault.axis is None
        slot["axes"] = [fault.axis in (None, axis) for axis in "xyz"]
        slot["offset"], slot["velocity"] = fault.offset or 0, fault.velocity or 0
        slot["share"], slot["stream"] = fault.share, new_stream(random)


@kernel
def fault_effect(faults: Struct, world: Struct, sensor: int) -> tuple[bool, Vector, Vector]:
    """Whether a sensor still speaks, and what is added to its reading and to a GPS's velocity."""
    speaks, error, velocity = True, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    for i in range(faults.count):
        fault = faults.each[i]
        if fault.sensor != sensor or not fault.start <= world.time < fault.end:
            continue
        speaks &= not (fault.kind == _SILENT and fault.whole)
        size = 1.0
        if fault.kind == _SPIKES:
            chance = uniform(fault.stream, world.steps, -1.0, 1.0)
            size = chance / fault.share if abs(chance) < fault.share else 0.0
        error = add_scaled(error, size, vector(fault.offset))
        velocity = add_scaled(velocity, size, vector(fault.velocity))
    return speaks, error, velocity


@kernel
def _disturb_inertial(faults: Struct, world: Struct, sensor: int, inputs: Struct) -> None:
    """Both sensors are on one chip, and fall silent together."""
    speaks, error, _ = fault_effect(faults, world, sensor)
    if not speaks:
        inputs.fresh &= ~_FRESH_IMU
    if sensor == GYRO:
        store_fixed(inputs.gyro, add_scaled(vector(world.sensors.gyro), 1.0, error), _GYRO_UNIT)
    else:
        force = add_scaled(vector(world.sensors.accelerometer), 1.0, error)
        store_fixed(inputs.accelerometer, force, _ACCELEROMETER_UNIT)


@kernel
def _stick(fault: Struct, active: bool, place: int, axis: int, reading: int) -> int:
    if not active:
        fault.held[place] = reading
    if not active or not (fault.whole or fault.axes[axis] != 0):
        return reading
    return int(fault.held[place]) if fault.kind == _STUCK else 0


@kernel
def _stick_each(fault: Struct, active: bool, place: int, readings: Any) -> None:
    for i in range(len(readings)):
        readings[i] = _stick(fault, active, place + i, min(i, 2), readings[i])


@kernel
def _stick_sensor(fault: Struct, active: bool, inputs: Struct) -> None:
    if fault.sensor == GYRO:
        _stick_each(fault, active, 0, inputs.gyro)
    elif fault.sensor == ACCELEROMETER:
        _stick_each(fault, active, 0, inputs.accelerometer)
    elif fault.sensor == COMPASS:
        _stick_each(fault, active, 0, inputs.compass)
    elif fault.sensor == BAROMETER:
        inputs.pressure = _stick(fault, active, 0, 2, inputs.pressure)
    elif fault.sensor == GPS:
        _stick_each(fault, active, 0, inputs.gps_coordinates)
        inputs.gps_altitude = _stick(fault, active, 2, 2, inputs.gps_altitude)
        _stick_each(fault, active, 3, inputs.gps_velocity)
    else:
        _stick_each(fault, active, 0, inputs.mocap_position)
        if fault.whole:
            _stick_each(fault, active, 3, inputs.mocap_attitude)


@kernel
def spoil(faults: Struct, world: Struct, inputs: Struct) -> None:
    """On a finished input record. It may run more than once for a tick."""
    if faults.count == 0:
        return
    for sensor in range(ACCELEROMETER + 1):
        _disturb_inertial(faults, world, sensor, inputs)
    for i in range(faults.count):
        fault = faults.each[i]
        sticks = fault.kind == _STUCK or (fault.kind == _SILENT and not fault.whole)
        if sticks and inputs.fresh & fault.fresh:
            _stick_sensor(fault, fault.start <= world.time < fault.end, inputs)
