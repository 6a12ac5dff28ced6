"""Decodes the MAVLink frames that the firmware's scanner found, one array for each message."""

from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.logs.arrays import Rows, gather, groups, readable
from tercel.logs.mavlink.dialect import Dialect, Message

_SENDER = [("_system", "u1"), ("_component", "u1"), ("_sequence", "u1")]
LONGEST_PAYLOAD = 255
_ONES_THEN_ZEROS = bytes([255] * LONGEST_PAYLOAD + [0] * LONGEST_PAYLOAD)


def decode(
    chunk: Any,
    frames: Rows,
    dialect: Dialect,
    stamps: tuple[str, NDArray[Any]] | None = None,
    names: Collection[str] | None = None,
) -> dict[str, Rows]:
    """Each row has `_system`, `_component`, `_sequence`, then the message's own fields.

    `frames` is what `Scanner.scan(chunk)` gave. `stamps` puts a named column first, with a value
    for each frame. Only the messages in `names` are decoded, if that is given.
    """
    heads = np.empty(len(frames), [*([(stamps[0], stamps[1].dtype)] if stamps else []), *_SENDER])
    for name, _ in _SENDER:
        heads[name] = frames[name[1:]]
    if stamps:
        heads[stamps[0]] = stamps[1]
    # With this margin, one copy takes a payload together with the room for its head.
    margin = heads.dtype.itemsize
    starts = frames["offset"].astype(np.intp) + frames["header"] - margin
    if len(starts) and not 0 <= starts[0] <= starts[-1] <= len(chunk) - margin - LONGEST_PAYLOAD:
        chunk, starts = b"".join([bytes(margin), chunk, bytes(LONGEST_PAYLOAD)]), starts + margin
    lengths, opaque_heads = frames["length"].copy(), heads.view(f"V{margin}")
    decoded = {}
    for message_id, chosen in groups(frames["id"]):
        message = dialect.by_id.get(message_id)
        if message and (names is None or message.name in names):
            rows = gather(chunk, starts[chosen], _row(message, heads.dtype))
            table = rows.view(np.uint8).reshape(len(rows), -1)
            table[:, :margin].view(opaque_heads.dtype)[:, 0] = opaque_heads[chosen]
            _zero_fill(table[:, margin:], lengths[chosen])
            if "secret_key" in (rows.dtype.names or ()):  # Other programs log SETUP_SIGNING.
                rows["secret_key"] = 0
            decoded[message.name] = readable(rows)
    return decoded


@cache
def _row(message: Message, head: np.dtype[np.void]) -> np.dtype[np.void]:
    return np.dtype([(n, part[n]) for part in (head, message.payload) for n in part.names or ()])


def _zero_fill(payloads: NDArray[np.uint8], lengths: NDArray[np.uint16]) -> None:
    """MAVLink 2 drops a payload's trailing zeros, and MAVLink 1 has no extension fields."""
    shortest, longest = int(lengths.min()), min(int(lengths.max()), payloads.shape[1])
    payloads[:, longest:] = 0
    if shortest < longest:
        mask = np.dtype(f"V{longest - shortest}")
        masks = gather(_ONES_THEN_ZEROS, LONGEST_PAYLOAD + shortest - lengths, mask)
        payloads[:, shortest:longest] &= masks.view(np.uint8).reshape(len(lengths), -1)
