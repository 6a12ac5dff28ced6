"""The names of all of PX4's parameters, from the description of them that it carries."""

import json
import lzma

from tercel.core.progress import Progress
from tercel.link.connection import Connection
from tercel.link.ftp import NoFileError, read_file
from tercel.params.files import NAME

DESCRIPTION = "/etc/extras/parameters.json.xz"
MAX_NAMES = 10_000
_MAX_UNPACKED_SIZE = 16 << 20
_MAX_UNPACKING_MEMORY = 128 << 20


def parameter_names(vehicle: Connection, progress: Progress) -> list[str]:
    """Raises NoFileError if there is no usable description, as on a board with little flash."""
    packed = read_file(vehicle, DESCRIPTION, progress)
    try:
        unpacker = lzma.LZMADecompressor(memlimit=_MAX_UNPACKING_MEMORY)
        rows = json.loads(unpacker.decompress(packed, _MAX_UNPACKED_SIZE))["parameters"]
        names = [row["name"] for row in rows if NAME.fullmatch(row["name"])]
    except (lzma.LZMAError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise NoFileError(f"Its {DESCRIPTION} is damaged.") from error
    if len(names) > MAX_NAMES:
        raise NoFileError(f"Its {DESCRIPTION} has over {MAX_NAMES:,} names.")
    return names
