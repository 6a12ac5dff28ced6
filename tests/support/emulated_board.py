"""Helpers for tests of the real images."""

from tercel.core.boards import BOARDS
from tercel.hil.emulator.image import Image

PIXHAWKS = [name for name, board in BOARDS.items() if board.board_id]


def patch(board, symbol, data, offset=0):
    """Overwrites code or a table in flash, and returns what undoes that."""
    address = board.chip.image.symbol(symbol) + offset
    before = bytes(board.chip.processor.engine.mem_read(address, len(data)))
    board.chip.processor.load(Image(address, data))
    return lambda: board.chip.processor.load(Image(address, before))


def word(value):
    return value.to_bytes(4, "little")
