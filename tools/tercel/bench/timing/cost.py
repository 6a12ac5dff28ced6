"""The time and memory that a program or a call takes. It needs a POSIX system."""

import ctypes
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import chdir
from multiprocessing import get_context
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from tercel.core.errors import TercelError

TERCEL = (sys.executable, "-m", "tercel.cli")

_SHORT_S = 0.08
_MEGABYTE = 1e6 if sys.platform == "darwin" else 1e6 / 1024  # in the unit of ru_maxrss
# A child's peak memory starts at its parent's size, so the parent is a bare interpreter.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start = time.perf_counter()
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    """Processor time, with that of child processes."""
    peak_mb: float


def users_environment() -> dict[str, str]:
    """The environment, less the variables that would make a command run unlike a user's."""
    unset = ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED", "TERCEL_KEY")
    return {name: value for name, value in os.environ.items() if name not in unset}


def cost_of_program(words: Sequence[str], folder: Path, **variables: str) -> Cost:
    """Runs it in `folder`, with these variables. The peak is that of its largest process."""
    done = subprocess.run(
        [sys.executable, "-IS", "-c", _LAUNCHER, *words],
        cwd=folder,
        env=users_environment() | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise TercelError(f"`{' '.join(words)}` failed, so it cannot be timed. {done.stderr}")
    wall, cpu, peak = map(float, done.stdout.split())
    return Cost(wall, cpu, peak / _MEGABYTE)


def cost_of_call(prepare: Callable[[], Callable[[], object]], folder: Path) -> Cost:
    """The cost of the call that `prepare` returns.

    It runs in a fork, whose peak memory starts afresh and so shows what the call adds. A fork's
    copying of pages would be much of a short call's time, so that is timed again in this process.
    It is then prepared afresh, since a fork shares and changes an emulated board's memory.
    """
    cost = _cost_in_a_fork(prepare(), Path(mkdtemp(dir=folder)))
    if cost.cpu_s > _SHORT_S:
        return cost
    return _cost_here(prepare(), Path(mkdtemp(dir=folder)))._replace(peak_mb=cost.peak_mb)


def _cost_in_a_fork(call: Callable[[], object], folder: Path) -> Cost:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)  # The call would reuse what glibc has kept, and seem to need nothing.
    context = get_context("fork")
    results, child_end = context.Pipe(duplex=False)
    child = context.Process(target=lambda: child_end.send(_cost_here(call, folder)))
    child.start()
    child_end.close()
    try:
        return results.recv()
    except EOFError:
        raise TercelError("A function failed, so it cannot be timed.") from None
    finally:
        child.join()


def _cost_here(call: Callable[[], object], folder: Path) -> Cost:
    with chdir(folder):
        before = _so_far()
        call()
        return Cost(*(end - start for start, end in zip(before, _so_far(), strict=True)))


def _so_far() -> Cost:
    own = resource.getrusage(resource.RUSAGE_SELF)
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = time.process_time() + children.ru_utime + children.ru_stime
    return Cost(time.perf_counter(), cpu, own.ru_maxrss / _MEGABYTE)
