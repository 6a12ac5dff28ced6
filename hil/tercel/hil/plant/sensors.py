"""The gyro and accelerometer, and the external attitude, velocity and position.

Inertial samples are taken every step and averaged over a tick. The attitude's error is the
gyro's noise and vibration through a leaky integrator.
"""

from math import pi, sqrt

import numpy as np

from tercel.airframe import MAX_ROTORS
from tercel.core.table import ENUMS, INPUT
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.noise import Stream, new_stream, normals
from tercel.hil.plant.vectors import (
    ZERO,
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
_ROTOR_DETUNING = 0.04  # how far apart the rotors' frequencies may be, so that they beat

# One turn of a rotor shakes the frame at its own frequency, and half as hard at twice that.
_WAVE_BITS = 10
_WAVE_SHIFT = np.uint64(64 - _WAVE_BITS)
_ANGLES = 2 * pi * np.arange(2**_WAVE_BITS) / 2**_WAVE_BITS
_WAVE = (np.sin(_ANGLES) + 0.5 * np.sin(2 * _ANGLES)).astype(np.float32)
# A phase has 2^64 to the turn, so it wraps by itself. It advances in its upper 32 bits.
_TURN = 2.0**32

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
    # Amplitudes, for each rotor.
    gyro_vibration=float,
    accelerometer_vibration=float,
    gyro_bias=3,
    accelerometer_bias=3,
    phase=(np.uint64, (MAX_ROTORS,)),  # of each rotor's vibration in roll
    pitch_phase=(np.uint64, (MAX_ROTORS,)),  # how far that in pitch is ahead of it
    yaw_phase=(np.uint64, (MAX_ROTORS,)),
    phase_rate=MAX_ROTORS,  # per step, at top speed
    # The frame's bending mode, in roll and pitch. Only the gyro feels it.
    mode_gain=float,
    mode_stiffness=2,
    mode_damping=2,
    mode_angle=2,
    mode_rate=2,
    attitude_error=3,  # rad, of the external attitude
    gyro=3,  # the mean of this tick's samples
    accelerometer=3,
)


def draw_sensors(world: Struct, scenario: Scenario, random: np.random.Generator) -> None:
    sensors = world["sensors"]
    rotors = world["rotors"]
    step = world["step"]
    settings = scenario.sensors
    for name in ("gyro", "accelerometer", "velocity", "position"):
        sensors[f"{name}_stream"] = new_stream(random)
        sensors[f"{name}_noise"] = getattr(settings, f"{name}_noise")
    for name in ("gyro", "accelerometer"):
        sensors[f"{name}_bias"] = getattr(settings, f"{name}_bias") * random.uniform(-1, 1, 3)
        # The root makes any number of rotors shake as hard as four.
        amplitude = getattr(settings, f"{name}_vibration") * sqrt(4 / rotors["count"])
        sensors[f"{name}_vibration"] = amplitude
    for name in ("phase", "pitch_phase", "yaw_phase"):
        sensors[name] = random.integers(2**64, size=MAX_ROTORS, dtype=np.uint64)
    detuning = 1 + _ROTOR_DETUNING * random.uniform(-1, 1, MAX_ROTORS)
    sensors["phase_rate"] = detuning * rotors["speed_max"] * step * _TURN / (2 * pi)

    mode = scenario.airframe.frame_mode
    frequencies = 2 * pi * mode.frequency * random.uniform(*scenario.spread.frame_mode, 2)
    sensors["mode_gain"] = mode.gain
    # The frequency is prewarped, so that the stepped oscillator rings at the true one.
    sensors["mode_stiffness"] = (2 * np.sin(frequencies * step / 2) / step) ** 2
    sensors["mode_damping"] = mode.damping * frequencies * step


@kernel
def _step_vibration(sensors: Struct, rotors: Struct) -> Vector:
    """Turns each rotor by a step, and returns the sum of their waves on three axes."""
    x = y = z = 0.0
    for i in range(rotors.count):
        speed = rotors.speed[i]
        advance = np.uint64(int(sensors.phase_rate[i] * speed)) << np.uint64(32)
        phase = sensors.phase[i] + advance
        sensors.phase[i] = phase
        strength = min(1.0, 10 * speed)  # A rotor that has stopped does not shake.
        x += strength * _WAVE[phase >> _WAVE_SHIFT]
        y += strength * _WAVE[(phase + sensors.pitch_phase[i]) >> _WAVE_SHIFT]
        z += strength * _WAVE[(phase + sensors.yaw_phase[i]) >> _WAVE_SHIFT]
    return x, y, z


@kernel
def step_frame_mode(sensors: Struct, body: Struct, rotor_torque: Vector, step: float) -> None:
    """Advances the bending mode, by the leapfrog method.

    From torque to gyro, it turns 1 / (J s) into (1 / s + gain s / (s^2 + 2 zeta w s + w^2)) / J.
    """
    if sensors.mode_gain == 0:
        return
    for i in range(2):
        rate = sensors.mode_rate[i]
        damping = sensors.mode_damping[i]
        angle = sensors.mode_angle[i] + 0.5 * step * rate
        drive = sensors.mode_gain * rotor_torque[i] * body.inverse_inertia[i]
        change = step * (drive - sensors.mode_stiffness[i] * angle)
        sensors.mode_rate[i] = (rate * (1 - damping) + change) / (1 + damping)
        sensors.mode_angle[i] = angle + 0.5 * step * sensors.mode_rate[i]


@kernel
def sample_imu(world: Struct, weight: float) -> None:
    """Takes a sample of the inertial sensors, which has this weight in the tick's running mean."""
    sensors = world.sensors
    body = world.body
    vibration = _step_vibration(sensors, world.rotors) if world.steps > 0 else ZERO
    noise = normals(sensors.gyro_stream, world.steps, sensors.gyro_noise)
    noise = add_scaled(noise, sensors.gyro_vibration, vibration)
    error = vector(sensors.attitude_error)
    drift = add_scaled(noise, -_ATTITUDE_LEAK, error)
    store(sensors.attitude_error, add_scaled(error, world.step, drift))
    rates = add(vector(body.rates), (sensors.mode_rate[0], sensors.mode_rate[1], 0.0))
    gyro = add(rates, add(noise, vector(sensors.gyro_bias)))

    # With its axes rotated, the same vibration is out of phase with the gyro's on each axis.
    rotated = vibration[1], vibration[2], vibration[0]
    noise = normals(sensors.accelerometer_stream, world.steps, sensors.accelerometer_noise)
    noise = add_scaled(noise, sensors.accelerometer_vibration, rotated)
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
