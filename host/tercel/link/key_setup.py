"""Gives a Tercel board a signing key, or takes it away."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from tercel.core.defaults import DEFAULT_BAUD
from tercel.core.errors import InputError
from tercel.link.cable import HostCable
from tercel.link.commands import refusal_reason, request_message
from tercel.link.connection import Connection
from tercel.link.devices import is_hardware
from tercel.link.errors import LinkError, RefusedError
from tercel.link.identity import is_in_hil, is_tercel
from tercel.link.keys import KEY_SIZE, Key
from tercel.link.ports import split_baud
from tercel.link.signing import Signer, timestamp_now
from tercel.link.sockets import SocketPort

NOT_USB = "Anyone could overhear a key on this port. Connect the board by its own USB port."


@contextmanager
def connect_by_cable(port: str | None = None) -> Iterator[Connection]:
    """Opens an unsigned link on which a key cannot be overheard.

    Serial adapters, which may be radios, and other computers are refused before anything is sent.
    """
    name = None
    baud = DEFAULT_BAUD
    if port:
        name, baud = split_baud(port, baud)
    with closing(HostCable(name)) as cable:
        opened = cable.port(baud)
        remote = isinstance(opened, SocketPort) and not opened.address[0].startswith("127.")
        if remote or (is_hardware(cable.name) and cable.has_baud):
            raise InputError(NOT_USB)
        connection = Connection(opened)
        connection.wait_for_vehicle()
        connection.require_only_vehicle()
        yield connection


def signing_status(connection: Connection) -> Any:
    """A TERCEL_STATUS, for its `signing`, `trusted` and `refused_frames`."""
    return request_message(connection, "TERCEL_STATUS")


def set_key(connection: Connection, key: Key) -> bool:
    """Gives the board a key, and checks that it signs with it. Returns whether it was stored.

    A board in HIL stores nothing. The key travels in the clear, so it is sent only to a board that
    says that this port is USB.
    """
    _set_up(connection, key.secret, timestamp_now(), "Signing key set")
    require_key(connection, key)
    return not is_in_hil(connection)


def clear_key(connection: Connection) -> bool:
    """Takes the board's key away. Returns whether that was stored, which in HIL it is not."""
    _set_up(connection, bytes(KEY_SIZE), 0, "Signing key cleared")
    return not is_in_hil(connection)


def require_key(connection: Connection, key: Key) -> None:
    """Raises LinkError unless the board answers with a signature of this key."""
    before = connection.signer
    connection.signer = Signer(key)
    try:
        connection.mav.ping_send(0, 0, 0, 0)
        if connection.receive("PING") is None:
            raise LinkError("The board does not sign with that key. Give its own, or set this one.")
    finally:
        connection.signer = before


def _set_up(connection: Connection, secret: bytes, timestamp: int, done: str) -> None:
    if not is_tercel(connection):
        raise RefusedError("That autopilot does not run Tercel. Use its own ground station.")
    if not signing_status(connection).trusted:
        raise InputError(NOT_USB)
    connection.texts.clear()
    connection.mav.setup_signing_send(*connection.target, secret, timestamp)
    said = refusal_reason(connection)  # Its pause also lets the board write its flash.
    if done not in said or "Flash failed" in said:
        raise RefusedError(f"The key's change was not confirmed: {said or 'no answer came'}.")
