import struct

import numpy as np
import pytest
from support.emulated_board import PIXHAWKS, patch
from support.ground_station import talk_to, texts_within

from tercel.built import dialect
from tercel.core.table import PARAMETERS
from tercel.hil.emulator.board import EmulatedBoard
from tercel.link.commands import run_command
from tercel.link.hil import enter_hil
from tercel.link.parameters import read_parameter, set_parameters

SAVE_SECONDS = 0.4
SLOT = 4096
SECTOR_SLOTS = 32

# Near the two ends of a record, so that a mixture of two sets would show.
FIRST = "AF_MASS"
LAST = [p.name for p in PARAMETERS.values() if not p.whole][-1]


def a_set(step):
    last = PARAMETERS[LAST]
    share = last.minimum + (last.maximum - last.minimum) * step / 128
    return {FIRST: 2 + step / 128, LAST: float(np.float32(share))}


def save(board, link, step):
    set_parameters(link, a_set(step))
    board.run(SAVE_SECONDS)


def after_power_cycle(board):
    board.power_cycle()
    board.serial.reset_input_buffer()
    link = talk_to(board)
    return {name: read_parameter(link, name).number for name in (FIRST, LAST)}


def controller(board):
    return board.chip.peripherals["FLASH"]


def put(board, address, data):
    board.flash[address - board.facts.load_address :][: len(data)] = np.frombuffer(data, np.uint8)


@pytest.mark.parametrize("name", PIXHAWKS)
def test_a_change_outlives_the_power_and_stays_in_the_first_megabyte(name):
    board = EmulatedBoard(name)
    save(board, talk_to(board), 1)
    assert after_power_cycle(board) == a_set(1)
    addresses = [address for address, _ in controller(board).log]
    assert max(addresses) - min(addresses) < SLOT
    assert max(addresses) < 0x0810_0000


def test_a_reboot_waits_for_the_save():
    board = EmulatedBoard("fmuv5")
    link = talk_to(board)
    set_parameters(link, a_set(1))
    run_command(link, dialect.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, 3)
    board.run(SAVE_SECONDS)
    assert board.held_in_bootloader
    assert after_power_cycle(board) == a_set(1)


def test_nothing_set_in_hil_is_stored():
    board = EmulatedBoard("fmuv5")
    link = talk_to(board)
    set_parameters(link, a_set(1))
    enter_hil(link, dialect.TERCEL_HIL_LOCKSTEP, None)
    save(board, link, 2)
    assert after_power_cycle(board) == a_set(1)


def test_the_shaking_for_identification_does_not_outlive_the_power():
    board = EmulatedBoard("fmuv5")
    link = talk_to(board)
    set_parameters(link, {"EXCITE_ACCEL": 10})
    save(board, link, 1)
    assert read_parameter(link, "EXCITE_ACCEL").number == 10
    assert after_power_cycle(board) == a_set(1)
    assert read_parameter(talk_to(board), "EXCITE_ACCEL").number == 0


def test_the_record_of_another_build_is_not_applied():
    board = EmulatedBoard("fmuv5")
    save(board, talk_to(board), 1)
    patch(board, "tc_parameter_table", b"Z")
    board.power_cycle()
    link = talk_to(board)
    assert "Stored parameters unfit" in texts_within(link, 1)
    assert read_parameter(link, LAST).number != a_set(1)[LAST]


def fill_slots(board, count):
    """One real save, then as many spoilt slots as make `count`. Gives the first slot's address."""
    save(board, talk_to(board), 1)
    first = controller(board).log[0][0]
    for slot in range(1, count):
        put(board, first + slot * SLOT, b"\0")
    return first


@pytest.mark.parametrize("name", PIXHAWKS)
def test_full_sectors_are_erased_in_turn_without_a_watchdog_reset(name):
    board = EmulatedBoard(name)
    fill_slots(board, SECTOR_SLOTS)
    link = talk_to(board)
    save(board, link, 2)
    second = controller(board).log[-1][0] & -SLOT
    for slot in range(1, SECTOR_SLOTS):
        put(board, second + slot * SLOT, b"\0")
    save(board, link, 3)
    board.run(2.5)
    assert after_power_cycle(board) == a_set(3)
    assert len({at for at, data in controller(board).log if len(data) > SLOT}) == 2
    assert board.resets == []


