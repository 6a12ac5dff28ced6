"""Reads and writes firmware files: PX4's .px4, ArduPilot's .apj, and Tercel's .bin and .elf."""

import base64
import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError

from tercel.core.boards import Board
from tercel.core.errors import InputError
from tercel.flash.elf import MAX_IMAGE_SIZE, flatten
from tercel.flash.stamp import pad, read_stamp

MAX_FILE_SIZE = 64 * 2**20
MAGIC = {".px4": "PX4FWv1", ".apj": "APJFWv1"}


@dataclass(frozen=True)
class Firmware:
    image: bytes
    """What goes into flash, vector table first."""
    board_id: int
    description: str
    build_id: str | None = None
    """Only Tercel's images have one."""


def read_firmware(path: str | Path) -> Firmware:
    """Reads a file and checks that it is whole. The contents decide its format, not the name."""
    path = Path(path)
    with path.open("rb") as file:
        data = file.read(MAX_FILE_SIZE + 1)
    if not data:
        raise InputError(f"{path} is empty. Download or build it again.")
    if len(data) > MAX_FILE_SIZE:
        raise InputError(f"{path} is over {MAX_FILE_SIZE >> 20} MiB, too large to be firmware.")
    try:
        firmware = _parse(data)
    except InputError as error:
        raise InputError(f"{path} cannot be flashed: {error}.") from error
    except (ValueError, ELFError, zlib.error, RecursionError) as error:
        raise InputError(
            f"{path} is truncated or corrupt: {error}. Download or build it again."
        ) from error
    if firmware is None:
        raise InputError(
            f"{path} is not firmware that can be checked: it has no board id and no checksum. "
            "Use a .px4 or .apj file, or any file that `tercel build` wrote."
        )
    return firmware


def _parse(data: bytes) -> Firmware | None:
    if data.startswith(b"\x7fELF"):
        return _stamped(pad(flatten(data).data))
    if data.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
        return _unpack(json.loads(data))
    return _stamped(data)


def _stamped(image: bytes) -> Firmware | None:
    """The image as Tercel firmware, or None if it has no stamp."""
    found = read_stamp(image)
    if found is None:
        return None
    return Firmware(image, found.board_id, f"Tercel build {found.build_id}", found.build_id)


def _unpack(fields: dict[str, Any]) -> Firmware:
    """The firmware in the JSON of a .px4 or .apj file."""
    for name, kind in ("board_id", int), ("image_size", int), ("image", str):
        if type(fields.get(name)) is not kind:
            raise ValueError(f"its field {name!r} is missing or of the wrong type")
    if fields.get("extf_image_size"):
        raise InputError("part of it belongs in external flash. Use its own project's uploader")
    image = _inflate(fields["image"])
    if not image or len(image) != fields["image_size"]:
        raise ValueError(f"its image has {len(image):,} bytes, not {fields['image_size']:,}")
    stamped = _stamped(image)
    if stamped and stamped.board_id != fields["board_id"]:
        raise ValueError(
            f"it names board id {fields['board_id']} but was built for {stamped.board_id}"
        )
    project = "ArduPilot" if fields.get("magic") == MAGIC[".apj"] else "PX4"
    words = (project, fields.get("summary"), fields.get("git_identity"))
    description = " ".join(str(word)[:40] for word in words if word)
    return stamped or Firmware(image + b"\xff" * (-len(image) % 4), fields["board_id"], description)


def _inflate(text: str) -> bytes:
    stream = zlib.decompressobj()
    image = stream.decompress(base64.b64decode(text), MAX_IMAGE_SIZE + 1)
    if len(image) > MAX_IMAGE_SIZE:
        raise ValueError(f"its image is over {MAX_IMAGE_SIZE >> 20} MiB")
    if not stream.eof:
        raise ValueError("its image stops before its checksum")
    return image


def pack(image: bytes, board: Board, suffix: str, version: str) -> bytes:
    """The contents of a .px4 or .apj file. It holds no date, so equal builds give equal files."""
    fields = {
        "magic": MAGIC[suffix],
        "description": f"Tercel for {board.title}",
        "summary": f"tercel-{board.name}",
        "version": version,
        "board_id": board.board_id,
        "board_revision": 0,
        "mav_autopilot": 0,
        "image_maxsize": board.capacity,
        "image_size": len(image),
        "image": base64.b64encode(zlib.compress(image, 9)).decode(),
    }
    # QGroundControl searches the text for '"image": "', so the space after the colon matters.
    return json.dumps(fields, indent=4).encode()
