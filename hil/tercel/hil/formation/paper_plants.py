"""The two papers' own plants, stepped once a round: an identified quadrotor and a planar wing."""

from functools import cache
from math import atan, atan2, cos, floor, hypot, pi, sin, tan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.constants import GRAVITY
from tercel.core.members import MEMBER, STEP_RATE
from tercel.hil.formation.design import IDENTIFIED_HEIGHT, IDENTIFIED_PITCH, IDENTIFIED_ROLL
from tercel.hil.formation.scenario import Formation
from tercel.hil.kernels import Struct, compiled, kernel, layout
from tercel.hil.plant.noise import Stream, generator, lag_gain, new_stream, normals, unit_drive
from tercel.hil.plant.noise import uniform as uniform_noise
from tercel.reference.wing.paper import speed_drift, turn_drift

_STEP = 1 / STEP_RATE
_Q16 = 2.0**16
_Q29 = 2.0**29
_DRAG = 0.3  # 1/s
_GUST_TIME = 2.0  # s
_LEAST_AIRSPEED = 0.4  # m/s: the model is singular at 0
_DRAWS_PER_ROUND = 8
"""Each random draw has its own number in a vehicle's stream, and a round takes this many."""

_speed_drift = kernel(speed_drift)
_turn_drift = kernel(turn_drift)

INPUT_AND_OUTPUT = MEMBER[["input", "output"]]
"""Numba cannot type the whole of MEMBER, so the kernel sees only these two fields."""

VEHICLE = layout(
    wing=bool,
    stream=Stream,
    clock=float,  # microseconds
    clock_step=float,
    noise=4,  # position, velocity, airspeed, heading
    wind=2,
    gust_size=float,
    gust_gain=float,
    gust_drive=float,
    sink=float,
    command_noise=float,
    drift=float,
    lag_gains=2,
    models=9,  # pitch, roll and height
    position=3,
    velocity=3,
    gust=3,
    tilt=2,  # toward north and east
    tilt_rate=2,
    airspeed=float,
    heading=float,
    actuators=2,  # rate of airspeed, bank
)


def draw_vehicles(
    formation: Formation, seed: int, positions: NDArray[np.float64], velocity: NDArray[np.float64]
) -> NDArray[np.void]:
    """Draws each vehicle's state. A quadrotor starts at rest, and a wing at `velocity`."""
    random = generator(seed, "vehicles")
    count = formation.count
    speed = random.uniform(*formation.wind.speed)
    towards = random.uniform(*formation.wind.towards)
    wind = speed * np.array([cos(towards), sin(towards)])

    rows = np.zeros(count, VEHICLE)
    rows["position"] = positions
    rows["wind"] = wind
    rows["models"] = IDENTIFIED_PITCH + IDENTIFIED_ROLL + IDENTIFIED_HEIGHT
    rows["stream"] = [new_stream(random) for _ in range(count)]
    rows["clock"] = random.uniform(0, 2**32, count)
    clock_drifts = formation.radio.clock_drift * random.uniform(-1, 1, count)
    rows["clock_step"] = 1e6 * _STEP * (1 + clock_drifts)
    sensors = formation.sensors
    rows["noise"] = [
        sensors.position_noise,
        sensors.velocity_noise,
        sensors.airspeed_noise,
        sensors.heading_noise,
    ]
    gust_gain = lag_gain(_STEP, _GUST_TIME)
    rows["gust"] = random.normal(size=(count, 3))
    rows["gust_size"] = formation.disturbances.gusts
    rows["gust_gain"] = gust_gain
    rows["gust_drive"] = unit_drive(gust_gain)
    rows["sink"] = formation.disturbances.sink
    rows["command_noise"] = formation.disturbances.command_noise
    if formation.plant == "wing":
        north, east = velocity[:2] - wind
        lags = (formation.wing.speed_lag, formation.wing.bank_lag)
        rows["wing"] = True
        rows["drift"] = formation.wing.drift
        rows["velocity"] = (*velocity[:2], 0)
        rows["airspeed"] = hypot(north, east)
        rows["heading"] = atan2(east, north)
        rows["lag_gains"] = [lag_gain(_STEP, lag) if lag else 1 for lag in lags]
    return rows


