"""Flies on the host and on an emulated board, then reads the board's log."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tercel import logs
from tercel.hil.flight import fly

with TemporaryDirectory() as folder:
    host = fly(target="host", duration=2, files=False)
    board = fly(target="fmuv5", duration=2, out=Path(folder))
    assert host.info["output_digest"] == board.info["output_digest"]
    print(f"The same bits, in at most {board.info['tick_instructions_max']} instructions a tick.")
    print("The law logged", *logs.read(Path(folder, "flight.ulg"))["tercel_law"].dtype.names or ())
