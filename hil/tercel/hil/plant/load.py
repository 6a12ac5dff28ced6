"""A point mass on a massless cable, which pulls when it is stretched and never pushes."""

from math import cos, inf, sin, sqrt

import numpy as np

from tercel.core.constants import GRAVITY
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.body import Motion
from tercel.hil.plant.ground import contact
from tercel.hil.plant.vectors import (
    ZERO,
    Vector,
    Wrench,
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

# The cable is a stiff spring. It stretches by less than a millimetre under its load.
_FREQUENCY = 150.0  # rad/s
_DAMPING_RATIO = 0.5

LOAD = layout(
    mass=float,  # kg
    length=float,  # m, of the cable
    hook=float,  # m below the centre of mass
    drag=float,  # 1/m: the deceleration over the square of the airspeed
    stiffness=float,  # N/m
    damping=float,  # N/(m/s)
    first_direction=3,  # from the hook, when the load is picked up
    pick_up=float,  # s
    drop=float,  # s
    exists=bool,  # from when it is first picked up; a dropped load goes on falling
    attached=bool,
    position=3,
    velocity=3,
    acceleration=3,
    direction=3,  # of the cable, from the hook
    tension=float,  # N
)


def draw_load(world: Struct, scenario: Scenario, random: np.random.Generator) -> None:
    load = world["load"]
    body = world["body"]
    settings = scenario.load
    if settings is None:
        load["pick_up"] = inf
        return
    load["mass"] = scenario.airframe.mass * random.uniform(*settings.mass_share)
    load["length"] = random.uniform(*settings.cable)
    load["hook"] = settings.hook
    load["drag"] = settings.drag
    # The cable pulls on the load, on the vehicle, and through the hook on its rotation.
    inverse_mass = (
        1 / load["mass"] + 1 / body["mass"] + settings.hook**2 / body["inertia"][:2].min()
    )
    load["stiffness"] = _FREQUENCY**2 / inverse_mass
    load["damping"] = 2 * _DAMPING_RATIO * _FREQUENCY / inverse_mass
    load["first_direction"] = sin(settings.swing), 0, cos(settings.swing)
    load["pick_up"] = settings.pick_up
    load["drop"] = inf if settings.drop is None else settings.drop


@kernel
def _attach(load: Struct, hook: Vector, hook_velocity: Vector, ground: bool, step: float) -> None:
    """Puts the load at the end of its cable, or on the ground if that is nearer."""
    north, east, down = add_scaled(hook, load.length, vector(load.first_direction))
    velocity = hook_velocity
    if ground and down > 0:
        down = 0.0
        velocity = ZERO
    # The hook's position is that at the middle of the step, and the load's that at its start.
    store(load.position, add_scaled((north, east, down), -0.5 * step, velocity))
    store(load.velocity, velocity)
    store(load.acceleration, ZERO)
    load.exists = True


@kernel
def load_wrench(world: Struct, motion: Motion, airspeed: Vector) -> Wrench:
    """Moves the load by a step, and returns the cable's pull on the vehicle."""
    load = world.load
    step = world.step
    attached = load.pick_up <= world.scenario_time < load.drop
    if not (attached or load.exists):
        return ZERO, ZERO
    arm = 0.0, 0.0, load.hook
    hook = add(motion.position, rotate(motion.attitude, arm))
    hook_velocity = add(motion.velocity, rotate(motion.attitude, cross(motion.rates, arm)))
    if attached and not load.attached:
        _attach(load, hook, hook_velocity, world.ground.present, step)
    load.attached = attached

    position = add_scaled(vector(load.position), 0.5 * step, vector(load.velocity))
    velocity = add_scaled(vector(load.velocity), 0.5 * step, vector(load.acceleration))
    cable = subtract(position, hook)
    distance = sqrt(dot(cable, cable))
    direction = scale(1 / max(distance, 1e-9), cable)
    load.tension = 0.0
    if attached and distance > load.length:
        stretch_rate = dot(subtract(velocity, hook_velocity), direction)
        stretch = distance - load.length
        load.tension = max(load.stiffness * stretch + load.damping * stretch_rate, 0.0)

    through_air = subtract(velocity, vector(world.wind.velocity))
    acceleration = add_scaled((0.0, 0.0, GRAVITY), -load.tension / load.mass, direction)
    drag = load.drag * sqrt(dot(through_air, through_air))
    acceleration = add_scaled(acceleration, -drag, through_air)
    if world.ground.present:
        acceleration = add(acceleration, contact(position[2], velocity))
    store(load.velocity, add_scaled(vector(load.velocity), step, acceleration))
    store(load.position, add_scaled(position, 0.5 * step, vector(load.velocity)))
    store(load.acceleration, acceleration)
    store(load.direction, direction)

    pull = rotate(conjugate(motion.attitude), scale(load.tension, direction))
    return pull, cross(arm, pull)
