"""The signals that get a sparkline: the fields that the user names, and the law's internals."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError
from tercel.core.table import ATTITUDE_LAWS, Law
from tercel.logs.mavlink.dialect import Dialect, Message
from tercel.monitor.stream import HISTORY_SECONDS, Stream
from tercel.monitor.telemetry import Telemetry

LAW_MESSAGE = "TERCEL_LAW"
AXES = ("roll", "pitch", "yaw")
LAW_BY_ID = {law.id: law for law in ATTITUDE_LAWS.values()}


@dataclass(frozen=True)
class Signal:
    name: str
    unit: str
    times: NDArray[np.float64]
    values: NDArray[np.float64]
    """One column for each element or axis."""
    axes: tuple[str, ...] = ()


def find_message(dialect: Dialect, name: str) -> Message:
    by_name = {message.name: message for message in dialect.by_id.values()}
    if name.upper() not in by_name:
        close = " or ".join(get_close_matches(name.upper(), by_name))
        cure = f"Did you mean {close}?" if close else "Give its definition with --dialect."
        raise InputError(f"There is no message {name}. {cure}")
    return by_name[name.upper()]


def find_fields(dialect: Dialect, patterns: Iterable[str]) -> list[tuple[str, str]]:
    """Expands MESSAGE, MESSAGE.field and MESSAGE.fie* into the numeric fields that they name."""
    found = []
    for pattern in patterns:
        message_name, _, wanted = pattern.partition(".")
        message = find_message(dialect, message_name)
        numeric = [n for n in message.payload.names or () if message.payload[n].kind != "S"]
        if wanted:
            names = [name for name in numeric if fnmatchcase(name.lower(), wanted.lower())]
        else:
            names = [name for name in numeric if not name.startswith("time_")]
        if not names:
            raise InputError(f"{message.name} has no number {wanted}. Use {', '.join(numeric)}.")
        found += [(message.name, name) for name in names]
    return list(dict.fromkeys(found))


def law_signals(law: Law, raw: NDArray[np.generic]) -> dict[str, NDArray[np.float64]]:
    """Rows of TERCEL_LAW's diagnostics as named signals, in their units, with three axes each."""
    return {
        name: field.decode(raw[..., 3 * index : 3 * index + 3])
        for index, (name, field) in enumerate(law.diagnostics.items())
    }


def signals(telemetry: Telemetry, fields: list[tuple[str, str]], now: float) -> Iterator[Signal]:
    since = now - HISTORY_SECONDS
    for message, field in fields:
        streams = _streams_of(telemetry, message)
        if not streams:
            yield Signal(f"{message}.{field}", "", np.empty(0), np.empty((0, 1)))
        for prefix, stream in streams:
            times, values = stream.column(field, since)
            columns = np.atleast_2d(values.T).T.astype(float)
            yield Signal(f"{prefix}{message}.{field}", "", times, columns)
    for prefix, stream in _streams_of(telemetry, LAW_MESSAGE):
        yield from _internals(stream, prefix, since)


def _streams_of(telemetry: Telemetry, message: str) -> list[tuple[str, Stream]]:
    """Each sender's stream of a message, after a prefix that names the sender among several."""
    streams = {key: s for (key, name), s in telemetry.streams.items() if name == message}
    several = len(streams) > 1
    return [(f"{telemetry.senders[key]} " if several else "", s) for key, s in streams.items()]


def _internals(stream: Stream, prefix: str, since: float) -> Iterator[Signal]:
    if law := LAW_BY_ID.get(int(stream.latest["law"])):
        times, raw = stream.column("diagnostics", since)
        of_this_law = stream.column("law", since)[1] == law.id
        for name, values in law_signals(law, raw[of_this_law]).items():
            unit = law.diagnostics[name].unit
            yield Signal(prefix + name, unit, times[of_this_law], values, AXES)
