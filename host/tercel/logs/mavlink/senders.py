"""Counts each MAVLink sender's frames, and those that its sequence numbers show to be missing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tercel.logs.arrays import Rows, groups
from tercel.logs.mavlink.dialect import enum_name


@dataclass
class Sender:
    system: int
    component: int
    frames: int = 0
    lost: int = 0
    """Frames missing by sequence number. A burst of 128 or more looks like reordering."""
    kind: str = ""

    def __str__(self) -> str:
        return f"{self.system}/{self.component}"


class Senders(dict[int, Sender]):
    """The senders on a link, keyed by `system << 8 | component`."""

    def __init__(self) -> None:
        super().__init__()
        self.sequences: dict[int, int] = {}

    def count(self, frames: Rows, lost_so_far: NDArray[np.int64] | None = None) -> None:
        """Adds frames to the totals. A sender is first believed when a checksum of its passes.

        If given, `lost_so_far` is filled with the sender's loss count at each frame.
        """
        verified = frames["verified"] == 1
        sequences = frames["sequence"].astype(np.uint8)
        for key, chosen in groups(frames["system"] << 8 | frames["component"]):
            if key in self or verified[chosen].any():
                sender = self.setdefault(key, Sender(*divmod(key, 256)))
                numbers = sequences[chosen]
                before = np.uint8(self.sequences.get(key, numbers[0]))
                # The numbers wrap at 256. Read as signed, a repeat or a step back is negative.
                steps = np.diff(numbers, prepend=before) - np.uint8(1)
                skipped = steps.view(np.int8).clip(min=0)
                if lost_so_far is not None:
                    lost_so_far[chosen] = sender.lost + skipped.cumsum()
                sender.frames += len(numbers)
                sender.lost += int(skipped.sum())
                self.sequences[key] = int(numbers[-1])

    def describe(self, heartbeats: Rows) -> None:
        """Names each sender's vehicle type and autopilot, from its latest heartbeat."""
        for key, chosen in groups(sender_keys(heartbeats)):
            heartbeat = heartbeats[chosen[-1]]
            kinds = (
                enum_name("MAV_TYPE", heartbeat["type"]),
                enum_name("MAV_AUTOPILOT", heartbeat["autopilot"]),
            )
            self[key].kind = ", ".join(kind for kind in kinds if kind != "invalid")


def sender_keys(rows: Rows) -> NDArray[np.uint16]:
    return rows["_system"].astype(np.uint16) << 8 | rows["_component"]
