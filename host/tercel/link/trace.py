"""Records a board's trace, the stream of its inputs from which its flight can be replayed."""

import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event

from tercel.built import dialect
from tercel.core.defaults import DEFAULT_BAUD
from tercel.core.errors import TercelError
from tercel.core.interrupts import uninterrupted
from tercel.link.commands import run_command
from tercel.link.connection import Connection, connect
from tercel.link.errors import LinkError, RefusedError
from tercel.link.identity import is_tercel
from tercel.link.parameters import fetch_parameters
from tercel.link.tlog import TlogWriter

_SILENCE_S = 3.0
_SEQUENCE_MODULUS = 1 << 16


def record_port(
    port: str,
    path: str | Path,
    baud: int = DEFAULT_BAUD,
    duration: float | None = None,
    stop: Event | None = None,
    started: Callable[[], None] = lambda: None,
) -> int:
    """Records a disarmed board's trace to a new tlog. The board restarts its flight core.

    Args:
        port: A serial device or an address, as for `tercel.connect`.
        path: The tlog. It is kept if the trace breaks off, and removed if it never began.
        baud: Bits per second on a serial device.
        duration: Seconds to record. The default is until `stop` is set.
        stop: Ends the recording.
        started: Called once the trace runs, and the vehicle may be armed.

    Returns:
        The number of ticks recorded.

    Raises:
        RefusedError: The board is armed, or does not run Tercel.
        LinkError: The link lost part of the trace, or fell silent.
    """
    began = Event()

    def begin() -> None:
        began.set()
        started()

    tlog = TlogWriter(path)
    try:
        with tlog, connect(port, baud, tlog) as connection:
            return record(connection, duration, stop, begin)
    finally:
        if not began.is_set():
            tlog.path.unlink(missing_ok=True)


def record(
    connection: Connection,
    duration: float | None = None,
    stop: Event | None = None,
    started: Callable[[], None] = lambda: None,
) -> int:
    """As `record_port`, on an open connection that has a tlog."""
    if not is_tercel(connection):
        raise RefusedError("That autopilot does not run Tercel. `tercel monitor` records any link.")
    fetch_parameters(connection)
    run_command(connection, dialect.MAV_CMD_TERCEL_TRACE, 1, dialect.TERCEL_RECORD_LAYOUT)
    try:
        started()
        deadline = math.inf if duration is None else connection.clock() + duration
        return _follow(connection, deadline, stop or Event())
    finally:
        # The log is already complete, so a failure to stop the trace is not worth an error.
        with uninterrupted(), suppress(TercelError):
            run_command(connection, dialect.MAV_CMD_TERCEL_TRACE, 0)


def _follow(connection: Connection, deadline: float, stop: Event) -> int:
    """Reads the trace until it should end, checks that none is lost, and counts its ticks."""
    expected = -1
    ticks = 0
    heard_at = connection.clock()
    while not stop.is_set() and connection.clock() < deadline:
        for frame in connection.frames(0.1):
            if frame.id != dialect.MAVLINK_MSG_ID_TERCEL_TRACE:
                continue
            message = frame.decode()
            heard_at = connection.clock()
            if message.kind == dialect.TERCEL_TRACE_KIND_START:
                expected = 0
                ticks = 0
            if message.number != expected:
                raise LinkError(
                    f"The link lost part of tick {ticks}, so the log replays only that far."
                    " Use USB or a shorter cable."
                )
            expected = (expected + 1) % _SEQUENCE_MODULUS
            if message.kind == dialect.TERCEL_TRACE_KIND_TICK:
                ticks += 1
        if connection.tlog and connection.tlog.failure:
            raise connection.tlog.failure
        if connection.clock() - heard_at > _SILENCE_S:
            said = [text for text in connection.texts if text.startswith("Trace")]
            cause = said[-1] if said else "Check the cable and the power"
            raise LinkError(f"The trace broke off after {ticks} ticks. {cause}.")
    return ticks
