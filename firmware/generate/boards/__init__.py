"""Turns each firmware/boards/NAME.toml into C tables, and all of them into boards.json.

The JSON is what CMake and `tercel.core.boards` know of the boards. It holds no pins, so that the
emulator, which reads it, cannot inherit a mistake in them.
"""

import json
import math
import re
import tomllib
from dataclasses import asdict
from pathlib import Path
from typing import Any

from generate.boards import c_tables
from generate.boards.checks import check, require_unique
from generate.boards.reading import DescriptionError, read, require_one_of
from generate.boards.schema import FAMILY_AND_CPU, PLATFORMS, AnyBoard, PixhawkBoard

FOLDER = Path(__file__).parents[2] / "boards"


def load(path: Path) -> AnyBoard:
    """Raises DescriptionError, with the file and the key, at the first mistake."""
    try:
        if not re.fullmatch(r"[a-z][a-z0-9_-]*", path.stem):
            raise DescriptionError("A board's name takes lower-case letters, digits, - and _.")
        table = tomllib.loads(path.read_text(encoding="utf-8"))
        require_one_of(PLATFORMS, table.get("platform"), "platform")
        board: AnyBoard = read(PLATFORMS[table["platform"]], table)
        check(board)
    except (DescriptionError, tomllib.TOMLDecodeError) as error:
        raise DescriptionError(f"{path}: {error}") from error
    return board


def files(folder: Path = FOLDER) -> dict[str, str]:
    boards = {path.stem: load(path) for path in sorted(folder.glob("*.toml"))}
    # The flashing tools tell boards apart by the id that their bootloaders report.
    require_unique(
        (f"{name}.toml", f"board_id {board.board_id}")
        for name, board in boards.items()
        if isinstance(board, PixhawkBoard)
    )
    facts = {name: _facts(board) for name, board in boards.items()}
    # Lists of boards go by board id, which is roughly by age, and end with those that have none.
    in_order = sorted(facts, key=lambda name: facts[name]["board_id"] or math.inf)
    return {
        **{f"board_tables/{name}.c": c_tables.source(board) for name, board in boards.items()},
        "python/boards.json": json.dumps({name: facts[name] for name in in_order}, indent=2),
    }


def _facts(board: AnyBoard) -> dict[str, Any]:
    family, cpu = FAMILY_AND_CPU[board.chip]
    return {
        "title": board.title,
        "platform": board.platform,
        "chip": board.chip,
        "family": family,
        "cpu": cpu,
        "core_hz": board.clocks.core_hz,
        "board_id": board.board_id if isinstance(board, PixhawkBoard) else None,
        **asdict(board.memory),
    }
