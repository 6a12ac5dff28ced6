import struct

import pytest
from support.emulated_board import PIXHAWKS
from support.ground_station import talk_to, texts_within
from support.host_autopilot import vehicle_parameters

from tercel.core.boards import BOARDS
from tercel.hil.emulator.board import EmulatedBoard
from tercel.hil.emulator.hand_over import stock_hand_overs
from tercel.hil.emulator.image import read_image
from tercel.link.commands import arm, request_message
from tercel.link.errors import RefusedError
from tercel.link.parameters import fetch_parameters, read_parameter, set_parameters


@pytest.mark.parametrize(
    ("name", "state"),
    [("dsp", None), *((name, state) for name in PIXHAWKS for state in stock_hand_overs("f4"))],
)
def test_boots_from_every_hand_over_and_ticks_at_1_khz(name, state):
    board = EmulatedBoard(name, powered=False)
    board.hand_over = state and stock_hand_overs(board.facts.family)[state]
    board.power_cycle()
    link = talk_to(board)
    assert board.chip.timeline.hz == pytest.approx(board.facts.core_hz)
    beats = [board.now for _ in range(2) if link.receive("HEARTBEAT", 2)]
    assert beats[1] - beats[0] == pytest.approx(1, abs=0.0011)
    version = request_message(link, "AUTOPILOT_VERSION")
    assert version.board_version >> 16 == (board.facts.board_id or 0)
    assert board.resets == []
    assert "Restarted" not in texts_within(link, 0.01)


@pytest.mark.parametrize("name", PIXHAWKS)
def test_both_bootloaders_would_accept_the_image(name):
    board = BOARDS[name]
    image = read_image(board.image)
    words = struct.unpack_from("<8I", image.contents)
    assert image.address == board.load_address
    assert 0xFFFF_FFFF not in words
    assert board.load_address < words[1] < board.load_address + len(image.contents)
    assert len(image.contents) <= 384 * 1024  # Stored missions and parameters lie beyond.


@pytest.mark.parametrize("name", PIXHAWKS)
def test_a_radio_on_telem1_gets_every_parameter_at_its_real_speed(name):
    board = EmulatedBoard(name)
    link = talk_to(board, board.attach_telem1())
    start = board.now
    readings = fetch_parameters(link)
    assert readings["AF_MASS"] == read_parameter(talk_to(board), "AF_MASS")
    assert link.scanner.corrupt == link.scanner.junk == 0
    assert board.now - start > len(readings) * 30 / 5760


def refusal(board):
    board.power_cycle()
    link = talk_to(board)
    set_parameters(link, vehicle_parameters())
    with pytest.raises(RefusedError) as refused:
        arm(link)
    return str(refused.value)


@pytest.mark.parametrize("name", PIXHAWKS)
def test_an_unknown_chip_refuses_to_arm_and_leaves_its_flash_alone(name):
    board = EmulatedBoard(name, powered=False)
    board.chip.peripherals["DBGMCU"].registers["WORD0"] = 0x1000_6413
    assert f"not an {board.facts.chip}" in refusal(board)
    assert board.chip.peripherals["FLASH"].log == []


@pytest.mark.parametrize("name", ["fmuv5", pytest.param("fmuv6c", marks=pytest.mark.slow)])
def test_without_its_crystal_a_board_still_talks_and_refuses_to_arm(name):
    board = EmulatedBoard(name, powered=False)
    board.chip.crystal_hz = 0
    assert "crystal did not start" in refusal(board)


def test_the_dsp_profile_does_not_arm_outside_hil():
    assert "only in HIL" in refusal(EmulatedBoard("dsp", powered=False))


def test_the_build_stamp_is_reported():
    contents = bytearray(read_image(BOARDS["fmuv5"].image).contents)
    contents[36:44] = b"12345678"
    link = talk_to(EmulatedBoard("fmuv5", bytes(contents)))
    assert bytes(request_message(link, "AUTOPILOT_VERSION").flight_custom_version) == b"12345678"
