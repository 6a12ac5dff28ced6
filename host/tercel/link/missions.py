"""MAVLink's mission protocol, for a mission or a fence."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tercel.built import dialect
from tercel.link.commands import ATTEMPTS, WAIT_S, refusal_reason
from tercel.link.connection import Connection
from tercel.link.errors import LinkError, RefusedError

LISTS = {"mission": dialect.MAV_MISSION_TYPE_MISSION, "fence": dialect.MAV_MISSION_TYPE_FENCE}

_UPLOAD_ANSWERS = ("MISSION_REQUEST_INT", "MISSION_REQUEST", "MISSION_ACK")
"""PX4 and ArduPilot ask in the old way, which the protocol says to answer as the new."""
_ITEM_FIELDS = dialect.MAVLink_mission_item_int_message.fieldnames[6:-1]
"""From `autocontinue` on, but for the kind of list."""


def _ask(
    connection: Connection,
    name: str,
    send: Callable[[], None],
    answers: Sequence[str],
    accept: Callable[[Any], bool] = lambda _: True,
) -> Any:
    """Sends again and again until one of the `answers` comes about the list of that name."""
    ids = [getattr(dialect, f"MAVLINK_MSG_ID_{answer}") for answer in answers]
    for _ in range(ATTEMPTS):
        send()
        for frame in connection.frames(WAIT_S):
            message = frame.decode() if frame.id in ids else None
            if message and message.mission_type == LISTS[name] and accept(message):
                return message
    raise LinkError(
        f"The vehicle stopped answering about its {name}. {connection.cure_for_silence}"
    )


def download_list(connection: Connection, name: str) -> list[Any]:
    """The MISSION_ITEM_INT messages of one of the `LISTS`."""
    mav, target, kind = connection.mav, connection.target, LISTS[name]
    ask_count = partial(mav.mission_request_list_send, *target, kind)
    items: list[Any] = []
    for index in range(_ask(connection, name, ask_count, ["MISSION_COUNT"]).count):
        send = partial(mav.mission_request_int_send, *target, index, kind)
        items.append(
            _ask(connection, name, send, ["MISSION_ITEM_INT"], lambda m: m.seq == len(items))
        )
    mav.mission_ack_send(*target, dialect.MAV_MISSION_ACCEPTED, kind)
    return items


def upload_list(connection: Connection, name: str, items: Sequence[Any]) -> None:
    """Replaces one of the `LISTS`. If the vehicle refuses an item, the old list stands.

    The items are those of `download_list`, or each is a `tercel.files.plans.MissionItem`.
    """
    mav, target, kind = connection.mav, connection.target, LISTS[name]
    connection.texts.clear()
    send = partial(mav.mission_count_send, *target, len(items), kind)
    for _ in range(ATTEMPTS * (len(items) + 1)):
        answer = _ask(connection, name, send, _UPLOAD_ANSWERS)
        if answer.get_type() == "MISSION_ACK" or answer.seq >= len(items):
            break
        item = items[answer.seq]
        head = (answer.seq, item.frame, item.command, getattr(item, "current", 0))
        fields = (getattr(item, field) for field in _ITEM_FIELDS)
        send = partial(mav.mission_item_int_send, *target, *head, *fields, kind)
    if answer.get_type() != "MISSION_ACK" or answer.type != dialect.MAV_MISSION_ACCEPTED:
        reason = refusal_reason(connection) or "it gave no reason"
        raise RefusedError(f"The vehicle refused the {name}: {reason}.")
