import pytest
from support.emulated_board import PIXHAWKS
from support.ground_station import talk_to

from tercel.built import dialect
from tercel.core.table import PARAMETERS
from tercel.hil.emulator.board import EmulatedBoard
from tercel.link.commands import run_command
from tercel.link.frames import FrameSplitter
from tercel.link.parameters import fetch_parameters, read_parameter


@pytest.mark.parametrize("bootloader", ["px4", "ardupilot"])
@pytest.mark.parametrize("name", PIXHAWKS)
def test_enumerates_as_a_serial_port_and_carries_mavlink(name, bootloader):
    board = EmulatedBoard(name, bootloader=bootloader)
    usb = board.attach_usb()
    link = talk_to(board, usb)
    assert list(fetch_parameters(link)) == list(PARAMETERS)
    assert link.scanner.corrupt == link.scanner.junk == 0
    assert usb.descriptors[3, 1][2:].decode("utf-16-le") == "Tercel"
    assert usb.descriptors[3, 2][2:].decode("utf-16-le") == "003000213137510838383532"


def test_descriptors_are_well_formed():
    board = EmulatedBoard("fmuv5")
    usb = board.attach_usb()
    board.run(0.3)
    rest = usb.descriptors[2, 0]
    assert len(rest) == rest[2]
    kinds = []
    while rest:
        assert 2 <= rest[0] <= len(rest)
        kinds.append(rest[1])
        rest = rest[rest[0] :]
    assert kinds == [2, 4, 0x24, 0x24, 0x24, 0x24, 5, 4, 5, 5]
    assert all(len(data) % 64 for data in usb.descriptors.values())


def test_a_flood_from_the_host_is_held_back_and_nothing_is_lost():
    board = EmulatedBoard("fmuv5")
    link = talk_to(board, board.attach_usb())
    for count in range(1, 301):
        link.mav.param_set_send(*link.target, b"AF_MASS", count / 100, 9)
    answers = [f.decode() for f in link.frames(2) if f.id == dialect.MAVLINK_MSG_ID_PARAM_VALUE]
    assert {round(100 * answer.param_value) for answer in answers} == set(range(1, 301))


def test_the_port_comes_back_after_a_replug_and_after_a_reboot():
    board = EmulatedBoard("pixhawk1")
    usb = board.attach_usb()
    link = talk_to(board, usb)
    usb.listening = False
    board.run(1.1)
    usb.replug()
    usb.listening = True
    run_command(link, dialect.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, 1)
    board.run(0.2)
    assert board.resets == ["software"]
    assert read_parameter(link, "AF_MASS").name == "AF_MASS"


def test_a_program_that_opens_the_port_gets_nothing_stale():
    board = EmulatedBoard("fmuv5")
    usb = board.attach_usb()
    talk_to(board, usb)
    usb.close_port()
    board.run(2.5)
    usb.reset_input_buffer()
    usb.reopen()
    board.run(1.1)
    splitter = FrameSplitter()
    messages = [frame.decode() for frame in splitter.split(usb.read(usb.in_waiting))]
    times = [message.time_boot_ms for message in messages if hasattr(message, "time_boot_ms")]
    assert 0 < 1000 * board.now - min(times) < 1300
    assert splitter.scanner.junk == 0


def test_opening_a_port_that_is_being_read_loses_nothing():
    board = EmulatedBoard("fmuv5")
    usb = board.attach_usb()
    link = talk_to(board, usb)
    link.mav.param_request_list_send(*link.target)
    seen = []
    link.listeners[dialect.MAVLINK_MSG_ID_PARAM_VALUE] = seen.append
    for _ in range(20):
        link.pause(0.05)
        usb.reopen()
    link.pause(1)
    assert len(seen) == len(PARAMETERS)


@pytest.mark.parametrize("trouble", ["dead", "unread"])
def test_a_dead_or_unread_port_does_not_stop_the_uart(trouble):
    board = EmulatedBoard("fmuv6c", powered=False)
    board.chip.peripherals["OTG_FS"].dead = trouble == "dead"
    usb = board.attach_usb()
    usb.listening = False
    board.power_cycle()
    board.run(2)
    assert usb.opened == (trouble == "unread")
    assert list(fetch_parameters(talk_to(board))) == list(PARAMETERS)
    assert board.resets == []
