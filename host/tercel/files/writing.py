"""Safe file output: a result appears whole or not at all, and a log is only appended to."""

import errno
import itertools
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Self

from tercel.core.errors import InputError, WriteError
from tercel.core.interrupts import uninterrupted

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def timed_path(folder: str | Path, kind: str, suffix: str) -> Path:
    """A path that does not exist yet, such as monitor-20270102-080300.tlog."""
    stem = f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}"
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    paths = (Path(folder, f"{stem}{ending}{suffix}") for ending in endings)
    return next(path for path in paths if not path.exists())


def refuse_existing(path: Path | None) -> None:
    """Raises InputError if `path` exists. Long jobs call it first, so that no work is wasted."""
    if path and os.path.lexists(path):
        raise _exists_error(path)


def write_error(path: object, error: OSError) -> WriteError:
    """Turns the operating system's error into a sentence for the user."""
    reason = os.strerror(error.errno) if error.errno else error
    return WriteError(f"{path} could not be written: {reason}. Free some space on that disk.")


def write_file(path: Path, content: str | bytes, replace: bool = False) -> None:
    write_files({path: content}, replace)


def write_files(contents: Mapping[Path, str | bytes], replace: bool = False) -> None:
    """Writes all of the files or none of them. Text is written in UTF-8."""
    with uninterrupted(), ExitStack() as stack:
        for path, content in contents.items():
            draft = stack.enter_context(atomic_output(path, replace))
            if isinstance(content, str):
                draft.write_text(content, encoding="utf-8", errors="replace")
            else:
                draft.write_bytes(content)


@contextmanager
def atomic_output(path: Path, replace: bool = False) -> Iterator[Path]:
    """Yields a temporary path for a file or folder, and renames it to `path` on success.

    If the block raises, nothing is left behind. A folder may take the place of an empty one. An
    existing file is overwritten only with `replace`.
    """
    target = path.resolve()
    may_overwrite = replace if target.is_file() else _is_empty_folder(target)
    if os.path.lexists(path) and not may_overwrite:
        raise _exists_error(path)
    try:
        # A rename is atomic only within one file system, so the draft is made next to the target.
        parent = target if target.is_dir() else target.parent
        parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(mkdtemp(prefix=".tercel-", dir=parent))
    except OSError as error:
        if error.errno in DISK_FULL:
            raise write_error(path, error) from error
        raise InputError(f"{path} cannot be made: {error.strerror}. Choose another.") from error
    try:
        yield scratch / "draft"
        with uninterrupted():
            _move_into_place(scratch / "draft", target, replace)
    except OSError as error:
        if error.errno in DISK_FULL:
            raise write_error(path, error) from error
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _move_into_place(draft: Path, target: Path, replace: bool) -> None:
    if draft.is_dir() and target.is_dir():
        # The empty folder may be a shell's working directory, so fill it instead of replacing it.
        for part in draft.iterdir():
            _move_into_place(part, target / part.name, replace=False)
        return
    if replace and target.is_file():
        with draft.open("rb+") as file:  # Some file systems report a full disk only on a sync.
            os.fsync(file.fileno())
        shutil.copymode(target, draft)
    else:
        refuse_existing(target)
    draft.replace(target)


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def _exists_error(path: Path) -> InputError:
    return InputError(f"{path} exists already. Choose another name.")


class LogFile:
    """A new append-only file of records. If a write fails, it ends with the last whole record.

    `put` never raises, so that a full disk cannot keep the caller from stopping a vehicle. The
    error is stored in `failure`, and `close` raises it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._size = 0
        self.failure: WriteError | None = None
        try:
            self._file = path.open("xb", buffering=0)
        except FileExistsError:
            raise _exists_error(path) from None
        except FileNotFoundError:
            raise InputError(f"{path} cannot be made: make its folder first.") from None

    def put(self, data: bytes | memoryview, record_size: int = 0) -> None:
        """Appends one record, or several of `record_size` bytes each."""
        if self.failure:
            return
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
            self._size += len(data)
        except OSError as error:
            written = len(data) - len(rest)
            self._size += written - written % (record_size or len(data))
            self._fail(error)
            with suppress(OSError):  # If this fails too, readers skip the partial record.
                self._file.truncate(self._size)

    def close(self) -> None:
        try:
            self._file.close()
        except OSError as error:
            self._fail(error)
        if self.failure:
            if not self._size:
                self.path.unlink(missing_ok=True)
            raise self.failure

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _fail(self, error: OSError) -> None:
        kept = f" Its first {self._size:,} bytes are kept, and can be read." if self._size else ""
        self.failure = self.failure or WriteError(f"{write_error(self.path, error)}{kept}")
