"""MAVLink message definitions: all that pymavlink ships, Tercel's, and those of a user's XML."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import numpy as np
from pymavlink.dialects.v20 import all as standard
from pymavlink.generator import mavparse

from tercel.core.errors import InputError
from tercel.core.native import BUILT

_STANDARD_FOLDER = Path(standard.__file__).parent
_MOST_FILES = 100
_LARGEST_FILE = 16 << 20
_LONGEST_PAYLOAD = 255


@dataclass(frozen=True)
class Message:
    id: int
    name: str
    crc_extra: int
    fields: tuple[tuple[str, str, int], ...]
    """Name, C type and array length (0 for a scalar), in the order of the wire."""

    @cached_property
    def payload(self) -> np.dtype[np.void]:
        return np.dtype([(name, self._field_type(name, *rest)) for name, *rest in self.fields])

    def _field_type(self, name: str, kind: Any, count: Any) -> np.dtype[Any]:
        # The extended parameter protocol keeps binary values in a field that is declared as text.
        binary = self.name.startswith("PARAM_EXT") and name == "param_value"
        if kind == "char" and not binary:
            return np.dtype(f"S{max(count, 1)}")
        names = {"char": "uint8", "float": "float32"}
        scalar = np.dtype(names.get(kind, kind.partition("_t")[0])).newbyteorder("<")
        return np.dtype((scalar, (count,))) if count else scalar


class Dialect:
    def __init__(self, messages: Iterable[Message]) -> None:
        """A message replaces an earlier one with the same id."""
        self.by_id = {message.id: message for message in messages}
        self.crc_extras = {message.id: message.crc_extra for message in self.by_id.values()}


def load_dialect(xml: str | PathLike[str] | None = None) -> Dialect:
    """`xml` is a file, or the name of one of pymavlink's. Its messages go over the usual ones."""
    if xml is None:
        return _usual()
    path = Path(xml)
    if not path.exists() and (shipped := _STANDARD_FOLDER / f"{path.name}.xml").exists():
        path = shipped
    own = _with_includes(path)
    names = {message.name for message in own}
    return Dialect([*(m for m in _usual().by_id.values() if m.name not in names), *own])


def enum_name(enum: str, value: int) -> str:
    """A value of a standard enum in words: ("MAV_TYPE", 2) is "quadrotor"."""
    entry = standard.enums[enum].get(value)
    return entry.name.removeprefix(f"{enum}_").lower().replace("_", " ") if entry else str(value)


@cache
def _usual() -> Dialect:
    ours, _ = _parse(BUILT / "tercel.xml")
    return Dialect([*map(_from_class, standard.mavlink_map.values()), *ours])


def _from_class(message: Any) -> Message:
    types = dict(zip(message.fieldnames, message.fieldtypes, strict=True))
    names = message.ordered_fieldnames
    fields = zip(names, map(types.__getitem__, names), message.array_lengths, strict=True)
    return Message(message.id, message.msgname, message.crc_extra, tuple(fields))


def _with_includes(path: Path) -> list[Message]:
    files = [path.resolve()]
    messages: list[Message] = []
    for file in files:
        own, includes = _parse(file)
        messages = own + messages
        for name in includes:
            beside, shipped = file.parent / name, _STANDARD_FOLDER / Path(name).name
            found = (shipped if shipped.exists() and not beside.exists() else beside).resolve()
            if found not in files:
                files.append(found)
        if len(files) > _MOST_FILES:
            raise InputError(f"{path} includes more than {_MOST_FILES} files.")
    if not messages:
        raise InputError(f"{path} defines no MAVLink message. Give the XML file of a dialect.")
    return messages


def _parse(path: Path) -> tuple[list[Message], list[str]]:
    if not path.is_file():
        raise InputError(f"There is no dialect file {path}. Keep included files beside it.")
    if path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{path} is over {_LARGEST_FILE >> 20} MB, too large for a dialect.")
    try:
        parsed = mavparse.MAVXML(str(path), mavparse.PROTOCOL_2_0)
    except (ExpatError, mavparse.MAVParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not a MAVLink dialect: {error}.") from error
    messages = []
    for row in parsed.message:
        fields = tuple((f.name, f.type, f.array_length) for f in row.ordered_fields)
        sound = len({name for name, _, _ in fields}) == len(fields) and 0 <= row.id < 1 << 24
        if not sound or not 0 < row.wire_length <= _LONGEST_PAYLOAD:
            raise InputError(
                f"{path}: {row.name} needs a 24-bit id, distinct field names and a payload of"
                f" 1 to {_LONGEST_PAYLOAD} bytes."
            )
        messages.append(Message(row.id, row.name, row.crc_extra, fields))
    return messages, [name.strip() for name in parsed.include]
