"""Keeps Numba's cache files between runs, in the user's cache folder.

Numba runs whatever its files hold, so a damaged one can crash the process. It also writes an index
and the code separately, which two processes can interleave. Each process therefore lends Numba a
folder of its own, whose contents are kept as one file with a checksum.
"""

import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from tercel.core.errors import TercelError
from tercel.files.writing import write_file

_KEEP_UNUSED_S = 30 * 86400
_CHECKSUM_SIZE = sha256().digest_size

Files = dict[str, bytes]


@contextmanager
def cache_folder(name: str) -> Iterator[Path]:
    """A temporary folder with what it last held under this name. Raises OSError on a full disk."""
    archive = user_cache_path("tercel") / "kernels" / name
    kept = _load(archive)
    if not kept and sys.stderr and sys.stderr.isatty():
        print("Compiling part of the simulator. That is needed only once.", file=sys.stderr)
    with TemporaryDirectory(prefix="tercel-") as temporary:
        folder = Path(temporary)
        for relative, content in kept.items():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / relative).write_bytes(content)
        yield folder
        paths = [path for path in folder.rglob("*") if path.is_file()]
        files = {str(path.relative_to(folder)): path.read_bytes() for path in paths}
    if files != kept:
        _save(archive, files)


def _load(archive: Path) -> Files:
    """Nothing, if the file is missing or damaged."""
    with suppress(OSError):
        stored = archive.read_bytes()
        checksum, content = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
        if checksum == sha256(content).digest():
            return pickle.loads(content)
    return {}


def _save(archive: Path, files: Files) -> None:
    """Also deletes what no run has used for a month. A full or read-only cache is no error."""
    content = pickle.dumps(files)
    with suppress(OSError, TercelError):
        write_file(archive, sha256(content).digest() + content, replace=True)
        for other in archive.parent.iterdir():
            if other.stat().st_atime < time.time() - _KEEP_UNUSED_S:
                other.unlink()
