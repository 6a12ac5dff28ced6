"""A watchdog for a user's Python, which gives up on a call that does not return.

`run_with_watchdog` moves a whole flight to a thread and watches it. Within that flight, `call`
marks each call of the user's code, so that the time limit applies to one call at a time.
"""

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

CALL_LIMIT_S = 10.0
IMPORT_LIMIT_S = 30.0
_POLL_S = 0.25
_GRACE_S = 1.0
"""How long an interrupted call has to unwind, before its thread is left behind."""

_calls: dict[int, tuple[Path, float]] = {}
"""By thread, the call in progress: its file and its time limit. Each call makes a new tuple."""


class LawError(TercelError):
    """A user's law raised an exception, returned no finite number or ran out of time."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"The law failed: {reason}.")
        self.reason = reason


class _Worker(threading.Thread):
    """A thread that another is watching."""


class _OutOfTime(BaseException):
    """Interrupts a call. It is a BaseException, so no `except Exception` in a law swallows it."""


def call(source: Path, limit: float, function: Callable[..., T], *arguments: Any) -> T:
    """Calls code from `source`. Whatever goes wrong becomes a LawError that names the line."""
    thread = threading.get_ident()
    _calls[thread] = (source, limit)
    try:
        return function(*arguments)
    except _OutOfTime as error:
        raise _timeout_error(source, limit, extract_tb(error.__traceback__)) from None
    except (Exception, SystemExit) as error:
        location = _location(source, extract_tb(error.__traceback__))
        description = f"{type(error).__name__}: {error}".rstrip(":. ")
        raise LawError(f"{location}, it raised {description:.300}") from error
    finally:
        del _calls[thread]


def run_with_watchdog(work: Callable[[], T]) -> T:
    """Runs `work` in a thread, which can be left behind if a `call` cannot be interrupted."""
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
    thread = worker.ident or 0
    previous = None
    waited = 0.0
    worker.join(_POLL_S)
    while worker.is_alive():
        current = _calls.get(thread)
        waited = waited + _POLL_S if current is previous else 0.0
        previous = current
        if current is not None:
            _, limit = current
            if waited >= limit:
                _interrupt(worker, current)
        worker.join(_POLL_S)


def _interrupt(worker: threading.Thread, overdue: tuple[Path, float]) -> None:
    """Raises in the overdue call, or here if that call is blocked and cannot take an exception."""
    thread = worker.ident or 0
    stack = extract_stack(sys._current_frames().get(thread))
    at_breakpoint = any(Path(frame.filename).name == "bdb.py" for frame in stack)
    if at_breakpoint:
        return
    _raise_in(worker, _OutOfTime)
    worker.join(_GRACE_S)
    if _calls.get(thread) is overdue:
        _clear_pending_exception_flag()
        raise _timeout_error(*overdue, stack)


def _raise_in(worker: threading.Thread, error: type[BaseException]) -> None:
    thread = ctypes.c_ulong(worker.ident or 0)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(error))


def _clear_pending_exception_flag() -> None:
    """While an exception waits for a blocked thread, Python 3.11 spins in any traced function.

    Delivering another clears its flag. The blocked thread still gets its own, should it wake.
    """
    with suppress(_OutOfTime):
        _raise_in(threading.current_thread(), _OutOfTime)
        time.sleep(_POLL_S)


def _timeout_error(source: Path, limit: float, stack: StackSummary) -> LawError:
    return LawError(f"{_location(source, stack)}, it had not returned after {limit:g} s")


def _location(source: Path, stack: StackSummary) -> str:
    """The innermost line of `source` in the stack, in words."""
    lines = [frame.lineno for frame in stack if frame.filename == str(source)]
    return f"at line {lines[-1]} of {source.name}" if lines else f"in {source.name}"
