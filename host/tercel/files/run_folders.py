"""Folders for results. An earlier run is never overwritten."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path

from tercel.core.errors import InputError

RUNS = Path("runs")


@contextmanager
def run_folder(out: Path | None, label: str, files: Sequence[str]) -> Iterator[Path]:
    """Yields the folder for a run's `files`: `out`, or else a new one in runs/ named by `label`.

    Raises InputError if `out` already holds one of the files. A folder that was made here and stays
    empty is removed again.
    """
    made = out is None or not out.exists()
    folder = _new_folder(label) if out is None else out
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        raise InputError(
            f"{folder} cannot be a folder: a file is in the way. Give another --out."
        ) from None
    if taken := [name for name in files if (folder / name).exists()]:
        raise InputError(
            f"{folder} already holds {taken[0]} from an earlier run. Give another --out."
        )
    fixed = folder.absolute()  # The caller may change directory meanwhile.
    try:
        yield folder
    finally:
        if made and not any(fixed.iterdir()):
            fixed.rmdir()


def _new_folder(label: str) -> Path:
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-" + re.sub(r"[^\w-]+", "_", label)[:60]
    names = (RUNS / (stem if n == 1 else f"{stem}-{n}") for n in count(1))
    while True:
        folder = next(names)
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        return folder
