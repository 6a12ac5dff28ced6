"""The boards, as the build found them described in firmware/boards/NAME.toml."""

import json
from dataclasses import dataclass
from pathlib import Path

from tercel.core.errors import InputError
from tercel.core.native import BUILT


@dataclass(frozen=True)
class Board:
    name: str
    title: str
    platform: str
    """Either "pixhawk", or "hil_only" for a bare processor with one serial port."""
    chip: str
    family: str
    """ST's family of the chip: "f2", "f4", "f7" or "h7"."""
    cpu: str
    """Its Cortex core: "m3", "m4" or "m7"."""
    core_hz: int
    board_id: int | None
    """What its bootloader reports. None for a board that has no bootloader."""
    load_address: int
    capacity: int
    """Bytes of flash from the load address on."""
    ram_address: int
    ram_size: int

    @property
    def image(self) -> Path:
        """The ready-built ELF file."""
        return BUILT / "images" / f"tercel-{self.name}.elf"


BOARDS = {
    name: Board(name, **facts)
    for name, facts in json.loads((BUILT / "boards.json").read_bytes()).items()
}


def find_board(name: str) -> Board:
    """Raises InputError, with the choices, if no board has that name."""
    if name not in BOARDS:
        raise InputError(f"There is no board called {name!r}: choose from {', '.join(BOARDS)}.")
    return BOARDS[name]
