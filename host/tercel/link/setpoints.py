"""One setpoint of the stream for offboard mode."""

from collections.abc import Iterable, Mapping

from tercel.built import dialect
from tercel.link.connection import Connection

_PARTS = {
    "position": (0x7, 3),
    "velocity": (0x38, 3),
    "acceleration": (0x1C0, 3),
    "yaw": (0xC00, 2),
}
"""In the message's order: the bits of the mask that ignore each, and its length."""


def send_setpoint(
    connection: Connection,
    parts: Mapping[str, Iterable[float]],
    frame: int = dialect.MAV_FRAME_LOCAL_NED,
    time_ms: int = 0,
) -> None:
    """The parts are `position`, `velocity`, `acceleration`, and `yaw` as an angle and its rate.

    What is left out is ignored. MAVLink answers none of these.
    """
    mask = sum(bits for name, (bits, _) in _PARTS.items() if name not in parts)
    values = [x for name, (_, length) in _PARTS.items() for x in parts.get(name, [0] * length)]
    connection.mav.set_position_target_local_ned_send(
        time_ms, *connection.target, frame, mask, *values
    )
