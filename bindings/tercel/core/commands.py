"""Commands to a flight core and events from it, in SI units: see firmware/flight/command.h."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tercel.core.native import ffi
from tercel.core.table import ENUMS, RECORDS

HERE = 2**31 - 1
"""As a coordinate of a mission item, it means wherever the vehicle is."""

_LOCAL_STEPS_PER_METRE = 10_000
_GIVEN_BITS = {
    "position": ("position", "height"),
    "velocity": ("velocity", "climb"),
    "thrust": (),
}
"""The parts of a setpoint whose `given` bits are not simply the one of the same name."""


class Event(NamedTuple):
    """Something that the vehicle tells its operator."""

    severity: int
    """As MAVLink numbers it: 2 is critical, 4 a warning and 6 information."""
    text: str


@dataclass(frozen=True)
class Command:
    """firmware/generate/tables/modes.toml lists each kind, with its option and its payload."""

    kind: str
    option: int = 0
    payload: Mapping[str, Any] = field(default_factory=dict)

    def native(self) -> Any:
        return ffi.new("tc_command *", [ENUMS["command"][self.kind], self.option, self.payload])

    def words(self) -> list[int]:
        """As a log stores the command: its 32-bit words, less the trailing zeros."""
        words = np.frombuffer(ffi.buffer(self.native()), np.int32)
        return np.trim_zeros(words, "b").tolist()


ARM = Command("arm")
DISARM = Command("disarm")
HEARTBEAT = Command("heartbeat")
COMMISSION = Command("commission", ENUMS["commission"]["start"])


def mission_item(
    action: str,
    place: Sequence[float] | None = None,
    *,
    height: float = nan,
    arguments: Sequence[float] = (0, 0, 0, nan),
) -> dict[str, Any]:
    """An action at `place`, in metres north, east and down, or else here at `height` above home.

    `arguments` are MAVLink's param1 to param4.
    """
    if place is None:
        axes = "above_home"
        coordinates = [HERE, HERE]
        altitude = height
    else:
        axes = "local"
        coordinates = [round(metres * _LOCAL_STEPS_PER_METRE) for metres in place[:2]]
        altitude = place[2]
    return {
        "action": ENUMS["action"][action],
        "axes": ENUMS["axes"][axes],
        "autocontinue": 1,
        "arguments": real32_words(arguments),
        "coordinates": coordinates,
        "altitude": real32_words(altitude),
    }


def offboard_setpoint(axes: str = "local", **parts: ArrayLike) -> dict[str, Any]:
    """Each of `parts` is a field of the `offboard` record, such as position=(0, 0, -5)."""
    fields = RECORDS["offboard"].fields
    bits = [bit for name in parts for bit in _GIVEN_BITS.get(name, (name,))]
    return {
        "axes": ENUMS["axes"][axes],
        "given": sum(ENUMS["given"][bit] for bit in bits),
        **{name: fields[name].encode(value).tolist() for name, value in parts.items()},
    }


def set_mode(mode: str) -> Command:
    return Command("mode", ENUMS["mode"][mode])


def do_item(item: Mapping[str, Any]) -> Command:
    """Carries out a mission item at once, outside any mission."""
    return Command("item", payload={"item": item})


def follow_setpoint(setpoint: Mapping[str, Any]) -> Command:
    return Command("offboard", payload={"offboard": setpoint})


def upload_mission(items: Sequence[Mapping[str, Any]], fence: bool = False) -> list[Command]:
    """The commands that replace the mission or the fence, in the order that they must be sent."""
    each = [Command("mission_item", index, {"item": item}) for index, item in enumerate(items)]
    if fence:
        return [Command("plan_begin", -1, {"fence_count": len(items)}), *each]
    return [Command("mission_begin", len(items)), *each]


def real32_words(values: ArrayLike) -> Any:
    """The bit patterns of single-precision floats, as the signed words that records hold."""
    return np.asarray(values, np.float32).view(np.int32).tolist()
