"""How every file is written: a result appears whole or not at all, and a log only grows."""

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
    """For long work to call first, before it has anything to lose."""
    if path and os.path.lexists(path):
        raise _taken(path)


def write_error(path: object, error: OSError) -> WriteError:
    reason = os.strerror(error.errno) if error.errno else error
    return WriteError(f"{path} could not be written: {reason}. Free some space on that disk.")


def write_file(path: Path, content: str | bytes, replace: bool = False) -> None:
    write_files({path: content}, replace)


def write_files(contents: Mapping[Path, str | bytes], replace: bool = False) -> None:
    """All of them or none. Text is written in UTF-8."""
    with uninterrupted(), ExitStack() as stack:
        for path, content in contents.items():
            draft = stack.enter_context(drafting(path, replace))
            if isinstance(content, str):
                draft.write_text(content, encoding="utf-8", errors="replace")
            else:
                draft.write_bytes(content)


@contextmanager
def drafting(path: Path, replace: bool = False) -> Iterator[Path]:
    """Yields a place to make a file or a folder, which becomes `path` if all goes well.

    A folder may fill an empty one. A file takes another's place only with `replace`.
    """
    target = path.resolve()
    if os.path.lexists(path) and not (replace if target.is_file() else _is_empty_folder(target)):
        raise _taken(path)
    try:
        home = target if target.is_dir() else target.parent
        home.mkdir(parents=True, exist_ok=True)
        scratch = Path(mkdtemp(prefix=".tercel-", dir=home))
    except OSError as error:
        if error.errno in DISK_FULL:
            raise write_error(path, error) from error
        raise InputError(f"{path} cannot be made: {error.strerror}. Choose another.") from error
    try:
        yield scratch / "draft"
        with uninterrupted():
            _publish(scratch / "draft", target, replace)
    except OSError as error:
        if error.errno in DISK_FULL:
            raise write_error(path, error) from error
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _publish(draft: Path, target: Path, replace: bool) -> None:
    if draft.is_dir() and target.is_dir():  # It may be someone's working directory, so it stays.
        for part in draft.iterdir():
            _publish(part, target / part.name, replace=False)
        return
    if replace and target.is_file():
        with draft.open("rb+") as file:  # Some disks report that they are full only now.
            os.fsync(file.fileno())
        shutil.copymode(target, draft)
    else:
        refuse_existing(target)
    draft.replace(target)


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def _taken(path: Path) -> InputError:
    return InputError(f"{path} exists already. Choose another name.")


class LogFile:
    """A new file of records. If the disk fails, it ends with the last whole one.

    `put` never raises, so that a full disk cannot come between a vehicle and the command that
    stops it. `failure` tells of the trouble at once, and `close` raises it.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._size = path, 0
        self.failure: WriteError | None = None
        try:
            self._file = path.open("xb", buffering=0)
        except FileExistsError:
            raise _taken(path) from None

    def put(self, octets: bytes | memoryview, record_size: int = 0) -> None:
        """`octets` are one record, or several of `record_size`."""
        if self.failure:
            return
        rest = memoryview(octets)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
            self._size += len(octets)
        except OSError as error:
            written = len(octets) - len(rest)
            self._size += written - written % (record_size or len(octets))
            self._fail(error)
            with suppress(OSError):  # Readers skip half a record too.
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
        kept = f" Its first {self._size:,} bytes are kept, and can be read." * bool(self._size)
        self.failure = self.failure or WriteError(f"{write_error(self.path, error)}{kept}")
