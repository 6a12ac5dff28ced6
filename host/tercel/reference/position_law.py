"""The base class of the reference position laws, and the stage that runs one on three axes."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Self

import numpy as np

from tercel.core.constants import GRAVITY
from tercel.core.table import RECORDS, position_law
from tercel.reference.law import ReferenceLaw, Vector, clip

NORTH, EAST, DOWN = range(3)

_MAX_ACCELERATION = 64.0
"""m/s^2"""
_SLOTTED_RATE = 800
"""Hz. From this loop rate up, the firmware spreads one period of the stage over four ticks."""
_RECORD = RECORDS["position_input"]


@dataclass(frozen=True, slots=True)
class PositionInput:
    """One world axis of the record `position_input`, whose table explains each field."""

    error: float
    velocity_error: float
    velocity: float
    reference_position: float
    reference_velocity: float
    acceleration: float
    jerk: float
    applied: float
    unexplained: float
    shortfall: float
    extra_weight: float


class PositionLaw(ReferenceLaw):
    """One world axis of a position law. North and east share their gains."""

    suffixes = "HHV"

    @abstractmethod
    def reset(self, given: PositionInput, trim: float) -> None:
        """Starts on a moving vehicle, which the acceleration `trim` holds steady."""

    @abstractmethod
    def step(self, given: PositionInput, axes: Sequence[Self]) -> float:
        """The acceleration that thrust and gravity should give.

        `axes` holds the law of every axis. Down steps first, so the others can read what it found.
        """

    def integrate_bias(self, bias: float, family: str, error: float) -> float:
        """One step of an integrator that sees at most 0.1 m and gives at most 2 m/s^2."""
        return clip(bias - self.period * self.gain(family) * clip(error, 0.1), 2)

    def lag_share(self, time_constant: float) -> float:
        """The share of its gap that a first-order lag closes in a period."""
        return self.period / (self.period + time_constant)


class PositionStage:
    """The reference of the position law that flies under the name `law`."""

    def __init__(self, law: str, parameters: Mapping[str, float]) -> None:
        module = import_module(f"tercel.reference.{position_law(law).symbol}")
        rate = parameters["LOOP_RATE"]
        ticks = 4 if rate >= _SLOTTED_RATE else 1
        period = ticks / rate
        self.axes: list[PositionLaw] = [module.Law(parameters, period, axis) for axis in range(3)]
        self._started = False

    def step(self, record: np.void) -> Vector:
        """Each axis's acceleration, in units of gravity. The first step resets the law."""
        values = _RECORD.values(record)
        values["extra_weight"] *= 3  # It is one number for all axes.
        inputs = [
            PositionInput(**{name: row[axis] for name, row in values.items()}) for axis in range(3)
        ]
        if not self._started:
            for law, given in zip(self.axes, inputs, strict=True):
                law.reset(given, 0.0)
        self._started = True

        accelerations = np.zeros(3)
        for axis in (DOWN, NORTH, EAST):
            demand = self.axes[axis].step(inputs[axis], self.axes)
            accelerations[axis] = clip(demand, _MAX_ACCELERATION)
        return accelerations / GRAVITY
