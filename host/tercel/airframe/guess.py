"""Guesses what a file leaves out, from the layout, the arm, the mass and the propeller alone.

The rules are rough fits to the built-in airframes. The soft gains and the learned hover thrust are
what make them good enough for a first flight.
"""

from math import sqrt
from typing import Any

from tercel.core.constants import GRAVITY

_INERTIA_SHARES = (0.2, 0.2, 0.36)  # of mass times arm squared
_THRUST_PER_WEIGHT = 4.0
_THRUST_COEFFICIENT = 3.5e-3  # kg/m^3: thrust over the square of speed and diameter to the fourth
_TORQUE_PER_THRUST = 0.06  # of the diameter
_LAG_OF_A_QUARTER_METRE = 0.045  # s
_SHORTEST_LAG = 0.035  # s; the smallest motors are slow again
_CURVE = 0.6


def guessed_inertia(mass: float, arm: float) -> list[float]:
    return [share * mass * arm**2 for share in _INERTIA_SHARES]


def guessed_motors(
    given: dict[str, Any], mass: float, rotors: int, propeller: float
) -> dict[str, Any]:
    """The `[motors]` table, with the keys that were `given` kept."""
    thrust = given.get("thrust_max")
    if not isinstance(thrust, int | float) or thrust <= 0:
        thrust = _THRUST_PER_WEIGHT * mass * GRAVITY / rotors
    guesses = {
        "thrust_max": thrust,
        "speed_max": sqrt(thrust / _THRUST_COEFFICIENT) / propeller**2,
        "torque_per_thrust": _TORQUE_PER_THRUST * propeller,
        "lag": max(_LAG_OF_A_QUARTER_METRE * sqrt(4 * propeller), _SHORTEST_LAG),
        "curve": _CURVE,
    }
    return guesses | given
