"""Exports a log's messages as tables, in bounded memory."""

import re
import shutil
import zipfile
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from tercel.core.errors import InputError
from tercel.core.progress import Progress
from tercel.files.text import printable
from tercel.files.writing import atomic_output
from tercel.logs.arrays import Rows, concatenate, flat_columns
from tercel.logs.formats.source import Source, spellings
from tercel.logs.reader import AnyPath, open_log

_CELLS_PER_WRITE = 200_000
_PARQUET_BUFFER_SIZE = 24 << 20


@dataclass(frozen=True)
class Export:
    path: Path
    """A folder with one file for each message, or a single file."""
    counts: dict[str, int]
    source: Source


def export(
    path: AnyPath,
    out: AnyPath | None = None,
    to: str | None = None,
    messages: Collection[str] = (),
    dialect: AnyPath | None = None,
    progress: Progress = lambda share: None,
) -> Export:
    """Writes one table for each message of a log.

    The result appears only once it is complete, and never replaces anything.

    Args:
        path: The log, of any format.
        out: A new folder, or for npz a new file. A single message goes straight into `out` if that
            has the format's suffix. The default is named after the log.
        to: csv, parquet or npz. The default is the suffix of `out`, or else csv.
        messages: The names to export, in any case. The default is all.
        dialect: A MAVLink XML file with further messages.
        progress: Called with the fraction that is done.

    Returns:
        Where the tables are, and the rows of each.

    Raises:
        InputError: The log cannot be read or lacks a message, or `out` exists.
        WriteError: The disk is full.
    """
    source = open_log(path, dialect)
    suffix = Path(out or "").suffix[1:].lower()
    if not to:
        to = suffix if suffix in _WRITERS else "csv"
    to = to.lower()
    if to not in _WRITERS:
        raise InputError(f"There is no export format {to!r}. Use {', '.join(_WRITERS)}.")
    default_name = source.path.stem + (".npz" if to == "npz" else f"-{to}")
    target = Path(out or default_name)
    one_table = len(messages) == 1 and suffix == to and to != "npz"
    one_file = one_table or to == "npz"
    if target.exists() and (one_file or not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} exists already. Choose another name with --out.")
    with atomic_output(target) as draft:
        folder = draft.with_name("tables")
        folder.mkdir()
        counts: Counter[str] = Counter()
        with closing(_WRITERS[to](folder)) as tables:
            for chunk in source.chunks(spellings(messages) or None):
                for name, rows in chunk.items():
                    tables.append(name, rows)
                    counts[name] += len(rows)
                progress(source.position / source.size)
        source.require_messages(counts, messages)
        result = next(folder.iterdir()) if one_table and len(counts) == 1 else tables.result()
        result.rename(draft)
    return Export(target, dict(sorted(counts.items())), source)


class _TableWriter(ABC):
    suffix: str

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths: dict[str, Path] = {}

    @abstractmethod
    def append(self, name: str, rows: Rows) -> None: ...

    def close(self) -> None:  # noqa: B027
        """Most formats keep no file open."""

    def result(self) -> Path:
        return self._folder

    def _path(self, name: str) -> Path:
        """A message's file. Names come from the log, so they are made safe and unique."""
        if name not in self._paths:
            stem = re.sub(r"\W", "_", name, flags=re.ASCII)[:100] or "_"
            while stem.lower() in {path.stem.lower() for path in self._paths.values()}:
                stem += "_"
            self._paths[name] = self._folder / f"{stem}.{self.suffix}"
        return self._paths[name]


class _Csv(_TableWriter):
    suffix = "csv"

    def append(self, name: str, rows: Rows) -> None:
        columns = dict(flat_columns(rows))
        line = ",".join(_cell_format(values.dtype) for values in columns.values()) + "\n"
        step = _CELLS_PER_WRITE // len(columns) + 1
        with self._path(name).open("a", encoding="utf-8", newline="") as file:
            if not file.tell():
                file.write(",".join(map(_text_cell, columns)) + "\n")
            for start in range(0, len(rows), step):
                cells = [_cells(values[start : start + step]) for values in columns.values()]
                # One format operation for the whole block is much faster than one for each row.
                row_major = tuple(chain(*zip(*cells, strict=True)))
                file.write((line * len(cells[0])) % row_major)


def _cell_format(dtype: np.dtype[Any]) -> str:
    """Nine significant digits are enough to read every float32 back exactly."""
    return "%.9g" if dtype.kind == "f" and dtype.itemsize <= 4 else "%s"


def _cells(values: Any) -> list[Any]:
    return list(map(_text_cell, values.tolist())) if values.dtype.kind == "U" else values.tolist()


def _text_cell(text: str) -> str:
    """Quotes text. An apostrophe keeps a spreadsheet from running it as a formula."""
    text = printable(text).replace("\n", "\\n")
    # Some locales split cells at semicolons, so a formula could also start after one.
    text = re.sub(r"(^|;)(?=[\s\"]*[-=+@])", r"\1'", text)
    if re.search('[,;"]', text):
        return '"' + text.replace('"', '""') + '"'
    return text


class _Parquet(_TableWriter):
    suffix = "parquet"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        try:
            import pyarrow.parquet
        except ImportError as error:
            raise InputError("Parquet needs pyarrow. Install it: pip install pyarrow") from error
        self._arrow = pyarrow
        self._writers: dict[str, Any] = {}
        self._buffered: defaultdict[str, list[Rows]] = defaultdict(list)
        self._buffered_size = 0

    def append(self, name: str, rows: Rows) -> None:
        """Buffers the rows, because a writer keeps metadata in memory for each row group."""
        self._buffered[name].append(rows)
        self._buffered_size += rows.nbytes
        if self._buffered_size > _PARQUET_BUFFER_SIZE:
            self._write()

    def _write(self) -> None:
        while self._buffered:
            name, pieces = self._buffered.popitem()
            columns = flat_columns(concatenate(pieces))
            table = self._arrow.table({key: np.ascontiguousarray(x) for key, x in columns})
            if name not in self._writers:
                writer = self._arrow.parquet.ParquetWriter(self._path(name), table.schema)
                self._writers[name] = writer
            self._writers[name].write_table(table)
        self._buffered_size = 0

    def close(self) -> None:
        self._write()
        for writer in self._writers.values():
            writer.close()


class _Npz(_TableWriter):
    """An array's header holds its length, so the rows go to temporary files until that is known."""

    suffix = "npy"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._dtypes: dict[str, np.dtype[np.void]] = {}

    def append(self, name: str, rows: Rows) -> None:
        self._dtypes[name] = rows.dtype
        with self._path(name).open("ab") as file:
            file.write(rows.view(np.uint8).data)

    def result(self) -> Path:
        archive = self._folder / "tables.npz"
        with zipfile.ZipFile(archive, "x") as zipped:
            for name, path in sorted(self._paths.items()):
                dtype = self._dtypes[name]
                shape = (path.stat().st_size // dtype.itemsize,)
                fields = [(ascii(field)[1:-1], *rest) for field, *rest in dtype.descr]
                header = {"descr": fields, "fortran_order": False, "shape": shape}
                with (
                    zipped.open(path.name, "w", force_zip64=True) as member,
                    path.open("rb") as rows,
                ):
                    np.lib.format.write_array_header_2_0(member, header)
                    shutil.copyfileobj(rows, member)
                path.unlink()
        return archive


_WRITERS: dict[str, type[_TableWriter]] = {"csv": _Csv, "parquet": _Parquet, "npz": _Npz}
