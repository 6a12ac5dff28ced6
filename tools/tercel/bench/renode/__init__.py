"""A Pixhawk's image in Renode, whose processor and peripheral models are not ours."""

import os
import select
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from tercel.bench.renode.platforms import script
from tercel.bench.stepped_port import SteppedPort
from tercel.core.errors import TercelError

_TIMEOUT_S = 120


class RenodeBoard:
    def __init__(self, requests: TextIO, answers: TextIO, log: Path, pid: int) -> None:
        self._status = Path(f"/proc/{pid}/stat")
        self._requests = requests
        self._answers = answers
        self._log = log
        self.serial = SteppedPort(self._exchange)
        self.seconds = 0.0
        """Wall time for which Renode has run the board. The bridge's own time is left out."""
        self.instructions = 0
        self._answer()

    @property
    def now(self) -> float:
        return self.serial.now

    @property
    def cpu_seconds(self) -> float:
        """Of Renode's whole process, on Linux."""
        user, system = self._status.read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def run(self, seconds: float) -> None:
        """Runs without the bridge, which alone ends DMA transfers, so the UART sends just one."""
        self._exchange(b"", round(1000 * seconds))
        self.serial.now += seconds

    def _exchange(self, data: bytes, milliseconds: int = 1) -> bytes:
        print(milliseconds, data.hex(), file=self._requests, flush=True)
        return self._answer()

    def _answer(self) -> bytes:
        if not select.select([self._answers], [], [], _TIMEOUT_S)[0]:
            raise TercelError(
                f"Renode stopped answering. Its log ends: {self._log.read_text()[-1500:]}"
            )
        seconds, instructions, data = self._answers.readline().split(" ")
        self.seconds += float(seconds)
        self.instructions = int(instructions)
        return bytes.fromhex(data)


@contextmanager
def renode_board(program: str, name: str) -> Iterator[RenodeBoard]:
    """`program` is the `renode` of conda-forge's renode-cli."""
    prefix = Path(program).parents[1]
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "run.resc").write_text(script(prefix, folder, name))
        for fifo in ("requests", "answers"):
            os.mkfifo(folder / fifo)
        places = {"CONDA_PREFIX": str(prefix), "DOTNET_ROOT": str(prefix / "lib" / "dotnet")}
        environment = os.environ | places | {"XDG_CONFIG_HOME": scratch}
        command = [program, "--disable-gui", "--console", "--plain", str(folder / "run.resc")]
        # Opening a FIFO for both directions never waits for the other end.
        with (
            os.fdopen(os.open(folder / "requests", os.O_RDWR), "w") as requests,
            os.fdopen(os.open(folder / "answers", os.O_RDWR)) as answers,
            (folder / "log").open("w") as log,
            subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=log) as renode,
        ):
            try:
                yield RenodeBoard(requests, answers, folder / "log", renode.pid)
            finally:
                renode.kill()
