"""Reads ArduPilot's binary DataFlash logs, with pymavlink's table of field types."""

import re
import struct
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tercel.logs.arrays import Rows, field_names
from tercel.logs.formats.source import SEVERITIES
from tercel.logs.formats.walker import Walker
from tercel.logs.mavlink.dialect import catalogue

START = b"\xa3\x95"
DEFINITION_HEADER = START + b"\x80"
_DEFINITION = struct.Struct("<3xBB4s16s64s")


class DataflashSource(Walker):
    format = "dataflash"
    clocks = {"TimeUS": 1e-6, "TimeMS": 1e-3}  # noqa: RUF012
    header_size = 3
    marker = 0, START[0]
    first_offset = 0
    start_pattern = re.compile(b"(?=" + START + b")")

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        dtype, _ = _layout("FMT", "BBnNZ", ["Type", "Length", "Name", "Format", "Columns"])
        self._definitions = self._subscribe(DEFINITION_HEADER, "FMT", dtype, {})
        # FMT is listed like any message, but must also reach `_handle_control`, so take it off the
        # fast path for data.
        del self._by_header[DEFINITION_HEADER]

    def chunks(self, names: Collection[str] | None = None) -> Iterator[dict[str, Rows]]:
        for messages in super().chunks(None if names is None else {*names, "MSG"}):
            self._update_start(messages)
            rows = messages.get("MSG")
            if rows is not None and "Message" in field_names(rows):
                times = self.seconds(rows)
                for index, text in enumerate(rows["Message"]):
                    time = None if times is None else float(times[index])
                    self._add_text(time, SEVERITIES.index("info"), str(text))
            yield {n: rows for n, rows in messages.items() if names is None or n in names}

    def _control_size(self, chunk: bytes, at: int) -> int:
        return _DEFINITION.size if chunk.startswith(DEFINITION_HEADER, at) else 0

    def _handle_control(self, message: bytes, at: int) -> None:
        number, size, *texts = _DEFINITION.unpack(message)
        name, codes, columns = (t.partition(b"\0")[0].decode(errors="replace") for t in texts)
        self._definitions.offsets.append(at)
        header = START + bytes([number])
        try:
            dtype, divisors = _layout(name, codes, columns.split(","))
        except (KeyError, ValueError):
            return  # Should the log use this message, its bytes will count as damage.
        if header != DEFINITION_HEADER and len(header) + dtype.itemsize == size:
            self._subscribe(header, name, dtype, divisors)


def _layout(name: str, codes: str, columns: list[str]) -> tuple[np.dtype[Any], dict[str, float]]:
    """The dtype that a FMT message describes, and the divisors of its scaled fields."""
    fields: list[tuple[str, Any]] = []
    divisors = {}
    # ArduPilot cuts the list of names at 64 characters, so there may be too few.
    names = [*columns, *(f"field{i}" for i in range(len(columns), len(codes)))]
    for column, code in zip(names, codes, strict=False):
        packed, scale = catalogue()["dataflash"][code]
        if code == "a":  # An array of 32 int16_t.
            fields.append((column, ("<i2", (32,))))
        elif (name, code) == ("FILE", "Z"):  # A file's contents are not text.
            fields.append((column, ("u1", (64,))))
        else:
            fields.append((column, f"S{packed[:-1]}" if packed.endswith("s") else f"<{packed}"))
        if scale:
            divisors[column] = 1 / scale
    if not fields or not all(names):
        raise ValueError(name)
    return np.dtype(fields), divisors
