import numpy as np
import pytest
from boards.test_restart import UNDEFINED, break_once
from support.pixhawk_bench import Bench
from support.virtual import Virtual

from tercel.built import dialect
from tercel.hil.emulator.attached.dshot import fit_dshot_escs
from tercel.hil.emulator.attached.pixhawk import PIXHAWKS
from tercel.hil.emulator.attached.transmitter import Transmitter
from tercel.link.commands import arm, run_command
from tercel.link.errors import RefusedError
from tercel.link.hardware import spin_motor
from tercel.link.hil import enter_hil

# The protocol comes first, so that the pins never have PWM and need no pause.
DSHOT = {"ESC_PROTOCOL": 2, "PWM_PORT": 1, "SAFETY_SWITCH": 0, "ESC_POLES": 14}
AM32_TIMEOUT_S = 2 * 1.05  # until it has armed, on a slow clock
SPEEDS = [0, 30, 250, 611, 1000, 2500, 4000, 90]


def ready(name="fmuv6c", rotors=4, **parameters):
    board = Bench(name, settle=0)
    escs = fit_dshot_escs(board, rotors)
    board.load_airframe(**DSHOT | {"AF_ROTORS": rotors} | parameters)
    board.run(1)
    return board, escs


def spin(board, motor=2, percent=15):
    spin_motor(board.link, motor, percent, 2, propellers_off=True)
    board.run(0.003)


def throttles(escs):
    return [round(esc.throttle, 3) for esc in escs]


@pytest.mark.parametrize(("name", "rotors"), list(zip(sorted(PIXHAWKS), (6, 8, 6), strict=True)))
def test_each_motor_gets_its_own_throttle_and_reports_its_own_speed(name, rotors):
    board, escs = ready(name, rotors)
    for motor in range(rotors):
        spin(board, motor + 1, 10 + motor)
        assert throttles(escs) == [(10 + n) / 100 * (n == motor) for n in range(rotors)]
    spin(board, 1, 0)
    assert escs[0].throttle == pytest.approx(0.055, abs=5e-4)
    assert not any(board.io.widths() + board.aux_widths())

    board.run(0.1)  # in which an ESC that has been started says nothing
    # AM32 on an STM32G0 answers 8 % slowly.
    for clock, delay in (1, 30e-6), (0.95, 60e-6), (1.05, 15e-6), (0.91, 30e-6), (0.91, 30.5e-6):
        for esc, speed in zip(escs, SPEEDS, strict=False):
            esc.speed, esc.clock, esc.reply_delay = speed, clock, delay
        board.run(0.006)
        wanted = np.pad(SPEEDS[:rotors], (0, 8 - rotors))
        assert board.seen.rotor_speeds == pytest.approx(wanted, rel=0.005, abs=0.2)


def test_what_dshot_cannot_do_prevents_arming():
    board, escs = ready("fmuv5", ESC_POLES=0)
    assert board.seen.objection == "set ESC_POLES to an even number"
    board.set(ESC_POLES=14)
    assert board.seen.objection == ""
    with pytest.raises(RefusedError, match="needs no calibration"):
        run_command(board.link, dialect.MAV_CMD_TERCEL_SET_UP_ESCS, 1, 0, 0, 1)
    escs[2].answers = False
    board.run(0.51)
    with pytest.raises(RefusedError, match="ESC 3 is silent"):
        arm(board.link)
    board.set(AF_ROTORS=8)
    assert board.seen.objection == "too few AUX outputs with DShot"
    board.set(AF_ROTORS=4, PWM_PORT=0)
    assert board.seen.objection == "DShot needs AUX: see PWM_PORT"
    assert board.widest_pulse(0.01) == 0


def test_an_esc_that_knows_only_pwm_is_never_sent_a_throttle():
    """It takes the high line between two frames for a pulse."""
    board, escs = ready()
    edges = []

    def receive(levels, first, period):
        low = np.flatnonzero(np.logical_not(levels))
        edges.extend(first + period * low[[0, -1]])

    escs[1].receive = receive
    board.run(0.6)
    edges.clear()
    board.set(PWM_MAX=1900)  # Storing it makes some ticks late.
    board.run(0.4)
    pulses = np.diff(edges)[1::2]
    assert len(pulses) > 100 and pulses.min() > 2500e-6
    with pytest.raises(RefusedError, match="ESC 2 is silent"):
        arm(board.link)


