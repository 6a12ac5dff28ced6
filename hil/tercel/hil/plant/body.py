"""The rigid body, in north-east-down and forward-right-down axes.

Forces are evaluated once a step, at a midpoint predicted from the last step's accelerations.
That is second-order accurate at a quarter of the cost of Runge-Kutta 4.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from tercel.core.constants import GRAVITY
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.vectors import (
    Quaternion,
    Vector,
    Wrench,
    add_scaled,
    cross,
    dot,
    quaternion,
    rotate,
    scale,
    store,
    subtract,
    times,
    turn,
    vector,
)
from tercel.hil.scenario import Scenario

BODY = layout(
    mass=float,  # kg
    inertia=3,  # kg m^2, about the body's axes
    inverse_mass=float,
    inverse_inertia=3,
    drag=3,  # N/(m/s)^2
    speed_damping=float,  # N/(m/s)
    rate_damping=3,  # N m/(rad/s)
    position=3,  # world frame
    velocity=3,  # world frame
    attitude=4,  # from body to world
    rates=3,  # body frame
    acceleration=3,  # world frame, in the last step
    angular_acceleration=3,  # body frame, in the last step
    specific_force=3,  # body frame: what an ideal accelerometer reads
    # Body frame, in the last step: from all but gravity and what the rotors do on command.
    outside_force=3,
    outside_torque=3,
)


class Motion(NamedTuple):
    """The body's state at one instant."""

    position: Vector
    velocity: Vector
    attitude: Quaternion
    rates: Vector


def draw_body(world: Struct, scenario: Scenario, random: np.random.Generator) -> None:
    body = world["body"]
    airframe = scenario.airframe
    spread = scenario.spread
    body["mass"] = airframe.mass * random.uniform(*spread.mass)
    body["inertia"] = airframe.inertia * random.uniform(*spread.inertia, 3)
    body["inverse_mass"] = 1 / body["mass"]
    body["inverse_inertia"] = 1 / body["inertia"]
    body["drag"] = airframe.drag.body * random.uniform(*spread.drag, 3)
    body["speed_damping"] = body["mass"] * random.uniform(*spread.speed_damping)
    body["rate_damping"] = body["inertia"] * random.uniform(*spread.rate_damping, 3)
    body["specific_force"] = 0, 0, -GRAVITY


@kernel
def predict(body: Struct, ahead: float) -> Motion:
    """The motion `ahead` seconds from now, if the last step's accelerations go on."""
    velocity = vector(body.velocity)
    rates = vector(body.rates)
    return Motion(
        add_scaled(vector(body.position), ahead, velocity),
        add_scaled(velocity, ahead, vector(body.acceleration)),
        turn(quaternion(body.attitude), scale(ahead, rates)),
        add_scaled(rates, ahead, vector(body.angular_acceleration)),
    )


@kernel
def drag_wrench(world: Struct, motion: Motion, airspeed: Vector) -> Wrench:
    """The airframe's own drag, and the damping of its rotation."""
    body = world.body
    quadratic = scale(-sqrt(dot(airspeed, airspeed)), times(vector(body.drag), airspeed))
    force = add_scaled(quadratic, -body.speed_damping, airspeed)
    return force, scale(-1.0, times(vector(body.rate_damping), motion.rates))


@kernel
def integrate(body: Struct, midpoint: Motion, wrench: Wrench, step: float) -> None:
    """Advances by a step under gravity and the wrench, by Newton's and Euler's equations."""
    force, torque = wrench
    specific_force = scale(body.inverse_mass, force)
    north, east, down = rotate(midpoint.attitude, specific_force)
    acceleration = north, east, down + GRAVITY
    gyroscopic = cross(midpoint.rates, times(vector(body.inertia), midpoint.rates))
    angular = times(vector(body.inverse_inertia), subtract(torque, gyroscopic))

    velocity = vector(body.velocity)
    rates = vector(body.rates)
    mean_velocity = add_scaled(velocity, 0.5 * step, acceleration)
    mean_rates = add_scaled(rates, 0.5 * step, angular)
    store(body.position, add_scaled(vector(body.position), step, mean_velocity))
    store(body.attitude, turn(quaternion(body.attitude), scale(step, mean_rates)))
    store(body.velocity, add_scaled(velocity, step, acceleration))
    store(body.rates, add_scaled(rates, step, angular))
    store(body.acceleration, acceleration)
    store(body.angular_acceleration, angular)
    store(body.specific_force, specific_force)
