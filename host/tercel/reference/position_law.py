"""What the reference position laws are built from, and the stage that runs one on three axes."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Self

import numpy as np

from tercel.core.constants import GRAVITY
from tercel.core.table import RECORDS, position_law
from tercel.reference.law import ReferenceLaw, Vector, clip

__all__ = ["DOWN", "GRAVITY", "PositionInput", "PositionLaw", "PositionStage"]

DOWN = 2
_MOST_ACCELERATION = 64.0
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


class PositionLaw(ReferenceLaw):
    suffixes = "HHV"

    @abstractmethod
    def reset(self, given: PositionInput, trim: float) -> None:
        """Starts on a moving vehicle, which the acceleration `trim` holds steady."""

    @abstractmethod
    def step(self, given: PositionInput, axes: Sequence[Self]) -> float:
        """The acceleration that thrust and gravity should give. Of all `axes`, down steps first."""

    def integrate_bias(self, bias: float, family: str, error: float) -> float:
        """One step of an integrator that sees at most 0.1 m and gives at most 2 m/s^2."""
        return clip(bias - self.period * self.gain(family) * clip(error, 0.1), 2)

    def share(self, time_constant: float) -> float:
        """How far a first-order lag moves in a period."""
        return self.period / (self.period + time_constant)


class PositionStage:
    """The reference of the position law that flies under the name `law`."""

    def __init__(self, law: str, parameters: Mapping[str, float]) -> None:
        module = import_module(f"tercel.reference.{position_law(law).symbol}")
        rate = parameters["LOOP_RATE"]
        period = (4 if rate >= 800 else 1) / rate
        self.axes: list[PositionLaw] = [module.Law(parameters, period, axis) for axis in range(3)]
        self._started = False

    def step(self, record: np.void) -> Vector:
        """Each axis's acceleration, in units of gravity. The first step resets the law."""
        values, result = _RECORD.values(record), np.zeros(3)
        inputs = [
            PositionInput(**{name: row[axis] for name, row in values.items()}) for axis in range(3)
        ]
        if not self._started:
            for law, given in zip(self.axes, inputs, strict=True):
                law.reset(given, 0.0)
        for axis in (DOWN, 0, 1):
            result[axis] = clip(self.axes[axis].step(inputs[axis], self.axes), _MOST_ACCELERATION)
        self._started = True
        return result / GRAVITY
