"""Missions and fences, as MAVLink carries them."""

from collections.abc import Mapping
from math import nan
from typing import Any, NamedTuple

import numpy as np

from tercel.core.commands import real32_words


class MissionItem(NamedTuple):
    """The fields of MISSION_ITEM_INT."""

    command: int
    frame: int
    param1: float = 0.0
    param2: float = 0.0
    param3: float = 0.0
    param4: float = nan
    x: int = 0
    """1e-7 degrees of latitude, or in the local frame 1e-4 m north."""
    y: int = 0
    z: float = 0.0
    """Metres up, or in the local frame down."""
    autocontinue: int = 1

    @property
    def record(self) -> dict[str, Any]:
        """As the flight core takes it, with its floats as bit patterns."""
        return {
            "action": self.command,
            "axes": self.frame,
            "autocontinue": self.autocontinue,
            "arguments": real32_words([self.param1, self.param2, self.param3, self.param4]),
            "coordinates": [self.x, self.y],
            "altitude": real32_words(self.z),
        }


class Plan(NamedTuple):
    mission: list[MissionItem]
    fence: list[MissionItem]


def item_of(record: Mapping[str, Any]) -> MissionItem:
    """The item whose `record` this is."""
    words = np.array([*record["arguments"], record["altitude"]], np.int32)
    *arguments, z = words.view(np.float32).tolist()
    head = record["action"], record["axes"]
    return MissionItem._make((*head, *arguments, *record["coordinates"], z, record["autocontinue"]))
