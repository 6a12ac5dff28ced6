"""Torques that the controller is not told about."""

from math import pi, sqrt

import numpy as np

from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.noise import Stream, lag_gain, new_stream, normals, uniform, unit_drive
from tercel.hil.plant.vectors import Vector, vector
from tercel.hil.scenario import MAX_KICKS, Scenario

_SLOW_LAG, _FAST_LAG = 0.5, 0.03  # s, of the turbulence

_KICK = layout(start=float, end=float, torque=3)
TORQUES = layout(
    step_stream=Stream,
    step_size=3,
    step_every=2,
    steps_drawn=int,
    step=3,
    next_step_at=3,
    turn_cosine=3,  # of the sine's angle in one step
    turn_sine=3,
    cosine=3,
    sine=3,
    turbulence_stream=Stream,
    slow_gain=float,
    fast_gain=float,
    drive=3,
    slow=3,
    turbulence=3,
    imbalance=3,  # per newton of thrust
    flapping=2,  # per newton of thrust and m/s
    inverse_weight=float,
    kick_count=int,
    kicks=(_KICK, (MAX_KICKS,)),
    total=3,
)


def draw_torques(
    torques: Struct, scenario: Scenario, random: np.random.Generator, step: float
) -> None:
    wanted, weight = scenario.torques, scenario.airframe.weight
    limits = scenario.airframe.torque_limits
    unit = limits * (1, 1, wanted.yaw)
    torques["step_stream"], torques["turbulence_stream"] = new_stream(random), new_stream(random)
    torques["step_size"], torques["step_every"] = wanted.steps * unit, wanted.steps_every
    torques["next_step_at"] = random.uniform(*wanted.steps_every, 3)

    turn = np.exp(2j * pi * step * random.uniform(*wanted.sine_frequency, 3))
    phasor = wanted.sine * unit * np.exp(2j * pi * random.uniform(size=3))
    torques["turn_cosine"], torques["turn_sine"] = turn.real, turn.imag
    torques["cosine"], torques["sine"] = phasor.real, phasor.imag

    torques["slow_gain"] = lag_gain(step, _SLOW_LAG)
    torques["fast_gain"] = lag_gain(step, _FAST_LAG)
    before_fast_lag = wanted.turbulence * unit * sqrt(1 + _FAST_LAG / _SLOW_LAG)
    torques["drive"] = before_fast_lag * unit_drive(torques["slow_gain"])

    torques["imbalance"] = wanted.imbalance * unit * random.uniform(-1, 1, 3) / weight
    torques["flapping"] = limits[:2] * random.uniform(*wanted.flapping) / weight
    torques["inverse_weight"] = 1 / weight
    torques["kick_count"] = len(scenario.faults.kicks)
    for i, kick in enumerate(scenario.faults.kicks):
        torques["kicks"][i] = kick.at, kick.at + kick.lasts, limits * kick.torque


@kernel
def _draw_step(torques: Struct, axis: int) -> None:
    stream, count, every = torques.step_stream, torques.steps_drawn, torques.step_every
    torques.step[axis] = torques.step_size[axis] * uniform(stream, 2 * count, -1.0, 1.0)
    torques.next_step_at[axis] += uniform(stream, 2 * count + 1, every[0], every[1])
    torques.steps_drawn += 1


@kernel
def disturb(torques: Struct, world: Struct, thrust: float, airspeed: Vector) -> Vector:
    white, total = normals(torques.turbulence_stream, world.steps, 1.0), torques.total
    # A vehicle that stands with its rotors stopped is left in peace.
    exposure = min(1.0, 4 * thrust * torques.inverse_weight)
    for i in range(3):
        if world.time >= torques.next_step_at[i]:
            _draw_step(torques, i)
        cosine, sine = torques.cosine[i], torques.sine[i]
        torques.cosine[i] = cosine * torques.turn_cosine[i] - sine * torques.turn_sine[i]
        torques.sine[i] = sine * torques.turn_cosine[i] + cosine * torques.turn_sine[i]
        torques.slow[i] += torques.drive[i] * white[i] - torques.slow_gain * torques.slow[i]
        torques.turbulence[i] += torques.fast_gain * (torques.slow[i] - torques.turbulence[i])
        scripted = torques.step[i] + sine + torques.turbulence[i]
        total[i] = exposure * scripted + thrust * torques.imbalance[i]
    # The rotor discs flap back, away from the motion.
    total[0] -= thrust * torques.flapping[0] * airspeed[1]
    total[1] += thrust * torques.flapping[1] * airspeed[0]
    for k in range(torques.kick_count):
        kick = torques.kicks[k]
        if kick.start <= world.scenario_time < kick.end:
            for i in range(3):
                total[i] += kick.torque[i]
    return vector(total)
