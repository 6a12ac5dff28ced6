"""Real `tercel` processes, to be interrupted or starved of disk, and boards for them to talk to."""

import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest

from tercel.link.pty import PtyPort

resource = pytest.importorskip("resource", reason="needs POSIX signals and limits")

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def started(folder, *arguments, most_bytes=None, ignoring=(), **streams):
    """No file of the command's can grow past `most_bytes`."""

    def prepare():
        for number in SIGNALS:
            signal.signal(number, signal.SIG_IGN if number in ignoring else signal.SIG_DFL)
        if most_bytes is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    # Without -B, Python would leave its own cached modules cut short.
    command = [sys.executable, "-B", "-m", "tercel.cli", *map(str, arguments)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    with subprocess.Popen(
        command, cwd=folder, text=True, preexec_fn=prepare, start_new_session=True, **streams
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, step=lambda: time.sleep(0.01)):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        step()


def ending(process):
    """The exit code and standard error, which must be sentences."""
    said = process.communicate(timeout=200)[1]
    assert "Traceback" not in said and "Exception" not in said, said
    return process.returncode, said


def larger(path, size):
    return lambda: path.exists() and path.stat().st_size > size


def contents(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


class Wire:
    """Runs a board in this process, never faster than real time, behind a serial device."""

    def __init__(self, board, port, pty):
        self._board, self._port, self._pty = board, port, pty

    def step(self):
        self._port.write(self._pty.read_waiting())
        self._board.run(0.002)
        if waiting := self._port.in_waiting:
            self._pty.write(self._port.read(waiting))
        time.sleep(0.002)

    def serve(self, process, until=None):
        wait_until(lambda: process.poll() is not None or (until and until()), self.step)
        assert not until or until(), process.communicate()


@contextmanager
def wired(board, port, path):
    with closing(PtyPort(path)) as pty:
        yield Wire(board, port, pty)
