"""The firmware's MAVLink frame scanner, for logs and live streams."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.native import ffi, lib

_SHORTS = ["size", "header", "length", "sequence", "system", "component"]
FOUND = np.dtype(
    [("offset", "u4"), ("id", "u4"), *((name, "u2") for name in _SHORTS), ("verified", "u4")]
)
"""`tc_found` of firmware/link/scan.h. The payload is `length` bytes at `offset + header`."""

_MIN_FRAME_SIZE = lib.TC_HEADER_V1 + lib.TC_CHECKSUM_SIZE


class Scanner:
    """Finds frames in one chunk after another, and counts the damage between them.

    `crc_extras` maps message ids to their CRC extra; the default is the Tercel dialect. `prefix` is
    the number of bytes that come before each frame: 8 in a tlog, for its timestamp.
    """

    def __init__(self, crc_extras: Mapping[int, int] | None = None, prefix: int = 0) -> None:
        self._state = ffi.new("tc_scanner *", {"dialect": lib.tc_tercel_dialect, "prefix": prefix})
        if crc_extras:
            rows = sorted(message << 8 | extra for message, extra in crc_extras.items())
            # C holds only a pointer, so the array must live as long as the scanner.
            self._rows = ffi.new("uint32_t[]", rows)
            self._state.dialect = (self._rows, len(rows))

    @property
    def corrupt(self) -> int:
        """How many frames so far had a known id and a wrong checksum."""
        return self._state.corrupt

    @property
    def junk(self) -> int:
        """How many bytes so far were outside any frame."""
        return self._state.junk

    def scan(self, chunk: Any, last: bool = False) -> tuple[NDArray[np.void], int]:
        """Returns the frames of a buffer under 2 GiB, and the number of bytes consumed.

        The next chunk must begin with the bytes that were not consumed, which may be the start of a
        frame. `last` says that there is no next chunk.
        """
        with ffi.from_buffer("tc_octet[]", chunk) as data:
            found = np.empty(len(data) // _MIN_FRAME_SIZE + 1, FOUND)
            rows = ffi.from_buffer("tc_found[]", found)
            count = lib.tc_scan(self._state, data, len(data), last, rows, len(found))
        return found[:count], self._state.used
