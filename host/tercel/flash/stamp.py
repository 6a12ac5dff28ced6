"""Tercel's stamp: which board an image is for, how long it is and which build it is.

It fills vectors 7 to 10, which a Cortex-M never reads. The firmware reports the build id over
MAVLink, and since that id is a hash of the image it doubles as the checksum of a .bin file.
"""

import hashlib
import struct
from typing import NamedTuple

FLASH_LINE = 32
"""An STM32H7 programs this many bytes at once, so images are padded to a multiple of it."""

MAGIC = b"TCL"
_VERSION = 1
_LAYOUT = struct.Struct("<3sBHH8s")  # magic, version, board id, size in flash lines, build id
_START = 7 * 4
STAMP_END = _START + _LAYOUT.size


class Stamp(NamedTuple):
    board_id: int
    build_id: str


def _with_stamp(image: bytes, board_id: int, digest: bytes) -> bytes:
    fields = _LAYOUT.pack(MAGIC, _VERSION, board_id, len(image) // FLASH_LINE, digest)
    return image[:_START] + fields + image[STAMP_END:]


def pad(image: bytes) -> bytes:
    return image + b"\xff" * (-len(image) % FLASH_LINE)


def stamp(image: bytes, board_id: int) -> bytes:
    blank = _with_stamp(pad(image), board_id, bytes(8))
    return _with_stamp(blank, board_id, hashlib.sha256(blank).digest()[:8])


def build_id(image: bytes) -> str:
    return image[STAMP_END - 8 : STAMP_END].hex()


def read_stamp(image: bytes) -> Stamp | None:
    """An image's stamp, or None if it has none. Raises ValueError if it does not match."""
    if len(image) < STAMP_END or not image.startswith(MAGIC, _START):
        return None
    _, version, board_id, lines, _ = _LAYOUT.unpack_from(image, _START)
    if version != _VERSION:
        raise ValueError(f"its stamp has version {version}, and this Tercel reads {_VERSION}")
    if len(image) != lines * FLASH_LINE:
        raise ValueError(f"its image has {len(image):,} bytes, not {lines * FLASH_LINE:,}")
    if stamp(image, board_id) != image:
        raise ValueError("its image does not match its own checksum")
    return Stamp(board_id, build_id(image))
