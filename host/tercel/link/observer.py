"""The MAVLink identity of tools that only watch a link, and must not pass for a ground station."""

from typing import Any

from tercel.built import dialect


def observer() -> Any:
    """A pymavlink sender as system 254.

    Link-loss failsafes watch system 255 or the GCS type, so this sender cannot mask a lost station.
    """
    return dialect.MAVLink(None, 254, dialect.MAV_COMP_ID_USER1)


WAKE_UP: bytes = dialect.MAVLink_heartbeat_message(
    dialect.MAV_TYPE_GENERIC, dialect.MAV_AUTOPILOT_INVALID, 0, 0, dialect.MAV_STATE_ACTIVE, 3
).pack(observer())
"""PX4 on USB, and the far end of udpout, stay silent until they hear a heartbeat like this.

None of its bytes is a bootloader's opcode.
"""
