"""What rbf-smc and backstepping share: one channel y'' = u + d, of attitude or of position."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tercel.core.constants import GRAVITY
from tercel.reference.law import AxisInput, AxisLaw, Biquad, ReferenceLaw, Vector, clip
from tercel.reference.position_law import PositionInput, PositionLaw
from tercel.reference.sliding import THIN_LAYER

FARTHEST_GOAL = 5.0
"""Metres from its start that a reference counts as, at most: the nodes must still reach it."""


@dataclass(frozen=True, slots=True)
class Tracking:
    error: float
    """The vehicle less the reference."""
    rate_error: float
    goal: float
    goal_rate: float
    goal_acceleration: float
    held: bool
    """The vehicle cannot follow, so nothing may learn."""


class Channel(ReferenceLaw):
    """A law for any channel. Its gains are the families that start with `prefix`."""

    prefix: str
    authority: float

    @abstractmethod
    def start(self, tracking: Tracking, trim: float) -> None:
        """Starts on a vehicle that `trim` holds steady."""

    @abstractmethod
    def demand(self, tracking: Tracking) -> float:
        """The acceleration that the law asks for, before any limit."""

    @property
    def switches(self) -> bool:
        return self.own("PHI") < THIN_LAYER

    def own(self, name: str) -> float:
        return self.gain(f"{self.prefix}_{name}")

    def teacher(self, surface: float, demand: float, tracking: Tracking) -> float:
        return 0.0 if self.exceeds(abs(demand), self.authority) or tracking.held else surface


class AttitudeChannel(Channel, AxisLaw):
    @cached_property
    def _gyro_filter(self) -> Biquad:
        return self.low_pass(f"{self.prefix}_FILTER")

    def _tracking(self, given: AxisInput, rate: float) -> Tracking:
        angle = given.tilt - given.error if self.axis < 2 else 0.0
        held = given.shortfall != 0 or not given.airborne
        return Tracking(given.error, rate - given.rate, angle, given.rate, given.acceleration, held)

    def reset(self, given: AxisInput) -> None:
        self.gyro_filter: Vector = np.full(4, given.gyro)
        self.start(self._tracking(given, given.gyro), given.applied)

    def step(self, given: AxisInput) -> float:
        rate = self._gyro_filter.step(self.gyro_filter, given.gyro)
        return clip(self.demand(self._tracking(given, rate)), self.authority)


class PositionChannel(Channel, PositionLaw):
    authority = GRAVITY

    def _tracking(self, given: PositionInput) -> Tracking:
        return Tracking(
            given.error,
            given.velocity_error,
            clip(given.reference_position - self.origin, FARTHEST_GOAL),
            given.reference_velocity,
            given.acceleration,
            held=given.shortfall != 0,
        )

    def reset(self, given: PositionInput, trim: float) -> None:
        self.origin = given.reference_position
        self.start(self._tracking(given), trim)

    def step(self, given: PositionInput, axes: Sequence[Self]) -> float:
        return clip(self.demand(self._tracking(given)), self.authority)
