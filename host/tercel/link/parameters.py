"""MAVLink's parameter protocol, for Tercel, PX4 and ArduPilot.

Every value travels in a float field. ArduPilot casts integers to fit; the others copy their bytes,
which Python's floats would not always keep, so these messages are packed here.
"""

import math
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from tercel.built import dialect
from tercel.core.errors import InputError
from tercel.link.commands import refusal_reason
from tercel.link.connection import Connection
from tercel.link.errors import LinkError, RefusedError
from tercel.link.signing import WANTS_SIGNING

REAL32 = dialect.MAV_PARAM_TYPE_REAL32
ATTEMPTS = 6
WAIT_S = 0.6
WINDOW = 8
"""Requests in flight at once. ArduPilot queues few, and radios have small buffers."""

_FORMATS = {1: "<B3x", 2: "<b3x", 3: "<H2x", 4: "<h2x", 5: "<I", 6: "<i", REAL32: "<f"}
_VALUE = struct.Struct("<4sHH16sB")
_SET = struct.Struct("<4sBB16sB")
_Key = TypeVar("_Key")


@dataclass(frozen=True)
class Reading:
    name: str
    number: float
    kind: int
    """Its MAV_PARAM_TYPE."""
    index: int
    count: int


def fetch_parameters(
    connection: Connection, progress: Callable[[float], None] = lambda _: None
) -> dict[str, Reading]:
    """All of them, in the vehicle's order. Those lost on the way are asked for one by one."""
    known: dict[int, Reading] = {}
    count = 0

    def keep(reading: Reading) -> int:
        nonlocal count
        if reading.index < reading.count:  # PX4's hash and ArduPilot's news have no index
            known[reading.index], count = reading, reading.count
            progress(min(len(known) / count, 1))
        return reading.index

    for _ in range(ATTEMPTS):
        connection.mav.param_request_list_send(*connection.target)
        for reading in _listed(connection, 2 * WAIT_S):
            if keep(reading) == count - 1:
                break
        if count:
            break
    missing = _exchange(
        connection,
        [index for index in range(count) if index not in known],
        lambda index: connection.mav.param_request_read_send(*connection.target, b"", index),
        keep,
    )
    if missing or not count:
        raise LinkError(
            f"The vehicle sent {len(known)} of its {count or 'unknown number of'} parameters and "
            f"then stopped answering. {connection.cure_for_silence}"
        )
    return {known[index].name: known[index] for index in sorted(known)}


def read_parameter(connection: Connection, name: str) -> Reading:
    encoded, found = _encode_name(name), {}

    def keep(reading: Reading) -> str:
        found[reading.name] = reading
        return reading.name

    def ask(_: str) -> None:
        connection.mav.param_request_read_send(*connection.target, encoded, -1)

    if _exchange(connection, [name], ask, keep):
        raise LinkError(f"The vehicle did not answer for {name}. {_cure(connection)}")
    return found[name]


def write_parameters(
    connection: Connection, numbers: Mapping[str, float], kinds: Mapping[str, int] | None = None
) -> dict[str, Reading]:
    """Sets each and returns what the vehicle holds, which differs where it refused.

    `kinds` gives each MAV_PARAM_TYPE; without it they are read first. Nothing is sent unless every
    number fits its type.
    """
    types = kinds or {name: read_parameter(connection, name).kind for name in numbers}
    packed = {name: _pack(connection, name, numbers[name], types[name]) for name in numbers}
    held: dict[str, Reading] = {}
    differing: dict[str, int] = {}

    def ask(name: str) -> None:
        payload = _SET.pack(packed[name], *connection.target, _encode_name(name), types[name])
        connection.send_payload(dialect.MAVLink_param_set_message, payload)

    def keep(reading: Reading) -> str | None:
        name = reading.name
        if name not in packed:
            return None
        held[name] = reading
        if reading.number == _unpack(connection, packed[name], types[name]):
            return name
        # One old value may have been on its way already, so it takes two to show a refusal.
        differing[name] = differing.get(name, 0) + 1
        if differing[name] == 1:
            ask(name)
        return name if differing[name] > 1 else None

    if silent := _exchange(connection, list(numbers), ask, keep):
        raise LinkError(f"The vehicle did not confirm {silent[0]}. {_cure(connection)}")
    return {name: held[name] for name in numbers}


