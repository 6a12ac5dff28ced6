"""MAVLink's command protocol."""

from collections.abc import Callable
from functools import partial
from typing import Any

from tercel.built import dialect
from tercel.link.connection import Connection
from tercel.link.errors import LinkError, RefusedError

ATTEMPTS = 8
WAIT_S = 0.6
PROGRESS_WAIT_S = 10.0
REASON_WAIT_S = 0.5
"""How long to wait after a refusal for the status text that explains it."""
PX4_MODES = {
    "altitude": (2, 0),
    "position": (3, 0),
    "takeoff": (4, 2),
    "hold": (4, 3),
    "mission": (4, 4),
    "return": (4, 5),
    "land": (4, 6),
    "offboard": (6, 0),
    "stabilized": (7, 0),
}
"""The main mode and the sub-mode by which PX4, and so Tercel, is asked for each."""
_FORCE_DISARM = 21196
"""MAVLink's magic number in the second parameter of a disarm command."""


def _name(enum: str, value: int) -> str:
    entry = dialect.enums[enum].get(value)
    return entry.name.removeprefix(f"{enum}_") if entry else str(value)


def send_command(
    connection: Connection, command: int, values: tuple[float, ...], attempt: int
) -> None:
    padded = (*values, *[0.0] * (7 - len(values)))
    connection.mav.command_long_send(*connection.target, command, attempt, *padded)


def _unanswered(connection: Connection, what: str) -> LinkError:
    return LinkError(
        f"The vehicle did not answer {what} in {ATTEMPTS} tries. {connection.cure_for_silence}"
    )


def refusal_reason(connection: Connection) -> str:
    """Waits briefly, then joins the status texts that came since `texts` was cleared."""
    connection.pause(REASON_WAIT_S)
    return "; ".join(dict.fromkeys(text.rstrip(".") for text in connection.texts))


def await_acknowledgement(connection: Connection, command: int, send: Callable[[int], None]) -> Any:
    """Calls `send` with each attempt's number until the command's final COMMAND_ACK comes."""
    # An acknowledgement is addressed to us, or with 0 to everyone.
    systems = (0, connection.mav.srcSystem)
    components = (0, connection.mav.srcComponent)
    name = _name("MAV_CMD", command)

    def is_ours(ack: Any) -> bool:
        addressed = ack.target_system in systems and ack.target_component in components
        return addressed and ack.command == command

    for attempt in range(ATTEMPTS):
        send(attempt)
        answer = connection.receive("COMMAND_ACK", WAIT_S, is_ours)
        if answer is None:
            continue
        while answer.result == dialect.MAV_RESULT_IN_PROGRESS:
            answer = connection.receive("COMMAND_ACK", PROGRESS_WAIT_S, is_ours)
            if answer is None:
                raise LinkError(f"The vehicle began {name}, but reported no end. Check its state.")
        return answer
    raise _unanswered(connection, name)


def result_name(answer: Any) -> str:
    """A COMMAND_ACK's result, for a refusal that came with no text."""
    return _name("MAV_RESULT", answer.result).lower()


def run_command(connection: Connection, command: int, *values: float) -> Any:
    """Sends a command, and repeats it until it is acknowledged.

    Args:
        connection: The link to the vehicle.
        command: A MAV_CMD number.
        *values: Up to seven parameters, in the command's own units. The rest are 0.

    Returns:
        The COMMAND_ACK that accepted it.

    Raises:
        RefusedError: The vehicle refused. The text has its reason.
        LinkError: The vehicle did not answer, or the port was lost.
    """
    connection.texts.clear()
    answer = await_acknowledgement(
        connection, command, partial(send_command, connection, command, values)
    )
    if answer.result != dialect.MAV_RESULT_ACCEPTED:
        reason = refusal_reason(connection) or result_name(answer)
        raise RefusedError(f"The vehicle refused {_name('MAV_CMD', command)}: {reason}.")
    return answer


def request_message(connection: Connection, name: str) -> Any:
    """Asks for one message, such as AUTOPILOT_VERSION, and returns it."""
    wanted = getattr(dialect, f"MAVLINK_MSG_ID_{name}")
    for attempt in range(ATTEMPTS):
        send_command(connection, dialect.MAV_CMD_REQUEST_MESSAGE, (wanted,), attempt)
        message = connection.receive(name, WAIT_S)
        if message is not None:
            return message
    raise _unanswered(connection, f"a request for {name}")


def arm(connection: Connection) -> None:
    """Arms the vehicle, so that its motors may turn, and returns once it has accepted.

    Args:
        connection: The link to the vehicle, from `tercel.connect`.

    Raises:
        RefusedError: A pre-arm check failed. The text has the vehicle's reason.
        LinkError: The vehicle did not answer, or the port was lost.
    """
    run_command(connection, dialect.MAV_CMD_COMPONENT_ARM_DISARM, 1)


def disarm(connection: Connection, force: bool = False) -> None:
    """Disarms the vehicle, with the errors of `arm`. `force` stops the motors even in flight."""
    run_command(connection, dialect.MAV_CMD_COMPONENT_ARM_DISARM, 0, _FORCE_DISARM if force else 0)
