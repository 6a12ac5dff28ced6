"""Every message that pymavlink ships, PX4's and Tercel's, and DataFlash's types, for log readers.

Importing pymavlink's own modules of them takes longer than reading most logs.
"""

import json
import tomllib
from pathlib import Path
from typing import Any

from pymavlink.DFReader import FORMAT_TO_STRUCT
from pymavlink.dialects.v20 import all as standard

from generate.mavlink.dialect import Dialect

_NAMED_ENUMS = ("MAV_TYPE", "MAV_AUTOPILOT", "GPS_FIX_TYPE")


def text(tercel: Dialect) -> str:
    """A message is its id, name, CRC extra and `name:type:count` of each field on the wire."""
    unshipped = tomllib.loads(Path(__file__).with_name("unshipped.toml").read_text("utf-8"))
    messages = [(m["id"], name, m["crc_extra"], m["layout"]) for name, m in unshipped.items()]
    messages += [_from_class(message) for message in standard.mavlink_map.values()]
    for row in tercel.messages.values():
        if row.id not in standard.mavlink_map:
            fields = (f"{f.name}:{f.type}:{f.array_length}" for f in row.ordered_fields)
            messages.append((row.id, row.name, row.crc_extra, " ".join(fields)))
    enums = {
        enum: {value: entry.name for value, entry in standard.enums[enum].items()}
        for enum in _NAMED_ENUMS
    }
    dataflash = {code: row[:2] for code, row in FORMAT_TO_STRUCT.items()}
    return json.dumps({"messages": messages, "enums": enums, "dataflash": dataflash})


def _from_class(message: Any) -> tuple[int, str, int, str]:
    types = dict(zip(message.fieldnames, message.fieldtypes, strict=True))
    counts = zip(message.ordered_fieldnames, message.array_lengths, strict=True)
    fields = " ".join(f"{name}:{types[name]}:{count}" for name, count in counts)
    return message.id, message.msgname, message.crc_extra, fields
