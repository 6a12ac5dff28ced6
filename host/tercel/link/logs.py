"""Lists and downloads a vehicle's logs with MAVLink's LOG_ messages, from any autopilot."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from tercel.built import dialect
from tercel.core.defaults import DEFAULT_BAUD
from tercel.core.errors import InputError, TercelError
from tercel.core.progress import Progress
from tercel.files.writing import atomic_output
from tercel.link.commands import refusal_reason
from tercel.link.connection import Connection, connect
from tercel.link.errors import LinkError, RefusedError
from tercel.link.identity import is_armed

_PIECE = 90  # Bytes in a LOG_DATA.
_LAST_ID = 0xFFFF
_RANGES_AT_ONCE = 16
_SILENCE_S = 0.5
_PATIENCE_S = 10.0


@dataclass(frozen=True)
class LogEntry:
    id: int
    """Its place among the vehicle's logs. It changes when older ones are deleted."""
    size: int
    """Bytes."""
    time: datetime | None
    """When it began, if the vehicle knew."""


def list_logs(connection: Connection) -> list[LogEntry]:
    """The logs of a disarmed vehicle, oldest first.

    Raises:
        RefusedError: The vehicle is armed, or says why it cannot read its card.
        LinkError: It did not answer.
    """
    connection.texts.clear()
    found: dict[int, LogEntry] = {}
    count = None
    first = 0
    heard_at = connection.clock()
    while count is None or len(found) < count:
        if connection.clock() - heard_at > _PATIENCE_S:
            raise LinkError(f"The vehicle did not list its logs. {connection.cure_for_silence}")
        connection.mav.log_request_list_send(*connection.target, first, _LAST_ID)
        while entry := connection.receive("LOG_ENTRY", 2 * _SILENCE_S):
            count = entry.num_logs
            if count and entry.id not in found:
                time = datetime.fromtimestamp(entry.time_utc, UTC) if entry.time_utc else None
                found[entry.id] = LogEntry(entry.id, entry.size, time)
                heard_at = connection.clock()
            if len(found) >= count or connection.clock() - heard_at > _PATIENCE_S:
                break
        else:
            _require_disarmed(connection)
        # Autopilots count from 0 or from 1, so a loss at either end takes the whole list again.
        first = min(
            set(range(min(found, default=0), max(found, default=0))) - found.keys(), default=0
        )
    if not found and (reason := refusal_reason(connection).partition("Logs: ")[2]):
        raise RefusedError(f"The vehicle cannot give its logs. {reason}.")
    return [found[number] for number in sorted(found)]


def download_log(
    connection: Connection, entry: LogEntry, path: str | Path, progress: Progress = lambda _: None
) -> None:
    """Fetches one log of `list_logs` into a new file, which appears only once it is whole.

    Whatever the link loses is asked for again.

    Raises:
        InputError: The file exists.
        RefusedError: The vehicle is armed.
        LinkError: Nothing new came for ten seconds.
    """
    with atomic_output(Path(path)) as draft, draft.open("wb") as file:
        try:
            _fetch(connection, entry, file, progress)
        finally:
            with suppress(TercelError):
                connection.mav.log_request_end_send(*connection.target)


def _require_disarmed(connection: Connection) -> None:
    if is_armed(connection):
        raise RefusedError("The vehicle is armed. Disarm it before reading its logs.")


def _first_gaps(missing: NDArray[np.bool_]) -> list[list[int]]:
    """The start and end of the first few runs of missing pieces."""
    edges = np.flatnonzero(np.diff(missing, prepend=False, append=False))
    return list(edges[: 2 * _RANGES_AT_ONCE].reshape(-1, 2).tolist())


