"""The rules of the real bootloaders, in raw bytes, so that no code of the flasher is involved."""

import struct

import pytest

from tercel.core.boards import BOARDS
from tercel.hil.emulator.bootloader import ArduPilotBootloader, Px4Bootloader

BOARD = BOARDS["fmuv5"]
OK, FAILED, INVALID = b"\x12\x10", b"\x12\x11", b"\x12\x13"
SYNC, ERASE, CRC, BOOT = b"\x21\x20", b"\x23\x20", b"\x29\x20", b"\x30\x20"
VECTORS = struct.pack("<8I", 0x2002_0000, BOARD.load_address + 33, *[0] * 6)
PROGRAM = b"\x27\x20" + VECTORS + b"\x20"
both = pytest.mark.parametrize("kind", [Px4Bootloader, ArduPilotBootloader])


def power_up(kind, contents=b"", board=BOARD, backup_register=0):
    return kind(board, bytearray(contents.ljust(board.capacity, b"\xff")), backup_register)


def ask(model, request, seconds=0.0):
    model.output.clear()
    model.write(request)
    model.advance(seconds)
    return bytes(model.output)


def identified(model, items=(1, 2, 4)):
    assert ask(model, SYNC) == OK
    for item in items:
        assert ask(model, bytes([0x22, item, 0x20]))[4:] == OK
    return model


def programmed(kind):
    model = identified(power_up(kind))
    assert ask(model, ERASE, 10) == OK
    assert ask(model, PROGRAM) == OK
    return model


@pytest.mark.parametrize(("board", "crc"), [("fmuv5", 0xA5ACC87E), ("fmuv6c", 0xEFC6D16A)])
def test_crc_of_erased_flash(board, crc):
    assert ask(power_up(Px4Bootloader, board=BOARDS[board]), CRC) == struct.pack("<I", crc) + OK


@both
def test_the_end_of_a_request_must_follow_within_two_milliseconds(kind):
    model = power_up(kind)
    assert ask(model, b"\x21", 0.003) == INVALID
    assert ask(model, b"\x20\x7f", 1) == b""


@both
def test_nothing_is_erased_or_written_out_of_order(kind):
    model = power_up(kind, VECTORS)
    assert ask(model, ERASE) == INVALID
    assert ask(identified(model), b"\x27\x04") == INVALID
    assert model.flash.startswith(VECTORS)


def test_ardupilot_wants_three_items_before_it_erases():
    assert ask(identified(power_up(ArduPilotBootloader), (1, 2)), ERASE, 10) == INVALID
    assert ask(identified(power_up(Px4Bootloader), (1,)), ERASE, 10) == OK


@both
def test_erase_is_silent_until_done(kind):
    model = identified(power_up(kind))
    assert ask(model, ERASE + SYNC, 5) == b""
    assert ask(model, b"", 5) == OK + OK


@both
def test_the_start_of_the_image_is_withheld_until_boot(kind):
    model = programmed(kind)
    held = 4 if kind is Px4Bootloader else 32
    assert model.flash[:32] == b"\xff" * held + VECTORS[held:]
    assert ask(model, CRC) == ask(power_up(kind, VECTORS), CRC)
    assert ask(model, BOOT, 0.2) == OK
    assert model.flash[:32] == VECTORS
    assert model.started_application


def test_px4_boots_an_upload_only_after_an_unbroken_sequence():
    assert ask(programmed(Px4Bootloader), BOOT) == INVALID
    model = programmed(Px4Bootloader)
    assert ask(model, b"\x22\x06\x20") == INVALID
    assert ask(model, CRC + BOOT)[6:] == INVALID


def test_ardupilot_boots_an_unverified_upload():
    model = programmed(ArduPilotBootloader)
    assert ask(model, BOOT, 0.2) == OK
    assert model.started_application


@both
def test_a_worn_byte_fails_the_read_back(kind):
    model = programmed(kind)
    model.stuck_at = 40
    assert ask(model, PROGRAM) == FAILED


@pytest.mark.parametrize(
    ("kind", "contents", "backup_register", "starts"),
    [
        (Px4Bootloader, VECTORS, 0, True),
        (Px4Bootloader, VECTORS, 0xB007B007, False),
        (Px4Bootloader, VECTORS, 0xB0070001, True),
        (Px4Bootloader, VECTORS[:8], 0, True),
        (Px4Bootloader, struct.pack("<2I", 0x2002_0000, 0x0020_8021), 0, False),
        (ArduPilotBootloader, VECTORS, 0xB007B007, True),
        (ArduPilotBootloader, VECTORS, 0xB0070001, False),
        (ArduPilotBootloader, VECTORS[:28], 0, False),
    ],
)
def test_what_starts_after_five_seconds(kind, contents, backup_register, starts):
    model = power_up(kind, contents, backup_register=backup_register)
    model.advance(4.9)
    assert not model.started_application
    model.advance(0.2)
    assert model.started_application == starts


def test_ardupilot_resumes_its_count_down_after_noise():
    model = identified(power_up(ArduPilotBootloader, VECTORS))
    model.advance(10)
    assert not model.started_application
    ask(model, b"\x21\x00")
    assert model.started_application


def test_ardupilot_writes_an_unfinished_line_into_the_next_upload():
    model = programmed(ArduPilotBootloader)
    assert ask(model, b"\x27\x04\0\0\0\0\x20") == OK
    assert ask(model, ERASE, 10) == OK
    assert ask(model, PROGRAM + PROGRAM) == OK + FAILED
