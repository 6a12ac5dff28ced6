"""Treats Ctrl-C, SIGTERM and SIGHUP alike, as a request to stop and leave things safe."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]

_DEBOUNCE_S = 0.2
"""Signals this close together count once: terminals and service managers send several."""


class Interrupts:
    """The signal handler. A signal raises KeyboardInterrupt, except inside `stopping`."""

    def __init__(self) -> None:
        self.first: int | None = None
        """The number of the first signal that came."""
        self._stop: threading.Event | None = None
        self._last_signal_at = -math.inf

    def __call__(self, number: int, _frame: object) -> None:
        if time.monotonic() - self._last_signal_at < _DEBOUNCE_S:
            return
        self._last_signal_at = time.monotonic()
        self.first = self.first or number
        if self._stop is None or self._stop.is_set():
            raise KeyboardInterrupt
        self._stop.set()

    @contextmanager
    def stopping(self) -> Iterator[threading.Event]:
        """Yields an event that the next signal sets instead of raising."""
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
    """Turns the first Ctrl-C, SIGTERM or SIGHUP into an event, so that work can end cleanly.

    Use it as `with stop_on_interrupt() as stop:`, and pass `stop` to a function such as `monitor`.
    Outside the main thread no signal arrives, and the event is never set.

    Yields:
        The event that the first signal sets.

    Raises:
        KeyboardInterrupt: A second signal came, at least 0.2 s after the first.
    """
    with interruptible() as handler, handler.stopping() as stop:
        yield stop


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Defers the signals until a short critical step is over, such as stopping a motor."""
    deferred: list[int] = []
    try:
        with _handling(lambda number, _frame: deferred.append(number)):
            yield
    finally:
        if deferred:
            signal.raise_signal(deferred[0])


@contextmanager
def _handling(handler: Callable[[int, object], None]) -> Iterator[None]:
    """Installs `handler` for the block. A signal that is ignored, as under nohup, stays so."""
    # Python lets only the main thread install handlers.
    main = threading.current_thread() is threading.main_thread()
    handled = [n for n in SIGNALS if main and signal.getsignal(n) not in (signal.SIG_IGN, None)]
    previous = {number: signal.signal(number, handler) for number in handled}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)
