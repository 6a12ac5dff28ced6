"""Opens a log of any format, which it tells from the contents."""

import re
import warnings
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from textwrap import shorten

import numpy as np
from pyulog import ULog

from tercel.core.errors import InputError
from tercel.logs.arrays import Rows
from tercel.logs.formats.dataflash import DEFINITION_HEADER, DataflashSource
from tercel.logs.formats.mavlink import MavlinkSource, stamp_size
from tercel.logs.formats.source import Source
from tercel.logs.formats.ulog import UlogSource
from tercel.logs.mavlink.dialect import load_dialect

AnyPath = str | PathLike[str]

_FORMATS = "Tercel reads tlogs, raw MAVLink captures, ULogs and binary DataFlash logs."
_UNPACK = "compressed or an archive. Unpack it first."
_OTHER_FILES = {
    (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh", b"7z\xbc\xaf"): _UNPACK,
    (b"FMT,",): "an ArduPilot log converted to text. Give the .bin file that it came from.",
    (b"ULogEnc",): "an encrypted ULog. Decrypt it first, with PX4's tools.",
    (b"version https://git-lfs",): "a Git LFS pointer. Fetch the log with `git lfs pull`.",
}


class DamageWarning(UserWarning):
    """Part of a log held no valid message, and was skipped."""


class Log(dict[str, Rows]):
    """A dict from message names to structured arrays, with a row for each message logged.

    `source` has the format, the damage and the status texts, and `source.seconds(rows)` gives
    times.
    """

    def __init__(self, source: Source, names: Iterable[str] | None = None) -> None:
        first_chunks: dict[str, Rows] = {}
        # Appending to one buffer halves the peak memory of concatenating the chunks at the end.
        buffers: dict[str, bytearray] = {}
        for messages in source.chunks(None if names is None else set(names)):
            for name, rows in messages.items():
                if name not in first_chunks:
                    first_chunks[name] = rows
                    continue
                if name not in buffers:
                    buffers[name] = bytearray(first_chunks[name].view(np.uint8).data)
                buffers[name] += rows.view(np.uint8).data
        joined = {name: np.frombuffer(buffers[name], first_chunks[name].dtype) for name in buffers}
        super().__init__(sorted((first_chunks | joined).items()))
        self.source = source

    def __repr__(self) -> str:
        rows = sum(map(len, self.values()))
        names = shorten(", ".join(self), 200, placeholder=" ...")
        return f"<Log of {self.source.path}: {rows:,} rows in {len(self)} messages ({names})>"


def read(
    path: AnyPath, messages: Iterable[str] | str | None = None, dialect: AnyPath | None = None
) -> Log:
    """Reads a tlog, raw MAVLink capture, ULog or DataFlash log into memory.

    The contents decide the format. Damaged stretches are skipped with a `DamageWarning`.

    Args:
        path: The log file.
        messages: The message name or names to read, spelled as in the log. The default is all. A
            name that the log lacks is absent from the result.
        dialect: A MAVLink XML file with further messages, or the name of one of pymavlink's.

    Returns:
        A dict from message names to numpy structured arrays, as in `log["ATTITUDE"]["roll"]`.
        Fields keep the log's own names and units. A tlog's rows also have `_timestamp`, in seconds
        since 1970.

    Raises:
        InputError: The file is missing, empty or not a log, or the dialect cannot be read.
    """
    log = Log(open_log(path, dialect), [messages] if isinstance(messages, str) else messages)
    if messages is None:
        log.source.require_messages(log)
    if log.source.damage:
        warnings.warn(f"{path}: {log.source.damage}", DamageWarning, stacklevel=2)
    return log


def open_log(path: AnyPath, dialect: AnyPath | None = None) -> Source:
    """Opens a log to be read in chunks, for one that is too large for memory.

    Args:
        path: A tlog, raw MAVLink capture, ULog or DataFlash log. The contents decide the format.
        dialect: A MAVLink XML file with further messages, or the name of one of pymavlink's.

    Returns:
        A source whose `chunks()` yields dicts like `read`'s, each for about 1 MB of the file. It
        can be read once, and its `damage` and `texts` are complete after that.

    Raises:
        InputError: The file is missing, empty or not a log, or the dialect cannot be read.
    """
    path = Path(path)
    if not path.is_file():
        cause = "is not a regular file" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}. Give the path of a log file.")
    with path.open("rb") as file:
        head = file.read(4096)
    if not head:
        raise InputError(f"{path} is empty: nothing was logged, or the copy failed.")
    if ULog.HEADER_BYTES.startswith(head[: len(ULog.HEADER_BYTES)]):
        return UlogSource(path)
    if head.startswith(DEFINITION_HEADER):
        return DataflashSource(path)
    for starts, what in _OTHER_FILES.items():
        if head.startswith(starts):
            raise InputError(f"{path} is {what}")
    definitions = load_dialect(dialect)
    prefix = stamp_size(path, definitions)
    if prefix is not None:
        return MavlinkSource(path, definitions, prefix)
    if head.count(DEFINITION_HEADER) > 1:  # A DataFlash log whose first bytes are damaged.
        return DataflashSource(path)
    raise InputError(f"{path} {_why_unreadable(head)} {_FORMATS}")


def _why_unreadable(head: bytes) -> str:
    if not head.strip(b"\0") or not head.strip(b"\xff"):
        return "starts with blank bytes and holds no message: the storage was never written."
    if not re.search(rb"[\x00-\x08\x0e-\x1f\xfd\xfe]", head):
        return "is a text file, not a log."
    # A frame's start byte comes first in a raw capture, and after 8 bytes in a tlog.
    if len(head) < 300 and {b"\xfd", b"\xfe"} & {head[:1], head[8:9]}:
        return "was cut short before the end of its first MAVLink frame."
    return (
        "holds no valid message: it is another kind of file, or a capture at the wrong baud rate."
    )