class PowerCuts:
    """Replays the flash writes of one real save up to a byte, then boots the real image."""

    def __init__(self, name, slots_used):
        self.board = board = EmulatedBoard(name)
        fill_slots(board, slots_used)
        self.before = board.flash.copy()
        controller(board).log.clear()
        save(board, talk_to(board), 2)
        self.start = controller(board).log[0][0]
        self.written = b"".join(data for _, data in controller(board).log)
        self.span = slice(self.start - board.facts.load_address - (1 << 18), 1 << 20)

        # Reading the flight core's own copy from RAM is a hundred times as quick as MAVLink.
        count = len(PARAMETERS)
        self.new = self.written[20 : 20 + 4 * count]
        self.place = board.chip.processor.ram.find(self.new, self.offset_of("autopilot"))
        self.old = self.loaded_after(0)

    def offset_of(self, symbol):
        return self.board.chip.image.symbol(symbol) - self.board.facts.ram_address

    def loaded_after(self, cut):
        self.board.flash[self.span] = self.before[self.span]
        put(self.board, self.start, self.written[:cut])
        self.board.power_cycle()
        return self.board.chip.processor.ram[self.place : self.place + len(self.new)]


@pytest.mark.parametrize(
    ("name", "slots_used", "stride"),
    [
        ("pixhawk1", 1, 61),
        ("fmuv5", SECTOR_SLOTS, 199),
        pytest.param("fmuv5", 1, 1, marks=pytest.mark.slow),
    ],
)
def test_a_power_cut_at_any_byte_leaves_the_old_set_or_the_new(name, slots_used, stride):
    cuts = PowerCuts(name, slots_used)
    index = 4 * PARAMETERS[FIRST].index
    assert struct.unpack_from("<f", cuts.old, index)[0] == a_set(1)[FIRST]
    assert struct.unpack_from("<f", cuts.new, index)[0] == a_set(2)[FIRST]
    whole = len(cuts.written.rstrip(b"\xff"))
    for cut in [*range(0, whole, stride), whole - 1]:
        assert cuts.loaded_after(cut) == cuts.old, cut
    assert cuts.loaded_after(whole) == cuts.new

    cuts.loaded_after(whole // 2)
    save(cuts.board, talk_to(cuts.board), 3)
    assert after_power_cycle(cuts.board) == a_set(3)


@pytest.mark.parametrize("line", [0, 1, -1])
def test_a_torn_line_on_the_h7_is_stepped_over(line):
    board = EmulatedBoard("fmuv6c")
    link = talk_to(board)
    save(board, link, 1)
    controller(board).log.clear()
    save(board, link, 2)
    controller(board).tear(controller(board).log[line][0])
    assert after_power_cycle(board) == a_set(1)
    save(board, talk_to(board), 3)
    assert after_power_cycle(board) == a_set(3)


def test_the_h7_begins_no_write_on_a_falling_supply():
    board = EmulatedBoard("fmuv6c")
    link = talk_to(board)
    power = board.chip.peripherals["PWR"]
    power.supply_volts = 2.8
    set_parameters(link, a_set(1))
    assert "parameters not stored" in texts_within(link, 1)
    assert controller(board).log == []
    power.supply_volts = 2.9
    save(board, link, 2)
    assert after_power_cycle(board) == a_set(2)


def test_a_power_cut_during_an_erase_loses_nothing():
    board = EmulatedBoard("pixhawk1")
    first = fill_slots(board, SECTOR_SLOTS)
    save(board, talk_to(board), 2)
    old = board.flash[first - board.facts.load_address :][: SECTOR_SLOTS * SLOT]
    old |= np.random.default_rng(0).integers(0, 256, len(old), np.uint8) & 0x11
    assert after_power_cycle(board) == a_set(2)
    assert old.min() == 0xFF
