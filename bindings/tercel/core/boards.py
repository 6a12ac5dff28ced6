"""The boards, as firmware/boards/boards.json declares them to the build."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tercel.core.errors import InputError
from tercel.core.native import BUILT


@dataclass(frozen=True)
class Board:
    name: str
    title: str
    chip: str
    family: str
    cpu: str
    board_id: int | None
    """What its bootloader reports. The DSP profile has no bootloader."""
    load_address: int
    capacity: int
    """Bytes of flash from the load address on."""
    ram_address: int
    ram_size: int

    @property
    def image(self) -> Path:
        """The ready-built ELF file."""
        return BUILT / "images" / f"tercel-{self.name}.elf"


def _board(name: str, facts: dict[str, Any]) -> Board:
    addresses: dict[str, Any] = {
        key: int(facts[key], 16) for key in ("load_address", "ram_address")
    }
    return Board(name, **(facts | addresses))


BOARDS = {
    name: _board(name, facts)
    for name, facts in json.loads((BUILT / "boards.json").read_bytes()).items()
}


def find_board(name: str) -> Board:
    if name not in BOARDS:
        raise InputError(f"There is no board called {name!r}: choose from {', '.join(BOARDS)}.")
    return BOARDS[name]
