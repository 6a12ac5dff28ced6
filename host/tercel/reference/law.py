"""What every reference law is built from. All in SI units: a torque is given as the angular
acceleration that it would give the nominal inertia."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

_EDGE = 2e-6
_SIGN_EDGE = 2e-7


@dataclass(frozen=True, slots=True)
class AxisInput:
    """One axis's tracking problem, in the body frame."""

    error: float
    """The attitude less the reference, for small angles."""
    rate: float
    acceleration: float
    jerk: float
    gyro: float
    applied: float
    """What the mixer gave last tick."""
    shortfall: float
    """What it was asked for and could not give."""
    airspeed: float
    tilt: float
    thrust: float
    """In multiples of the weight."""
    airborne: bool
    payload_changed: bool
    shaken: bool
    """Identification is adding a torque of its own."""
    tick: int


class ReferenceLaw(ABC):
    """One axis of a law. Parity compares attributes named as in the C law's state."""

    tabulated: tuple[str, ...] = ()
    """States that the C takes from a table of membership grades."""
    suffixes: str
    """What ends the names of each axis's gains."""

    def __init__(self, parameters: Mapping[str, float], period: float, axis: int) -> None:
        self.parameters = parameters
        self.period = period
        self.axis = axis
        self.on_edge = False
        """Set when rounding could have tipped a discontinuous choice the other way."""
        self.undecided: set[str] = set()
        """States whose step hung on such a choice, while the output did not."""

    @property
    def switches(self) -> bool:
        """Whether it has a sign(), in effect, so that two copies soon fly different paths."""
        return False

    def gain(self, family: str) -> float:
        return self.parameters[f"{family}_{self.suffixes[self.axis]}"]

    def scale(self, unit: str) -> float:
        """What a state's SI value is of the C's, which has this unit."""
        return getattr(self, "authority", 1) if unit.startswith("authority") else 1

    def exceeds(self, value: float, threshold: float) -> bool:
        """A comparison on which the law jumps."""
        self.on_edge |= abs(value - threshold) < _EDGE * abs(threshold)
        return value > threshold

    def sign(self, value: float) -> float:
        """For a law that `switches`."""
        self.on_edge |= abs(value) < _SIGN_EDGE
        return float(np.sign(value))

    def low_pass(self, family: str) -> "Biquad":
        return Biquad.butterworth(min(self.gain(family) * self.period, 0.45))


class AxisLaw(ReferenceLaw):
    """One axis of an attitude law."""

    suffixes = "RPY"

    def __init__(self, parameters: Mapping[str, float], authority: float, axis: int) -> None:
        super().__init__(parameters, 1 / parameters["LOOP_RATE"], axis)
        self.authority = authority

    def frozen(self, command: float, given: AxisInput) -> bool:
        """Whether the vehicle is not getting what the law asks, so that nothing may adapt."""
        return (
            self.exceeds(abs(command), self.authority) or given.shortfall != 0 or not given.airborne
        )

    @abstractmethod
    def reset(self, given: AxisInput) -> None:
        """Starts on a moving vehicle."""

    @abstractmethod
    def step(self, given: AxisInput) -> float:
        """Returns the torque, within the authority."""


@dataclass(frozen=True)
class Biquad:
    numerator: Vector
    denominator: Vector

    @classmethod
    def butterworth(cls, cycles_per_sample: float) -> Self:
        """A low-pass, as scipy.signal gives it. Importing that would double a short flight."""
        k = np.tan(np.pi * cycles_per_sample)
        denominator = np.array([1 + 2**0.5 * k + k * k, 2 * (k * k - 1), 1 - 2**0.5 * k + k * k])
        return cls(k * k * np.array([1, 2, 1]) / denominator[0], denominator / denominator[0])

    def step(self, memory: Vector, x: float) -> float:
        """`memory` holds the last two inputs, then the last two outputs, and is updated."""
        (b0, b1, b2), (_, a1, a2) = self.numerator.tolist(), self.denominator.tolist()
        x1, x2, y1, y2 = memory.tolist()
        y = b0 * x + b1 * x1 + b2 * x2 - a1 * y1 - a2 * y2
        memory[:] = x, x1, y, y1
        return float(y)


def clamp(x: float, low: float, high: float) -> float:
    return min(max(x, low), high)


def clip(x: float, limit: float) -> float:
    return clamp(x, -limit, limit)
