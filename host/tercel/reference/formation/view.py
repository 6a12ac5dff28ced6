"""What a member knows at one step, and the two errors that the laws build from it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

HORIZON = 2.0
"""s. An acceleration is extrapolated for no longer than this."""


@dataclass(frozen=True)
class Heard:
    """Another member's latest beacon."""

    age: float
    """s"""
    position: Vector
    """North and east, in m."""
    velocity: Vector
    """North and east, in m/s."""
    state: Vector
    """What the member's law shares: its error from its slot, or its position less its slot."""
    state_rate: Vector


@dataclass(frozen=True)
class View:
    """Vectors are in the world frame, and everything is in SI units."""

    position: Vector
    velocity: Vector
    airspeed: float
    heading: float
    slot: Vector
    """This member's place in the formation, from the leader."""
    leader: Vector
    """Rows of position, velocity and acceleration, as they were `leader_age` ago."""
    leader_age: float
    neighbours: list[Heard]
    """The members with which this one seeks consensus."""
    nearby: list[Heard | None]
    """Each entry of the member's table of others, or None if it is no vehicle to avoid."""

    def from_leader(self, predicts: bool = True) -> tuple[Vector, Vector, Vector]:
        """The error from the slot, its rate, and the leader's acceleration.

        If it `predicts`, the leader accelerates as it last did up to the horizon, and then flies
        straight on. Otherwise its last record is taken as current.
        """
        position, velocity, acceleration = self.leader
        age = self.leader_age if predicts else 0.0
        accelerating = min(age, HORIZON)
        position = (
            position + velocity * age + acceleration * accelerating * (age - accelerating / 2)
        )
        velocity = velocity + acceleration * accelerating
        if age >= HORIZON:
            acceleration = np.zeros(3)
        return self.position - self.slot - position, self.velocity - velocity, acceleration

    def consensus(self, hears_leader: float, predicts: bool) -> tuple[Vector, Vector]:
        """The sum of a_ij (X_i - X_j), plus `hears_leader` times (X_i - X_0), and its rate."""
        error, rate, acceleration = self.from_leader(predicts)
        error = hears_leader * error
        rate = hears_leader * rate
        for other in self.neighbours:
            age = min(other.age, HORIZON) if predicts else 0.0
            state = other.state + other.state_rate * age + acceleration * age**2 / 2
            state_rate = other.state_rate + acceleration * age
            error = error + self.position - self.slot - state
            rate = rate + self.velocity - state_rate
        return error, rate
