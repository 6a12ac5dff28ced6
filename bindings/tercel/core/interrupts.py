"""Ctrl-C, SIGTERM and SIGHUP, which all mean the same: stop, and leave things safe."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]

_ECHO_S = 0.2
"""A closing terminal, `timeout` and service managers send one request several times over."""


class Interrupts:
    """A program's handler. Each request raises KeyboardInterrupt, unless `stopping` takes it."""

    def __init__(self) -> None:
        self.first: int | None = None
        """The number of the first signal that came."""
        self._stop: threading.Event | None = None
        self._heard_at = -math.inf

    def __call__(self, number: int, _frame: object) -> None:
        if time.monotonic() - self._heard_at < _ECHO_S:
            return
        self._heard_at, self.first = time.monotonic(), self.first or number
        if self._stop is None or self._stop.is_set():
            raise KeyboardInterrupt
        self._stop.set()

    @contextmanager
    def stopping(self) -> Iterator[threading.Event]:
        self._stop = stop = threading.Event()
        try:
            yield stop
        finally:
            self._stop = None


@contextmanager
def interruptible() -> Iterator[Interrupts]:
    """Installs the handler, or yields the one that is installed."""
    installed = (signal.getsignal(number) for number in SIGNALS)
    handler = next((h for h in installed if isinstance(h, Interrupts)), Interrupts())
    with _handling(handler):
        yield handler


@contextmanager
def stop_on_interrupt() -> Iterator[threading.Event]:
    """For work with files to finish. The first request sets the event; a second one raises."""
    with interruptible() as handler, handler.stopping() as stop:
        yield stop


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds the signals back until a short step is over, such as stopping a motor."""
    held: list[int] = []
    try:
        with _handling(lambda number, _frame: held.append(number)):
            yield
    finally:
        if held:
            signal.raise_signal(held[0])


@contextmanager
def _handling(handler: Callable[[int, object], None]) -> Iterator[None]:
    """Signals reach only the main thread. One that is ignored, as under nohup, stays so."""
    main = threading.current_thread() is threading.main_thread()
    heard = [n for n in SIGNALS if main and signal.getsignal(n) not in (signal.SIG_IGN, None)]
    previous = {number: signal.signal(number, handler) for number in heard}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)
