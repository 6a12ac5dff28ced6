"""What a member knows at one step, and the two errors that the laws build from it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

HORIZON = 2.0
"""s"""


@dataclass(frozen=True)
class Heard:
    """Another member's latest beacon."""

    age: float
    position: Vector
    velocity: Vector
    """Both horizontal."""
    state: Vector
    state_rate: Vector


@dataclass(frozen=True)
class View:
    position: Vector
    velocity: Vector
    airspeed: float
    heading: float
    slot: Vector
    leader: Vector
    """Rows of position, velocity and acceleration."""
    leader_age: float
    neighbours: list[Heard]
    nearby: list[Heard | None]
    """Each entry of its table, if that is a vehicle to avoid."""

    def from_leader(self, predicts: bool = True) -> tuple[Vector, Vector, Vector]:
        """The error from the slot, its rate, and the leader's acceleration."""
        position, velocity, acceleration = self.leader
        age = self.leader_age * predicts
        bending = min(age, HORIZON)
        position = position + velocity * age + acceleration * bending * (age - bending / 2)
        return (
            self.position - self.slot - position,
            self.velocity - (velocity + acceleration * bending),
            acceleration * (age < HORIZON),
        )

    def consensus(self, hears_leader: float, predicts: bool) -> tuple[Vector, Vector]:
        """The sum of a_ij (X_i - X_j), plus b_i (X_i - X_0), and its rate."""
        error, rate, acceleration = self.from_leader(predicts)
        error, rate = hears_leader * error, hears_leader * rate
        for other in self.neighbours:
            age = min(other.age, HORIZON) * predicts
            place = other.state + other.state_rate * age + acceleration * age**2 / 2
            error = error + self.position - self.slot - place
            rate = rate + self.velocity - (other.state_rate + acceleration * age)
        return error, rate
