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
from tercel.hil.plant.body import Motion
from tercel.hil.plant.noise import lag_gain
from tercel.hil.plant.vectors import ZERO, Vector, Wrench, add
from tercel.hil.scenario import Scenario

_COMMAND_LSB = 2.0 ** -OUTPUT.fields["motors"].q
_HISTORY = 512  # steps: a power of two, and more than the longest delay that a scenario can ask for

ROTORS = layout(
    count=int,
    x=MAX_ROTORS,  # m, forward
    y=MAX_ROTORS,  # m, right
    spin=MAX_ROTORS,  # +1 for anticlockwise from above
    thrust_max=MAX_ROTORS,  # N
    torque_per_thrust=float,  # m
    speed_max=float,  # rad/s
    curve=float,  # thrust is (1 - curve) u + curve u^2 of its most, for a command u
    lag=float,  # s
    end_gain=float,  # the share of the gap in speed that the lag has closed by the end of a step
    mean_gain=float,  # the same, averaged over the step
    momentum=float,  # N m s of one rotor at top speed
    drag=float,  # N/(m/s) in the plane of the rotor, at top speed
    inflow=float,  # N/(m/s) along its axis, at top speed
    lift=float,  # N/(m/s)^2, translational
    delay=float,  # steps
    extra_delay=float,  # steps
    extra_delay_at=float,  # s
    lost=int,  # the index of the rotor that fails
    lost_at=float,  # s
    lost_speed=float,  # the share of its commanded speed that it keeps
    speed=MAX_ROTORS,  # at the end of the last step
    mean_speed=MAX_ROTORS,  # over the last step
    spin_up=float,  # 1/s: the rate of change of the sum of signed speeds
    history=_HISTORY * MAX_ROTORS,  # a ring of commanded speeds, with a row for each step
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
    rotors["thrust_max"] = motors.thrust_max * random.uniform(*spread.thrust, MAX_ROTORS)
    rotors["torque_per_thrust"] = motors.torque_per_thrust
    rotors["speed_max"] = motors.speed_max * random.uniform(*spread.rotor_speed)
    rotors["curve"] = motors.curve
    lag = motors.lag * random.uniform(*spread.motor_lag)
    rotors["lag"] = lag
    rotors["end_gain"] = lag_gain(step, lag)
    rotors["mean_gain"] = 1 - lag_gain(step, lag) * lag / step
    rotors["momentum"] = motors.inertia * rotors["speed_max"]
    drag = random.uniform(*spread.drag)
    rotors["drag"] = drag * airframe.drag.rotor * motors.speed_max
    rotors["inflow"] = drag * airframe.drag.inflow * motors.speed_max
    rotors["lift"] = drag * airframe.drag.lift
    rotors["delay"] = motors.delay * random.uniform(*spread.delay) / step

    faults = scenario.faults
    rotors["extra_delay"] = faults.extra_delay.delay / step
    rotors["extra_delay_at"] = faults.extra_delay.at
    rotors["lost"] = random.integers(count)
    rotors["lost_at"] = inf
    if loss := faults.rotor_loss:
        rotors["lost_at"] = loss.at
        rotors["lost_speed"] = sqrt(loss.remaining)
        if loss.rotor:
            rotors["lost"] = loss.rotor - 1


def hold_speeds(rotors: Struct, speeds: Any) -> None:
    """Puts the rotors at these speeds, as if they had been commanded for a long time."""
    rotors["speed"][: len(speeds)] = speeds
    rotors["mean_speed"][: len(speeds)] = speeds
    rotors["history"] = np.tile(rotors["speed"], _HISTORY)


@kernel
def _row(steps: int) -> int:
    """Where in `history` the commands of this step begin."""
    return (steps & (_HISTORY - 1)) * MAX_ROTORS


@kernel
def step_rotors(rotors: Struct, commands: Any, steps: int, step: float, supply: float) -> None:
    """Moves each speed towards its delayed command. `supply` is the battery's share of voltage."""
    time = steps * step
    delay = rotors.delay
    if time >= rotors.extra_delay_at:
        delay += rotors.extra_delay
    # The delay is seldom a whole number of steps, so two past commands are interpolated.
    whole = int(delay)
    fraction = delay - whole
    now = _row(steps)
    newer = _row(steps - whole)
    older = _row(steps - whole - 1)
    history = rotors.history
    curve = rotors.curve
    lost = rotors.lost if time >= rotors.lost_at else -1
    signed_gaps = 0.0
    for i in range(rotors.count):
        command = min(max(commands[i] * _COMMAND_LSB, 0.0), 1.0)
        if curve < 1:
            command = sqrt(command * (1 - curve + curve * command))
        history[now + i] = command
        goal = history[newer + i] + fraction * (history[older + i] - history[newer + i])
        if i == lost:
            goal *= rotors.lost_speed
        gap = supply * goal - rotors.speed[i]
        rotors.mean_speed[i] = rotors.speed[i] + rotors.mean_gain * gap
        # The tiny term keeps a stopped rotor out of the subnormal numbers, which are slow.
        rotors.speed[i] += rotors.end_gain * gap + 1e-30
        signed_gaps += rotors.spin[i] * gap
    rotors.spin_up = signed_gaps * rotors.end_gain / step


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
def hub_wrench(world: Struct, motion: Motion, airspeed: Vector) -> Wrench:
    """All but the thrust: the air that crosses each hub, and the rotors' angular momentum."""
    rotors = world.rotors
    rates = motion.rates
    force = ZERO
    torque = ZERO
    net_speed = 0.0
    if rotors.drag + rotors.inflow + rotors.lift + rotors.momentum > 0:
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
    # The momentum points up. Tilting it gives a gyroscopic torque, and changing it one in yaw.
    momentum = rotors.momentum * net_speed
    reaction = rotors.momentum * rotors.spin_up
    return force, add(torque, (momentum * rates[1], -(momentum * rates[0]), reaction))
