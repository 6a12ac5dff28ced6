"""The table beside a user's law, which declares its gains and state to Python and C alike."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import field_validator, model_validator

from tercel.core.native import lib
from tercel.core.table import PARAMETERS, Field, Record
from tercel.files.numbers import Drawn, Number, Numbers, Span, Triple
from tercel.files.sections import Section, parse, read_toml

MAX_GAINS = (lib.TC_PARAMETER_ROOM - lib.TC_PARAMETER_COUNT) // 3
"""Each gain takes three of the firmware's spare parameters: for roll, pitch and yaw."""
_GAIN_NAME = re.compile(r"[A-Z][A-Z0-9_]{0,13}")
_STATE_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_]{0,39}")
# Attributes that every Python law has.
_RESERVED = {"parameters", "period", "axis", "authority", "gain", "step", "reset", "frozen"}
_LARGEST = 1e9


class Gain(Section):
    range: Annotated[Span, Drawn(-_LARGEST, _LARGEST)]
    default: Annotated[Triple, Numbers(-_LARGEST, _LARGEST)]
    unit: str = ""
    help: str = ""

    @field_validator("default", mode="before")
    @classmethod
    def _for_each_axis(cls, given: Any) -> Any:
        return given if isinstance(given, list) else [given] * 3

    @model_validator(mode="after")
    def _default_is_in_range(self) -> Self:
        Numbers(*self.range).parse(self.default)
        return self


class Signal(Section):
    """A member of the law's state: `count` values in the format Q`q`."""

    q: Annotated[int, Number(0, 62, whole=True)]
    count: Annotated[int, Number(1, lib.TC_OWN_STATE_WORDS, whole=True)] = 1
    unit: str = ""
    help: str = ""


class Table(Section):
    help: str = "A law of your own"
    parameters: dict[str, Gain] = {}  # noqa: RUF012
    state: dict[str, Signal] = {}  # noqa: RUF012

    @field_validator("parameters")
    @classmethod
    def _gains_fit(cls, gains: dict[str, Gain]) -> dict[str, Gain]:
        if len(gains) > MAX_GAINS:
            raise ValueError(f"there are {len(gains)} gains; a law may have {MAX_GAINS}")
        taken = PARAMETERS.keys() | {row.family for row in PARAMETERS.values()}
        for name in gains:
            if not _GAIN_NAME.fullmatch(name):
                raise ValueError(f"{name!r:.60} must be up to 14 capitals, digits and underscores")
            if taken & {name, *_axis_names(name)}:
                raise ValueError(f"{name} is one of Tercel's own parameters; rename it")
        return gains

    @field_validator("state")
    @classmethod
    def _state_fits(cls, state: dict[str, Signal]) -> dict[str, Signal]:
        words = sum(signal.count for signal in state.values())
        if words > lib.TC_OWN_STATE_WORDS:
            raise ValueError(f"it has {words} values; an axis may have {lib.TC_OWN_STATE_WORDS}")
        for name in state:
            if not _STATE_NAME.fullmatch(name) or name in _RESERVED:
                raise ValueError(f"{name!r:.60} cannot be a name in both C and Python; rename it")
        return state

    @property
    def record(self) -> Record:
        fields = {name: Field(name, **dict(signal)) for name, signal in self.state.items()}
        return Record("law_state", fields)

    @property
    def logged(self) -> dict[str, Field]:
        """The first scalars of the state, as many as an output record has room for."""
        single = [(name, field) for name, field in self.record.fields.items() if field.count == 1]
        return dict(single[: lib.TC_LAW_SIGNALS])

    def for_generator(self) -> dict[str, Any]:
        return {
            "parameters": {n: dict(gain) | {"each": "RPY"} for n, gain in self.parameters.items()},
            "state": {name: dict(signal) for name, signal in self.state.items()},
            "logged": list(self.logged),
        }


def _axis_names(family: str) -> list[str]:
    return [f"{family}_{axis}" for axis in "RPY"]


def read_table(source: Path) -> Table:
    """A law with no table has no gains, and logs nothing."""
    path = source.with_suffix(".toml")
    return parse(Table, read_toml(path), path) if path.exists() else Table()
