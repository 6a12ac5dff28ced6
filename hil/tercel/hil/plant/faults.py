"""Faults of the sensors: silence, an offset, spikes, or a reading that sticks."""

from typing import Any

import numpy as np

from tercel.core.table import ENUMS, INPUT
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.noise import Stream, new_stream, uniform
from tercel.hil.plant.vectors import ZERO, Vector, add, add_scaled, store_fixed, vector
from tercel.hil.scenario import Scenario
from tercel.hil.scenario.navigation import FAULT_KINDS, FAULTY_SENSORS, MAX_FAULTS

GYRO, ACCELEROMETER, COMPASS, BAROMETER, GPS, MOCAP = range(len(FAULTY_SENSORS))
_SILENT, _OFFSET, _SPIKES, _STUCK = range(len(FAULT_KINDS))
_FRESH_IMU = ENUMS["fresh"]["imu"]
_GYRO_ONE = 2.0 ** INPUT.fields["gyro"].q
_ACCELEROMETER_ONE = 2.0 ** INPUT.fields["accelerometer"].q
_Z = 2  # the axis that a pressure or an altitude counts as

_FAULT = layout(
    sensor=int,
    fresh=int,  # the sensor's bit in the input record's `fresh`
    kind=int,
    start=float,  # s
    end=float,  # s
    all_axes=bool,
    axes=(int, (3,)),  # 1 for each axis that is affected
    offset=3,  # added to the reading; for spikes, the largest
    velocity=3,  # the same for a GPS's velocity
    share=float,  # of the samples that have a spike
    stream=Stream,
    held=(np.int32, (7,)),  # the last good sample, as the input record has it
    holds=bool,  # whether there has been one; an injected fault begins without
)
FAULTS = layout(count=int, each=(_FAULT, (MAX_FAULTS,)))


def draw_faults(world: Struct, scenario: Scenario, random: np.random.Generator) -> None:
    if scenario.estimator == "external":
        return
    faults = world["faults"]
    faults["count"] = len(scenario.navigation.faults)
    for fault, settings in zip(faults["each"], scenario.navigation.faults, strict=False):
        fault["sensor"] = FAULTY_SENSORS.index(settings.sensor)
        fault["fresh"] = ENUMS["fresh"].get(settings.sensor, _FRESH_IMU)
        fault["kind"] = FAULT_KINDS.index(settings.effect)
        fault["start"] = settings.at
        fault["end"] = settings.at + settings.lasts
        fault["all_axes"] = settings.axis is None
        fault["axes"] = [settings.axis in (None, axis) for axis in "xyz"]
        fault["offset"] = settings.offset or 0
        fault["velocity"] = settings.velocity or 0
        fault["share"] = settings.share
        fault["stream"] = new_stream(random)


@kernel
def fault_effect(world: Struct, sensor: int) -> tuple[bool, Vector, Vector]:
    """Whether a sensor still reports, and what is added to its reading and to a GPS's velocity."""
    reporting = True
    error = ZERO
    velocity_error = ZERO
    for i in range(world.faults.count):
        fault = world.faults.each[i]
        if fault.sensor != sensor or not fault.start <= world.time < fault.end:
            continue
        if fault.kind == _SILENT and fault.all_axes:
            reporting = False
        size = 1.0
        if fault.kind == _SPIKES:
            # One number decides both whether there is a spike, and its size from -1 to 1.
            chance = uniform(fault.stream, world.steps, -1.0, 1.0)
            size = chance / fault.share if abs(chance) < fault.share else 0.0
        error = add_scaled(error, size, vector(fault.offset))
        velocity_error = add_scaled(velocity_error, size, vector(fault.velocity))
    return reporting, error, velocity_error


@kernel
def _apply_to_imu(world: Struct, inputs: Struct) -> None:
    gyro_reports, gyro_error, _ = fault_effect(world, GYRO)
    accelerometer_reports, accelerometer_error, _ = fault_effect(world, ACCELEROMETER)
    if not (gyro_reports and accelerometer_reports):  # They are on one chip.
        inputs.fresh &= ~_FRESH_IMU
    store_fixed(inputs.gyro, add(vector(world.sensors.gyro), gyro_error), _GYRO_ONE)
    force = add(vector(world.sensors.accelerometer), accelerometer_error)
    store_fixed(inputs.accelerometer, force, _ACCELEROMETER_ONE)


@kernel
def _freeze_value(fault: Struct, active: bool, slot: int, axis: int, reading: int) -> int:
    """A stuck axis repeats the value in this `slot` of `held`, and a silent one reads 0."""
    if not active or (fault.kind == _STUCK and not fault.holds):
        fault.held[slot] = reading
        return reading
    if fault.axes[axis] == 0:
        return reading
    return int(fault.held[slot]) if fault.kind == _STUCK else 0


@kernel
def _freeze_array(fault: Struct, active: bool, first_slot: int, readings: Any) -> None:
    for i in range(len(readings)):
        readings[i] = _freeze_value(fault, active, first_slot + i, min(i, _Z), readings[i])


@kernel
def _freeze_sensor(fault: Struct, active: bool, inputs: Struct) -> None:
    if fault.sensor == GYRO:
        _freeze_array(fault, active, 0, inputs.gyro)
    elif fault.sensor == ACCELEROMETER:
        _freeze_array(fault, active, 0, inputs.accelerometer)
    elif fault.sensor == COMPASS:
        _freeze_array(fault, active, 0, inputs.compass)
    elif fault.sensor == BAROMETER:
        inputs.pressure = _freeze_value(fault, active, 0, _Z, inputs.pressure)
    elif fault.sensor == GPS:
        _freeze_array(fault, active, 0, inputs.gps_coordinates)
        inputs.gps_altitude = _freeze_value(fault, active, 2, _Z, inputs.gps_altitude)
        _freeze_array(fault, active, 3, inputs.gps_velocity)
    else:
        _freeze_array(fault, active, 0, inputs.mocap_position)
        if fault.all_axes:
            _freeze_array(fault, active, 3, inputs.mocap_attitude)


@kernel
def apply_faults(world: Struct, inputs: Struct) -> None:
    """Corrupts an input record that the sensors have filled in.

    The navigation sensors have already added their offsets and spikes, through `fault_effect`.
    """
    if world.faults.count == 0:
        return
    _apply_to_imu(world, inputs)
    for i in range(world.faults.count):
        fault = world.faults.each[i]
        freezes = fault.kind == _STUCK or (fault.kind == _SILENT and not fault.all_axes)
        if freezes and inputs.fresh & fault.fresh:
            _freeze_sensor(fault, fault.start <= world.time < fault.end, inputs)
            fault.holds = True
