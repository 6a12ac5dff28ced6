"""Runs work that calls a user's Python, and gives up on a call that does not return."""

import ctypes
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from traceback import StackSummary, extract_stack, extract_tb
from typing import Any, TypeVar

from tercel.core.errors import TercelError

T = TypeVar("T")

CALL_LIMIT_S, IMPORT_LIMIT_S = 10.0, 30.0
_POLL_S = 0.25

_calls: dict[int, tuple[Path, float]] = {}
"""By thread, the call in progress: its file and its time limit. Each call makes a new tuple."""


class LawError(TercelError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"The law failed: {reason}.")
        self.reason = reason


class _Worker(threading.Thread):
    """A thread that another is watching."""


class _OutOfTime(BaseException):
    """No `except Exception` in a law can swallow it."""


def call(source: Path, limit: float, function: Callable[..., T], *arguments: Any) -> T:
    """Calls code from `source`. Whatever goes wrong becomes a LawError that names the line."""
    thread = threading.get_ident()
    _calls[thread] = (source, limit)
    try:
        return function(*arguments)
    except _OutOfTime as error:
        raise _stuck(source, limit, extract_tb(error.__traceback__)) from None
    except (Exception, SystemExit) as error:
        place = _place(source, extract_tb(error.__traceback__))
        said = f"{type(error).__name__}: {error}".rstrip(":. ")
        raise LawError(f"{place}, it raised {said:.300}") from error
    finally:
        del _calls[thread]


def run_with_watchdog(work: Callable[[], T]) -> T:
    """Runs `work` in a thread that can be left behind, if a `call` will not even be interrupted."""
    if isinstance(threading.current_thread(), _Worker):
        return work()
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    worker = _Worker(target=run, daemon=True)
    worker.start()
    try:
        _watch(worker)
    except KeyboardInterrupt:
        _raise_in(worker, KeyboardInterrupt)
        raise
    return outcome.result()


def _watch(worker: threading.Thread) -> None:
    """Counts polls, not the clock, so that a suspended process is not taken for a stuck one."""
    thread, last, waited = worker.ident or 0, None, 0.0
    worker.join(_POLL_S)
    while worker.is_alive():
        current = _calls.get(thread)
        waited, last = (waited + _POLL_S if current is last else 0.0), current
        if current and waited >= current[1]:
            stack = extract_stack(sys._current_frames().get(thread))
            if not any(Path(frame.filename).name == "bdb.py" for frame in stack):  # a breakpoint
                _raise_in(worker, _OutOfTime)
                worker.join(4 * _POLL_S)
                if _calls.get(thread) is current:
                    _calm_interpreter()
                    raise _stuck(*current, stack)
        worker.join(_POLL_S)


def _raise_in(worker: threading.Thread, error: type[BaseException]) -> None:
    thread = ctypes.c_ulong(worker.ident or 0)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(error))


def _calm_interpreter() -> None:
    """While an exception waits for a blocked thread, Python 3.11 spins in any traced function.

    Delivering another clears its flag. The blocked thread still gets its own, should it wake.
    """
    with suppress(_OutOfTime):
        _raise_in(threading.current_thread(), _OutOfTime)
        time.sleep(_POLL_S)


def _stuck(source: Path, limit: float, stack: StackSummary) -> LawError:
    return LawError(f"{_place(source, stack)}, it had not returned after {limit:g} s")


def _place(source: Path, stack: StackSummary) -> str:
    lines = [frame.lineno for frame in stack if frame.filename == str(source)]
    return f"at line {lines[-1]} of {source.name}" if lines else f"in {source.name}"
