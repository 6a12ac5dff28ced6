"""The motor pins while one firmware gives way to another."""

import pytest
from support.pixhawk_bench import Bench

from tercel.built import dialect
from tercel.hil.emulator.attached.io import FIRMWARES
from tercel.link.commands import run_command
from tercel.link.hardware import spin_motor

STICKS = [1900] * 8
DEFAULT_SENSORS = ("px4-1.14", "ardupilot")


@pytest.mark.parametrize(
    "firmware",
    [
        pytest.param(name, marks=() if name in DEFAULT_SENSORS else pytest.mark.slow)
        for name in FIRMWARES
    ],
)
def test_an_io_is_rebooted_once_to_forget_a_planes_mixer(firmware):
    board = Bench("fmuv6c", io_firmware=firmware, settle=0.3)
    assert board.io.reboots == 0
    board.chip.reset("software")
    board.io.leave_as_in_a_plane()
    board.io.channels = STICKS
    board.run(board.io.TIMEOUT + 0.01)
    assert board.io.widths() == STICKS

    board.boot()
    board.run(0.02)
    assert board.widest_pulse(0.4) <= 1000
    assert (board.seen.parts["io"].health, board.io.reboots) == ("working", 1)
    board.release_safety()
    board.chip.reset("watchdog")  # and the processor stays in its bootloader
    board.run(board.io.TIMEOUT + 0.01)
    assert not any(board.io.widths())


@pytest.mark.slow
@pytest.mark.parametrize("port", [0, 1])
@pytest.mark.parametrize(
    ("name", "firmware"), [("pixhawk1", "px4-1.12"), ("fmuv5", "ardupilot"), ("fmuv6c", "px4-1.14")]
)
def test_no_pin_rises_above_disarmed_through_a_flashing(name, firmware, port):
    board = Bench(name, io_firmware=firmware)
    board.load_airframe(PWM_PORT=port, SAFETY_SWITCH=0)
    board.run(0.3)
    spin_motor(board.link, 1, 20, 2, propellers_off=True)
    assert board.widest_pulse(0.01) == 1200
    run_command(board.link, dialect.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, 3)
    board.run(0.004)
    assert board.widest_pulse(1) <= 1000
    assert board.resets == ["software"]
    assert not any(board.level(pin) for pin in board.aux_pins)

    board.flash[:] = 0xFF
    board.load(board.facts.image)
    board.boot()
    assert board.widest_pulse(0.6) <= 1000
    assert board.seen.safety_on
