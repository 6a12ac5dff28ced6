"""Flies on the host and on an emulated board, then reads the board's log."""

from pathlib import Path
from tempfile import TemporaryDirectory

import tercel

with TemporaryDirectory() as folder:
    host = tercel.fly(target="host", duration=2, files=False)
    board = tercel.fly(target="fmuv5", duration=2, out=folder)
    assert host.output_digest == board.output_digest
    print(f"The same bits, in at most {board.info['tick_instructions_max']} instructions a tick.")
    log = tercel.read_log(Path(folder, "flight.ulg"))
    print("The law logged", *log["tercel_law"].dtype.names or ())
