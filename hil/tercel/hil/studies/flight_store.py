"""A sweep's flights on disk. SQLite keeps them through a kill, and sorts in fixed memory."""

import csv
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from math import ceil
from pathlib import Path
from typing import Any

from tercel.core.errors import InputError, WriteError
from tercel.files.writing import atomic_output
from tercel.hil.studies.variation import FACTORS

SCORES = (
    "command_rms_deg",
    "attitude_rms_deg",
    "attitude_peak_deg",
    "position_rms_m",
    "position_peak_m",
    "heading_rms_deg",
    "activity_pct",
    "saturations",
)
COLUMNS = ("seed", *FACTORS, "fault", *SCORES, "share_flown", "failure")
_VERSION = 2
_LOCK_SECONDS = 60

Row = dict[str, Any]


class FlightStore:
    """The stored flights. The file may hold more, but the view `swept` has only `seeds`."""

    def __init__(self, database: sqlite3.Connection, seeds: range) -> None:
        self._database = database
        self._seeds = seeds
        database.row_factory = sqlite3.Row
        database.execute(
            "CREATE TEMP VIEW swept AS SELECT * FROM flights "
            f"WHERE seed >= {seeds.start:d} AND seed < {seeds.stop:d}"
        )

    @property
    def remaining(self) -> range:
        """The seeds still to fly. Flights are added in order, so they are the last ones."""
        return self._seeds[self._count("FROM swept") :]

    def add(self, flights: Iterable[Row]) -> None:
        placeholders = ", ".join(f":{name}" for name in COLUMNS)
        with self._database:
            self._database.executemany(
                f"INSERT OR IGNORE INTO flights VALUES ({placeholders})", flights
            )

    def rows(self, query: str) -> list[Row]:
        return [dict(row) for row in self._database.execute(query)]

    def percentiles(self, key: str, percents: Iterable[int]) -> dict[int, float]:
        """By nearest rank, over the flights that were not lost. Empty if there are none."""
        scored = f"FROM swept WHERE failure IS NULL AND {key} IS NOT NULL"
        count = self._count(scored)
        if not count:
            return {}
        ranks = {percent: max(ceil(percent * count / 100), 1) for percent in percents}
        wanted = set(ranks.values())
        ascending = self._database.execute(f"SELECT {key} {scored} ORDER BY {key}")
        found = {rank: row[key] for rank, row in enumerate(ascending, start=1) if rank in wanted}
        return {percent: found[rank] for percent, rank in ranks.items()}

    def export(self, path: Path) -> None:
        with (
            atomic_output(path, replace=True) as draft,
            draft.open("w", newline="", encoding="utf-8") as file,
        ):
            writer = csv.writer(file)
            writer.writerow(COLUMNS)
            writer.writerows(self._database.execute("SELECT * FROM swept ORDER BY seed"))

    def _count(self, selection: str) -> int:
        return self._database.execute(f"SELECT count(*) {selection}").fetchone()[0]


@contextmanager
def open_store(path: Path, key: str, seeds: range) -> Iterator[FlightStore]:
    """Opens or creates the file. One that was made with another study's `key` is refused."""
    try:
        with closing(sqlite3.connect(path, timeout=_LOCK_SECONDS)) as database:
            database.executescript(
                "BEGIN IMMEDIATE; CREATE TABLE IF NOT EXISTS sweep (version, key);"
                "CREATE TABLE IF NOT EXISTS flights "
                f"(seed INTEGER PRIMARY KEY, {', '.join(COLUMNS[1:])});"
            )
            stored = database.execute("SELECT version, key FROM sweep").fetchone()
            if stored is None:
                database.execute("INSERT INTO sweep VALUES (?, ?)", (_VERSION, key))
            elif stored != (_VERSION, key):
                raise InputError(
                    f"{path.parent} holds a sweep with other settings or other firmware. Repeat "
                    "that command, choose another --out, or delete the folder."
                )
            database.commit()
            yield FlightStore(database, seeds)
    except sqlite3.Error as error:
        primary_code = error.sqlite_errorcode & 0xFF
        if primary_code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise WriteError(
                f"{path} could not be written: {error}. Free some space on that disk, and repeat "
                "the command to carry on."
            ) from None
        raise InputError(
            f"{path} cannot be used: {error}. Check the disk, or choose another --out."
        ) from None
