"""Fills the schema's classes from TOML, and names the key of anything that does not fit."""

import re
from collections.abc import Iterable
from dataclasses import MISSING, fields, is_dataclass
from difflib import get_close_matches
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from generate.boards.schema import Pin

_PIN = re.compile(r"P[A-I](1[0-5]|[0-9])")
_TYPE_NAMES = {
    dict: "a table",
    list: "a list",
    str: "a text",
    int: "a whole number",
    float: "a number",
}


class DescriptionError(Exception):
    """A mistake in a board's description."""


def read(kind: Any, value: Any, key: str = "") -> Any:
    """Converts a TOML value to `kind`, a type of the schema. `key` is its dotted name."""
    origin = get_origin(kind)
    arguments = get_args(kind)
    if origin in (Union, UnionType):  # TOML has no null, so an optional value that is given is set.
        return read(arguments[0], value, key)
    if origin is Annotated:
        return _within(arguments[1], read(arguments[0], value, key), key)
    if origin is Literal:
        require_one_of(arguments, read(type(arguments[0]), value, key), key)
    elif origin is tuple:
        _require_type(list, value, key)
        return tuple(read(arguments[0], item, f"{key}[{i}]") for i, item in enumerate(value))
    elif is_dataclass(kind):
        return _read_table(kind, value, key)
    elif kind is Pin:
        if not _PIN.fullmatch(str(value)):
            raise DescriptionError(f"{key} is {value!r}, which is not a pin from PA0 to PI15.")
    else:
        _require_type(kind, value, key)
    return value


def require_one_of(choices: Iterable[object], value: object, key: str) -> None:
    if value not in list(choices):
        listed = ", ".join(map(str, choices))
        raise DescriptionError(f"{key} is {value!r}, but must be one of {listed}.")


def _require_type(kind: type, value: object, key: str) -> None:
    accepted = (int, float) if kind is float else (kind,)
    if type(value) not in accepted:
        raise DescriptionError(f"{key} is {value!r}, but must be {_TYPE_NAMES[kind]}.")


def _within(allowed: range, value: int | tuple[object, ...], key: str) -> object:
    """The range limits a number's value, or a list's length."""
    limits = f"from {allowed[0]} to {allowed[-1]}" if len(allowed) > 1 else str(allowed[0])
    if isinstance(value, tuple):
        if len(value) not in allowed:
            raise DescriptionError(f"{key} has {len(value)} entries, but must have {limits}.")
    elif value not in allowed:
        raise DescriptionError(f"{key} is {value}, but must be {limits}.")
    return value


def _read_table(kind: Any, table: dict[str, Any], key: str) -> Any:
    _require_type(dict, table, key)
    prefix = f"{key}." if key else ""
    known = {field.name: field for field in fields(kind)}
    for name in table:
        if name not in known:
            suggestions = get_close_matches(name, known, n=1) or known
            raise DescriptionError(f"{prefix}{name} is not a key: use {', '.join(suggestions)}.")
    for name, field in known.items():
        if name not in table and field.default is MISSING:
            raise DescriptionError(f"{prefix}{name} is missing.")
    values = {name: read(known[name].type, value, prefix + name) for name, value in table.items()}
    return kind(**values)
