"""Where a study's flights run: on this machine's cores, or on a Dask cluster.

A flight depends on its seed alone and results come back in order, so both give the same answer.
"""

import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from threading import Thread

import tercel.hil
from tercel.core.configuration import Configuration
from tercel.core.errors import InputError, TercelError, error_context
from tercel.core.interrupts import SIGNALS
from tercel.core.native import BUILT
from tercel.files.numbers import Number
from tercel.hil.plant.loop import compiled_loop
from tercel.hil.studies.trials import R, T, usable_cores

_CONNECT_SECONDS = 10
_QUEUED = 4  # tasks for each thread, so that none waits for its next


@cache
def build_key() -> str:
    """Stands for the firmware and the simulator, which every stored or remote result depends on."""
    folder = Path(tercel.hil.__file__).parent
    key = sha256((BUILT / "core.native").read_bytes() + version("tercel").encode())
    for source in (*sorted(folder.glob("plant/*.py")), folder / "rig" / "setpoints.py"):
        key.update(source.read_bytes())
    return key.hexdigest()


def study_key(configuration: Configuration, *settings: object) -> str:
    """Stored results with another key are of another study."""
    own = configuration.own
    study = (build_key(), own and own.digest, configuration.parameters, settings)
    return sha256(repr(study).encode()).hexdigest()


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """In order. Only a few items are taken ahead, so there may be any number."""
        pending: deque[Future[R]] = deque()
        try:
            for item in items:
                pending.append(self.executor.submit(_on_same_build, build_key(), function, item))
                if len(pending) >= _QUEUED * self.count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def _on_same_build(key: str, function: Callable[[T], R], item: T) -> R:
    if key != build_key():
        raise TercelError("A worker has another build of Tercel. Install the same wheel on each.")
    return function(item)


def open_workers(jobs: int | None, scheduler: str | None) -> AbstractContextManager[Workers]:
    """A cluster's if it is named, or else so many processes, or one for each core."""
    with error_context("The number of jobs"):
        jobs = None if jobs is None else Number(1, 1024, whole=True).parse(jobs)
    if jobs and scheduler:
        raise InputError("A cluster has its own number of workers. Leave out --jobs.")
    return cluster(scheduler) if scheduler else processes(jobs)


@contextmanager
def processes(count: int | None = None) -> Iterator[Workers]:
    """Unlike threads, they scale to many cores: setting a flight up takes the interpreter."""
    compiled_loop()
    count = count or usable_cores()
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with ProcessPoolExecutor(count, context, initializer=_follow_parent) as pool:
        try:
            yield Workers(pool, count)
        except BrokenExecutor:
            raise TercelError("A worker was killed. Repeat the command to carry on.") from None


def _follow_parent() -> None:
    """Leaves Ctrl-C to the parent, and ends when it does, even if it was killed."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    for number in SIGNALS:  # A broken pool ends its other workers by SIGTERM.
        signal.signal(number, signal.SIG_DFL if number == signal.SIGTERM else signal.SIG_IGN)
    Thread(target=wait, daemon=True).start()


@contextmanager
def cluster(address: str) -> Iterator[Workers]:
    """Dask flies again whatever a lost worker had not finished."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'tercel[dask]'.") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}: {error}. Give the address that "
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise TercelError(f"The cluster has no worker. Run `dask worker {address}`.") from None
        try:
            yield Workers(client.get_executor(pure=False), sum(client.nthreads().values()))
        except (KilledWorker, CancelledError, ConnectionError) as error:
            raise TercelError(
                f"The cluster failed ({type(error).__name__}). Repeat the command to carry on."
            ) from None
