"""Numbers that people type, each with its range and unit."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic_core import CoreSchema, core_schema

from tercel.core.table import PARAMETERS, Parameter

_WITH_UNIT = re.compile(r"(?P<number>(?>[-+]?\d+(\.\d+)?([eE][-+]?\d+)?)) *(?P<unit>[^,.].*)?")

Span = tuple[float, float]
"""The bounds between which each flight draws a value."""
Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Number:
    """Annotates a number with its range. A file may also spell the unit out: "1.5 kg"."""

    low: float
    high: float
    unit: str = ""
    whole: bool = False

    @classmethod
    def like(cls, parameter: str) -> Self:
        """Takes the range and unit of a firmware parameter."""
        return cls.of(PARAMETERS[parameter])

    @classmethod
    def of(cls, declared: Parameter) -> Self:
        return cls(declared.minimum, declared.maximum, declared.unit, declared.whole)

    def parse(self, given: object) -> Any:
        given = _from_numpy(given)
        value = self._without_unit(given) if isinstance(given, str) else given
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise self.refusal(given, "is not a number")
        if not self.low <= value <= self.high or (self.whole and value != int(value)):
            raise self.refusal(given, "is out of range")
        return int(value) if self.whole else float(value)

    def refusal(self, given: object, problem: str) -> ValueError:
        """The error for a value that was `given`, with the range that is allowed."""
        form = ".0f" if self.whole else "g"
        allowed = "a whole number from " if self.whole else ""
        allowed += f"{self.low:{form}} to {self.high:{form}} {self.unit}"
        return ValueError(f"{given!r:.60} {problem}; allowed: {allowed.rstrip()}")

    def _without_unit(self, text: str) -> float | None:
        parts = _WITH_UNIT.fullmatch(text.strip())
        if not parts:
            return None
        if parts["unit"] not in (None, self.unit):
            raise self.refusal(text, "has the wrong unit")
        return float(parts["number"])

    def __get_pydantic_core_schema__(self, *_: object) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self.parse)


class Numbers(Number):
    """Annotates a Triple: three numbers with the same range."""

    def parse(self, given: object) -> Triple:
        given = _from_numpy(given)
        if not isinstance(given, list | tuple) or len(given) != 3:
            raise self.refusal(given, "is not a list of three numbers")
        x, y, z = (Number.parse(self, item) for item in given)
        return x, y, z


class OneOrThree(Numbers):
    """Annotates a Triple that may be written as one number for all three."""

    def parse(self, given: object) -> Triple:
        given = _from_numpy(given)
        return super().parse(given if isinstance(given, list | tuple) else 3 * [given])


class Drawn(Number):
    """Annotates a Span to draw random values from, written as [low, high] or one fixed number."""

    def parse(self, given: object) -> Span:
        given = _from_numpy(given)
        pair = given if isinstance(given, list | tuple) else (given, given)
        bounds = [Number.parse(self, item) for item in pair]
        if len(bounds) != 2 or bounds[0] > bounds[1]:
            raise self.refusal(given, "is neither a number nor [low, high]")
        return bounds[0], bounds[1]


def _from_numpy(given: object) -> object:
    """A script takes its numbers from arrays, as in `for seed in np.arange(10)`."""
    return given.tolist() if isinstance(given, np.generic | np.ndarray) else given
