"""The gyro and accelerometer, and the external attitude, velocity and position.

The IMU is sampled in each step. A loop below 1 kHz gets the mean of its tick's samples, as a driver
would give it. The attitude's error is the gyro's noise and vibration through a leaky integrator.
"""

import numpy as np

from tercel.core.table import ENUMS, INPUT
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.modes import mode_rates
from tercel.hil.plant.noise import Stream, new_stream, normals
from tercel.hil.plant.vectors import (
    Vector,
    add,
    add_scaled,
    quaternion,
    store,
    store_fixed,
    turn,
    vector,
)
from tercel.hil.scenario import Scenario

_GYRO_ONE = 2.0 ** INPUT.fields["gyro"].q
_ACCELEROMETER_ONE = 2.0 ** INPUT.fields["accelerometer"].q
_ATTITUDE_ONE = 2.0 ** INPUT.fields["attitude"].q
_VELOCITY_ONE = 2.0 ** INPUT.fields["velocity"].q
_POSITION_ONE = 2.0 ** INPUT.fields["position"].q
_FRESH_IMU = ENUMS["fresh"]["imu"]
_ATTITUDE_LEAK = 1.0  # 1/s

SENSORS = layout(
    gyro_stream=Stream,
    accelerometer_stream=Stream,
    velocity_stream=Stream,
    position_stream=Stream,
    # Standard deviations.
    gyro_noise=float,
    accelerometer_noise=float,
    velocity_noise=float,
    position_noise=float,
    gyro_bias=3,
    accelerometer_bias=3,
    attitude_error=3,  # rad, of the external attitude
    gyro=3,  # the mean of this tick's samples
    accelerometer=3,
)


def draw_sensors(world: Struct, scenario: Scenario, random: np.random.Generator) -> None:
    sensors = world["sensors"]
    settings = scenario.sensors
    for name in ("gyro", "accelerometer", "velocity", "position"):
        sensors[f"{name}_stream"] = new_stream(random)
        sensors[f"{name}_noise"] = getattr(settings, f"{name}_noise")
    for name in ("gyro", "accelerometer"):
        sensors[f"{name}_bias"] = getattr(settings, f"{name}_bias") * random.uniform(-1, 1, 3)


@kernel
def sample_imu(world: Struct, vibration: Vector, weight: float) -> None:
    """Takes a sample under the rotors' waves, which has this weight in the tick's running mean."""
    sensors = world.sensors
    body = world.body
    noise = normals(sensors.gyro_stream, world.steps, sensors.gyro_noise)
    noise = add_scaled(noise, world.vibration.gyro, vibration)
    error = vector(sensors.attitude_error)
    drift = add_scaled(noise, -_ATTITUDE_LEAK, error)
    store(sensors.attitude_error, add_scaled(error, world.step, drift))
    # The chip's filter delays by about a step, over which the acceleration was constant.
    delay = world.outputs.gyro_delay
    rates = add_scaled(vector(body.rates), -delay, vector(body.angular_acceleration))
    rates = add(rates, mode_rates(world.modes))
    gyro = add(rates, add(noise, vector(sensors.gyro_bias)))

    # With its axes rotated, the same vibration is out of phase with the gyro's on each axis.
    rotated = vibration[1], vibration[2], vibration[0]
    noise = normals(sensors.accelerometer_stream, world.steps, sensors.accelerometer_noise)
    noise = add_scaled(noise, world.vibration.accelerometer, rotated)
    force = add(vector(body.specific_force), add(noise, vector(sensors.accelerometer_bias)))
    for i in range(3):
        sensors.gyro[i] = weight * gyro[i] + (1 - weight) * sensors.gyro[i]
        sensors.accelerometer[i] = weight * force[i] + (1 - weight) * sensors.accelerometer[i]


@kernel
def report_sensors(world: Struct, inputs: Struct) -> None:
    """Writes the IMU and the external state into an input record, and changes nothing else."""
    sensors = world.sensors
    body = world.body
    inputs.fresh = _FRESH_IMU
    store_fixed(inputs.gyro, vector(sensors.gyro), _GYRO_ONE)
    store_fixed(inputs.accelerometer, vector(sensors.accelerometer), _ACCELEROMETER_ONE)
    attitude = turn(quaternion(body.attitude), vector(sensors.attitude_error))
    store_fixed(inputs.attitude, attitude, _ATTITUDE_ONE)
    noise = normals(sensors.velocity_stream, world.steps, sensors.velocity_noise)
    store_fixed(inputs.velocity, add(vector(body.velocity), noise), _VELOCITY_ONE)
    noise = normals(sensors.position_stream, world.steps, sensors.position_noise)
    store_fixed(inputs.position, add(vector(body.position), noise), _POSITION_ONE)
