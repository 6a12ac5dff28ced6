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
"""m. A reference that is farther from its start counts as this, to stay within the nodes' reach."""


@dataclass(frozen=True, slots=True)
class Tracking:
    """One channel's tracking problem, in rad or m and their derivatives."""

    error: float
    """The vehicle less the reference."""
    rate_error: float
    goal: float
    """The reference. The network takes it as an input, with its two derivatives."""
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
        return self.channel_gain("PHI") < THIN_LAYER

    def channel_gain(self, name: str) -> float:
        """This axis's gain of the family that `prefix` and `name` spell."""
        return self.gain(f"{self.prefix}_{name}")

    def learning_signal(self, surface: float, demand: float, tracking: Tracking) -> float:
        """The surface, or 0 while the vehicle cannot follow and the weights would wind up."""
        saturated = self.exceeds(abs(demand), self.authority)
        return 0.0 if saturated or tracking.held else surface


class AttitudeChannel(Channel, AxisLaw):
    @cached_property
    def _gyro_filter(self) -> Biquad:
        return self.low_pass(f"{self.prefix}_FILTER")

    def _tracking(self, given: AxisInput, rate: float) -> Tracking:
        # The heading counts as 0, since far from its nodes the network would fall silent.
        angle = given.tilt - given.error if self.axis < 2 else 0.0
        return Tracking(
            error=given.error,
            rate_error=rate - given.rate,
            goal=angle,
            goal_rate=given.rate,
            goal_acceleration=given.acceleration,
            held=given.shortfall != 0 or not given.airborne,
        )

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
            error=given.error,
            rate_error=given.velocity_error,
            goal=clip(given.reference_position - self.origin, FARTHEST_GOAL),
            goal_rate=given.reference_velocity,
            goal_acceleration=given.acceleration,
            held=given.shortfall != 0,
        )

    def reset(self, given: PositionInput, trim: float) -> None:
        self.origin = given.reference_position
        self.start(self._tracking(given), trim)

    def step(self, given: PositionInput, axes: Sequence[Self]) -> float:
        return clip(self.demand(self._tracking(given)), self.authority)
