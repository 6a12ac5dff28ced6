"""Torques that the controller is not told about."""

from math import pi, sqrt

import numpy as np

from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.body import Motion
from tercel.hil.plant.noise import Stream, lag_gain, new_stream, normals, uniform, unit_drive
from tercel.hil.plant.vectors import ZERO, Vector, Wrench, vector
from tercel.hil.scenario import MAX_KICKS, Scenario

# The turbulence is white noise through these two lags in turn.
_SLOW_LAG = 0.5  # s
_FAST_LAG = 0.03  # s

_KICK = layout(start=float, end=float, torque=3)
# Torques are in N m, about the body's axes.
TORQUES = layout(
    # Random steps.
    step_stream=Stream,
    step_size=3,  # the largest
    step_every=2,  # s, the least and the most
    steps_drawn=int,
    step=3,
    next_step_at=3,  # s
    # A sine. It is a phasor that turns a little each step, which needs no call of `sin`.
    turn_cosine=3,
    turn_sine=3,
    cosine=3,
    sine=3,
    # Turbulence.
    turbulence_stream=Stream,
    turbulence_rms=3,
    slow_gain=float,
    fast_gain=float,
    drive=3,  # the deviation of the white noise
    slow=3,  # the slow lag's output
    turbulence=3,
    # What grows with thrust.
    imbalance=3,  # per newton of thrust
    flapping=2,  # per newton of thrust and m/s
    inverse_weight=float,
    # The scenario's own kicks.
    kick_count=int,
    kicks=(_KICK, (MAX_KICKS,)),
    total=3,
)


def draw_torques(world: Struct, scenario: Scenario, random: np.random.Generator) -> None:
    torques = world["torques"]
    step = float(world["step"])
    settings = scenario.torques
    weight = scenario.airframe.weight
    limits = scenario.airframe.torque_limits
    unit = limits * (1, 1, settings.yaw)  # The scenario's sizes are shares of this.
    torques["step_stream"] = new_stream(random)
    torques["turbulence_stream"] = new_stream(random)
    torques["step_size"] = settings.steps * unit
    torques["step_every"] = settings.steps_every
    torques["next_step_at"] = random.uniform(*settings.steps_every, 3)

    turn = np.exp(2j * pi * step * random.uniform(*settings.sine_frequency, 3))
    phasor = settings.sine * unit * np.exp(2j * pi * random.uniform(size=3))
    torques["turn_cosine"] = turn.real
    torques["turn_sine"] = turn.imag
    torques["cosine"] = phasor.real
    torques["sine"] = phasor.imag

    torques["turbulence_rms"] = settings.turbulence * unit
    torques["slow_gain"] = lag_gain(step, _SLOW_LAG)
    torques["fast_gain"] = lag_gain(step, _FAST_LAG)
    # The root makes up for the variance that the fast lag takes away.
    before_fast_lag = torques["turbulence_rms"] * sqrt(1 + _FAST_LAG / _SLOW_LAG)
    torques["drive"] = before_fast_lag * unit_drive(torques["slow_gain"])

    torques["imbalance"] = settings.imbalance * unit * random.uniform(-1, 1, 3) / weight
    torques["imbalance"][2] += settings.twist * limits[2] * random.uniform(-1, 1) / weight
    torques["flapping"] = limits[:2] * random.uniform(*settings.flapping) / weight
    torques["inverse_weight"] = 1 / weight
    torques["kick_count"] = len(scenario.faults.kicks)
    for i, kick in enumerate(scenario.faults.kicks):
        torques["kicks"][i] = kick.at, kick.at + kick.lasts, limits * kick.torque


@kernel
def _draw_step(torques: Struct, axis: int) -> None:
    stream = torques.step_stream
    count = torques.steps_drawn
    every = torques.step_every
    torques.step[axis] = torques.step_size[axis] * uniform(stream, 2 * count, -1.0, 1.0)
    torques.next_step_at[axis] += uniform(stream, 2 * count + 1, every[0], every[1])
    torques.steps_drawn += 1


@kernel
def disturbance_wrench(world: Struct, motion: Motion, airspeed: Vector) -> Wrench:
    """Advances the disturbances by a step, and returns their sum."""
    torques = world.torques
    thrust = world.rotors.thrust
    total = torques.total
    white = normals(torques.turbulence_stream, world.steps, 1.0)
    # Random torques fade out below a quarter of hover thrust, so as not to tip a parked vehicle.
    exposure = min(1.0, 4 * thrust * torques.inverse_weight)
    for i in range(3):
        if world.time >= torques.next_step_at[i]:
            _draw_step(torques, i)
        cosine = torques.cosine[i]
        sine = torques.sine[i]
        torques.cosine[i] = cosine * torques.turn_cosine[i] - sine * torques.turn_sine[i]
        torques.sine[i] = sine * torques.turn_cosine[i] + cosine * torques.turn_sine[i]
        torques.slow[i] += torques.drive[i] * white[i] - torques.slow_gain * torques.slow[i]
        torques.turbulence[i] += torques.fast_gain * (torques.slow[i] - torques.turbulence[i])
        random_torque = torques.step[i] + sine + torques.turbulence[i]
        total[i] = exposure * random_torque + thrust * torques.imbalance[i]
    # The rotor discs flap back, away from the motion.
    total[0] -= thrust * torques.flapping[0] * airspeed[1]
    total[1] += thrust * torques.flapping[1] * airspeed[0]
    for k in range(torques.kick_count):
        kick = torques.kicks[k]
        if kick.start <= world.scenario_time < kick.end:
            for i in range(3):
                total[i] += kick.torque[i]
    return ZERO, vector(total)
