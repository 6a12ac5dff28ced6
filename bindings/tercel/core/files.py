"""Names for files that the user did not name."""

import itertools
import time
from pathlib import Path


def timed_path(folder: str | Path, kind: str, suffix: str) -> Path:
    """A path that does not exist yet, such as monitor-20270102-080300.tlog."""
    stem = f"{kind}-{time.strftime('%Y%m%d-%H%M%S')}"
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    paths = (Path(folder, f"{stem}{ending}{suffix}") for ending in endings)
    return next(path for path in paths if not path.exists())
