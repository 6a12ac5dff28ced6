"""Gives a Tercel board a signing key, or takes it away."""

from typing import Any

from tercel.core.errors import InputError
from tercel.link.commands import refusal_reason, request_message
from tercel.link.connection import Connection
from tercel.link.errors import LinkError, RefusedError
from tercel.link.keys import KEY_SIZE, Key
from tercel.link.signing import Signer, timestamp_now


def signing_status(connection: Connection) -> Any:
    """A TERCEL_STATUS, for its `signing`, `trusted` and `refused_frames`."""
    return request_message(connection, "TERCEL_STATUS")


def set_key(connection: Connection, key: Key) -> None:
    """The key travels in the clear, so it is sent only to a board that says that this is USB.

    It returns once the board has signed with the key, and has had time to store it.
    """
    if not signing_status(connection).trusted:
        raise InputError("Anyone could overhear a key on this port. Connect the board by USB.")
    before = connection.signer
    _set_up(connection, key.secret, timestamp_now(), "Signing key set")
    connection.signer = Signer(key)
    try:
        signing_status(connection)
    finally:
        connection.signer = before and connection.signer


def clear_key(connection: Connection) -> None:
    """Over USB, or signed with the key itself."""
    _set_up(connection, bytes(KEY_SIZE), 0, "Signing key cleared")


def _set_up(connection: Connection, secret: bytes, timestamp: int, done: str) -> None:
    connection.texts.clear()
    connection.mav.setup_signing_send(*connection.target, secret, timestamp)
    # The answer is not signed with the old key, unless it is a refusal.
    before, connection.signer = connection.signer, None
    said = refusal_reason(connection)
    if done not in said:
        connection.signer = before
        if "refused" in said:
            raise RefusedError(f"The vehicle answered: {said}.")
        raise LinkError("The vehicle did not confirm the change. Check the link, and try again.")
