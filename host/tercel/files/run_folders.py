"""Folders for results. An earlier run is never overwritten."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from tercel.core.errors import InputError, WriteError

RUNS = Path("runs")


@contextmanager
def run_folder(out: Path | None, label: str, files: Sequence[str]) -> Iterator[Path]:
    """`out` if it has none of `files`, or with no `out` a new folder in runs/.

    If nothing gets written to a folder that was made here, it is removed again.
    """
    made = out is None or not out.exists()
    folder = _new_folder(label) if out is None else out
    folder.mkdir(parents=True, exist_ok=True)
    if taken := [name for name in files if (folder / name).exists()]:
        raise InputError(
            f"{folder} already holds {taken[0]} from an earlier run. Give another --out."
        )
    try:
        yield folder
    finally:
        if made and not any(folder.iterdir()):
            folder.rmdir()


@contextmanager
def noting_write_errors(info: dict[str, Any]) -> Iterator[None]:
    """A full disk fails a flight as any other cause does: its figures and its logs remain."""
    try:
        yield
    except WriteError as error:
        if not info:
            raise
        info["failure"] = f"{info.get('failure', '')} {error}".lstrip()


def _new_folder(label: str) -> Path:
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-" + re.sub(r"[^\w-]+", "_", label)[:60]
    names = (RUNS / (stem if n == 1 else f"{stem}-{n}") for n in count(1))
    while True:
        try:
            (folder := next(names)).mkdir(parents=True)
        except FileExistsError:
            continue
        return folder
