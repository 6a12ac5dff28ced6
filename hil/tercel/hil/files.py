"""Reads the TOML files that people write, and refuses bad ones by file, key and allowed range."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from textwrap import shorten
from typing import Any, Self, TypeVar

import tomli_w
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import CoreSchema, core_schema

from tercel.core.errors import InputError
from tercel.core.table import PARAMETERS, Parameter
from tercel.core.text import printable

VERSION = 1
MAX_BYTES = 1_000_000
MAX_BASES = 8
MAX_PROBLEMS_SHOWN = 10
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
        value = self._without_unit(given) if isinstance(given, str) else given
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise self.refusal(given, "is not a number")
        if not self.low <= value <= self.high or (self.whole and value != int(value)):
            raise self.refusal(given, "is out of range")
        return int(value) if self.whole else float(value)

    def refusal(self, given: object, problem: str) -> ValueError:
        form = ".0f" if self.whole else "g"
        allowed = "a whole number from " * self.whole
        allowed += f"{self.low:{form}} to {self.high:{form}} {self.unit}"
        return ValueError(f"{given!r:.60} {problem}; allowed: {allowed.rstrip()}")

    def _without_unit(self, text: str) -> float | None:
        if not (parts := _WITH_UNIT.fullmatch(text.strip())):
            return None
        if parts["unit"] not in (None, self.unit):
            raise self.refusal(text, "has the wrong unit")
        return float(parts["number"])

    def __get_pydantic_core_schema__(self, *_: object) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self.parse)


class Numbers(Number):
    """Annotates a Triple."""

    def parse(self, given: object) -> Triple:
        if not isinstance(given, list | tuple) or len(given) != 3:
            raise self.refusal(given, "is not a list of three numbers")
        x, y, z = (Number.parse(self, item) for item in given)
        return x, y, z


class Drawn(Number):
    """Annotates a Span, written as [low, high] or as one fixed number."""

    def parse(self, given: object) -> Span:
        pair = given if isinstance(given, list | tuple) else (given, given)
        bounds = [Number.parse(self, item) for item in pair]
        if len(bounds) != 2 or bounds[0] > bounds[1]:
            raise self.refusal(given, "is neither a number nor [low, high]")
        return bounds[0], bounds[1]


def unknown_key(key: str, known: Mapping[str, Any]) -> ValueError:
    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(key.lower()[:60], by_lower_case, n=1) if len(key) > 1 else []
    allowed = shorten(", ".join(known), 200, placeholder=" and others")
    hint = f"did you mean {by_lower_case[close[0]]}?" if close else f"allowed: {allowed}"
    return ValueError(f"unknown key {key!r:.60}; {hint}")


class Section(BaseModel):
    """A table in a file."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise unknown_key(key, cls.model_fields)
        return given

    def changed(self, **changes: Any) -> Self:
        """A checked copy. Tables merge: `scenario.changed(wind={"speed": 8})`."""
        return parse(type(self), _merge(dict(self), changes), getattr(self, "name", "The change"))


S = TypeVar("S", bound=Section)


def parse(model: type[S], data: Mapping[str, Any], source: object) -> S:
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
    return f"{key[1:]}: " * bool(key) + text + ("" if text.endswith("?") else ".")


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Turns a ValueError into an InputError that names where the value came from."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{source}: {error}" + "." * (str(error)[-1] not in ".?")) from None


def read_text(path: Path, max_bytes: int) -> str:
    with path.open("rb") as file:
        contents = file.read(max_bytes + 1)
    if len(contents) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes // 10**6} MB.")
    try:
        return contents.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    """The file's keys, less `version`, which must be ours."""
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
    """A file that reads back as `section`, and needs no other."""
    keys = section.model_dump(exclude_defaults=True)
    lines = "".join(f"# {line}\n" for line in printable(comment).splitlines())
    return lines + tomli_w.dumps({"version": VERSION} | keys)


@dataclass(frozen=True)
class Shelf:
    """The built-in files of one kind. Whatever takes their names also takes a path."""

    kind: str
    relative_to: Path = Path()

    @property
    def built_in(self) -> dict[str, Path]:
        folder = Path(__file__).with_name(f"{self.kind}s")
        return {path.stem: path for path in sorted(folder.glob("*.toml"))}

    def beside(self, path: Path) -> Self:
        return replace(self, relative_to=path.parent)

    def find(self, name: str | Path) -> Path:
        path = self.built_in.get(str(name).lower(), self.relative_to / name)
        if not path.is_file():
            raise InputError(
                f"There is no {self.kind} or file named {str(name)!r}. "
                f"Give the path of a TOML file, or one of {', '.join(self.built_in)}."
            )
        return path

    def read(self, path: Path) -> list[tuple[Path, dict[str, Any]]]:
        """The file and the chain of files that it names as `base`, farthest first."""
        chain = [(path, read_toml(path))]
        while (base := chain[0][1].pop("base", None)) is not None:
            with blaming(f"{chain[0][0]}: base"):
                if len(chain) > MAX_BASES:
                    raise ValueError(
                        f"files build on each other in a loop or over {MAX_BASES} deep"
                    )
                found = self.beside(chain[0][0]).find(str(base))
            chain.insert(0, (found, read_toml(found)))
        return chain


def parse_chain(model: type[S], chain: list[tuple[Path, dict[str, Any]]]) -> S:
    """Checks each file over its base, so that an error names the file that has it."""
    data: dict[str, Any] = {}
    for path, own in chain:
        parsed = parse(model, _merge(data, {"name": path.stem} | own), path)
        data = dict(parsed)
    return parsed


def _merge(base: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = base | dict(changes)
    for key, change in changes.items():
        if isinstance(change, dict) and isinstance(base.get(key), Section):
            merged[key] = _merge(dict(base[key]), change)
    return merged
