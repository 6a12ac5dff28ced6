"""Reading logs, beside pymavlink and pyulog on the same files in the same run."""

import os
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import numpy as np
from pymavlink import DFReader, mavutil
from pymavlink.dialects.v20 import all as mavlink
from pyulog import ULog

from tercel.bench import Figure
from tercel.hil.simulation import simulate
from tercel.logs import read
from tercel.logs.replay import replay
from tercel.logs.ulog import write_flight

# What ArduPilot streams to a ground station.
_TELEMETRY = (
    *("HEARTBEAT", "SYS_STATUS", "POWER_STATUS", "MEMINFO", "MISSION_CURRENT", "GPS_RAW_INT"),
    *("NAV_CONTROLLER_OUTPUT", "RAW_IMU", "SCALED_PRESSURE", "GLOBAL_POSITION_INT", "RC_CHANNELS"),
    *("SERVO_OUTPUT_RAW", "ATTITUDE", "AHRS2", "VIBRATION", "EKF_STATUS_REPORT", "VFR_HUD"),
    *("SYSTEM_TIME", "PARAM_VALUE", "NAMED_VALUE_FLOAT"),
)
_DATAFLASH = {
    "IMU": ("QBffffffIIfBBHH", "TimeUS,I,GX,GY,GZ,AX,AY,AZ,EG,EA,T,GH,AH,GHz,AHz"),
    "ATT": ("QccccCCCCB", "TimeUS,DesRoll,Roll,DesPitch,Pitch,DesYaw,Yaw,ErrRP,ErrYaw,AEKF"),
    "BARO": ("QBffcfIffB", "TimeUS,I,Alt,Press,Temp,CRt,SMS,Offset,GndTemp,Health"),
}
_MESSAGES = 60_000


def run(quick: bool) -> Iterator[Figure]:
    flight = simulate("attitude", duration=1 if quick else 10)
    messages, runs = (3000, 1) if quick else (_MESSAGES, 8)
    with tempfile.TemporaryDirectory() as folder:
        tlog, small, dataflash, ulog = (Path(folder, name) for name in ("a", "b", "c", "d"))
        tlog.write_bytes(telemetry(messages))
        small.write_bytes(telemetry(1000))
        dataflash.write_bytes(_dataflash(messages))
        write_flight(ulog, flight)
        yield _speed("tlog to arrays", tlog, "pymavlink", _pymavlink_tlog)
        yield _speed("DataFlash to arrays", dataflash, "pymavlink", _pymavlink_dataflash)
        yield _speed("ULog to arrays", ulog, "pyulog", lambda path: ULog(str(path)))
        speed = len(flight) / _seconds(lambda: replay(ulog))
        yield Figure("Replay of a ULog", speed, "ticks/s", higher_is_better=True)
        yield Figure(
            "tercel log info on a small tlog",
            _command_seconds(runs, "-m", "tercel.cli", "log", "info", str(small)),
            "s",
            "importing numpy and pymavlink",
            _command_seconds(runs, "-c", "import numpy, pymavlink.mavutil"),
        )


def telemetry(count: int) -> bytes:
    """A MAVLink 2 tlog with random values, and random numbers of trailing zeros."""
    rng, encoder = np.random.default_rng(0), mavlink.MAVLink(None, 1, 1)
    kinds = [getattr(mavlink, f"MAVLink_{name.lower()}_message") for name in _TELEMETRY]
    records = []
    for index, choice in enumerate(rng.integers(len(kinds), size=count).tolist()):
        kind = kinds[choice]
        payload = rng.integers(33, 127, kind.unpacker.size - rng.integers(4), np.uint8).tobytes()
        encoder.seq = index % 256
        message = mavlink.MAVLink_message(kind.id, kind.msgname)
        frame = message._pack(encoder, kind.crc_extra, payload)
        records.append(struct.pack(">Q", 1_700_000_000_000_000 + 4000 * index) + frame)
    return b"".join(records)


def _dataflash(count: int) -> bytes:
    rng, definitions, bodies = np.random.default_rng(0), [], []
    for number, (name, (codes, columns)) in enumerate(_DATAFLASH.items()):
        size = 3 + struct.calcsize(DFReader.DFFormat(number, name, 0, codes, columns).msg_struct)
        texts = (text.encode() for text in (name, codes, columns))
        definitions.append(b"\xa3\x95\x80" + struct.pack("<BB4s16s64s", number, size, *texts))
        bodies.append((b"\xa3\x95" + bytes([number]), rng.bytes(size - 11)))
    return b"".join(definitions) + b"".join(
        header + struct.pack("<Q", 2500 * index) + rest
        for index in range(count // len(bodies))
        for header, rest in bodies
    )


def _pymavlink_tlog(path: Path) -> None:
    with mock.patch.object(mavutil, "mavlink", mavlink):  # It starts out in MAVLink 1.
        log = mavutil.mavlogfile(str(path))
        kinds = {message.get_type() for message in iter(log.recv_msg, None)}
        log.close()
    assert kinds == set(_TELEMETRY)


def _pymavlink_dataflash(path: Path) -> None:
    with DFReader.DFReader_binary(str(path)) as log:
        assert {message.get_type() for message in iter(log.recv_msg, None)} >= set(_DATAFLASH)


def _seconds(job: Callable[[], object]) -> float:
    def once() -> float:
        start = time.process_time()
        job()
        return time.process_time() - start

    return min(once() for _ in range(3))


def _speed(name: str, path: Path, peer: str, theirs: Callable[[Path], object]) -> Figure:
    megabytes = path.stat().st_size / 1e6
    ours, others = _seconds(lambda: read(path)), _seconds(lambda: theirs(path))
    return Figure(name, megabytes / ours, "MB/s", peer, megabytes / others, higher_is_better=True)


def _command_seconds(runs: int, *arguments: str) -> float:
    """Processor time, averaged because the system counts it in hundredths."""
    before = os.times()
    for _ in range(runs):
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    return (sum(after[2:4]) - sum(before[2:4])) / runs
