"""Firmware files, and boards on which stock firmware is played by a stand-in."""

import base64
import json
import random
import struct
import zlib

from support.stock_vehicle import StockVehicle

from tercel.core.boards import BOARDS
from tercel.hil.emulator.flashable import FlashableBoard, ImageApplication


def stock_image(seed=0, size=1000, board="fmuv5"):
    vectors = struct.pack("<2I", 0x2002_0000, BOARDS[board].load_address + 0x41)
    return vectors + random.Random(seed).randbytes(size - len(vectors))


def stock_file(folder, image, board_id=50):
    packed = base64.b64encode(zlib.compress(image)).decode()
    fields = {"magic": "PX4FWv1", "board_id": board_id, "image_size": len(image), "image": packed}
    path = folder / "stock.px4"
    path.write_text(json.dumps(fields))
    return path


class Mute:
    restart = None

    def write(self, data):
        pass

    def run(self, seconds):
        return b""


def stock_board(name="fmuv5", bootloader="px4", application=StockVehicle, kind=FlashableBoard):
    """Powered for long enough that its application runs. A Tercel image runs for real."""

    def start(flash):
        hand_over = board.bootloader.hand_over
        return ImageApplication(name, hand_over, flash) if flash[28:31] == b"TCL" else application()

    board = kind(name, bootloader, stock_image(board=name), start)
    board.run(5.1)
    board.sleep(0.6)
    return board
