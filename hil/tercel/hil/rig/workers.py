"""Where a study's flights run: on this machine's cores, or on a Dask cluster.

A flight depends on its seed alone and results come back in order, so both give the same answer.
"""

import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from threading import Thread
from typing import TypeVar

import tercel.hil
from tercel.core.configuration import Configuration
from tercel.core.errors import InputError, TercelError, error_context
from tercel.core.interrupts import SIGNALS
from tercel.core.native import BUILT
from tercel.files.numbers import Number
from tercel.files.sections import Section
from tercel.hil.own.modules import digest
from tercel.hil.plant.loop import compiled_loop
from tercel.hil.scenario import Scenario

T = TypeVar("T")
R = TypeVar("R")

_CONNECT_SECONDS = 10
_QUEUED_PER_WORKER = 4  # so that no worker waits for its next task


@cache
def build_key() -> str:
    """A hash of the firmware and the simulator, on which every stored or remote result depends."""
    key = sha256((BUILT / "core.native").read_bytes())
    key.update(version("tercel").encode())
    key.update(_source_digest(Path(tercel.hil.__file__).parent))
    return key.hexdigest()


def _source_digest(package: Path) -> bytes:
    """Of the contents of every module in a package, wherever in it they are.

    The fingerprint of the compiled plant would not do: ordinary Python draws each plant, its
    setpoints and its noise.
    """
    digests = sorted(sha256(source.read_bytes()).digest() for source in package.rglob("*.py"))
    return sha256(b"".join(digests)).digest()


def study_key(configuration: Configuration, *settings: object) -> str:
    """A hash of all that a study's flights depend on. It may resume only from results with this."""
    own_digest = configuration.own.digest if configuration.own else None
    # A scenario prints only its outline, so its keys are spelt out.
    whole = [each.model_dump() if isinstance(each, Section) else each for each in settings]
    scenarios = [each for each in settings if isinstance(each, Scenario)]
    effects = [digest(Path(name)) for scenario in scenarios for name in scenario.effects]
    study = (build_key(), own_digest, configuration.parameters, whole, effects)
    return sha256(repr(study).encode()).hexdigest()


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, on threads. They use every core, as the plant releases the interpreter's lock."""
    compiled_loop()  # Compile it once, before the threads all ask for it.
    pool = ThreadPoolExecutor(usable_cores())
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class Workers:
    """A pool of processes, here or on a cluster."""

    executor: Executor
    count: int

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
        """Yields results in order. Few items are queued at once, so there may be millions."""
        pending: deque[Future[R]] = deque()
        try:
            for item in items:
                pending.append(self.executor.submit(_on_same_build, build_key(), function, item))
                if len(pending) >= _QUEUED_PER_WORKER * self.count:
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
    """The workers of the cluster at `scheduler`, or else `jobs` processes on this machine."""
    if jobs is not None:
        with error_context("The number of jobs"):
            jobs = Number(1, 1024, whole=True).parse(jobs)
    if jobs and scheduler:
        raise InputError("A cluster has its own number of workers. Leave out --jobs.")
    return cluster(scheduler) if scheduler else processes(jobs)


@contextmanager
def processes(count: int | None = None) -> Iterator[Workers]:
    """`count` processes, or one for each core.

    They scale to more cores than threads do, because setting a flight up holds the interpreter.
    """
    compiled_loop()  # Compile it once, before the workers all ask for it.
    count = count or usable_cores()
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with ProcessPoolExecutor(count, context, initializer=_follow_parent) as pool:
        try:
            yield Workers(pool, count)
        except BrokenExecutor:
            raise TercelError("A worker was killed. Repeat the command to carry on.") from None


def _follow_parent() -> None:
    """Makes a worker leave Ctrl-C to its parent, and end with it even if that is killed."""

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    for number in SIGNALS:  # A broken pool ends its other workers by SIGTERM.
        signal.signal(number, signal.SIG_DFL if number == signal.SIGTERM else signal.SIG_IGN)
    Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def cluster(address: str) -> Iterator[Workers]:
    """The workers of a Dask scheduler, which gives a lost worker's tasks to another."""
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
