"""A parameter's value: how it is typed, printed and compared."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tercel.core.errors import InputError
from tercel.link.parameters import REAL32

_ROUNDS_TO_INFINITY = 2.0**128 - 2.0**103  # The least number that overflows a float32.
_DECIMAL = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan|inf)", re.ASCII | re.IGNORECASE)
_HEXADECIMAL = re.compile(r"0x[\da-f]{1,8}", re.ASCII | re.IGNORECASE)
_COMMA_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Value:
    number: float
    kind: int | None = None
    """Its MAV_PARAM_TYPE. Two of the three file formats do not say."""

    @property
    def is_integer(self) -> bool:
        return self.kind is not None and self.kind < REAL32

    def matches(self, other: "Value") -> bool:
        """Whether a vehicle would store the same for both."""
        if self.number == other.number:
            return True
        untyped_and_whole = all(v.kind is None and v.number.is_integer() for v in (self, other))
        if self.is_integer or other.is_integer or untyped_and_whole:
            return False
        return np.array_equal(np.float32(self.number), np.float32(other.number), equal_nan=True)

    def plain(self) -> int | float | None:
        """The number as it prints, for JSON, which has no NaN."""
        if not math.isfinite(self.number):
            return None
        return int(self.number) if self.number.is_integer() else float(str(self))

    def __str__(self) -> str:
        if self.number.is_integer() and abs(self.number) < 2**32:
            return str(int(self.number))
        return np.format_float_positional(np.float32(self.number), trim="-")


def parse_number(name: str, text: str) -> float:
    """Parses a typed value. Raises ValueError, naming the parameter, if it is ambiguous."""
    text = text.replace("\N{MINUS SIGN}", "-")
    if _HEXADECIMAL.fullmatch(text):
        return float(int(text, 16))
    if _COMMA_OR_THOUSANDS.fullmatch(text):
        readings = f"{text.replace(',', '.')} or {text.replace(',', '')}"
        raise ValueError(f"{name} is {text}, which could mean {readings}. Write one of those")
    if not _DECIMAL.fullmatch(text.replace(",", ".")):
        raise ValueError(f"{name} is {text[:40]!r}, which is not a plain number such as -1.25")
    number = float(text.replace(",", "."))
    if abs(number) >= _ROUNDS_TO_INFINITY and "inf" not in text.lower():
        raise ValueError(f"{name} is {text[:40]}, too large for any parameter")
    return number


def parse_settings(words: Iterable[str]) -> dict[str, float]:
    """Parses command-line words of the form NAME=VALUE or NAME VALUE."""
    parts = " ".join(words).replace("=", " ").split()
    if options := [part for part in parts if part.startswith("--")]:
        raise InputError(f"There is no option {options[0]}. `tercel params set --help` lists them.")
    names = [name.upper() for name in parts[::2]]
    if len(parts) % 2 or not parts or len(set(names)) < len(names):
        raise InputError("Give each name once and with one value, as in LOOP_RATE=500.")
    try:
        return {
            name: parse_number(name, text) for name, text in zip(names, parts[1::2], strict=True)
        }
    except ValueError as error:
        raise InputError(f"{error}.") from None
