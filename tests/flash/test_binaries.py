"""Bootloaders' own binaries. The stock ones are in the folder that TERCEL_BOOTLOADERS names."""

import os
import struct
from pathlib import Path

import pytest

from tercel.core.boards import BOARDS
from tercel.core.errors import InputError, TercelError
from tercel.flash.build import build
from tercel.flash.procedure import flash
from tercel.hil.emulator.binary.bootloader import BinaryBootloader, read_bootloader
from tercel.hil.emulator.board import EmulatedBoard
from tercel.hil.emulator.flashable import FlashableBoard
from tercel.hil.emulator.hand_over import stock_hand_overs
from tercel.hil.emulator.image import read_image
from tercel.hil.emulator.pin_tables import PIN_TABLES

STOCK = {
    ("pixhawk1", "px4"): "px4_fmu-v3_bootloader.bin",
    ("fmuv5", "px4"): "px4_fmu-v5_bootloader.bin",
    ("fmuv6c", "px4"): "px4_fmu-v6c_bootloader.bin",
    ("pixhawk1", "ardupilot"): "Pixhawk1_bl.bin",
    ("fmuv5", "ardupilot"): "fmuv5_bl.bin",
    ("fmuv6c", "ardupilot"): "Pixhawk6C_bl.bin",
}
ARDUPILOT_FAST_START = 0xB007_0002


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stock_binary(name, project):
    path = Path(os.environ.get("TERCEL_BOOTLOADERS", ""), STOCK[name, project])
    if not path.is_file():
        pytest.skip(f"needs {path.name} in the folder that TERCEL_BOOTLOADERS names")
    return path


def tiny_binary(*halfwords):
    """For the F7. Its SVC handler sets r4 to 0x40."""
    vectors = struct.pack("<2I36xI", 0x2002_0000, 0x0800_0035, 0x0800_0031)
    Path("tiny.bin").write_bytes(
        vectors + struct.pack(f"<{len(halfwords) + 2}H", 0x2440, 0x4770, *halfwords)
    )
    return Path("tiny.bin")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "project"), STOCK)
def test_a_stock_bootloader_takes_the_image_and_starts_it(name, project):
    board = FlashableBoard(name, stock_binary(name, project))
    built = build(name)
    assert flash(built.files[0], board).running == f"Tercel build {built.build_id}"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "project"), STOCK)
def test_the_recorded_hand_overs_are_the_real_ones(name, project):
    board = BOARDS[name]
    code = read_bootloader(stock_binary(name, project), board)
    image = bytearray(read_image(board.image).contents.ljust(board.capacity, b"\xff"))
    for suffix, arguments in ("", (0, True)), ("-at-once", (ARDUPILOT_FAST_START, False)):
        bootloader = BinaryBootloader(code, board, image, *arguments)
        bootloader.advance(10)
        assert bootloader.hand_over == stock_hand_overs(board.family)[project + suffix]


@pytest.mark.parametrize(("name", "project"), STOCK)
def test_only_px4s_bootloader_for_the_6c_drives_aux_and_that_low(name, project):
    board = EmulatedBoard(name, bootloader=project, powered=False)
    board.boot()
    levels = [board.level(pin) for pin in PIN_TABLES[name].aux]
    if (name, project) == ("fmuv6c", "px4"):
        assert levels == [False] * 6 + [None, False]
    else:
        assert set(levels) == {None}


def test_the_image_starts_from_what_a_binary_left():
    # svc 0; msr basepri, r4; ldr r0, =0x08008000; ldr r0, [r0, #4]; bx r0
    code = tiny_binary(0xDF00, 0xF384, 0x8811, 0x4801, 0x6840, 0x4700, 0x8000, 0x0800)
    board = FlashableBoard("fmuv5", code, read_image(BOARDS["fmuv5"].image).contents)
    board.sleep(0.01)
    assert board.application.board.hand_over.core == {"BASEPRI": 0x40}
    assert board.application.board.chip.timeline.hz == BOARDS["fmuv5"].core_hz


@pytest.mark.parametrize("instruction", [0xDE00, 0x4780], ids=["undefined", "wild call"])
def test_a_bootloader_that_crashes_is_told(instruction):
    with pytest.raises(InputError, match=r"crashed near 0x.*the one for fmuv5"):
        flash(build().files[0], FlashableBoard("fmuv5", tiny_binary(instruction)))


def test_a_bootloader_that_never_answers_is_doubted():
    with pytest.raises(TercelError, match="Check that the bootloader is for fmuv5"):
        flash(build().files[0], FlashableBoard("fmuv5", tiny_binary(0xBF30, 0xE7FD)), timeout=1)


def test_files_that_are_no_bootloader_are_refused(tercel):
    board, built = BOARDS["fmuv5"], build()
    Path("empty.bin").touch()
    for path in Path("empty.bin"), *built.files:
        with pytest.raises(InputError, match="vector table"):
            read_bootloader(path, board)
    with pytest.raises(InputError, match="32 KiB"):
        read_bootloader(tiny_binary(*[0] * 20_000), board)
    with pytest.raises(InputError, match="Cannot read"):
        read_bootloader(Path(), board)
    assert "--emulate" in tercel("flash", built.files[0], "-y", "--bootloader", "tiny.bin").stderr
