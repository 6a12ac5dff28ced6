"""Reads any ULog. pyulog parses its definitions and texts; numpy gathers the data in bulk."""

import contextlib
import io
import re
import struct
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from pyulog import ULog
from pyulog.exceptions import ULogException

from tercel.core.errors import InputError
from tercel.logs.arrays import Rows
from tercel.logs.formats.walker import Walker

_FILE_HEADER_SIZE = 16
_LARGEST_BODY = 0xFFFF - 2
_DEEPEST_NESTING = 16
_MOST_FIELDS = 1_000_000
_MOST_RARE_OCTETS = 64_000_000
_MOST_DROPOUTS = 500_000
_TYPES = {
    **{f"{u}int{bits}_t": f"<{u or 'i'}{bits // 8}" for u in ("", "u") for bits in (8, 16, 32, 64)},
    **{"float": "<f4", "double": "<f8", "bool": "i1", "char": "i1"},
}
_KEY = rb".\w+(\[\d+\])? "
# How each message other than data begins, after its two octets of size.
_RARE = re.compile(
    b"|".join(
        [
            rb"F\w+:",
            rb"[IP]" + _KEY,
            rb"[MQ]." + _KEY,
            rb"A...\w+\Z",
            rb"[LC][0-7\x00-\x07]",
            rb"(?<=\x02\x00)[OR]",
            b"S" + re.escape(ULog.SYNC_BYTES),
        ]
    ),
    re.DOTALL,
)


class UlogSource(Walker):
    """A topic's first instance goes by its name, and the others by `name/1` and so on."""

    format = "ulog"
    clocks = {"timestamp": 1e-6}  # noqa: RUF012
    header_size = 5
    marker = 2, ord("D")
    first_offset = _FILE_HEADER_SIZE
    start_pattern = re.compile(rb"(?=..[ABCDFILMOPQRS])", re.DOTALL)

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with path.open("rb") as file:
            self._rare = bytearray(file.read(_FILE_HEADER_SIZE))
        if len(self._rare) < _FILE_HEADER_SIZE:
            raise InputError(f"{path} is a ULog that was cut short inside its header.")
        self._formats: dict[str, list[tuple[str, int, str]]] = {}
        self._fields_defined = 0
        self._measured, self._measured_at, self._measured_in = 0, -1, b""
        self.dropouts: list[dict[str, int]] = []
        self._logged: list[Any] = []
        self.start = int.from_bytes(self._rare[8:], "little") * 1e-6

    @cached_property
    def ulog(self) -> ULog:
        """pyulog's view of the info and parameters. Ask for it once `chunks` is done."""
        return self._parse_rare()

    def chunks(self, names: Collection[str] | None = None) -> Iterator[dict[str, Rows]]:
        yield from super().chunks(names)
        vars(self).pop("ulog", None)
        for text in sorted(self._logged, key=lambda text: text.timestamp):
            self._add_text(text.timestamp * 1e-6, text.log_level % ord("0"), text.message)

    def facts(self) -> dict[str, object]:
        keys = {"system": "sys_name", "hardware": "ver_hw", "software": "ver_sw"}
        info = self.ulog.msg_info_dict
        return {name: str(info[key]) for name, key in keys.items() if key in info} | {
            "parameters": len(self.ulog.initial_parameters),
            "dropouts": self.dropouts,
        }

    def _parse_rare(self) -> ULog:
        try:
            with contextlib.redirect_stdout(io.StringIO()):  # pyulog prints its warnings.
                return ULog(io.BytesIO(self._rare), message_name_filter_list=[])
        except ULogException as error:
            raise InputError(
                f"{self.path} is a ULog of a kind too new to read ({error})."
            ) from error

    def _measure(self, chunk: bytes, at: int) -> int:
        if at != self._measured_at or chunk is not self._measured_in:  # Most are asked for twice.
            size = 3 + int.from_bytes(chunk[at : at + 2], "little")
            flags = self.position + at == _FILE_HEADER_SIZE and chunk.startswith(b"B", at + 2)
            self._measured = size if flags or _RARE.match(chunk, at + 2, at + size) else 0
            self._measured_at, self._measured_in = at, chunk
        return self._measured

    def _take(self, message: bytes, at: int) -> None:
        kind, body = chr(message[2]), message[3:]
        try:
            if kind == "F":
                definition = ULog.MessageFormat(body, None)
                self._formats[definition.name] = definition.fields
            elif kind == "A":
                self._add_topic(body)
                self._rare += message  # It ends the definitions: later parameters are changes.
            elif kind == "O":
                duration = int.from_bytes(body, "little")
                self.dropouts.append({"offset": self.position + at, "milliseconds": duration})
                self._require_at_most(len(self.dropouts), _MOST_DROPOUTS, "dropouts")
            elif kind != "S":
                if kind in "LC":  # This raises for one that pyulog would take for the file's end.
                    text = ULog.MessageLogging if kind == "L" else ULog.MessageLoggingTagged
                    self._logged.append(text(body, None))
                self._rare += message
        except InputError:
            raise
        except (LookupError, ValueError, struct.error):
            self.damage.add(self.position + at, len(message), "a definition that cannot be used")
        self._require_at_most(len(self._rare), _MOST_RARE_OCTETS, "bytes of texts and parameters")
        if kind == "A":
            self._require_at_most(self._fields_defined, _MOST_FIELDS, "fields")
        if kind == "B":
            self._parse_rare()  # Refuses flags that change what the data means.

    def _add_topic(self, body: bytes) -> None:
        instance, name = body[0], body[3:].decode()
        fields = []
        for field in islice(self._flatten(name, "", 0), _LARGEST_BODY + 1):
            fields.append(field)
            self._fields_defined += 1
        while fields[-1][0].startswith("_padding"):  # Padding at the end is not logged.
            fields.pop()
        dtype = np.dtype(fields)
        header = struct.pack("<HB", 2 + dtype.itemsize, ord("D")) + body[1:3]
        self._subscribe(header, f"{name}/{instance}" if instance else name, dtype, {})

    def _flatten(self, name: str, prefix: str, depth: int) -> Iterator[tuple[str, str]]:
        """The scalars of a format, named as pyulog names them."""
        if depth > _DEEPEST_NESTING or not self._formats[name]:
            raise ValueError(name)
        for kind, count, field in self._formats[name]:
            for element in (f"{field}[{i}]" for i in range(count)) if count else [field]:
                if kind in _TYPES:
                    yield prefix + element, _TYPES[kind]
                else:
                    yield from self._flatten(kind, f"{prefix}{element}.", depth + 1)