def test_a_stock_esc_takes_plain_dshot_and_the_pins_rest_between_protocols():
    board, escs = ready("pixhawk1", ESC_PROTOCOL=1)
    for esc in escs:
        esc.answers = False
    spin(board)
    assert throttles(escs) == [0, 0.15, 0, 0]
    board.set(ESC_PROTOCOL=0)
    assert throttles(escs) == [0] * 4
    frames = escs[0].frames
    assert board.widest_pulse(AM32_TIMEOUT_S) == 0
    assert board.seen.objection == "the ESCs are changing protocol"
    board.run(0.4)
    assert (board.aux_widths(), escs[0].frames) == ([1000] * 4 + [0, 0], frames)


@pytest.mark.slow
def test_a_reboot_does_not_cut_short_the_pause_between_protocols():
    """An AM32 that still expects PWM takes the high line between two frames for a throttle."""
    board = Bench("fmuv6c", settle=0)
    escs = fit_dshot_escs(board)
    board.load_airframe(**DSHOT | {"ESC_PROTOCOL": 0})
    assert board.aux_widths()[0] == 1000
    board.set(ESC_PROTOCOL=2)
    run_command(board.link, dialect.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, 1)
    board.run(AM32_TIMEOUT_S)
    assert escs[0].frames == 0
    board.run(1.5)
    assert board.resets == ["software"]
    assert escs[0].frames > 100


@pytest.mark.parametrize(
    "event",
    [
        lambda board: break_once(board, UNDEFINED),
        lambda board: run_command(board.link, dialect.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, 1),
        lambda board: enter_hil(board.link, dialect.TERCEL_HIL_FREE, {}),
    ],
    ids=["fault", "reboot", "hil"],
)
def test_the_escs_are_told_to_stop_and_then_get_nothing(event):
    board, escs = ready()
    spin(board)
    assert escs[1].throttle
    event(board)
    board.on_reset = lambda: None  # it stays in its bootloader
    board.run(0.003)
    assert throttles(escs) == [0] * 4
    board.run(0.15)
    frames = escs[1].frames
    board.run(0.05)
    assert escs[1].frames == frames
    assert not any(board.level(pin) for pin in board.aux_pins)


@pytest.mark.slow
def test_erasing_flash_starts_no_escs_bootloader_and_arming_waits_until_they_obey():
    board, escs = ready("pixhawk1", ESC_PROTOCOL=1, BAT_CELLS=4, FENCE_RADIUS=0, RC_KILL_CHANNEL=7)
    board.add_noise()
    longest = 0
    for count in range(1000):
        board.set(PWM_MAX=1900 + count % 2)
        start, frames = board.now, escs[0].frames
        board.run(0.25)
        longest = max(longest, board.now - start - (escs[0].frames - frames) / 1000)
        if longest > 0.1:
            break
    assert longest > 0.32
    with pytest.raises(RefusedError, match="ESCs are starting"):
        arm(board.link)
    Transmitter().bind(board)
    board.run(3)
    run_command(board.link, dialect.MAV_CMD_DO_SET_MODE, 1, 7 << 16)
    arm(board.link)
    board.run(0.01)
    assert all(throttles(escs))
    assert not any(esc.in_bootloader for esc in escs)


def has_said(vehicle, text):
    return any(text in said for said in vehicle.link.texts)


@pytest.mark.slow
def test_a_silent_esc_is_a_dead_motor_only_once_the_vehicle_leans_on_it():
    faults = {"speed_loss": {"at": 8.5, "rotor": 3}, "rotor_loss": {"at": 10, "rotor": 3}}
    vehicle = Virtual(airframe={"layout": "hex"}, escs={"protocol": "bidirectional"}, faults=faults)
    vehicle.take_off()
    vehicle.link.pause(10 - vehicle.feed.plant.time)
    assert has_said(vehicle, "ESC 3 is silent") and not has_said(vehicle, "Failsafe")
    assert vehicle.says("Motor 3 does not turn", 1) and vehicle.says("a motor is dead", 0.1)


@pytest.mark.slow
def test_a_wrong_count_of_poles_is_noticed_in_the_first_hover():
    vehicle = Virtual({"ESC_POLES": 22}, escs={"protocol": "bidirectional"})
    vehicle.take_off()
    assert not has_said(vehicle, "speeds lost")  # though each ESC is silent as its motor starts
    assert vehicle.says("see ESC_POLES", 10)
