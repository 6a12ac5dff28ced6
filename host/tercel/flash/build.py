"""Turns a board's image into the files that flashers and ground stations take."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from tercel.core.boards import Board, find_board
from tercel.core.errors import InputError
from tercel.files.writing import write_files
from tercel.flash.elf import flatten, overwrite_start
from tercel.flash.firmware import MAGIC, pack
from tercel.flash.stamp import STAMP_END, build_id, stamp


@dataclass(frozen=True)
class Build:
    """The result of `build`. `image_size` is in bytes, and `build_id` is a hash of the image."""

    board: str
    build_id: str
    image_size: int
    files: list[Path]


def _stamped(board: Board, elf: bytes) -> bytes:
    return stamp(flatten(elf).data, board.board_id or 0)


def stamped_id(board: Board, image: Path) -> str:
    """What the board would report, had it been flashed with a build of this ELF file."""
    return build_id(_stamped(board, image.read_bytes()))


def build(board: str = "fmuv5", out: str | Path = ".", image: str | Path | None = None) -> Build:
    """Writes a board's firmware as tercel-BOARD.px4, .apj, .bin and .elf.

    All hold the same stamped image. A board with no bootloader gets only the last two.

    Args:
        board: The board's name, such as fmuv5.
        out: The folder for the files. Earlier files of the same names are replaced.
        image: An ELF file to use instead of the ready-built one, such as
            `tercel.hil.own.load("my_law.c").image(board)`.

    Returns:
        The files, and the build id that the board will report.

    Raises:
        InputError: The board is unknown, or `out` is a file.
        WriteError: The disk is full.
    """
    found = find_board(board.lower())
    elf = Path(image or found.image).read_bytes()
    flat = _stamped(found, elf)
    contents = {".bin": flat, ".elf": overwrite_start(elf, flat[:STAMP_END])}
    if found.board_id is not None:
        packed = {suffix: pack(flat, found, suffix, version("tercel")) for suffix in MAGIC}
        contents = packed | contents
    if Path(out).is_file():
        raise InputError(f"{out} is a file. Give a folder for the firmware files.")
    files = {Path(out, f"tercel-{found.name}{suffix}"): data for suffix, data in contents.items()}
    write_files(files, replace=True)
    return Build(found.name, build_id(flat), len(flat), list(files))
