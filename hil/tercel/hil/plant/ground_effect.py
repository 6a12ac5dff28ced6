"""The thrust that rotors gain near the ground, by Cheeseman and Bennett's formula (1955).

The rotors count as one with the same disc area, since their wakes merge under the body.
"""

from math import pi, sqrt

import numpy as np

from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.plant.body import Motion
from tercel.hil.plant.vectors import ZERO, Vector, Wrench
from tercel.hil.scenario import Scenario

_AIR_DENSITY = 1.225  # kg/m^3
_THRUST_COEFFICIENT = 0.1  # thrust / (density turns^2 diameter^4), of a usual propeller
_PARKED_HEIGHT = 0.75  # of the rotors above the feet, in radii; it gives an eighth more thrust

GROUND_EFFECT = layout(
    reach=float,  # m: a quarter of the radius, times the root of the scenario's factor
    parked_height=float,  # m
)


def draw_ground_effect(world: Struct, scenario: Scenario, random: np.random.Generator) -> None:
    motors = scenario.airframe.motors
    turns = motors.speed_max / (2 * pi)
    diameter = (motors.thrust_max / (_THRUST_COEFFICIENT * _AIR_DENSITY * turns**2)) ** 0.25
    radius = diameter / 2 * sqrt(world["rotors"]["count"])
    world["ground_effect"]["reach"] = radius / 4 * sqrt(scenario.build.ground_effect)
    world["ground_effect"]["parked_height"] = _PARKED_HEIGHT * radius


@kernel
def ground_effect_wrench(world: Struct, motion: Motion, airspeed: Vector) -> Wrench:
    if not world.ground.present:
        return ZERO, ZERO
    effect = world.ground_effect
    height = effect.parked_height + max(-motion.position[2], 0.0)
    reach_squared = effect.reach * effect.reach
    gain = reach_squared / (height * height - reach_squared)
    return (0.0, 0.0, -gain * world.rotors.thrust), ZERO
