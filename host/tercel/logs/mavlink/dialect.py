"""MAVLink message definitions: pymavlink's, PX4's, Tercel's, and those of a user's XML."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import starmap
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pymavlink

from tercel.core.errors import InputError
from tercel.core.native import BUILT

_STANDARD_FOLDER = Path(pymavlink.__file__).parent / "dialects" / "v20"
_MAX_FILES = 100
_MAX_FILE_SIZE = 16 << 20
MAX_PAYLOAD = 255


@dataclass(frozen=True)
class Message:
    id: int
    name: str
    crc_extra: int
    layout: str
    """`name:type:count` of each field, in the order of the wire. A scalar's count is 0."""

    @cached_property
    def payload(self) -> np.dtype[np.void]:
        # The extended parameter protocol keeps binary values in a field that is declared as text.
        layout = self.layout
        if self.name.startswith("PARAM_EXT"):
            layout = layout.replace("param_value:char", "param_value:uint8_t")
        fields = (field.partition(":") for field in layout.split())
        return np.dtype([(name, _field_type(kind)) for name, _, kind in fields])


@cache
def _field_type(text: str) -> np.dtype[Any]:
    kind, _, length = text.partition(":")
    count = int(length)
    if kind == "char":
        return np.dtype(f"S{max(count, 1)}")
    scalar = np.dtype("float32" if kind == "float" else kind.partition("_t")[0]).newbyteorder("<")
    return np.dtype((scalar, (count,))) if count else scalar


class Dialect:
    def __init__(self, messages: Iterable[Message]) -> None:
        """A message replaces an earlier one with the same id."""
        self.by_id = {message.id: message for message in messages}
        self.crc_extras = {message.id: message.crc_extra for message in self.by_id.values()}


def load_dialect(xml: str | PathLike[str] | None = None) -> Dialect:
    """The default messages, with those of `xml` added or in their place.

    `xml` is a file, or the name of one of pymavlink's dialects.
    """
    if xml is None:
        return _default_dialect()
    path = Path(xml)
    shipped = _STANDARD_FOLDER / f"{path.name}.xml"
    if not path.exists() and shipped.exists():
        path = shipped
    defined = _with_includes(path)
    names = {message.name for message in defined}
    return Dialect(
        [*(m for m in _default_dialect().by_id.values() if m.name not in names), *defined]
    )


def enum_name(enum: str, value: int) -> str:
    """A value of a standard enum in words: ("MAV_TYPE", 2) is "quadrotor"."""
    name = catalogue()["enums"][enum].get(str(value), str(value))
    return name.removeprefix(f"{enum}_").lower().replace("_", " ")


@cache
def catalogue() -> dict[str, Any]:
    """pymavlink's tables, as firmware/generate/mavlink/catalogue.py wrote them."""
    return json.loads((BUILT / "messages.json").read_bytes())


@cache
def _default_dialect() -> Dialect:
    return Dialect(starmap(Message, catalogue()["messages"]))


def _with_includes(path: Path) -> list[Message]:
    files = [path.resolve()]
    messages: list[Message] = []
    for file in files:  # The list grows as includes are found.
        defined, includes = _parse(file)
        messages = defined + messages
        for name in includes:
            beside = file.parent / name
            shipped = _STANDARD_FOLDER / Path(name).name
            found = (shipped if shipped.exists() and not beside.exists() else beside).resolve()
            if found not in files:
                files.append(found)
        if len(files) > _MAX_FILES:
            raise InputError(f"{path} includes more than {_MAX_FILES} files.")
    if not messages:
        raise InputError(f"{path} defines no MAVLink message. Give the XML file of a dialect.")
    return messages


def _parse(path: Path) -> tuple[list[Message], list[str]]:
    """The messages that one XML file defines, and the names of the files that it includes."""
    from xml.parsers.expat import ExpatError

    from pymavlink.generator import mavparse  # Imported late: only a user's XML needs it.

    if not path.is_file():
        raise InputError(f"There is no dialect file {path}. Keep included files beside it.")
    if path.stat().st_size > _MAX_FILE_SIZE:
        raise InputError(f"{path} is over {_MAX_FILE_SIZE >> 20} MB, too large for a dialect.")
    try:
        parsed = mavparse.MAVXML(str(path), mavparse.PROTOCOL_2_0)
    except (ExpatError, mavparse.MAVParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not a MAVLink dialect: {error}.") from error
    messages = []
    for row in parsed.message:
        fields = tuple((f.name, f.type, f.array_length) for f in row.ordered_fields)
        valid = len({name for name, _, _ in fields}) == len(fields) and 0 <= row.id < 1 << 24
        valid &= not any(re.search(r"^$|[\s:]", name) for name, _, _ in fields)
        if not valid or not 0 < row.wire_length <= MAX_PAYLOAD:
            raise InputError(
                f"{path}: {row.name} needs a 24-bit id, distinct field names and a payload of"
                f" 1 to {MAX_PAYLOAD} bytes."
            )
        layout = " ".join(":".join(map(str, field)) for field in fields)
        messages.append(Message(row.id, row.name, row.crc_extra, layout))
    return messages, [name.strip() for name in parsed.include]
