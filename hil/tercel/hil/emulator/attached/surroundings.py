"""What the sensors are exposed to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from scipy.constants import atm, g

Vector = Sequence[float]


@dataclass
class Fix:
    """A satellite fix. Lengths are in m."""

    latitude_deg: float = 47.397742
    longitude_deg: float = 8.545594
    altitude: float = 488.0
    velocity: Vector = (0.0, 0.0, 0.0)
    """North, east, down."""
    accuracy: Vector = (0.8, 1.2, 0.2)
    """Horizontal, vertical, speed."""
    satellites: int = 14
    valid: bool = True


@dataclass
class Surroundings:
    """Vectors are in the body frame. The default is a board that lies level and faces north."""

    rates: Vector = (0.0, 0.0, 0.0)
    """rad/s"""
    specific_force: Vector = (0.0, 0.0, -g)
    """m/s^2"""
    magnetic_field: Vector = (21.5, 1.0, 43.0)
    """uT"""
    pressure: float = atm
    """Pa"""
    temperature_c: float = 35.0
    fix: Fix = field(default_factory=Fix)
