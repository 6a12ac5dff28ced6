"""Motors and propellers: dead time, a lag on each rotor's speed, and the forces on each hub.

Thrust, rotor drag, inflow and translational lift follow the model of RotorPy (Folk, Paulos and
Kumar, 2023). Speeds are shares of the top speed. Unused slots stand still and cost nothing.
"""

from math import inf, sqrt
from typing import Any

import numpy as np

from tercel.airframe import MAX_ROTORS
from tercel.core.table import OUTPUT
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.noise import lag_gain
from tercel.hil.plant.vectors import Vector
from tercel.hil.scenario import Scenario

_COMMAND_UNIT = 2.0 ** -OUTPUT.fields["motors"].q
_HISTORY = 512  # steps: more than the longest delay that a scenario can ask for

ROTORS = layout(
    count=int,
    x=MAX_ROTORS,
    y=MAX_ROTORS,
    spin=MAX_ROTORS,  # +1 for anticlockwise from above
    thrust_max=MAX_ROTORS,
    torque_per_thrust=float,
    speed_max=float,
    curve=float,
    lag=float,
    end_gain=float,  # of the lag, over a step
    mean_gain=float,  # the same for the mean over the step
    momentum=float,  # N m s of one rotor at top speed
    drag=float,  # N/(m/s) at top speed
    inflow=float,
    lift=float,
    delay=float,  # steps
    extra_delay=float,
    extra_delay_at=float,
    lost=int,
    lost_at=float,
    lost_speed=float,
    speed=MAX_ROTORS,
    mean_speed=MAX_ROTORS,
    spin_up=float,  # rate of change of the sum of signed speeds
    history=_HISTORY * MAX_ROTORS,
)


def draw_rotors(
    rotors: Struct, scenario: Scenario, random: np.random.Generator, step: float
) -> None:
    airframe, spread, faults = scenario.airframe, scenario.spread, scenario.faults
    motors, geometry = airframe.motors, airframe.geometry
    count = rotors["count"] = len(geometry)
    rotors["x"][:count], rotors["y"][:count], rotors["spin"][:count] = geometry.T
    rotors["thrust_max"] = motors.thrust_max * random.uniform(*spread.thrust, MAX_ROTORS)
    rotors["torque_per_thrust"] = motors.torque_per_thrust
    rotors["speed_max"] = motors.speed_max * random.uniform(*spread.rotor_speed)
    rotors["curve"] = motors.curve
    lag = rotors["lag"] = motors.lag * random.uniform(*spread.motor_lag)
    rotors["end_gain"] = lag_gain(step, lag)
    rotors["mean_gain"] = 1 - lag_gain(step, lag) * lag / step
    rotors["momentum"] = motors.inertia * rotors["speed_max"]
    drag = random.uniform(*spread.drag)
    rotors["drag"] = drag * airframe.drag.rotor * motors.speed_max
    rotors["inflow"] = drag * airframe.drag.inflow * motors.speed_max
    rotors["lift"] = drag * airframe.drag.lift
    rotors["delay"] = motors.delay * random.uniform(*spread.delay) / step
    rotors["extra_delay"] = faults.extra_delay.delay / step
    rotors["extra_delay_at"] = faults.extra_delay.at
    rotors["lost"], rotors["lost_at"] = random.integers(count), inf
    if loss := faults.rotor_loss:
        rotors["lost"] = loss.rotor - 1 if loss.rotor else rotors["lost"]
        rotors["lost_at"], rotors["lost_speed"] = loss.at, sqrt(loss.remaining)


def hold_speeds(rotors: Struct, speeds: Any) -> None:
    """Puts the rotors at these speeds, as if they had been commanded for a long time."""
    rotors["speed"][: len(speeds)] = rotors["mean_speed"][: len(speeds)] = speeds
    rotors["history"] = np.tile(rotors["speed"], _HISTORY)


@kernel
def spin_rotors(rotors: Struct, commands: Any, steps: int, step: float, supply: float) -> None:
    time = steps * step
    delay = rotors.delay + (rotors.extra_delay if time >= rotors.extra_delay_at else 0.0)
    whole = int(delay)
    fraction = delay - whole
    newest = (steps & (_HISTORY - 1)) * MAX_ROTORS
    late = ((steps - whole) & (_HISTORY - 1)) * MAX_ROTORS
    later = ((steps - whole - 1) & (_HISTORY - 1)) * MAX_ROTORS
    history, curve = rotors.history, rotors.curve
    lost = rotors.lost if time >= rotors.lost_at else -1
    change = 0.0
    for i in range(rotors.count):
        command = min(max(commands[i] * _COMMAND_UNIT, 0.0), 1.0)
        if curve < 1:
            command = sqrt(command * (1 - curve + curve * command))
        history[newest + i] = command
        goal = history[late + i] + fraction * (history[later + i] - history[late + i])
        gap = supply * (goal * rotors.lost_speed if i == lost else goal) - rotors.speed[i]
        rotors.mean_speed[i] = rotors.speed[i] + rotors.mean_gain * gap
        # The tiny term keeps a stopped rotor out of the subnormal numbers, which are slow.
        rotors.speed[i] += rotors.end_gain * gap + 1e-30
        change += rotors.spin[i] * gap
    rotors.spin_up = change * rotors.end_gain / step


@kernel
def rotor_thrust(rotors: Struct) -> tuple[float, Vector]:
    """Total thrust, and the torque that it makes."""
    total = roll = pitch = yaw = 0.0
    for i in range(rotors.count):
        thrust = rotors.thrust_max[i] * rotors.mean_speed[i] * rotors.mean_speed[i]
        total += thrust
        roll -= rotors.y[i] * thrust
        pitch += rotors.x[i] * thrust
        yaw += rotors.spin[i] * thrust
    return total, (roll, pitch, yaw * rotors.torque_per_thrust)


@kernel
def rotor_side_effects(rotors: Struct, airspeed: Vector, rates: Vector) -> tuple[Vector, Vector]:
    """Force and torque from the air that crosses each hub, and from the rotors' own momentum."""
    forward = right = down = roll = pitch = yaw = net_speed = 0.0
    if rotors.drag + rotors.inflow + rotors.lift + rotors.momentum > 0:
        for i in range(rotors.count):
            x, y, speed = rotors.x[i], rotors.y[i], rotors.mean_speed[i]
            u, v = airspeed[0] - rates[2] * y, airspeed[1] + rates[2] * x
            w = airspeed[2] + rates[0] * y - rates[1] * x
            hub_x, hub_y = -rotors.drag * speed * u, -rotors.drag * speed * v
            hub_z = -rotors.inflow * speed * w - rotors.lift * (u * u + v * v)
            forward, right, down = forward + hub_x, right + hub_y, down + hub_z
            roll, pitch, yaw = roll + y * hub_z, pitch - x * hub_z, yaw + (x * hub_y - y * hub_x)
            net_speed += rotors.spin[i] * speed
    momentum = rotors.momentum * net_speed  # points up
    reaction = rotors.momentum * rotors.spin_up
    torque = roll + momentum * rates[1], pitch - momentum * rates[0], yaw + reaction
    return (forward, right, down), torque
