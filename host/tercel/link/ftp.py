"""Reads a file from a vehicle by MAVLink's file transfer protocol.

pymavlink's client needs a connection of its own kind, keeps the wall clock's time and writes to the
disk, so it cannot share a `Connection`.
"""

import struct
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from tercel.core.errors import TercelError
from tercel.core.progress import Progress
from tercel.link.connection import Connection
from tercel.link.errors import LinkError
from tercel.link.parameters import ATTEMPTS, WAIT_S

MAX_FILE_SIZE = 1 << 20

_HEADER = struct.Struct("<HBBBB2xI")  # sequence, session, opcode, size, opcode answered, offset
_PAYLOAD_SIZE = 251
_PIECE_SIZE = _PAYLOAD_SIZE - _HEADER.size
_WINDOW = 2
"""Pieces in flight at once. PX4 drops an answer that its buffer has no room for."""
_TERMINATE, _OPEN, _READ, _ACK = 1, 4, 5, 128


class NoFileError(TercelError):
    """The vehicle does not serve this file."""


class _Reply(NamedTuple):
    accepted: bool
    session: int
    data: bytes


def read_file(connection: Connection, path: str, progress: Progress = lambda _: None) -> bytes:
    """The contents of a file on the vehicle.

    Raises:
        NoFileError: The vehicle would not open it, or it is over `MAX_FILE_SIZE`.
        LinkError: The transfer began and did not finish.
    """
    client = _Client(connection)
    opened = client.ask(_OPEN, [0], path.encode()).get(0)
    if opened is None or not opened.accepted:
        raise NoFileError(f"It {'would not open' if opened else 'did not answer for'} {path}.")
    client.session = opened.session
    try:
        size = int.from_bytes(opened.data[:4], "little")
        if size > MAX_FILE_SIZE:
            raise NoFileError(f"Its {path} is over {MAX_FILE_SIZE >> 20} MiB.")
        contents = b""
        while len(contents) < size:
            offsets = range(len(contents), size, _PIECE_SIZE)[:_WINDOW]
            replies = client.ask(_READ, offsets)
            for offset in offsets:
                piece = replies.get(offset)
                if not (piece and piece.accepted and piece.data):
                    raise LinkError(f"The vehicle stopped sending {path}. Check the link.")
                if offset == len(contents):
                    contents += piece.data
            progress(min(len(contents) / size, 1))
        return contents
    finally:
        client.ask(_TERMINATE, [0])


class _Client:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.session = 0
        self._sequences = count(step=2)  # An answer takes the number after its request's.

    def ask(self, opcode: int, offsets: Sequence[int], data: bytes = b"") -> dict[int, _Reply]:
        """Sends a request for each offset, and repeats those that go unanswered."""
        link = self._connection
        size = _PIECE_SIZE if opcode == _READ else len(data)
        waiting = {next(self._sequences) % 2**16: offset for offset in offsets}
        replies = {}

        def is_awaited(message: Any) -> bool:
            sequence, *_, answered, _ = _HEADER.unpack_from(bytes(message.payload))
            return sequence - 1 in waiting and answered == opcode

        for _ in range(ATTEMPTS):
            for sequence, offset in waiting.items():
                request = _HEADER.pack(sequence, self.session, opcode, size, 0, offset) + data
                link.mav.file_transfer_protocol_send(
                    0, *link.target, request.ljust(_PAYLOAD_SIZE, b"\0")
                )
            while waiting and (
                message := link.receive("FILE_TRANSFER_PROTOCOL", WAIT_S, is_awaited)
            ):
                payload = bytes(message.payload)
                sequence, session, outcome, length, *_ = _HEADER.unpack_from(payload)
                body = payload[_HEADER.size :][:length]
                replies[waiting.pop(sequence - 1)] = _Reply(outcome == _ACK, session, body)
        return replies
