"""The base classes and helpers of the reference laws, and of a user's law in Python.

Everything is in SI units. A torque is given as the angular acceleration, in rad/s^2, that it would
give a vehicle of the nominal inertia.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

_THRESHOLD_TOLERANCE = 2e-6
"""Within this share of a threshold, the C's rounding may put a value on the other side of it."""
_SIGN_TOLERANCE = 2e-7
"""Within this of zero, the C's rounding may give a value the other sign."""
_MAX_CUTOFF = 0.45
"""In cycles per sample. The C holds its filters to the same limit, short of Nyquist's 0.5."""


@dataclass(frozen=True, slots=True)
class AxisInput:
    """What a law knows of one body axis in one tick."""

    error: float
    """The attitude less the reference, in rad for small angles."""
    rate: float
    """The reference's rate, in rad/s."""
    acceleration: float
    """The reference's acceleration, in rad/s^2."""
    jerk: float
    """The reference's jerk, in rad/s^3."""
    gyro: float
    """The measured rate, in rad/s."""
    applied: float
    """The torque that the mixer gave last tick."""
    shortfall: float
    """The torque that the mixer was asked for last tick and could not give."""
    airspeed: float
    """The speed in the direction in which this axis tilts the thrust, in m/s. It is 0 for yaw."""
    tilt: float
    """The sine of roll or pitch. It is 0 for yaw."""
    thrust: float
    """The commanded thrust, in multiples of the weight."""
    airborne: bool
    """False on the ground, where nothing may learn or wind up."""
    payload_changed: bool
    """True in the tick in which the vehicle's weight is found to have changed."""
    shaken: bool
    """True while system identification adds a torque of its own."""
    tick: int
    """Ticks since arming. It wraps at a multiple of every built-in law's period."""


class ReferenceLaw(ABC):
    """One axis of a law. Parity compares the attributes that are named as in the C law's state."""

    tabulated: tuple[str, ...] = ()
    """States that the C reads from a table of membership grades, whose error parity allows for."""
    suffixes: str
    """The last letter of a gain's parameter name, for each axis."""

    def __init__(self, parameters: Mapping[str, float], period: float, axis: int) -> None:
        self.parameters = parameters
        self.period = period
        self.axis = axis
        self.on_edge = False
        """Set when rounding could have tipped a comparison, so that parity skips the tick."""
        self.undecided: set[str] = set()
        """States whose step hung on such a comparison although the output did not."""

    @property
    def switches(self) -> bool:
        """Whether the law acts like sign(), so that two correct copies soon fly different paths."""
        return False

    def gain(self, family: str) -> float:
        """This axis's parameter of a family: for `CAS_P` on roll, the value of `CAS_P_R`."""
        return self.parameters[f"{family}_{self.suffixes[self.axis]}"]

    def scale(self, unit: str) -> float:
        """The factor from a state of the C law, which has this unit, to its value here."""
        return getattr(self, "authority", 1) if unit.startswith("authority") else 1

    def exceeds(self, value: float, threshold: float) -> bool:
        """`value > threshold`, for a comparison at which the law's output or state jumps."""
        if abs(value - threshold) < _THRESHOLD_TOLERANCE * abs(threshold):
            self.on_edge = True
        return value > threshold

    def sign(self, value: float) -> float:
        """-1, 0 or 1. A law that calls this must also set `switches`."""
        if abs(value) < _SIGN_TOLERANCE:
            self.on_edge = True
        return float(np.sign(value))

    def low_pass(self, family: str) -> "Biquad":
        """A second-order Butterworth filter whose cutoff, in Hz, is this axis's gain `family`."""
        return Biquad.butterworth(min(self.gain(family) * self.period, _MAX_CUTOFF))


class AxisLaw(ReferenceLaw):
    """One axis of an attitude law. `authority` is the axis's torque limit, in rad/s^2."""

    suffixes = "RPY"

    def __init__(self, parameters: Mapping[str, float], authority: float, axis: int) -> None:
        super().__init__(parameters, 1 / parameters["LOOP_RATE"], axis)
        self.authority = authority

    def frozen(self, command: float, given: AxisInput) -> bool:
        """Whether the vehicle is not getting the torque `command`, so that nothing may adapt."""
        saturated = self.exceeds(abs(command), self.authority)
        return saturated or given.shortfall != 0 or not given.airborne

    @abstractmethod
    def reset(self, given: AxisInput) -> None:
        """Sets the state so that the law can take over a vehicle that is already moving."""

    @abstractmethod
    def step(self, given: AxisInput) -> float:
        """Runs one tick and returns the torque, within the authority."""


@dataclass(frozen=True)
class Biquad:
    """A second-order filter's coefficients. The caller keeps its memory, as in the C."""

    numerator: Vector
    denominator: Vector

    @classmethod
    def butterworth(cls, cycles_per_sample: float) -> Self:
        """A low-pass filter with this cutoff."""
        # scipy.signal is slow to import, and many laws have no filter.
        from scipy.signal import butter

        numerator, denominator = butter(2, cycles_per_sample, fs=1)
        return cls(numerator, denominator)

    def step(self, memory: Vector, x: float) -> float:
        """Filters `x`, and updates `memory`: the last two inputs, then the last two outputs."""
        b0, b1, b2 = self.numerator.tolist()
        _, a1, a2 = self.denominator.tolist()
        x1, x2, y1, y2 = memory.tolist()
        y = b0 * x + b1 * x1 + b2 * x2 - a1 * y1 - a2 * y2
        memory[:] = x, x1, y, y1
        return float(y)


def clamp(x: float, low: float, high: float) -> float:
    """`x`, held between `low` and `high`."""
    return min(max(x, low), high)


def clip(x: float, limit: float) -> float:
    """`x`, held between `-limit` and `limit`."""
    return clamp(x, -limit, limit)
