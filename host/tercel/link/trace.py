"""Asks a board for its trace, and sees that all of it arrives."""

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
_NUMBERS = 1 << 16


def record_port(
    port: str,
    path: Path,
    baud: int = DEFAULT_BAUD,
    duration: float | None = None,
    stop: Event | None = None,
    started: Callable[[], None] = lambda: None,
) -> int:
    """Writes a new tlog, which is kept even if the trace breaks off, unless it never began."""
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
            path.unlink(missing_ok=True)


def record(
    connection: Connection,
    duration: float | None = None,
    stop: Event | None = None,
    started: Callable[[], None] = lambda: None,
) -> int:
    """Returns the number of ticks, which are in the connection's tlog.

    The board must be disarmed. It restarts its flight core, as it would after a boot.
    """
    if not is_tercel(connection):
        raise RefusedError("That autopilot does not run Tercel. `tercel monitor` records any link.")
    fetch_parameters(connection)
    run_command(connection, dialect.MAV_CMD_TERCEL_TRACE, 1, dialect.TERCEL_RECORD_LAYOUT)
    try:
        started()
        deadline = math.inf if duration is None else connection.clock() + duration
        return _follow(connection, deadline, stop or Event())
    finally:
        # The log is whole, whatever has become of the link.
        with uninterrupted(), suppress(TercelError):
            run_command(connection, dialect.MAV_CMD_TERCEL_TRACE, 0)


def _follow(connection: Connection, deadline: float, stop: Event) -> int:
    expected, ticks, heard_at = -1, 0, connection.clock()
    while not stop.is_set() and connection.clock() < deadline:
        for frame in connection.frames(0.1):
            if frame.id != dialect.MAVLINK_MSG_ID_TERCEL_TRACE:
                continue
            message, heard_at = frame.decode(), connection.clock()
            if message.kind == dialect.TERCEL_TRACE_KIND_START:
                expected, ticks = 0, 0
            if message.number != expected:
                raise LinkError(
                    f"The link lost part of tick {ticks}, so the log replays only that far."
                    " Use USB or a shorter cable."
                )
            expected = (expected + 1) % _NUMBERS
            ticks += message.kind == dialect.TERCEL_TRACE_KIND_TICK
        if connection.tlog and connection.tlog.failure:
            raise connection.tlog.failure
        if connection.clock() - heard_at > _SILENCE_S:
            said = [text for text in connection.texts if text.startswith("Trace")]
            cause = said[-1] if said else "Check the cable and the power"
            raise LinkError(f"The trace broke off after {ticks} ticks. {cause}.")
    return ticks