@kernel
def _move_quadrotor(quad: Struct, command: Any) -> None:
    """The commanded acceleration becomes a tilt, which the paper's identified loops follow."""
    models = quad.models
    gust = quad.gust_size
    push = command[2] / _Q16 + quad.sink + 0.1 * gust * quad.gust[2]
    down = models[8] * push - models[6] * quad.velocity[2] - models[7] * quad.position[2]
    lift = GRAVITY - down
    pitch_command = atan(command[0] / _Q16 / lift)
    wanted = pitch_command, atan(command[1] / _Q16 * cos(pitch_command) / lift)
    thrust = lift * tan(quad.tilt[0]), lift * tan(quad.tilt[1]) / cos(quad.tilt[0])
    for i in range(2):
        air = quad.wind[i] + 0.5 * gust * quad.gust[i] - quad.velocity[i]
        quad.velocity[i] += _STEP * (thrust[i] + _DRAG * air)
        a1, a2, a3 = models[3 * i], models[3 * i + 1], models[3 * i + 2]
        quad.tilt_rate[i] += _STEP * (a3 * wanted[i] - a1 * quad.tilt_rate[i] - a2 * quad.tilt[i])
        quad.tilt[i] += _STEP * quad.tilt_rate[i]
    quad.velocity[2] += _STEP * down


@kernel
def _move_wing(wing: Struct, output: Struct, draw: int) -> None:
    """Airspeed and heading follow lagged commands, plus the paper's unknown dynamics."""
    actuators = wing.actuators
    speed = wing.airspeed
    gust = wing.gust_size
    actuators[0] += wing.lag_gains[0] * (output.speed_rate / _Q16 - actuators[0])
    actuators[1] += wing.lag_gains[1] * (output.bank / _Q29 - actuators[1])
    gain = actuators[0] * (1 + normals(wing.stream, draw, wing.command_noise)[0])
    turn = GRAVITY * tan(actuators[1]) / speed
    turn *= 1 + wing.command_noise * uniform_noise(wing.stream, draw + 1, -1.0, 1.0)
    gain += wing.drift * _speed_drift(speed) + 0.1 * gust * wing.gust[0]
    turn += wing.drift * _turn_drift(speed, wing.heading) + 0.01 * gust * wing.gust[1]
    wing.airspeed = max(speed + _STEP * gain, _LEAST_AIRSPEED)
    wing.heading += _STEP * turn
    wing.velocity[0] = wing.airspeed * cos(wing.heading) + wing.wind[0]
    wing.velocity[1] = wing.airspeed * sin(wing.heading) + wing.wind[1]


@kernel
def _to_fixed(value: float, scale: float) -> int:
    """Rounds to a fixed-point value that fits 32 bits."""
    return floor(min(max(value * scale, -2e9), 2e9) + 0.5)


@kernel
def _sense(vehicle: Struct, sensed: Struct, draw: int) -> None:
    position = normals(vehicle.stream, draw, vehicle.noise[0])
    velocity = normals(vehicle.stream, draw + 1, vehicle.noise[1])
    air = normals(vehicle.stream, draw + 2, 1.0)
    for i in range(3):
        sensed.position[i] = _to_fixed(vehicle.position[i] + position[i], _Q16)
        sensed.velocity[i] = _to_fixed(vehicle.velocity[i] + velocity[i], _Q16)
    heading = vehicle.heading + vehicle.noise[3] * air[1]
    sensed.airspeed = _to_fixed(vehicle.airspeed + vehicle.noise[2] * air[0], _Q16) * vehicle.wing
    sensed.heading = _to_fixed((heading + pi) % (2 * pi) - pi, _Q29) * vehicle.wing
    sensed.clock = floor(vehicle.clock)
    sensed.airborne = 1
    sensed.engaged = 1


def _advance(vehicles: Any, members: Any, now: int) -> None:
    """Brings each vehicle to round `now`, under its member's command, and senses it."""
    for index in range(len(vehicles)):
        vehicle = vehicles[index]
        member = members[index]
        draw = _DRAWS_PER_ROUND * now
        if now > 0:
            white = normals(vehicle.stream, draw + 3, vehicle.gust_drive)
            for i in range(3):
                vehicle.gust[i] += white[i] - vehicle.gust_gain * vehicle.gust[i]
                vehicle.position[i] += 0.5 * _STEP * vehicle.velocity[i]
            if vehicle.wing:
                _move_wing(vehicle, member.output, draw + 4)
            else:
                _move_quadrotor(vehicle, member.output.acceleration)
            for i in range(3):
                vehicle.position[i] += 0.5 * _STEP * vehicle.velocity[i]
            vehicle.clock += vehicle.clock_step
        _sense(vehicle, member.input, draw)


@cache
def compiled_advance() -> Any:
    return compiled(_advance, np.zeros(1, VEHICLE), np.zeros(1, INPUT_AND_OUTPUT), 0)
