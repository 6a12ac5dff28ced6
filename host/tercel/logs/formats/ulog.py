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
_MAX_BODY_SIZE = 0xFFFF - 2
_MAX_NESTING = 16
_MAX_FIELDS = 1_000_000
_MAX_CONTROL_BYTES = 64_000_000
_MAX_DROPOUTS = 500_000
_TYPES = {
    **{f"{u}int{bits}_t": f"<{u or 'i'}{bits // 8}" for u in ("", "u") for bits in (8, 16, 32, 64)},
    **{"float": "<f4", "double": "<f8", "bool": "i1", "char": "i1"},
}
_KEY = rb".\w+(\[\d+\])? "
# How each control message begins, after its two bytes of size.
_CONTROL = re.compile(
    b"|".join(
        [
            rb"F\w+:",  # format
            rb"[IP]" + _KEY,  # info, parameter
            rb"[MQ]." + _KEY,  # multi-part info, default parameter
            rb"A...\w+\Z",  # subscription
            rb"[LC][0-7\x00-\x07]",  # logged text
            rb"(?<=\x02\x00)[OR]",  # dropout, unsubscription
            b"S" + re.escape(ULog.SYNC_BYTES),  # synchronisation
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
            # The header and the control messages are kept as a small ULog for pyulog to parse.
            self._control = bytearray(file.read(_FILE_HEADER_SIZE))
        if len(self._control) < _FILE_HEADER_SIZE:
            raise InputError(f"{path} is a ULog that was cut short inside its header.")
        self._formats: dict[str, list[tuple[str, int, str]]] = {}
        self._fields_defined = 0
        self._cached_size = 0
        self._cached_at = -1
        self._cached_chunk = b""
        self.dropouts: list[dict[str, int]] = []
        self._log_messages: list[Any] = []
        self.start = int.from_bytes(self._control[8:], "little") * 1e-6

    @cached_property
    def ulog(self) -> ULog:
        """pyulog's view of the info and parameters. Ask for it once `chunks` is done."""
        return self._parse_control()

    def chunks(self, names: Collection[str] | None = None) -> Iterator[dict[str, Rows]]:
        yield from super().chunks(names)
        vars(self).pop("ulog", None)  # A view cached before the end would be incomplete.
        for text in sorted(self._log_messages, key=lambda text: text.timestamp):
            # The level is usually an ASCII digit, but some loggers write the number itself.
            self._add_text(text.timestamp * 1e-6, text.log_level % ord("0"), text.message)

    def metadata(self) -> dict[str, object]:
        keys = {"system": "sys_name", "hardware": "ver_hw", "software": "ver_sw"}
        info = self.ulog.msg_info_dict
        return {name: str(info[key]) for name, key in keys.items() if key in info} | {
            "parameters": len(self.ulog.initial_parameters),
            "dropouts": self.dropouts,
        }

    def _parse_control(self) -> ULog:
        try:
            with contextlib.redirect_stdout(io.StringIO()):  # pyulog prints its warnings.
                return ULog(io.BytesIO(self._control), message_name_filter_list=[])
        except ULogException as error:
            raise InputError(
                f"{self.path} is a ULog of a kind too new to read ({error})."
            ) from error

    def _control_size(self, chunk: bytes, at: int) -> int:
        # The walker asks about most offsets twice in a row, so the last answer is cached.
        if at != self._cached_at or chunk is not self._cached_chunk:
            size = 3 + int.from_bytes(chunk[at : at + 2], "little")
            is_flags = self.position + at == _FILE_HEADER_SIZE and chunk.startswith(b"B", at + 2)
            self._cached_size = size if is_flags or _CONTROL.match(chunk, at + 2, at + size) else 0
            self._cached_at = at
            self._cached_chunk = chunk
        return self._cached_size

    def _handle_control(self, message: bytes, at: int) -> None:
        kind = chr(message[2])
        body = message[3:]
        try:
            if kind == "F":
                definition = ULog.MessageFormat(body, None)
                self._formats[definition.name] = definition.fields
            elif kind == "A":
                self._add_topic(body)
                self._control += message  # It ends the definitions: later parameters are changes.
            elif kind == "O":
                duration = int.from_bytes(body, "little")
                self.dropouts.append({"offset": self.position + at, "milliseconds": duration})
                self._require_at_most(len(self.dropouts), _MAX_DROPOUTS, "dropouts")
            elif kind != "S":
                if kind in "LC":
                    # Parse it now: pyulog would take a malformed text for the end of the file.
                    text = ULog.MessageLogging if kind == "L" else ULog.MessageLoggingTagged
                    self._log_messages.append(text(body, None))
                self._control += message
        except InputError:
            raise
        except (LookupError, ValueError, struct.error):
            self.damage.add(self.position + at, len(message), "a definition that cannot be used")
        self._require_at_most(
            len(self._control), _MAX_CONTROL_BYTES, "bytes of texts and parameters"
        )
        if kind == "A":
            self._require_at_most(self._fields_defined, _MAX_FIELDS, "fields")
        if kind == "B":
            self._parse_control()  # Refuses flags that change what the data means.

    def _add_topic(self, body: bytes) -> None:
        instance = body[0]
        name = body[3:].decode()
        fields = []
        for field in islice(self._flatten(name, "", 0), _MAX_BODY_SIZE + 1):
            fields.append(field)
            self._fields_defined += 1
        while fields[-1][0].startswith("_padding"):  # Padding at the end is not logged.
            fields.pop()
        dtype = np.dtype(fields)
        header = struct.pack("<HB", 2 + dtype.itemsize, ord("D")) + body[1:3]
        self._subscribe(header, f"{name}/{instance}" if instance else name, dtype, {})

    def _flatten(self, name: str, prefix: str, depth: int) -> Iterator[tuple[str, str]]:
        """The scalars of a format, named as pyulog names them."""
        if depth > _MAX_NESTING or not self._formats[name]:
            raise ValueError(name)
        for kind, count, field in self._formats[name]:
            elements = (f"{field}[{i}]" for i in range(count)) if count else [field]
            for element in elements:
                if kind in _TYPES:
                    yield prefix + element, _TYPES[kind]
                else:
                    yield from self._flatten(kind, f"{prefix}{element}.", depth + 1)
