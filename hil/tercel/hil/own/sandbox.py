"""Catches a user's C law that hangs or faults on the host, through firmware/own/sandbox.h."""

import ctypes
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from tercel.core.flight import Flight
from tercel.core.native import ffi

T = TypeVar("T")


class _Location(ctypes.Structure):
    _fields_ = (("file", ctypes.c_char_p), ("line", ctypes.c_uint32))


class _Failure(ctypes.Structure):
    _fields_ = (("what", ctypes.c_char_p), ("where", ctypes.POINTER(_Location)))


@cache
def _hooks(core: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(core))
    library.tc_own_take_trouble.restype = _Failure
    return library


class CSandbox:
    """Gives a flight the guard that a board has: a law that fails is replaced by cascade."""

    def __init__(self, core: Path, flight: Flight) -> None:
        self._hooks = _hooks(core)
        self.failure: str | None = None
        guard = ctypes.cast(self._hooks.tc_own_guard, ctypes.c_void_p).value
        flight.pointer.guard = ffi.cast("tc_guard", guard)

    def run(self, work: Callable[[], T]) -> T:
        """Does work that ticks the core, and keeps the first reason why the law was abandoned."""
        self._hooks.tc_own_take_trouble()  # This clears any other flight's.
        result = work()
        found = self._hooks.tc_own_take_trouble()
        if found.what and not self.failure:
            self.failure = found.what.decode()
            if found.where:
                location = found.where.contents
                file = Path(location.file.decode(errors="replace")).name
                self.failure = f"at line {location.line} of {file}, {self.failure}"
        return result
