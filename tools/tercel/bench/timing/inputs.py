"""Input files of any size for the commands and functions that are timed."""

from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp

from tercel.bench.timing import foreign_logs
from tercel.files.writing import write_file
from tercel.hil.formation.flight import fly_formation
from tercel.hil.own.scaffold import new_law
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.logs.ulog import write_flight


class Inputs:
    """Makes each file in `folder` when it is first asked for.

    Every method that gives a file takes a size, even if it has no use for one, so that a timed
    command can name any of them in the same way.
    """

    def __init__(self, folder: str | Path) -> None:
        self._folder = Path(folder)

    def empty_folder(self) -> Path:
        return Path(mkdtemp(dir=self._folder))

    def flight(self, seconds: float) -> Path:
        return self._made(f"{seconds}.ulg", lambda to: write_flight(to, simulate(duration=seconds)))

    def shaken_flight(self, seconds: float) -> Path:
        """A flight with the excitation that `tercel identify` needs."""

        def fly(to: Path) -> None:
            gains = {"EXCITE_ACCEL": 10, "EXCITE_AFTER": 0}
            calm = load_scenario("attitude", "x500").undisturbed()
            write_flight(to, simulate(calm, gains=gains, duration=seconds))

        return self._made(f"shaken-{seconds}.ulg", fly)

    def wing_flight(self, seconds: float) -> Path:
        def fly(to: Path) -> None:
            fly_formation("wing-formation", target="host", duration=seconds, out=to)

        return self._made(f"wing-{seconds}", fly) / "flight.ulg"

    def px4_log(self, seconds: float) -> Path:
        return self._made(f"px4-{seconds}.ulg", lambda to: foreign_logs.write_px4_log(to, seconds))

    def tlog(self, messages: float) -> Path:
        return self._written(f"{messages}.tlog", lambda: foreign_logs.telemetry(int(messages)))

    def dataflash(self, messages: float) -> Path:
        return self._written(f"{messages}.bin", lambda: foreign_logs.dataflash(int(messages)))

    def parameters(self, count: float) -> Path:
        return self._written(f"{count}.parm", lambda: _parameters(count, 1))

    def other_parameters(self, count: float) -> Path:
        """Every tenth differs from those of `parameters`."""
        return self._written(f"other-{count}.parm", lambda: _parameters(count, 2))

    def scenario(self, seconds: float) -> Path:
        text = f'version = 1\nbase = "attitude"\nduration = {seconds}\nscoring.start = 0\n'
        return self._written(f"{seconds}.toml", lambda: text)

    def short_scenario(self, _size: float = 0) -> Path:
        return self.scenario(1)

    def law(self, _size: float = 0) -> Path:
        return self._made("timed.py", lambda to: new_law(to.with_suffix("")))

    def _written(self, name: str, content: Callable[[], str | bytes]) -> Path:
        return self._made(name, lambda to: write_file(to, content()))

    def _made(self, name: str, make: Callable[[Path], object]) -> Path:
        path = self._folder / name
        if not path.exists():
            make(path)
        return path


def _parameters(count: float, every_tenth: int) -> str:
    return "".join(f"PARAMETER_{n} {0.5 if n % 10 else every_tenth}\n" for n in range(int(count)))
