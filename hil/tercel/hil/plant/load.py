"""A point mass on a massless cable, which pulls when it is stretched and never pushes."""

from math import cos, inf, sin, sqrt

import numpy as np

from tercel.core.constants import GRAVITY
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.body import Motion
from tercel.hil.plant.ground import contact
from tercel.hil.plant.vectors import (
    Vector,
    add,
    add_scaled,
    conjugate,
    cross,
    dot,
    rotate,
    scale,
    store,
    subtract,
    vector,
)
from tercel.hil.scenario import Scenario

# The cable's bounce. It stretches by less than a millimetre under its load.
_FREQUENCY = 150.0  # rad/s
_DAMPING = 0.5

LOAD = layout(
    mass=float,
    length=float,
    hook=float,  # below the centre of mass
    drag=float,
    stiffness=float,
    damping=float,
    first_direction=3,  # from the hook, when the load is picked up
    pick_up=float,
    drop=float,
    exists=bool,
    attached=bool,
    position=3,
    velocity=3,
    acceleration=3,
    direction=3,  # of the cable, from the hook
    tension=float,
)


def draw_load(load: Struct, scenario: Scenario, random: np.random.Generator, body: Struct) -> None:
    wanted = scenario.load
    if wanted is None:
        load["pick_up"] = inf
        return
    load["mass"] = scenario.airframe.mass * random.uniform(*wanted.mass_share)
    load["length"] = random.uniform(*wanted.cable)
    load["hook"], load["drag"] = wanted.hook, wanted.drag
    give = 1 / load["mass"] + 1 / body["mass"] + wanted.hook**2 / body["inertia"][:2].min()
    load["stiffness"], load["damping"] = _FREQUENCY**2 / give, 2 * _DAMPING * _FREQUENCY / give
    load["first_direction"] = sin(wanted.swing), 0, cos(wanted.swing)
    load["pick_up"], load["drop"] = wanted.pick_up, inf if wanted.drop is None else wanted.drop


@kernel
def _hang(load: Struct, hook: Vector, hook_velocity: Vector, ground: bool, step: float) -> None:
    """Puts the load at the end of its cable, or on the ground if that is nearer."""
    x, y, z = add_scaled(hook, load.length, vector(load.first_direction))
    lying = ground and z > 0
    velocity = (0.0, 0.0, 0.0) if lying else hook_velocity
    store(load.position, add_scaled((x, y, 0.0 if lying else z), -0.5 * step, velocity))
    store(load.velocity, velocity)
    store(load.acceleration, (0.0, 0.0, 0.0))
    load.exists = True


@kernel
def carry(load: Struct, world: Struct, motion: Motion) -> tuple[Vector, Vector]:
    """Moves the load by a step. Returns the cable's force and torque on the vehicle."""
    attached, step = load.pick_up <= world.scenario_time < load.drop, world.step
    if not (attached or load.exists):
        return (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    arm = 0.0, 0.0, load.hook
    hook = add(motion.position, rotate(motion.attitude, arm))
    hook_velocity = add(motion.velocity, rotate(motion.attitude, cross(motion.rates, arm)))
    if attached and not load.attached:
        _hang(load, hook, hook_velocity, world.ground.present, step)
    load.attached = attached

    position = add_scaled(vector(load.position), 0.5 * step, vector(load.velocity))
    velocity = add_scaled(vector(load.velocity), 0.5 * step, vector(load.acceleration))
    cable = subtract(position, hook)
    distance = sqrt(dot(cable, cable))
    direction = scale(1 / max(distance, 1e-9), cable)
    load.tension = 0.0
    if attached and distance > load.length:
        parting = dot(subtract(velocity, hook_velocity), direction)
        load.tension = max(load.stiffness * (distance - load.length) + load.damping * parting, 0.0)

    airspeed = subtract(velocity, vector(world.wind.velocity))
    acceleration = add_scaled((0.0, 0.0, GRAVITY), -load.tension / load.mass, direction)
    acceleration = add_scaled(acceleration, -load.drag * sqrt(dot(airspeed, airspeed)), airspeed)
    if world.ground.present:
        acceleration = add(acceleration, contact(position[2], velocity))
    store(load.velocity, add_scaled(vector(load.velocity), step, acceleration))
    store(load.position, add_scaled(position, 0.5 * step, vector(load.velocity)))
    store(load.acceleration, acceleration)
    store(load.direction, direction)

    pull = rotate(conjugate(motion.attitude), scale(load.tension, direction))
    return pull, cross(arm, pull)
