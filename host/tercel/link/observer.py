"""How a tool that only watches a link speaks on it: never as the ground station."""

from typing import Any

from tercel.built import dialect


def observer() -> Any:
    """A pymavlink sender. Link-loss failsafes watch system 255 or the GCS type, so not this one."""
    return dialect.MAVLink(None, 254, dialect.MAV_COMP_ID_USER1)


WAKE_UP: bytes = dialect.MAVLink_heartbeat_message(
    dialect.MAV_TYPE_GENERIC, dialect.MAV_AUTOPILOT_INVALID, 0, 0, dialect.MAV_STATE_ACTIVE, 3
).pack(observer())
"""PX4 on USB, and the far end of udpout, stay silent until they hear a heartbeat like this.

None of its bytes is a bootloader's opcode.
"""
