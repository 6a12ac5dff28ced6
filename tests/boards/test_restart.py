import pytest
from support.emulated_board import PIXHAWKS, patch
from support.ground_station import talk_to, texts_within

from tercel.built import dialect
from tercel.core.boards import BOARDS
from tercel.hil.emulator.board import EmulatedBoard
from tercel.hil.emulator.errors import ChipError
from tercel.hil.emulator.stm32.timer import Timer
from tercel.link.commands import run_command

VICTIM = "tc_autopilot_poll"
UNDEFINED = b"\x00\xde"
HANG = b"\xfe\xe7"
PUSH_FOR_EVER = b"\xff\xb4\xfd\xe7"


def break_once(board, code):
    """Plants code in the loop, and takes it out again when the chip resets."""
    undo = patch(board, VICTIM, code)
    board.chip.strict = False
    board.on_reset = lambda: (undo(), board.boot())


def spin_motors(board):
    for name in ("TIM1", "TIM4", "TIM5", "TIM12"):
        timer = board.chip.find(name, Timer)
        timer.registers.update({f"CCR{channel}": 1500 for channel in (1, 2, 3, 4)})
    assert all(board.pulse_width(pin) == pytest.approx(1500e-6) for pin in board.aux_pins)


@pytest.mark.parametrize("name", BOARDS)
def test_a_fault_restarts_the_board_which_then_says_where_it_was(name):
    board = EmulatedBoard(name)
    link = talk_to(board)
    break_once(board, UNDEFINED)
    address = board.chip.image.symbol(VICTIM)
    assert f"processor fault at {address:#010x}" in texts_within(link, 3)
    assert board.resets == ["software"]

    link.texts.clear()
    run_command(link, dialect.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, 1)
    assert "Restarted" not in texts_within(link, 1.5)
    assert board.resets == ["software"] * 2


@pytest.mark.parametrize("name", PIXHAWKS)
@pytest.mark.parametrize("code", [UNDEFINED, PUSH_FOR_EVER], ids=["undefined", "stack overflow"])
def test_a_fault_drives_the_motor_pins_low_before_the_reset(name, code):
    board = EmulatedBoard(name)
    spin_motors(board)
    break_once(board, code)
    stopped = []

    def observe():
        if not board.resets and all(board.level(pin) is False for pin in board.aux_pins):
            stopped.append(board.now)

    board.chip.pins.observers.append(observe)
    start = board.now
    board.run(0.003)
    assert board.resets == ["software"]
    assert stopped[0] - start < 0.002


@pytest.mark.parametrize("name", PIXHAWKS)
def test_the_watchdog_ends_a_hang_and_that_is_reported(name):
    board = EmulatedBoard(name)
    link = talk_to(board)
    spin_motors(board)
    break_once(board, HANG)
    board.run(0.055)
    assert board.resets == ["watchdog"]
    assert not any(board.pulse_width(pin) for pin in board.aux_pins)
    assert "watchdog" in texts_within(link, 1.5)


def test_a_ground_station_that_connects_later_still_gets_the_report():
    board = EmulatedBoard("fmuv5")
    break_once(board, UNDEFINED)
    board.run(3)
    assert "processor fault" in texts_within(talk_to(board, board.attach_usb()), 1.5)


@pytest.mark.parametrize(("code", "words"), [(UNDEFINED, "faulted"), (HANG, "watchdog ran out")])
def test_by_default_a_crash_stops_the_run_and_names_the_function(code, words):
    board = EmulatedBoard("dsp")
    patch(board, VICTIM, code)
    with pytest.raises(ChipError, match=f"in {VICTIM}.*{words}"):
        board.run(0.1)


@pytest.mark.parametrize("name", PIXHAWKS)
def test_a_reboot_to_the_bootloader_holds_px4s_and_passes_through_ardupilots(name):
    for bootloader, held in (("px4", True), ("ardupilot", False)):
        board = EmulatedBoard(name, bootloader=bootloader)
        link = talk_to(board)
        run_command(link, dialect.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, 3)
        board.run(0.2)
        assert board.resets == ["software"]
        assert board.held_in_bootloader == held
        board.serial.reset_input_buffer()
        board.serial.timeout = 1.1
        assert bool(board.serial.read(1)) != held
