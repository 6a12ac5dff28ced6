"""Reads columns of numbers from a CSV file, as people and spreadsheets save it."""

import csv
import re
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from io import StringIO
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError, error_context
from tercel.files.numbers import Number
from tercel.files.sections import unknown_key
from tercel.files.text import read_text

MAX_BYTES = 100_000_000
_MAX_TITLE_LINES = 20
_SEPARATORS = ",;\t| "
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$|N/A$|#+$)")  # but not a spreadsheet's #DIV/0! or #N/A
# A comma between digits that cannot be a thousands separator: 0,5 or 1234,5 or 1,25.
_DECIMAL_COMMA = re.compile(r",(?:(?<=\b0,)\d|(?<=\d{4},)\d|(?<=\d,)(?!\d{3}(?!\d))\d)")
_THOUSANDS = re.compile(r"\s*-?[1-9]\d{0,2}[.,]\d{3}\s*")
_LIMIT_MARGIN = 1.001  # Accepts a limit that was rounded outwards, such as 3.142 for pi.


@dataclass(frozen=True)
class Column:
    """A column that a file may have. `low` and `high` bound its values, in SI units."""

    low: float
    high: float
    units: Mapping[str, float] = field(default_factory=dict)
    """Factors to SI. The first applies when the header names no unit."""
    also: tuple[str, ...] = ()
    """Other headings that name the same column."""
    needs_unit: bool = False
    """Whether the heading must name a unit, because none is common enough to assume."""


@dataclass(frozen=True)
class _Heading:
    index: int
    text: str
    factor: float
    limits: Number
    """In the file's unit."""


def read_columns(
    path: Path, known: Mapping[str, Column], key: str, exported: bool = False
) -> dict[str, NDArray[np.float64]]:
    """The file's columns in SI units. It must have the column `key` and at least one other.

    Unless another program `exported` the file, `key` must increase and every heading must be known.
    """
    text = read_text(path, MAX_BYTES)
    with error_context(path):
        separator, line, cells = _find_header(text, (key, *known[key].also), known)
        headings = _headings(cells, known, exported)
    decimal_mark = "," if separator != "," and _DECIMAL_COMMA.search(text) else "."
    columns = {name: array("d") for name in headings}
    lines = array("q")
    for number, row in _rows(path, text, separator, line):
        if any(cell.strip() for cell in row[len(cells) :]):
            raise InputError(f"{path}, line {number}: there are more values than headings.")
        lines.append(number)
        for name, heading in headings.items():
            cell = row[heading.index] if heading.index < len(row) else ""
            columns[name].append(
                _number(cell, heading, decimal_mark, path, number) * heading.factor
            )
    if len(lines) < 2:
        raise InputError(f"{path} needs at least two rows of numbers below its header.")
    not_rising = np.flatnonzero(np.diff(columns[key]) <= 0)
    if not_rising.size and not exported:
        raise InputError(
            f"{path}, line {lines[not_rising[0] + 1]}: {key}: is not after the row above; "
            "allowed: values that rise from row to row."
        )
    return {name: np.array(values) for name, values in columns.items()}


def _reader(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _words(heading: str) -> list[str]:
    """`Roll (deg)`, `roll_deg` and `roll [deg]` are all the same."""
    return re.findall(r"[^\W_]+|[°%]", heading.lower())


def _find_header(
    text: str, first_names: tuple[str, ...], known: Mapping[str, Column]
) -> tuple[str, int, list[str]]:
    """The separator, line number and cells of the first line that has one of these headings."""
    lines = list(islice(StringIO(text[:100_000], newline=None), _MAX_TITLE_LINES + 1))
    for separator in _SEPARATORS:
        for number, line in enumerate(lines, start=1):
            cells = next(_reader(line.lstrip("#"), separator), [])
            headings = [words for words in map(_words, cells) if words]
            if len(headings) > 1 and any(w[0] in first_names and len(w) <= 2 for w in headings):
                return separator, number, cells
    example = ",".join(islice(known, 4))
    raise ValueError(f"has no header with a {first_names[0]} column; give it one like {example}")


def _headings(cells: list[str], known: Mapping[str, Column], exported: bool) -> dict[str, _Heading]:
    names = {alias: name for name, column in known.items() for alias in (name, *column.also)}
    headings = {}
    for index, cell in enumerate(cells):
        words = _words(cell)
        if not words or (exported and words[0] not in names):
            continue
        if words[0] not in names:
            raise unknown_key(cell.strip(), known)
        name = names[words[0]]
        column = known[name]
        text = cell.strip()[:60]
        units = column.units or {"": 1.0}
        if column.needs_unit and not words[1:]:
            raise ValueError(f"{text}: names no unit; add one of {', '.join(units)} to the heading")
        unit = " ".join(words[1:]) or next(iter(units))
        if unit not in units:
            raise ValueError(f"{text}: has the wrong unit; allowed: {', '.join(units) or 'none'}")
        if name in headings:
            raise ValueError(f"{text}: is a second column for {name}; keep one")
        limits = Number(column.low / units[unit], column.high / units[unit], unit)
        headings[name] = _Heading(index, text, units[unit], limits)
    return headings


def _rows(path: Path, text: str, separator: str, header: int) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and cells of the rows that are neither empty nor comments."""
    number = 0
    try:
        for number, row in enumerate(_reader(text, separator), start=1):
            if number > header and "".join(row).strip() and not _COMMENT.match(row[0]):
                yield number, row
    except csv.Error as error:
        raise InputError(f"{path}, line {number + 1}: is not CSV: {error}.") from None


def _number(cell: str, heading: _Heading, decimal_mark: str, path: Path, line: int) -> float:
    """Parses one cell. The other decimal mark could group thousands, so it is refused."""
    limits = heading.limits
    digits = cell.replace("\N{MINUS SIGN}", "-")
    if decimal_mark not in digits and _THOUSANDS.fullmatch(digits):
        raise InputError(
            f"{path}, line {line}: {heading.text}: {cell.strip()!r} may have decimals or "
            "thousands. Save the file with decimal points and no thousands separators."
        )
    try:
        value = float(digits.replace(decimal_mark, "."))
        if limits.low * _LIMIT_MARGIN <= value <= limits.high * _LIMIT_MARGIN:
            return value
        problem = "is out of range"
        looks_like_degrees = limits.unit == "rad" and abs(value) <= 360
    except ValueError:
        problem = "is not a number"
        looks_like_degrees = False
    hint = " For degrees, end the heading with _deg." if looks_like_degrees else ""
    refusal = limits.refusal(cell.strip(), problem)
    raise InputError(f"{path}, line {line}: {heading.text}: {refusal}.{hint}")
