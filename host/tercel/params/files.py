"""Parameter files as QGroundControl, Mission Planner and MAVProxy write them."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tercel.core.errors import InputError
from tercel.files.writing import write_file
from tercel.link.parameters import REAL32
from tercel.params.values import Value, parse_number

FORMATS = {".params": "qgc", ".param": "missionplanner", ".parm": "mavproxy"}
MAX_FILE_SIZE = 4 * 2**20
MAX_LINE_LENGTH = 10_000
AUTOPILOT_COMPONENT = 1

NAME = re.compile(r"[A-Za-z_][\w.-]{0,15}", re.ASCII)
_COMMENT = re.compile(r"#|//|@READONLY")
_NUMBER_CELL = re.compile(r'[,;|=\t] *"?[+-]?\.?\d')
_SERIAL = re.compile(r"(?i)# Board ([0-9a-f]+)\b")
_HEADING = re.compile(r"(?i)\bvalues?\b")


@dataclass
class ParameterFile:
    values: dict[str, Value] = field(default_factory=dict)
    """By upper-case name, in the file's order."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the user about the lines that were left out."""
    serial: str | None = None
    """The unique id of the board that it was saved from, if Tercel saved it."""


def read_parameters(path: str | Path) -> ParameterFile:
    """Reads any of the three formats. The rows decide which, not the file's name."""
    result = ParameterFile()
    components: dict[int, dict[str, Value]] = {}
    for number, line in enumerate(_lines(Path(path)), 1):
        if board := _SERIAL.match(line):
            result.serial = board[1].lower()
        cells = _cells(line)
        if not cells:
            continue
        try:
            component, name, value = _row(cells)
            earlier = components.setdefault(component, {}).setdefault(name, value)
            if not earlier.matches(value):
                raise ValueError(f"{name} is {value} here but {earlier} further up. Keep one")
        except ValueError as error:
            if components or not _is_title(line):
                raise InputError(f"{path}, line {number}: {error}.") from None
            result.notes.append(f"Line {number} of {path} was taken for a title.")
    if not components:
        raise InputError(f"{path} holds no parameters. Each row should be a name and a number.")
    result.values = components.pop(min(components))
    result.notes += [
        f"{path} also has rows for component {c}; they are left out." for c in components
    ]
    return result


def _lines(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_FILE_SIZE + 1)
    if "\0" in text:
        raise InputError(f"{path} is not a parameter file: it is binary or UTF-16, not UTF-8 text.")
    lines = text.split("\n")
    if len(text) > MAX_FILE_SIZE or max(map(len, lines)) > MAX_LINE_LENGTH:
        raise InputError(
            f"{path} is too large for a parameter file: the limits are {MAX_FILE_SIZE >> 20} MiB "
            f"and {MAX_LINE_LENGTH:,} characters a line."
        )
    return lines


def _cells(line: str) -> list[str]:
    """Splits at the row's own separator, so that a decimal comma survives any other."""
    line = _COMMENT.split(line, maxsplit=1)[0].strip()
    found = re.search(r"\s*([,;|=:\t])|\s", line)
    if found is None or found[1] is None:
        return [cell.strip('"') for cell in line.split() if cell.strip('"')]
    cells = next(csv.reader([line], delimiter=found[1], skipinitialspace=True))
    return [cell.strip() for cell in cells if cell.strip()]


def _row(cells: list[str]) -> tuple[int, str, Value]:
    """The component, name and value in one row's cells. Raises ValueError for a bad row."""
    component = AUTOPILOT_COMPONENT
    kind = None
    # QGroundControl's columns are system, component, name, value and type.
    if len(cells) == 5 and all(cells[at].isdecimal() for at in (0, 1, 4)):
        component = int(cells[1])
        kind = int(cells[4])
        cells = cells[2:4]
    if len(cells) == 3 and cells[2].isdecimal():
        raise ValueError(
            f"{cells[0]} has two numbers, {cells[1]} and {cells[2]}. "
            "If that is a decimal comma, write a point"
        )
    if len(cells) != 2:
        raise ValueError(
            f"{' '.join(cells)[:60]!r} is neither a name and a number nor QGroundControl's five "
            "columns. If it is a remark, put # before it"
        )
    if not NAME.fullmatch(cells[0]):
        raise ValueError(f"{cells[0][:60]!r} is not a parameter name of at most 16 characters")
    return component, cells[0].upper(), Value(parse_number(cells[0], cells[1]), kind)


def _is_title(line: str) -> bool:
    """Whether a row that did not parse reads as words, rather than as a mistyped parameter."""
    first = next(iter(re.findall(r"\w+", line)), "")
    is_words = bool(_HEADING.search(line)) or (first.isalpha() and not first.isupper())
    return is_words and not _NUMBER_CELL.search(line)


def format_of(path: Path, chosen: str | None = None) -> str:
    """The format that was `chosen`, or else the one that the file's ending implies."""
    name = chosen.lower() if chosen else FORMATS.get(path.suffix.lower())
    if name not in FORMATS.values():
        endings = ", ".join(f"{suffix} for {tool}" for suffix, tool in FORMATS.items())
        raise InputError(f"Cannot tell which format {path} should have. Use {endings}.")
    return str(name)


def write_parameters(
    path: str | Path,
    values: Mapping[str, Value],
    file_format: str | None = None,
    system: int = 1,
    overwrite: bool = False,
    serial: str | None = None,
) -> None:
    """Writes every value with enough digits to read back exactly."""
    path = Path(path)
    row = {
        "qgc": "{system}\t{component}\t{name}\t{value}\t{kind}\n",
        "missionplanner": "{name},{value}\n",
        "mavproxy": "{name:<16} {value}\n",
    }[format_of(path, file_format)]
    text = f"# Onboard parameters for Vehicle {system}\n"
    if serial:
        text += f"# Board {serial}\n"
    for name, value in sorted(values.items()):
        if NAME.fullmatch(name):
            kind = value.kind or REAL32
            text += row.format(
                system=system, component=AUTOPILOT_COMPONENT, name=name, value=value, kind=kind
            )
        else:
            text += f"# Not a usable name: {name.encode().hex()} (hexadecimal) is {value}\n"
    refuse_to_overwrite(path, overwrite)
    write_file(path, text, overwrite)


def refuse_to_overwrite(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or replace it with --force.")
