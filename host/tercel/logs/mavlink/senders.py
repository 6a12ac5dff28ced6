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
    """By its sequence numbers, which cannot show a run of 128 or more."""
    kind: str = ""

    def __str__(self) -> str:
        return f"{self.system}/{self.component}"


class Senders(dict[int, Sender]):
    """By system << 8 | component."""

    def __init__(self) -> None:
        super().__init__()
        self.sequences: dict[int, int] = {}

    def count(self, frames: Rows, lost_so_far: NDArray[np.int64] | None = None) -> None:
        """`lost_so_far` is filled with each frame's sender's total as that frame arrived."""
        verified, sequences = frames["verified"] == 1, frames["sequence"].astype(np.uint8)
        for key, chosen in groups(frames["system"] << 8 | frames["component"]):
            if key in self or verified[chosen].any():
                sender = self.setdefault(key, Sender(*divmod(key, 256)))
                own = sequences[chosen]
                before = np.uint8(self.sequences.get(key, own[0]))
                skipped = (np.diff(own, prepend=before) - np.uint8(1)).view(np.int8).clip(min=0)
                if lost_so_far is not None:
                    lost_so_far[chosen] = sender.lost + skipped.cumsum()
                sender.frames += len(own)
                sender.lost += int(skipped.sum())
                self.sequences[key] = int(own[-1])

    def describe(self, heartbeats: Rows) -> None:
        for key, chosen in groups(sender_keys(heartbeats)):
            beat = heartbeats[chosen[-1]]
            kinds = (
                enum_name("MAV_TYPE", beat["type"]),
                enum_name("MAV_AUTOPILOT", beat["autopilot"]),
            )
            self[key].kind = ", ".join(kind for kind in kinds if kind != "invalid")


def sender_keys(rows: Rows) -> NDArray[np.uint16]:
    return rows["_system"].astype(np.uint16) << 8 | rows["_component"]
