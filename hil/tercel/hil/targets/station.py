"""Gives a board the flight core's commands, and takes its events, as standard MAVLink."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from tercel.built import dialect
from tercel.core.commands import COMMISSION, Command, Event
from tercel.core.table import RECORDS, name_of
from tercel.files.plans import item_of
from tercel.link.commands import (
    PX4_MODES,
    REASON_WAIT_S,
    await_acknowledgement,
    result_name,
    send_command,
)
from tercel.link.connection import Connection
from tercel.link.errors import RefusedError
from tercel.link.missions import upload_list
from tercel.link.setpoints import send_setpoint

_TEXT_LATENCY_S = 0.01
"""How long after its tick an event may take to leave the board."""
_CHUNK_LENGTH = 50
_MOTION = ("position", "velocity", "acceleration")
_HIL_REMINDER = "In HIL:"
"""Begins what a board says while it waits for the next tick, which is no event of the flight."""


class GroundStation:
    """The board turns each message back into the very command that the host's core is given.

    In lockstep no tick passes while an answer is awaited. A command therefore lands between the
    same two ticks as on the host, and the flight has the same bits.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._events: list[Event] = []
        self._upload: list[Command] = []
        connection.listeners[dialect.MAVLINK_MSG_ID_STATUSTEXT] = self._take_text

    def send(self, command: Command) -> str | None:
        """Returns None if the command was accepted, or else the board's reason."""
        match command.kind:
            case "heartbeat":
                self._connection.send_heartbeat()
                return None
            case "offboard":
                self._send_setpoint(command.payload["offboard"])
                return None  # MAVLink answers none. A refusal comes as an event.
            case "mission_begin" | "plan_begin" | "mission_item":
                return self._gather(command)
            case "mode":
                answer = self._set_mode(name_of("mode", command.option))
            case "arm" | "disarm":
                answer = self._long(dialect.MAV_CMD_COMPONENT_ARM_DISARM, command.kind == "arm")
            case "commission" if command == COMMISSION:
                answer = self._long(dialect.MAV_CMD_DO_AUTOTUNE_ENABLE, True)
            case "item":
                answer = self._do_item(command.payload["item"])
            case _:
                raise ValueError(f"a board cannot be sent a command of the kind {command.kind}")
        if answer.result == dialect.MAV_RESULT_ACCEPTED:
            return None
        return self._take_reason() or result_name(answer)

    def take_events(self) -> list[Event]:
        self._connection.pause(_TEXT_LATENCY_S)
        events = self._events
        self._events = []
        return events

    def _long(self, command: int, *values: float) -> Any:
        link = self._connection
        return await_acknowledgement(link, command, partial(send_command, link, command, values))

    def _set_mode(self, mode: str) -> Any:
        custom = dialect.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
        return self._long(dialect.MAV_CMD_DO_SET_MODE, custom, *PX4_MODES[mode])

    def _send_setpoint(self, setpoint: Mapping[str, Any]) -> None:
        fields = RECORDS["offboard"].fields
        parts = {n: fields[n].decode(np.array(setpoint[n])) for n in _MOTION if n in setpoint}
        send_setpoint(self._connection, parts, setpoint["axes"])

    def _gather(self, command: Command) -> str | None:
        """MAVLink's upload is one exchange, so it is made once the last item has been given."""
        self._upload = [*self._upload, command] if command.kind == "mission_item" else [command]
        begin, *items = self._upload
        if len(items) < begin.payload.get("fence_count", begin.option):
            return None
        name = "fence" if begin.kind == "plan_begin" else "mission"
        earlier = self.take_events()
        try:
            upload_list(self._connection, name, [item_of(each.payload["item"]) for each in items])
        except RefusedError as error:
            return str(error).split(": ", 2)[-1].rstrip(".")  # Two clauses say that it refused.
        finally:
            self.take_events()  # These are the link's own texts, which no flight core has.
            self._events = earlier
        return None

    def _do_item(self, item: Mapping[str, Any]) -> Any:
        """A mission item has the fields of COMMAND_INT."""
        link = self._connection
        command, frame, *values, go_on = item_of(item)

        def send(attempt: int) -> None:
            link.mav.command_int_send(*link.target, frame, command, 0, go_on, *values)

        return await_acknowledgement(link, item["action"], send)

    def _take_text(self, frame: bytes) -> None:
        """The connection has just joined this chunk to those before it."""
        message = self._connection.mav.decode(bytearray(frame))
        if message.text.startswith(_HIL_REMINDER):
            return
        if message.id == 0 or len(message.text) < _CHUNK_LENGTH:
            self._events.append(Event(message.severity, self._connection.texts[-1]))

    def _take_reason(self) -> str | None:
        """A refusal is explained by an error text, "subject: reason", which is not an event."""
        self._connection.pause(REASON_WAIT_S)
        for event in reversed(self._events):
            if event.severity == dialect.MAV_SEVERITY_ERROR:
                self._events.remove(event)
                return event.text.partition(": ")[2] or event.text
        return None
