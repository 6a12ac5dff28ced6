"""Motors and propellers: a lag on each rotor's speed, and the forces on each hub.

Thrust, rotor drag, inflow and translational lift follow the model of RotorPy (Folk, Paulos and
Kumar, 2023). Speeds are shares of the top speed. Unused slots stand still and cost nothing.
"""

from math import inf, sqrt
from typing import Any

import numpy as np

from tercel.airframe import MAX_ROTORS
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.body import Motion
from tercel.hil.plant.noise import lag_gain
from tercel.hil.plant.vectors import ZERO, Vector, Wrench, add
from tercel.hil.scenario import Scenario

_SPIN_UP, _SPIN_DOWN = range(2)

ROTORS = layout(
    count=int,
    x=MAX_ROTORS,  # m, forward
    y=MAX_ROTORS,  # m, right
    spin=MAX_ROTORS,  # +1 for anticlockwise from above
    thrust_max=MAX_ROTORS,  # N
    torque_per_thrust=float,  # m
    speed_max=float,  # rad/s
    hover_speed=float,
    lag=float,  # s: the geometric mean of those of spinning up and down
    # For spinning up and down: the share of the gap in speed that the lag closes.
    end_gain=2,  # by the end of a step
    mean_gain=2,  # averaged over the step
    momentum=float,  # N m s of one rotor at top speed
    drag=float,  # N/(m/s) in the plane of the rotor, at top speed
    inflow=float,  # N/(m/s) along its axis, at top speed
    lift=float,  # N/(m/s)^2, translational
    lost=int,  # the index of the rotor that fails
    lost_at=float,  # s
    lost_speed=float,  # the share of its commanded speed that it keeps
    speed=MAX_ROTORS,  # at the end of the last step
    mean_speed=MAX_ROTORS,  # over the last step
    thrust=float,  # N, of all in the last step
    load=float,  # their power then, as a share of that at top speed
)


def draw_rotors(world: Struct, scenario: Scenario, random: np.random.Generator) -> None:
    rotors = world["rotors"]
    step = world["step"]
    airframe = scenario.airframe
    motors = airframe.motors
    spread = scenario.spread
    count = len(airframe.geometry)
    rotors["count"] = count
    rotors["x"][:count], rotors["y"][:count], rotors["spin"][:count] = airframe.geometry.T
    imbalance = 1 + scenario.build.thrust_imbalance * random.uniform(-1, 1, MAX_ROTORS)
    rotors["thrust_max"] = motors.thrust_max * imbalance
    rotors["thrust_max"] *= random.uniform(*spread.thrust, MAX_ROTORS)
    rotors["torque_per_thrust"] = motors.torque_per_thrust
    rotors["speed_max"] = motors.speed_max * random.uniform(*spread.rotor_speed)
    rotors["hover_speed"] = airframe.hover_speed / motors.speed_max

    lag_factor = random.uniform(*spread.motor_lag)
    rotors["lag"] = motors.lag * lag_factor
    for way, power in (_SPIN_UP, -0.5), (_SPIN_DOWN, 0.5):
        lag = rotors["lag"] * scenario.build.spin_down**power
        rotors["end_gain"][way] = lag_gain(step, lag)
        rotors["mean_gain"][way] = 1 - lag_gain(step, lag) * lag / step
    # A slower rotor is a heavier one.
    inertia = airframe.rotor_inertia * lag_factor * random.uniform(*spread.rotor_inertia)
    rotors["momentum"] = inertia * rotors["speed_max"]
    drag = random.uniform(*spread.drag)
    rotors["drag"] = drag * airframe.drag.rotor * motors.speed_max
    rotors["inflow"] = drag * airframe.drag.inflow * motors.speed_max
    rotors["lift"] = drag * airframe.drag.lift

    rotors["lost"] = random.integers(count)
    rotors["lost_at"] = inf
    if loss := scenario.faults.rotor_loss:
        rotors["lost_at"] = loss.at
        rotors["lost_speed"] = sqrt(loss.remaining)
        if loss.rotor:
            rotors["lost"] = loss.rotor - 1


def hold_speeds(rotors: Struct, speeds: Any) -> None:
    rotors["speed"][: len(speeds)] = speeds
    rotors["mean_speed"][: len(speeds)] = speeds
    rotors["load"] = np.mean(speeds**3)


@kernel
def step_rotors(world: Struct, drives: Any, supply: float) -> Wrench:
    """Moves each speed toward its drive, at the battery's share of the rated voltage.

    Returns what the rotors do on command: their thrust, its torque, and that of spinning them up.
    """
    rotors = world.rotors
    lost = rotors.lost if world.time >= rotors.lost_at else -1
    total = roll = pitch = yaw = spin_up = power = 0.0
    for i in range(rotors.count):
        goal = supply * drives[i]
        if i == lost:
            goal *= rotors.lost_speed
        gap = goal - rotors.speed[i]
        way = _SPIN_UP if gap > 0 else _SPIN_DOWN
        mean_speed = rotors.speed[i] + rotors.mean_gain[way] * gap
        change = rotors.end_gain[way] * gap
        rotors.mean_speed[i] = mean_speed
        # The tiny term keeps a stopped rotor out of the subnormal numbers, which are slow.
        rotors.speed[i] += change + 1e-30
        squared = mean_speed * mean_speed
        thrust = rotors.thrust_max[i] * squared
        total += thrust
        roll -= rotors.y[i] * thrust
        pitch += rotors.x[i] * thrust
        yaw += rotors.spin[i] * thrust
        spin_up += rotors.spin[i] * change
        power += squared * mean_speed
    rotors.thrust = total
    rotors.load = power / rotors.count
    yaw = yaw * rotors.torque_per_thrust + spin_up * rotors.momentum / world.step
    return (0.0, 0.0, -total), (roll, pitch, yaw)


@kernel
def hub_wrench(world: Struct, motion: Motion, airspeed: Vector) -> Wrench:
    """The air that crosses each hub, and the gyroscopic torque of the rotors' momentum."""
    rotors = world.rotors
    rates = motion.rates
    force = ZERO
    torque = ZERO
    net_speed = 0.0
    for i in range(rotors.count):
        x = rotors.x[i]
        y = rotors.y[i]
        speed = rotors.mean_speed[i]
        # The hub's own airspeed, which includes the body's rotation.
        u = airspeed[0] - rates[2] * y
        v = airspeed[1] + rates[2] * x
        w = airspeed[2] + rates[0] * y - rates[1] * x
        forward = -rotors.drag * speed * u
        right = -rotors.drag * speed * v
        down = -rotors.inflow * speed * w - rotors.lift * (u * u + v * v)
        force = add(force, (forward, right, down))
        torque = add(torque, (y * down, -(x * down), x * right - y * forward))
        net_speed += rotors.spin[i] * speed
    momentum = rotors.momentum * net_speed  # It points up.
    return force, add(torque, (momentum * rates[1], -(momentum * rates[0]), 0.0))
