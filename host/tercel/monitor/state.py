"""A vehicle's state in a few words, from whichever standard messages it sends."""

import math
from collections.abc import Iterator

from tercel.built import dialect
from tercel.logs.mavlink.dialect import enum_name
from tercel.monitor.signals import LAW_BY_ID
from tercel.monitor.telemetry import Telemetry

_SILENT_SECONDS = 3.0
_PX4_MAIN = dict(
    enumerate(["manual", "altitude", "position", "auto", "acro", "offboard", "stabilized"], 1)
)
_PX4_AUTO = dict(enumerate(["ready", "takeoff", "hold", "mission", "return", "land"], 1))


def is_autopilot(telemetry: Telemetry, key: int) -> bool:
    heartbeat = telemetry.latest(key, "HEARTBEAT")
    return heartbeat is not None and heartbeat["autopilot"] != dialect.MAV_AUTOPILOT_INVALID


def state(telemetry: Telemetry, key: int, now: float) -> Iterator[str]:
    heartbeat = telemetry.latest(key, "HEARTBEAT")
    if heartbeat is None or not is_autopilot(telemetry, key):
        return
    if (silence := now - heartbeat["_time"]) > _SILENT_SECONDS:
        # Whatever it last said, "disarmed" above all, may no longer be true.
        yield f"NO HEARTBEAT for {silence:.0f} s"
        return
    flags = int(heartbeat["base_mode"])
    yield "ARMED" if flags & dialect.MAV_MODE_FLAG_SAFETY_ARMED else "disarmed"
    if flags & dialect.MAV_MODE_FLAG_HIL_ENABLED:
        yield "HIL"
    status = telemetry.latest(key, "TERCEL_STATUS")
    if flags & dialect.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED:
        autopilot = dialect.MAV_AUTOPILOT_PX4 if status is not None else int(heartbeat["autopilot"])
        yield _mode(autopilot, int(heartbeat["type"]), int(heartbeat["custom_mode"]))
    if status is not None and (law := LAW_BY_ID.get(int(status["law"]))):
        yield law.name
    if (attitude := telemetry.latest(key, "ATTITUDE")) is not None:
        angles = (math.degrees(attitude[axis]) for axis in ("roll", "pitch", "yaw"))
        yield "roll {:.1f}° pitch {:.1f}° yaw {:.0f}°".format(*angles)
    if (power := telemetry.latest(key, "SYS_STATUS")) is not None and 0 < power[
        "voltage_battery"
    ] < 65_535:
        yield f"{power['voltage_battery'] / 1000:.1f} V"
    if (gps := telemetry.latest(key, "GPS_RAW_INT")) is not None:
        yield f"GPS {enum_name('GPS_FIX_TYPE', int(gps['fix_type']))}".replace("no gps", "absent")


def _mode(autopilot: int, vehicle_type: int, number: int) -> str:
    """Tercel packs its modes as PX4 does."""
    name = None
    if autopilot == dialect.MAV_AUTOPILOT_PX4:
        name = _PX4_MAIN.get(number >> 16 & 0xFF)
        name = _PX4_AUTO.get(number >> 24, name) if name == "auto" else name
    elif autopilot == dialect.MAV_AUTOPILOT_ARDUPILOTMEGA:
        from pymavlink import mavutil  # It takes 0.1 s, and only ArduPilot needs it.

        name = (mavutil.mode_mapping_bynumber(vehicle_type) or {}).get(number)
    return name.lower() if name else f"mode {number}"
