"""MAVLink's parameter protocol, for Tercel, PX4 and ArduPilot.

Every value travels in a float field. ArduPilot casts integers to fit; the others copy their bytes,
which Python's floats would not always keep, so these messages are packed here.
"""

import math
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from tercel.built import dialect
from tercel.core.errors import InputError
from tercel.core.progress import Progress
from tercel.link.commands import refusal_reason
from tercel.link.connection import Connection
from tercel.link.errors import LinkError, RefusedError
from tercel.link.signing import WANTS_SIGNING

REAL32 = dialect.MAV_PARAM_TYPE_REAL32
ATTEMPTS = 6
WAIT_S = 0.6
WINDOW = 8
"""Requests in flight at once. ArduPilot queues few, and radios have small buffers."""

# How each MAV_PARAM_TYPE fills the four bytes of the float field.
_FORMATS = {1: "<B3x", 2: "<b3x", 3: "<H2x", 4: "<h2x", 5: "<I", 6: "<i", REAL32: "<f"}
_VALUE = struct.Struct("<4sHH16sB")  # PARAM_VALUE: value, count, index, name, type
_SET = struct.Struct("<4sBB16sB")  # PARAM_SET: value, system, component, name, type
_Key = TypeVar("_Key")


@dataclass(frozen=True)
class Reading:
    """One parameter as the vehicle reported it: number `index`, from 0, of `count`."""

    name: str
    number: float
    kind: int
    """Its MAV_PARAM_TYPE."""
    index: int
    count: int


def fetch_parameters(
    connection: Connection, progress: Progress = lambda _: None
) -> dict[str, Reading]:
    """Reads the parameters that the vehicle lists. Any that the link loses are asked for again.

    Args:
        connection: The link to the vehicle.
        progress: Called with the fraction that has arrived.

    Returns:
        The readings by name, in the vehicle's order.

    Raises:
        LinkError: The vehicle stopped answering before the list was complete.
    """
    known: dict[int, Reading] = {}
    count = 0

    def keep(reading: Reading) -> int:
        nonlocal count
        # PX4's hash and ArduPilot's notices of a change come with an index out of range.
        if reading.index < reading.count:
            known[reading.index] = reading
            count = reading.count
            progress(min(len(known) / count, 1))
        return reading.index

    for _ in range(ATTEMPTS):
        connection.mav.param_request_list_send(*connection.target)
        for reading in _list_replies(connection, 2 * WAIT_S):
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
    """Reads one parameter.

    Args:
        connection: The link to the vehicle.
        name: The parameter's exact name.

    Returns:
        Its value in `number`, with its type and index.

    Raises:
        InputError: The name is not 1 to 16 ASCII characters.
        LinkError: No answer came, which is also how a vehicle treats an unknown name.
    """
    found = {}

    def keep(reading: Reading) -> str:
        found[reading.name] = reading
        return reading.name

    if _exchange(connection, [name], partial(_ask_by_name, connection), keep):
        raise LinkError(f"The vehicle did not answer for {name}. {_cure(connection)}")
    return found[name]


def read_unlisted(
    connection: Connection,
    names: Sequence[str],
    listed: str,
    progress: Progress = lambda _: None,
) -> dict[str, Reading]:
    """Reads those of `names` that the vehicle has.

    An unknown name gets no answer. So each few are followed by `listed`, a name that the vehicle is
    known to have, whose answer shows that there is nothing more to wait for.

    Raises:
        LinkError: The vehicle stopped answering.
    """
    found = {}

    def keep(reading: Reading) -> str:
        found[reading.name] = reading
        return reading.name

    for _ in range(ATTEMPTS):
        waiting = [name for name in names if name not in found]
        for start in range(0, len(waiting), WINDOW):
            for name in waiting[start : start + WINDOW]:
                _ask_by_name(connection, name)
            if _exchange(connection, [listed], partial(_ask_by_name, connection), keep):
                raise LinkError(f"The vehicle stopped answering. {connection.cure_for_silence}")
            progress(min(len(found) / len(names), 1))
    return {name: found[name] for name in names if name in found}


def _ask_by_name(connection: Connection, name: str) -> None:
    connection.mav.param_request_read_send(*connection.target, _encode_name(name), -1)


def write_parameters(
    connection: Connection, numbers: Mapping[str, float], kinds: Mapping[str, int] | None = None
) -> dict[str, Reading]:
    """Sets parameters, and returns what the vehicle then holds. A refusal is not an error.

    Args:
        connection: The link to the vehicle.
        numbers: The new values by exact name, each in its parameter's unit.
        kinds: Each one's MAV_PARAM_TYPE. Without it, the types are read from the vehicle first.

    Returns:
        The readings by name. One that differs from `numbers` was refused.

    Raises:
        InputError: A number does not fit its type. Nothing was sent.
        LinkError: The vehicle did not confirm one of them.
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
            return None
        return name

    if silent := _exchange(connection, list(numbers), ask, keep):
        raise LinkError(f"The vehicle did not confirm {silent[0]}. {_cure(connection)}")
    return {name: held[name] for name in numbers}


def set_parameters(
    connection: Connection, numbers: Mapping[str, float], kinds: Mapping[str, int] | None = None
) -> None:
    """Sets parameters, and raises if the vehicle refuses one. The others stay set.

    Args:
        connection: The link to the vehicle.
        numbers: The new values by exact name, each in its parameter's unit.
        kinds: Each one's MAV_PARAM_TYPE. Without it, the types are read from the vehicle first.

    Raises:
        RefusedError: The vehicle kept an old value. The text has its reason.
        InputError: A number does not fit its type. Nothing was sent.
        LinkError: The vehicle did not confirm one of them.
    """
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
    answers: Callable[[Reading], _Key | None],
) -> list[_Key]:
    """Calls `ask` for each key, a window at a time, and returns the keys left unanswered.

    `answers` is given each reading, and returns the key that it answers, if any.
    """
    for start in range(0, len(keys), WINDOW):
        waiting = list(keys[start : start + WINDOW])
        for _ in range(ATTEMPTS):
            for key in waiting:
                ask(key)
            for answered in map(answers, _readings(connection, WAIT_S)):
                waiting = [key for key in waiting if key != answered]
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


def _list_replies(connection: Connection, silence: float) -> Iterator[Reading]:
    """Yields each parameter of a list once, until no new one comes for `silence` seconds."""
    seen: set[int] = set()
    while True:
        unseen = (r for r in _readings(connection, silence) if r.index not in seen)
        reading = next(unseen, None)
        if reading is None:
            return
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
