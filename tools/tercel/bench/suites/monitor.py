"""`tercel monitor` on a full 2 Mbaud line, while it records, draws and feeds PlotJuggler.

The line is a pseudo-terminal that drops what is not read in time, as a UART's driver does.
"""

import os
import select
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from pymavlink.dialects.v20 import common

from tercel.bench import Figure
from tercel.bench.extras import absent_peer, installed
from tercel.bench.timing.cost import users_environment
from tercel.link.pty import PtyPort
from tercel.logs import read

BYTES_PER_SECOND = 200_000
SECONDS = 10
_MAVPROXY = (
    *("--master={port}", "--baudrate=2000000", "--logfile={tlog}", "--default-modules="),
    *("--daemon", "--nowait"),
)
_LINGER_S = 2
_PYMAVLINK = """
import sys
from pymavlink import mavutil
link = mavutil.mavlink_connection(sys.argv[1], baud=2_000_000)
link.setup_logfile(sys.argv[2])
link.write(b"ready")
while link.recv_match(blocking=True, timeout=2):
    pass
link.logfile.close()
"""


def run(quick: bool) -> Iterator[Figure]:
    seconds = 0.5 if quick else SECONDS
    frames = _traffic(seconds)
    command = ["-m", "tercel.cli", "monitor", "--baud=2000000", f"--duration={seconds + 2}"]
    with socket.socket(type=socket.SOCK_DGRAM) as plotjuggler:
        plotjuggler.bind(("127.0.0.1", 0))
        extras = ["--field=ATTITUDE", f"--plotjuggler={plotjuggler.getsockname()[1]}"]
        lost, busy = _measure([*command, *extras, "{port}", "--tlog={tlog}"], frames)
    _, plain = _measure([*command, "--json", "{port}", "--tlog={tlog}"], frames)
    peer_lost, peer = _measure(["-c", _PYMAVLINK, "{port}", "{tlog}"], frames)
    yield Figure(f"frames lost of {len(frames):,}, drawing and feeding", lost, "frames")
    yield Figure("frames that pymavlink lost, only recording", peer_lost, "frames")
    yield Figure("drawing and feeding, start-up included", busy, "CPU s")
    yield Figure("decoding and recording, start-up included", plain, "CPU s", "pymavlink", peer)
    if installed("MAVProxy"):
        peer_lost, peer = _measure(["-m", "MAVProxy.mavproxy", *_MAVPROXY], frames, ends=False)
        yield Figure("frames that MAVProxy lost, with no modules", peer_lost, "frames")
        yield Figure("decoding and recording, beside MAVProxy", plain, "CPU s", "MAVProxy", peer)
    else:
        absent = absent_peer("MAVProxy", "MAVProxy")
        yield Figure("decoding and recording, beside MAVProxy", plain, "CPU s", absent)


def _traffic(seconds: float) -> list[bytes]:
    """Small frames, which cost the most for each byte."""
    mav = common.MAVLink(None, 1, 1)
    frames: list[bytes] = []
    size = 0
    while size < BYTES_PER_SECOND * seconds:
        now = size * 1000 // BYTES_PER_SECOND
        for message in (
            mav.attitude_encode(now, 0.1, now % 700 / 1000, 0.3, 0.4, 0.5, 0.6),
            mav.local_position_ned_encode(now, 1, 2, 3, 4, 5, 6),
            mav.scaled_imu_encode(now, 1, 2, 3, 4, 5, 6, 7, 8, 9),
            mav.vfr_hud_encode(1, 2, 3, 4, 5, 6),
        ):
            frames.append(message.pack(mav))
            mav.seq = (mav.seq + 1) % 256
            size += len(frames[-1])
    return frames


def _measure(arguments: list[str], frames: list[bytes], ends: bool = True) -> tuple[int, float]:
    """The frames that a Python program failed to record, and the CPU time that it took.

    Unless it `ends` by itself, it is stopped once it has had time to read everything.
    """
    with TemporaryDirectory() as folder:
        device = Path(folder, "port")
        tlog = Path(folder, "link.tlog")
        port = PtyPort(device)
        screen, terminal = os.openpty()
        command = [sys.executable, *(word.format(port=device, tlog=tlog) for word in arguments)]
        before = os.times()
        with subprocess.Popen(
            command,
            cwd=folder,
            env=users_environment() | {"HOME": folder},
            stdout=terminal,
            stderr=terminal,
        ) as program:
            _play(b"".join(frames), port, screen, program, ends)
        after = os.times()
        port.close()
        os.close(screen)
        os.close(terminal)
        recorded = sum(int((rows["_system"] == 1).sum()) for rows in read(tlog).values())
    user = after.children_user - before.children_user
    system = after.children_system - before.children_system
    return len(frames) - recorded, user + system


def _play(
    stream: bytes, port: PtyPort, screen: int, program: subprocess.Popen[bytes], ends: bool
) -> None:
    """Sends the stream at the line's rate, from when the program first writes to the port.

    It also drains the program's terminal, which would otherwise block it.
    """
    start = None
    sent = 0
    while program.poll() is None:
        if select.select([screen], [], [], 0.001)[0]:
            os.read(screen, 65_536)
        if port.read_waiting() and start is None:
            start = time.monotonic()
        if start is not None:
            due = int((time.monotonic() - start) * BYTES_PER_SECOND)
            sent += port.write(stream[sent:due])
            if not ends and due > len(stream) + _LINGER_S * BYTES_PER_SECOND:
                program.terminate()
                ends = True
