"""Inputs of any size for the commands and functions, each made when it is first asked for."""

import math
import subprocess
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from threading import Event, Thread

from tercel.bench.timing import foreign_logs
from tercel.bench.timing.cost import TERCEL, users_environment
from tercel.built import dialect
from tercel.core.errors import TercelError
from tercel.files.writing import write_file
from tercel.flash.build import build
from tercel.hil.formation.flight import fly_formation
from tercel.hil.own.scaffold import new_law
from tercel.hil.simulation import simulate
from tercel.link.commands import arm, run_command
from tercel.link.connection import connect
from tercel.link.keys import new_key
from tercel.link.pty import PtyPort
from tercel.logs.ulog import write_flight

_PATIENCE_S = 120
_PAIR = """version = 1
base = "quad-formation"
slots = [[0, -3, 0], [0, 3, 0]]
starts = []
graph = [[0, 1], [1, 0]]
hears_leader = [1, 0]
"""


class Workshop(ExitStack):
    """A temporary folder and some emulated boards, which last until it is closed."""

    def __init__(self) -> None:
        super().__init__()
        self._folder = Path(self.enter_context(TemporaryDirectory()))

    def empty_folder(self) -> Path:
        return Path(mkdtemp(dir=self._folder))

    def flight(self, seconds: float) -> Path:
        return self._made(f"{seconds}.ulg", lambda to: write_flight(to, simulate(duration=seconds)))

    def shaken_flight(self, seconds: float) -> Path:
        gains = {"EXCITE_ACCEL": 10, "EXCITE_AFTER": 0}
        return self._made(
            f"shaken-{seconds}.ulg",
            lambda to: write_flight(to, simulate(airframe="x500", gains=gains, duration=seconds)),
        )

    def wing_flight(self, seconds: float) -> Path:
        def fly(to: Path) -> None:
            fly_formation("wing-formation", target="host", duration=seconds, out=to)

        return self._made(f"wing-{seconds}", fly) / "flight.ulg"

    def px4_log(self, seconds: float) -> Path:
        return self._made(f"px4-{seconds}.ulg", lambda to: foreign_logs.write_px4_log(to, seconds))

    def tlog(self, messages: float) -> Path:
        return self._file(f"{messages}.tlog", lambda: foreign_logs.telemetry(int(messages)))

    def dataflash(self, messages: float) -> Path:
        return self._file(f"{messages}.bin", lambda: foreign_logs.dataflash(int(messages)))

    def parameters(self, count: float) -> Path:
        return self._file(f"{count}.parm", lambda: _parameters(count, 1))

    def other_parameters(self, count: float) -> Path:
        return self._file(f"other-{count}.parm", lambda: _parameters(count, 2))

    def settings(self, _: float = 0) -> Path:
        return self._file("settings.parm", lambda: "NAV_SPEED 4\n")

    def scenario(self, seconds: float) -> Path:
        text = f'version = 1\nbase = "attitude"\nduration = {seconds}\nscoring.start = 0\n'
        return self._file(f"{seconds}.toml", lambda: text)

    def brief(self, _: float = 0) -> Path:
        return self.scenario(1)

    def pair(self, _: float = 0) -> Path:
        return self._file("pair.toml", lambda: _PAIR)

    def law(self, _: float = 0) -> Path:
        return self._made("timed.py", lambda to: new_law(to.with_suffix("")))

    def firmware(self, _: float = 0) -> Path:
        return self._made("firmware", lambda to: build("fmuv5", to)) / "tercel-fmuv5.px4"

    def key(self, _: float = 0) -> Path:
        return self._made("bench.key", new_key)

    def port(self, _: float = 0) -> Path:
        """A Pixhawk on a desk, by USB."""
        return self._made("port", lambda to: self._emulate(to, "--bare", "--usb"))

    def talker(self, _: float = 0) -> Path:
        """A port with a vehicle's attitude at 100 Hz, however busy the machine is."""
        return self._made("talker", self._talk)

    def leader(self, _: float = 0) -> Path:
        return self._made("leader", self._take_off)

    def follower(self, _: float = 0) -> Path:
        return self._made("follower", self._take_off)

    def _talk(self, path: Path) -> None:
        def talk() -> None:
            while not done.wait(0.01):
                port.read_waiting()
                mav.attitude_send(0, 0, 0, 0, 0, 0, 0)

        port, done = self.enter_context(closing(PtyPort(path))), Event()
        mav, thread = dialect.MAVLink(port, 1, 1), Thread(target=talk)
        thread.start()
        self.callback(thread.join)
        self.callback(done.set)

    def _take_off(self, port: Path) -> None:
        unattended = self._file("unattended.toml", lambda: "version = 1\nFS_LINK_TIME = 0\n")
        self._emulate(port, f"--gains={unattended}")
        with connect(f"{port}@1", timeout=_PATIENCE_S) as link:
            link.receive("HOME_POSITION", _PATIENCE_S)
            arm(link)
            run_command(link, dialect.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, math.nan, 0, 0, 3)
            link.receive("GLOBAL_POSITION_INT", _PATIENCE_S, lambda m: m.relative_alt > 1500)

    def _emulate(self, port: Path, *options: str) -> None:
        command = [*TERCEL, "emulate", f"--pty={port}", *options]
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        board = subprocess.Popen(command, env=users_environment(), text=True, **streams)  # type: ignore[call-overload]
        self.enter_context(board)
        self.callback(board.terminate)
        if not any("The emulated" in line for line in board.stderr):
            raise TercelError("`tercel emulate` did not start, so nothing can be timed on a port.")

    def _file(self, name: str, content: Callable[[], str | bytes]) -> Path:
        return self._made(name, lambda to: write_file(to, content()))

    def _made(self, name: str, make: Callable[[Path], object]) -> Path:
        if not (path := self._folder / name).exists():
            make(path)
        return path


def _parameters(count: float, value: int) -> str:
    """Every tenth has `value`."""
    return "".join(f"PARAMETER_{n} {0.5 if n % 10 else value}\n" for n in range(int(count)))
