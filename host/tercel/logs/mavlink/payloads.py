"""Decodes the MAVLink frames that the firmware's scanner found, one array for each message."""

from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.logs.arrays import Rows, decode_fields, field_names, gather, groups
from tercel.logs.mavlink.dialect import MAX_PAYLOAD, Dialect, Message

_SENDER = [("_system", "u1"), ("_component", "u1"), ("_sequence", "u1")]

_ONES_THEN_ZEROS = bytes([255] * MAX_PAYLOAD + [0] * MAX_PAYLOAD)


def decode(
    chunk: Any,
    frames: Rows,
    dialect: Dialect,
    stamps: tuple[str, NDArray[Any]] | None = None,
    names: Collection[str] | None = None,
) -> dict[str, Rows]:
    """Decodes frames into one structured array for each message name.

    Each row has `_system`, `_component`, `_sequence`, then the message's own fields. `frames` is
    what `Scanner.scan(chunk)` gave. `stamps` puts a named column first, with a value for each
    frame. Only the messages in `names` are decoded, if that is given.
    """
    stamp_field = [(stamps[0], stamps[1].dtype)] if stamps else []
    heads = np.empty(len(frames), [*stamp_field, *_SENDER])
    for name, _ in _SENDER:
        heads[name] = frames[name[1:]]
    if stamps:
        heads[stamps[0]] = stamps[1]
    # Each payload is copied with the bytes before it, which are then overwritten with those added
    # columns. That builds a whole row in one copy.
    margin = heads.dtype.itemsize
    starts = frames["offset"].astype(np.intp) + frames["header"] - margin
    if len(starts) and not 0 <= starts[0] <= starts[-1] <= len(chunk) - margin - MAX_PAYLOAD:
        # Pad the chunk, so that no copy reaches outside it.
        chunk = b"".join([bytes(margin), chunk, bytes(MAX_PAYLOAD)])
        starts = starts + margin
    lengths = frames["length"].copy()
    opaque_heads = heads.view(f"V{margin}")
    decoded = {}
    for message_id, chosen in groups(frames["id"]):
        message = dialect.by_id.get(message_id)
        if message and (names is None or message.name in names):
            rows = gather(chunk, starts[chosen], _row_dtype(message, heads.dtype))
            table = rows.view(np.uint8).reshape(len(rows), -1)
            table[:, :margin].view(opaque_heads.dtype)[:, 0] = opaque_heads[chosen]
            _zero_fill(table[:, margin:], lengths[chosen])
            # Other programs log SETUP_SIGNING, and its key must not reach an export or a screen.
            if "secret_key" in field_names(rows):
                rows["secret_key"] = 0
            decoded[message.name] = decode_fields(rows)
    return decoded


@cache
def _row_dtype(message: Message, head: np.dtype[np.void]) -> np.dtype[np.void]:
    return np.dtype([(n, part[n]) for part in (head, message.payload) for n in part.names or ()])


def _zero_fill(payloads: NDArray[np.uint8], lengths: NDArray[np.uint16]) -> None:
    """Clears the bytes after each payload's length, which were copied from the next frame.

    Payloads can be short: MAVLink 2 drops trailing zeros, and MAVLink 1 has no extension fields.
    """
    shortest = int(lengths.min())
    longest = min(int(lengths.max()), payloads.shape[1])
    payloads[:, longest:] = 0
    if shortest < longest:
        mask = np.dtype(f"V{longest - shortest}")
        masks = gather(_ONES_THEN_ZEROS, MAX_PAYLOAD + shortest - lengths, mask)
        payloads[:, shortest:longest] &= masks.view(np.uint8).reshape(len(lengths), -1)
