"""Level ground at z = 0, which the vehicle meets with four sprung feet."""

from math import sqrt

import numpy as np

from tercel.core.constants import GRAVITY
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.body import Motion
from tercel.hil.plant.vectors import ZERO, Vector, Wrench, add, conjugate, cross, rotate, scale
from tercel.hil.scenario import Scenario

# Contact is as stiff as a step of 1 ms allows with room to spare.
_FREQUENCY = 60.0  # rad/s
_DAMPING_RATIO = 0.7
_VISCOUS_FRICTION = 100.0  # 1/s: how quickly friction stops a slow slide
_FRICTION_COEFFICIENT = 0.8
_CRASH_SPEED = 4.0  # m/s, downwards
_CRASH_TILT = 0.4  # sin^2(tilt / 2), which is 78 degrees

GROUND = layout(
    present=bool,
    touching=bool,
    crashed=bool,  # stays set
    foot_x=float,  # m; the feet are at (+-foot_x, +-foot_y, 0)
    foot_y=float,
)


def draw_ground(world: Struct, scenario: Scenario, random: np.random.Generator) -> None:
    ground = world["ground"]
    body = world["body"]
    ground["present"] = scenario.ground
    # Feet at a multiple of the radius of gyration rock every vehicle at the same frequency.
    roll_radius, pitch_radius = (body["inertia"][:2] / body["mass"]) ** 0.5
    ground["foot_x"] = 1.5 * pitch_radius
    ground["foot_y"] = 1.5 * roll_radius


def rest_on_ground(body: Struct) -> None:
    """Sinks the feet just far enough to carry the weight, so that the vehicle does not bounce."""
    body["position"][2] = GRAVITY / _FREQUENCY**2


@kernel
def contact(depth: float, velocity: Vector) -> Vector:
    """The ground's push, per kilogram that it carries, on a point this far below it."""
    if depth <= 0:
        return ZERO
    normal = max(_FREQUENCY * (_FREQUENCY * depth + 2 * _DAMPING_RATIO * velocity[2]), 0.0)
    slide_speed = sqrt(velocity[0] * velocity[0] + velocity[1] * velocity[1])
    # Coulomb friction, made viscous at low speed, where its step would chatter.
    friction = min(_VISCOUS_FRICTION, _FRICTION_COEFFICIENT * normal / (slide_speed + 1e-9))
    return -friction * velocity[0], -friction * velocity[1], -normal


@kernel
def ground_wrench(world: Struct, motion: Motion, airspeed: Vector) -> Wrench:
    """The push on the feet. It also notes whether the vehicle touches, and whether it crashed."""
    ground = world.ground
    force = ZERO
    torque = ZERO
    ground.touching = False
    if not ground.present or motion.position[2] < -(ground.foot_x + ground.foot_y):
        return force, torque
    q = motion.attitude
    mass_per_foot = world.body.mass / 4
    for front in (1.0, -1.0):
        for right in (1.0, -1.0):
            foot = ground.foot_x * front, ground.foot_y * right, 0.0
            depth = motion.position[2] + rotate(q, foot)[2]
            ground.touching |= depth > 0
            foot_velocity = add(motion.velocity, rotate(q, cross(motion.rates, foot)))
            push = rotate(conjugate(q), scale(mass_per_foot, contact(depth, foot_velocity)))
            force = add(force, push)
            torque = add(torque, cross(foot, push))
    tipped_over = q[1] * q[1] + q[2] * q[2] > _CRASH_TILT
    ground.crashed |= ground.touching and (tipped_over or motion.velocity[2] > _CRASH_SPEED)
    return force, torque
