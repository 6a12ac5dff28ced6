"""Reading logs, beside pymavlink and pyulog on the same files in the same run."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

from pymavlink import DFReader, mavutil
from pymavlink.dialects.v20 import all as mavlink
from pyulog import ULog

from tercel.bench import Figure
from tercel.bench.timing import foreign_logs
from tercel.bench.timing.foreign_logs import DATAFLASH, TELEMETRY, telemetry
from tercel.hil.replay import replay
from tercel.hil.simulation import simulate
from tercel.logs import read
from tercel.logs.ulog import write_flight

_MESSAGES = 60_000


def run(quick: bool) -> Iterator[Figure]:
    flight = simulate("attitude", duration=1 if quick else 10)
    messages = 3000 if quick else _MESSAGES
    with tempfile.TemporaryDirectory() as folder:
        tlog = Path(folder, "telemetry.tlog")
        small = Path(folder, "px4.ulg")
        dataflash = Path(folder, "dataflash.bin")
        ulog = Path(folder, "flight.ulg")
        tlog.write_bytes(telemetry(messages))
        foreign_logs.write_px4_log(small, 30)
        dataflash.write_bytes(foreign_logs.dataflash(messages))
        write_flight(ulog, flight)
        yield _speed("tlog to arrays", tlog, "pymavlink", _pymavlink_tlog)
        yield _speed("DataFlash to arrays", dataflash, "pymavlink", _pymavlink_dataflash)
        yield _speed("ULog to arrays", ulog, "pyulog", lambda path: ULog(str(path)))
        yield _speed("Small ULog to arrays", small, "pyulog", lambda path: ULog(str(path)))
        speed = len(flight) / _seconds(lambda: replay(ulog))
        yield Figure("Replay of a ULog", speed, "ticks/s", higher_is_better=True)


def _pymavlink_tlog(path: Path) -> None:
    with mock.patch.object(mavutil, "mavlink", mavlink):  # It starts out in MAVLink 1.
        log = mavutil.mavlogfile(str(path))
        kinds = {message.get_type() for message in iter(log.recv_msg, None)}
        log.close()
    assert kinds == set(TELEMETRY)


def _pymavlink_dataflash(path: Path) -> None:
    with DFReader.DFReader_binary(str(path)) as log:
        assert {message.get_type() for message in iter(log.recv_msg, None)} >= set(DATAFLASH)


def _seconds(job: Callable[[], object]) -> float:
    """The least processor time of three runs."""

    def once() -> float:
        start = time.process_time()
        job()
        return time.process_time() - start

    return min(once() for _ in range(3))


def _speed(name: str, path: Path, peer: str, theirs: Callable[[Path], object]) -> Figure:
    megabytes = path.stat().st_size / 1e6
    ours = _seconds(lambda: read(path))
    others = _seconds(lambda: theirs(path))
    return Figure(name, megabytes / ours, "MB/s", peer, megabytes / others, higher_is_better=True)