def _fetch(connection: Connection, entry: LogEntry, file: BinaryIO, progress: Progress) -> None:
    missing = np.ones(-(-entry.size // _PIECE), bool)
    left = len(missing)
    heard_at = connection.clock()
    connection.texts.clear()
    while left:
        if connection.clock() - heard_at > _PATIENCE_S:
            said = f"It said: {connection.texts[-1]}." if connection.texts else ""
            raise LinkError(
                f"Log {entry.id} stopped coming with {100 * left / len(missing):.0f} % to go."
                f" {said or connection.cure_for_silence}"
            )
        gaps = _first_gaps(missing)
        for start, end in gaps:
            count = min(end * _PIECE, entry.size) - start * _PIECE
            connection.mav.log_request_data_send(
                *connection.target, entry.id, start * _PIECE, count
            )
        while left and (data := connection.receive("LOG_DATA", _SILENCE_S)):
            piece, misplaced = divmod(data.ofs, _PIECE)
            whole = 0 < data.count == min(_PIECE, entry.size - data.ofs)
            if data.id == entry.id and whole and not misplaced and missing[piece]:
                file.seek(data.ofs)
                file.write(bytes(data.data[: data.count]))
                missing[piece] = False
                left -= 1
                heard_at = connection.clock()
                progress(1 - left / len(missing))
            if piece == gaps[-1][1] - 1 or connection.clock() - heard_at > _PATIENCE_S:
                break
        else:
            if left:
                _require_disarmed(connection)


def list_port(port: str, baud: int = DEFAULT_BAUD) -> list[LogEntry]:
    """As `list_logs`, on a serial device or an address."""
    with connect(port, baud) as connection:
        connection.require_only_vehicle()
        return list_logs(connection)


def download_port(
    port: str,
    out: str | Path = ".",
    ids: Iterable[int] = (),
    every: bool = False,
    baud: int = DEFAULT_BAUD,
    progress: Progress = lambda _: None,
) -> list[Path]:
    """Downloads a disarmed vehicle's newest log, or others.

    Args:
        port: A serial device or an address, as for `tercel.connect`.
        out: A folder. For one log, a name with an ending such as .ulg is a new file instead.
        ids: The logs to fetch, as `list_port` numbers them.
        every: Fetches all that the folder lacks.
        baud: Bits per second on a serial device.
        progress: Is called with the share that is done.

    Returns:
        The files that it wrote.

    Raises:
        InputError: There is no such log, or a file exists.
        RefusedError: The vehicle is armed, or has no logs.
        LinkError: The link failed. Logs that were already whole are kept.
    """
    out, ids = Path(out), list(dict.fromkeys(ids))
    is_file = bool(out.suffix) and not out.is_dir()
    if every and ids:
        raise InputError("Give --all or --id, not both.")
    if is_file and (every or len(ids) > 1):
        raise InputError(f"{out} can hold only one log. Give a folder to --out.")
    with connect(port, baud) as connection:
        connection.require_only_vehicle()
        logs = {entry.id: entry for entry in list_logs(connection)}
        if not logs:
            raise RefusedError("The vehicle has no logs. It writes one each time that it is armed.")
        if unknown := [number for number in ids if number not in logs]:
            raise InputError(f"There is no log {unknown[0]}. Use {min(logs)} to {max(logs)}.")
        ardupilot = connection.heartbeat.autopilot == dialect.MAV_AUTOPILOT_ARDUPILOTMEGA
        paths = {
            logs[number]: out if is_file else out / _name(logs[number], ardupilot)
            for number in (logs if every else ids or [max(logs)])
        }
        if every:
            paths = {entry: path for entry, path in paths.items() if not _holds(path, entry)}
        total, done = sum(entry.size for entry in paths), 0
        for entry, path in paths.items():

            def report(share: float, before: int = done, size: int = entry.size) -> None:
                progress((before + share * size) / total)

            download_log(connection, entry, path, report)
            done += entry.size
    return list(paths.values())


def _name(entry: LogEntry, ardupilot: bool) -> str:
    time = f"-{entry.time:%Y%m%d-%H%M%S}" if entry.time else ""
    return f"log-{entry.id}{time}{'.bin' if ardupilot else '.ulg'}"


def _holds(path: Path, entry: LogEntry) -> bool:
    return path.is_file() and path.stat().st_size == entry.size
