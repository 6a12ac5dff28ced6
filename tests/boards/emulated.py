"""Helpers for tests of the real images."""

from tercel.core.boards import BOARDS
from tercel.hil.emulator.image import Image
from tercel.link.connection import Connection

PIXHAWKS = [name for name, board in BOARDS.items() if board.board_id]


def talk_to(board, port=None, tlog=None):
    link = Connection(port or board.serial, tlog, lambda: board.now)
    link.wait_for_vehicle()
    return link


def texts_within(link, seconds):
    link.pause(seconds)
    return " | ".join(link.texts)


def patch(board, symbol, data, offset=0):
    """Overwrites code or a table in flash, and returns what undoes that."""
    address = board.chip.image.symbol(symbol) + offset
    before = bytes(board.chip.processor.engine.mem_read(address, len(data)))
    board.chip.processor.load(Image(address, data))
    return lambda: board.chip.processor.load(Image(address, before))


def word(value):
    return value.to_bytes(4, "little")
