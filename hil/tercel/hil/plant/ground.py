"""Level ground at z = 0, which the vehicle meets with four sprung feet."""

from math import sqrt

from tercel.core.constants import GRAVITY
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.body import Motion
from tercel.hil.plant.vectors import Vector, add, conjugate, cross, rotate

# Contact is as stiff as a step of 1 ms allows with room to spare.
_FREQUENCY = 60.0  # rad/s
_DAMPING = 0.7
_GRIP = 100.0  # 1/s: how quickly friction stops a slow slide
_FRICTION = 0.8
_CRASH_SPEED = 4.0  # m/s

GROUND = layout(present=bool, touching=bool, crashed=bool, foot_x=float, foot_y=float)


def place_ground(ground: Struct, present: bool, body: Struct) -> None:
    ground["present"] = present
    # Feet at a multiple of the radius of gyration rock every vehicle at the same frequency.
    ground["foot_y"], ground["foot_x"] = 1.5 * (body["inertia"][:2] / body["mass"]) ** 0.5


def rest_on_ground(body: Struct) -> None:
    body["position"][2] = GRAVITY / _FREQUENCY**2


@kernel
def contact(depth: float, velocity: Vector) -> Vector:
    """The ground's push, per kilogram that it carries, on a point this far below it."""
    if depth <= 0:
        return 0.0, 0.0, 0.0
    normal = max(_FREQUENCY * (_FREQUENCY * depth + 2 * _DAMPING * velocity[2]), 0.0)
    slide = sqrt(velocity[0] * velocity[0] + velocity[1] * velocity[1])
    grip = min(_GRIP, _FRICTION * normal / (slide + 1e-9))
    return -grip * velocity[0], -grip * velocity[1], -normal


@kernel
def ground_reaction(ground: Struct, mass: float, motion: Motion) -> tuple[Vector, Vector]:
    force = torque = 0.0, 0.0, 0.0
    ground.touching = False
    if not ground.present or motion.position[2] < -(ground.foot_x + ground.foot_y):
        return force, torque
    q, share = motion.attitude, mass / 4
    for i in range(4):
        foot = ground.foot_x * (1 - (i & 2)), ground.foot_y * (1 - 2 * (i & 1)), 0.0
        depth = motion.position[2] + rotate(q, foot)[2]
        ground.touching |= depth > 0
        x, y, z = contact(depth, add(motion.velocity, rotate(q, cross(motion.rates, foot))))
        push = rotate(conjugate(q), (share * x, share * y, share * z))
        force, torque = add(force, push), add(torque, cross(foot, push))
    tipped_over = q[1] * q[1] + q[2] * q[2] > 0.4  # 78 degrees
    ground.crashed |= ground.touching and (tipped_over or motion.velocity[2] > _CRASH_SPEED)
    return force, torque
