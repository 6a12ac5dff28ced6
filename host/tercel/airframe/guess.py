"""Guesses what a file leaves out, from the layout, the arm, the mass and the propeller alone.

The rules are rough fits to the built-in airframes. The soft gains and the learned hover thrust are
what make them good enough for a first flight.
"""

from math import sqrt
from typing import Any

import numpy as np

from tercel.core.constants import GRAVITY

_INERTIA_SHARES = (0.2, 0.2, 0.36)  # of mass times arm squared
# By the propeller's diameter in metres. Quads of 4 to 7 inches are built for speed, with strong and
# quick motors. The smallest motors are slow again.
_DIAMETERS = (0.05, 0.1, 0.127, 0.178, 0.25)
_THRUSTS_PER_WEIGHT = (4.0, 7.0, 7.0, 6.0, 4.0)
_LAGS = (0.04, 0.025, 0.025, 0.032, 0.045)  # s; beyond the last, it grows as the diameter's root
_THRUST_COEFFICIENT = 3.5e-3  # kg/m^3: thrust over the square of speed and diameter to the fourth
_TORQUE_PER_THRUST = 0.06  # of the diameter
_CURVE = 0.6


def guessed_inertia(mass: float, arm: float) -> list[float]:
    return [share * mass * arm**2 for share in _INERTIA_SHARES]


def guessed_motors(
    given: dict[str, Any], mass: float, rotors: int, propeller: float
) -> dict[str, Any]:
    """The `[motors]` table, with the keys that were `given` kept."""
    thrust = given.get("thrust_max")
    if not isinstance(thrust, int | float) or thrust <= 0:
        per_weight = float(np.interp(propeller, _DIAMETERS, _THRUSTS_PER_WEIGHT))
        thrust = per_weight * mass * GRAVITY / rotors
    lag = float(np.interp(propeller, _DIAMETERS, _LAGS)) * sqrt(max(propeller / _DIAMETERS[-1], 1))
    guesses = {
        "thrust_max": thrust,
        "speed_max": sqrt(thrust / _THRUST_COEFFICIENT) / propeller**2,
        "torque_per_thrust": _TORQUE_PER_THRUST * propeller,
        "lag": lag,
        "curve": _CURVE,
    }
    return guesses | given