def set_parameters(
    connection: Connection, numbers: Mapping[str, float], kinds: Mapping[str, int] | None = None
) -> None:
    """As `write_parameters`, but raises the vehicle's reason if it refuses any."""
    connection.texts.clear()
    for name, held in write_parameters(connection, numbers, kinds).items():
        if held.number != as_stored(connection, name, numbers[name], held.kind):
            reason = refusal_reason(connection) or "it gave no reason"
            raise RefusedError(
                f"The vehicle kept {name} at {held.number:g}, not {numbers[name]:g}: {reason}."
            )


def _cure(connection: Connection) -> str:
    return WANTS_SIGNING if connection.wants_signing else "Check the name, then the link."


def _exchange(
    connection: Connection,
    keys: Sequence[_Key],
    ask: Callable[[_Key], None],
    settles: Callable[[Reading], _Key | None],
) -> list[_Key]:
    """Asks for each key, a window at a time, and returns those that were never settled."""
    for start in range(0, len(keys), WINDOW):
        waiting = list(keys[start : start + WINDOW])
        for _ in range(ATTEMPTS):
            for key in waiting:
                ask(key)
            for settled in map(settles, _readings(connection, WAIT_S)):
                waiting = [key for key in waiting if key != settled]
                if not waiting:
                    break
            if not waiting:
                break
        else:
            return [*waiting, *keys[start + WINDOW :]]
    return []


def _readings(connection: Connection, seconds: float) -> Iterator[Reading]:
    for frame in connection.frames(seconds):
        if frame.id == dialect.MAVLINK_MSG_ID_PARAM_VALUE:
            yield _decode(connection, frame.payload)


def _listed(connection: Connection, silence: float) -> Iterator[Reading]:
    """Until no new one comes for `silence` seconds."""
    seen: set[int] = set()
    while reading := next((r for r in _readings(connection, silence) if r.index not in seen), None):
        seen.add(reading.index)
        yield reading


def _decode(connection: Connection, payload: bytes) -> Reading:
    value, count, index, name, kind = _VALUE.unpack_from(payload.ljust(_VALUE.size, b"\0"))
    text = name.partition(b"\0")[0].decode("ascii", "replace")
    return Reading(text, _unpack(connection, value, kind), kind, index, count)


def _wire_format(connection: Connection, kind: int) -> str:
    casts = connection.heartbeat.autopilot == dialect.MAV_AUTOPILOT_ARDUPILOTMEGA
    return "<f" if casts else _FORMATS.get(kind, "<f")


def _unpack(connection: Connection, value: bytes, kind: int) -> float:
    return float(struct.unpack(_wire_format(connection, kind), value)[0])


def as_stored(connection: Connection, name: str, number: float, kind: int) -> float:
    """What the vehicle would receive for `number`. Raises InputError if the type cannot hold it."""
    return _unpack(connection, _pack(connection, name, number, kind), kind)


def _pack(connection: Connection, name: str, number: float, kind: int) -> bytes:
    _encode_name(name)
    try:
        if not math.isfinite(number) or (kind < REAL32 and number != int(number)):
            raise OverflowError
        value = int(number) if kind < REAL32 else number
        struct.pack(_FORMATS[kind], value)
        return struct.pack(_wire_format(connection, kind), value)
    except (OverflowError, KeyError, struct.error) as error:
        entry = dialect.enums["MAV_PARAM_TYPE"].get(kind)
        holder = entry.name.removeprefix("MAV_PARAM_TYPE_") if entry else kind
        raise InputError(f"{name} is of type {holder}, which cannot hold {number:g}.") from error


def _encode_name(name: str) -> bytes:
    if not (name.isascii() and 0 < len(name) <= 16):
        raise InputError(f"{name[:40]!r} is not a parameter name, which is 1 to 16 ASCII letters.")
    return name.encode()
