"""A user's law: the wait from an edit to its report, and how fast it flies."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import time_ns

from tercel.bench import Figure
from tercel.hil.own.scaffold import new_law
from tercel.hil.simulation import simulate


def run(quick: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        _, python, c, _ = new_law(Path(folder, "timed"))
        text = c.read_text(encoding="utf-8")
        command = [sys.executable, "-m", "tercel.cli", "fly", "--law", c.name, "--target", "host"]

        def edit_and_fly() -> None:
            # A new constant each time keeps the compiled law out of every cache.
            edited = f"return torque + {time_ns() % 100_000};"
            c.write_text(text.replace("return torque;", edited), encoding="utf-8")
            subprocess.run(command, cwd=folder, check=True, capture_output=True)

        edit_and_fly()
        yield Figure("edit the C, to the report of a 30 s flight", _seconds(edit_and_fly), "s")
        yield _speed(c, 60 if quick else 600)
        yield _speed(python, 1 if quick else 10)


def _speed(law: Path, duration: float) -> Figure:
    simulate("attitude", str(law), duration=0.01)
    taken = _seconds(lambda: simulate("attitude", str(law), duration=duration, record=False))
    return Figure(f"attitude on host, with a {law.suffix} law", duration / taken, "x real time")


def _seconds(work: Callable[[], object]) -> float:
    """Processor time, with that of child processes."""
    start = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - start
