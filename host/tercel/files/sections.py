"""Reads the TOML files that people write, and refuses bad ones by file, key and allowed range."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from textwrap import shorten
from typing import Any, Self, TypeVar

import tomli_w
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from tercel.core.errors import InputError
from tercel.files.text import printable, read_text

VERSION = 1
MAX_BYTES = 1_000_000
MAX_PROBLEMS_SHOWN = 10


def unknown_key(key: str, known: Mapping[str, Any]) -> ValueError:
    """The error for a key that is not `known`, with the closest match or the allowed keys."""
    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(key.lower()[:60], by_lower_case, n=1) if len(key) > 1 else []
    allowed = shorten(", ".join(known), 200, placeholder=" and others")
    hint = f"did you mean {by_lower_case[close[0]]}?" if close else f"allowed: {allowed}"
    return ValueError(f"unknown key {key!r:.60}; {hint}")


class Section(BaseModel):
    """An immutable TOML table that refuses unknown keys. Subclasses declare the keys."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    raise unknown_key(key, cls.model_fields)
        return given

    def changed(self, **changes: Any) -> Self:
        """A validated copy with some keys changed, as in `scenario.changed(wind={"speed": 8})`.

        Args:
            **changes: New values, named and in the units of the file. A dict changes only the keys
                that it names in that table.

        Returns:
            The copy. The original is not modified.

        Raises:
            InputError: A key is unknown, or a value is out of range.
        """
        return parse(type(self), merge(dict(self), changes), getattr(self, "name", "The change"))


S = TypeVar("S", bound=BaseModel)


def parse(model: type[S], data: Mapping[str, Any], source: object) -> S:
    """Validates `data`. Errors begin with `source`, which is usually the file's path."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = error.errors()[:MAX_PROBLEMS_SHOWN]
        raise InputError("\n".join(f"{source}: {_describe(p)}" for p in problems)) from None


def _describe(problem: Mapping[str, Any]) -> str:
    key = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in problem["loc"])
    text = {
        "missing": "is missing; add it",
        "model_type": "must be a table",
        "tuple_type": "must be a list",
    }.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    if not text.endswith((".", "?")):
        text += "."
    return f"{key[1:]}: {text}" if key else text


def read_toml(path: Path) -> dict[str, Any]:
    """The file's keys, without `version`, which is checked here."""
    text = read_text(path, MAX_BYTES)
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    version = data.pop("version", None)
    if version is None:
        raise InputError(f"{path}: version: is missing; begin the file with version = {VERSION}.")
    if version not in (VERSION, str(VERSION)):
        raise InputError(f"{path}: version: {version!r:.60} is not known; allowed: {VERSION}.")
    return data


def toml_text(section: Section, comment: str) -> str:
    """The text of a self-contained file that reads back as `section`."""
    keys = section.model_dump(exclude_defaults=True)
    lines = "".join(f"# {line}\n" for line in printable(comment).splitlines())
    return lines + tomli_w.dumps({"version": VERSION} | keys)


def merge(base: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes`. A table changes only the keys that it names."""
    merged = base | dict(changes)
    for key, change in changes.items():
        if isinstance(change, dict) and isinstance(base.get(key), Section):
            merged[key] = merge(dict(base[key]), change)
    return merged
