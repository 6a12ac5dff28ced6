"""What scored flights of one vehicle and of a formation share: limits, digest and files."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from threading import Event
from typing import Any

from tercel.core.errors import WriteError, error_context
from tercel.core.progress import Progress
from tercel.files.numbers import Number
from tercel.files.run_folders import run_folder
from tercel.files.writing import LogFile
from tercel.hil.scenario import MAX_DURATION

LOG = "flight.ulg"
LINK_LOG = "link.tlog"
REPORT = "report.html"
SEEDS = Number(0, 2**32 - 1, whole=True)


def checked_seed(seed: int) -> int:
    with error_context("The seed"):
        return SEEDS.parse(seed)


class ScoredRun:
    """A flight of a set length, which is flown in chunks of steps and may end early."""

    def __init__(self, seed: int, duration: float, step_rate: int, lead_in: int = 0) -> None:
        """`lead_in` steps come before the scenario's time 0, and are not part of `duration`."""
        self.seed = checked_seed(seed)
        with error_context("The duration"):
            self.duration: float = Number(1 / step_rate, MAX_DURATION, "s").parse(duration)
        self.length = lead_in + round(self.duration * step_rate)
        self.steps = 0
        self.failure: str | None = None
        self.hash: Any = sha256()
        """Of all that the firmware has put out. A study sets it to None, and saves its time."""
        self._step_rate = step_rate
        self._lead_in = lead_in

    @property
    def time(self) -> float:
        """Seconds from the start of the scenario."""
        return (self.steps - self._lead_in) / self._step_rate

    @property
    def flying(self) -> bool:
        return self.steps < self.length and not self.failure

    @property
    def outcome(self) -> dict[str, Any]:
        """The last keys of a flight's `info`. There is a `failure` only if it failed."""
        digest = {"output_digest": self.hash.hexdigest()[:16]} if self.hash else {}
        return digest | {"failure": self.failure} if self.failure else digest

    def finish(
        self,
        chunks: Iterable[object],
        logs: Sequence[LogFile] = (),
        progress: Progress | None = None,
        stop: Event | None = None,
    ) -> None:
        """Flies all of `chunks`, unless `stop` is set or a log can take no more."""
        for _ in chunks:
            if progress:
                progress(self.steps / self.length)
            if any(log.failure for log in logs):
                return
            if stop and stop.is_set() and self.flying:
                self.failure = f"The flight was interrupted at {self.time:.2f} s."


@dataclass
class RunFiles:
    folder: Path | None
    """None if no files were asked for."""
    info: dict[str, Any] = field(default_factory=dict)
    """Empty until the flight has ended."""
    written: list[Path] = field(default_factory=list)


@contextmanager
def run_files(
    wanted: bool, out: str | Path | None, label: str, names: Sequence[str]
) -> Iterator[RunFiles]:
    """A folder for the files with these `names`.

    A full disk fails a flight as any other cause does: its figures and its logs remain.
    """
    if not wanted:
        yield RunFiles(None)
        return
    with run_folder(None if out is None else Path(out), label, names) as folder:
        files = RunFiles(folder)
        try:
            yield files
        except WriteError as error:
            if not files.info:
                raise
            files.info["failure"] = f"{files.info.get('failure', '')} {error}".lstrip()
        files.written = [folder / name for name in names if (folder / name).exists()]
