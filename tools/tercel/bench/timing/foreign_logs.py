"""Logs like those of ArduPilot and PX4, with made-up values."""

import struct
from pathlib import Path

import numpy as np
from pymavlink import DFReader
from pymavlink.dialects.v20 import all as mavlink

from tercel.logs.ulog import TopicWriter

# What ArduPilot streams to a ground station.
TELEMETRY = (
    *("HEARTBEAT", "SYS_STATUS", "POWER_STATUS", "MEMINFO", "MISSION_CURRENT", "GPS_RAW_INT"),
    *("NAV_CONTROLLER_OUTPUT", "RAW_IMU", "SCALED_PRESSURE", "GLOBAL_POSITION_INT", "RC_CHANNELS"),
    *("SERVO_OUTPUT_RAW", "ATTITUDE", "AHRS2", "VIBRATION", "EKF_STATUS_REPORT", "VFR_HUD"),
    *("SYSTEM_TIME", "PARAM_VALUE", "NAMED_VALUE_FLOAT"),
)
DATAFLASH = {
    "IMU": ("QBffffffIIfBBHH", "TimeUS,I,GX,GY,GZ,AX,AY,AZ,EG,EA,T,GH,AH,GHz,AHz"),
    "ATT": ("QccccCCCCB", "TimeUS,DesRoll,Roll,DesPitch,Pitch,DesYaw,Yaw,ErrRP,ErrYaw,AEKF"),
    "BARO": ("QBffcfIffB", "TimeUS,I,Alt,Press,Temp,CRt,SMS,Offset,GndTemp,Health"),
}
_SYNC = b"\xa3\x95"  # starts every DataFlash message
_FMT = 0x80


def telemetry(count: int) -> bytes:
    """A MAVLink 2 tlog with random values, and random numbers of trailing zeros."""
    rng = np.random.default_rng(0)
    encoder = mavlink.MAVLink(None, 1, 1)
    kinds = [getattr(mavlink, f"MAVLink_{name.lower()}_message") for name in TELEMETRY]
    records = []
    for index, choice in enumerate(rng.integers(len(kinds), size=count).tolist()):
        kind = kinds[choice]
        payload = rng.integers(33, 127, kind.unpacker.size - rng.integers(4), np.uint8).tobytes()
        encoder.seq = index % 256
        message = mavlink.MAVLink_message(kind.id, kind.msgname)
        frame = message._pack(encoder, kind.crc_extra, payload)
        records.append(struct.pack(">Q", 1_700_000_000_000_000 + 4000 * index) + frame)
    return b"".join(records)


def dataflash(count: int) -> bytes:
    """An ArduPilot log: a FMT message that defines each kind, then messages with random values."""
    rng = np.random.default_rng(0)
    definitions = []
    bodies = []
    for number, (name, (codes, columns)) in enumerate(DATAFLASH.items()):
        payload = struct.calcsize(DFReader.DFFormat(number, name, 0, codes, columns).msg_struct)
        size = len(_SYNC) + 1 + payload
        texts = (text.encode() for text in (name, codes, columns))
        definitions.append(_SYNC + struct.pack("<BBB4s16s64s", _FMT, number, size, *texts))
        bodies.append((_SYNC + bytes([number]), rng.bytes(payload - 8)))  # all but TimeUS
    return b"".join(definitions) + b"".join(
        header + struct.pack("<Q", 2500 * index) + rest
        for index in range(count // len(bodies))
        for header, rest in bodies
    )


def write_px4_log(path: Path, seconds: float) -> None:
    """A level vehicle at rest, logged at 250 Hz, with as many parameters as PX4 has."""
    rows = round(250 * seconds)
    random = np.random.default_rng(0)
    sensors = {
        "gyro_rad": random.normal(0, 0.003, (rows, 3)),
        "accelerometer_m_s2": random.normal([0, 0, -9.8], 0.02, (rows, 3)),
    }
    attitude = {"q": np.tile([1.0, 0, 0, 0], (rows, 1))}
    parameters = {f"PARAMETER_{number}": float(number) for number in range(1000)}
    with TopicWriter(path) as log:
        log.add({"sensor_combined": sensors, "vehicle_attitude": attitude}, 250, parameters, {})
