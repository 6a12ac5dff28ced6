import pytest
from support.owner import EscOwner
from support.pixhawk_bench import Bench

from tercel.built import dialect
from tercel.calibration.fits import CalibrationError
from tercel.calibration.guide import calibrate
from tercel.core.errors import InputError
from tercel.core.table import PARAMETERS
from tercel.doctor.powerup.checklist import check_board
from tercel.hil.emulator.attached.escs import PwmEsc, PwmEscs
from tercel.link.commands import arm, disarm, run_command
from tercel.link.errors import RefusedError
from tercel.link.hardware import spin_motor, stop_motor
from tercel.link.hil import enter_hil

START, CONTINUE, TURN, NONE_TURNED = (
    getattr(dialect, f"TERCEL_ESC_STEP_{name}")
    for name in ("CALIBRATE", "CONTINUE", "TURN", "NONE_TURNED")
)


def kit(**parameters):
    board = Bench("fmuv6c")
    board.load_airframe(PWM_MIN=PARAMETERS["PWM_MIN"].default, **parameters)
    return board, PwmEscs(board, on_aux=bool(parameters.get("PWM_PORT")))


def ask(board, step, width=0, seconds=0, propellers_off=1):
    command = dialect.MAV_CMD_TERCEL_SET_UP_ESCS
    run_command(board.link, command, step, width, seconds, propellers_off)


def keep_asking(board, seconds):
    for _ in range(round(seconds / 0.25)):
        ask(board, CONTINUE)
        board.run(0.25)


def at_full_throttle(**parameters):
    board, escs = kit(SAFETY_SWITCH=0, **parameters)
    board.run(0.3)
    ask(board, START)
    escs.plug_battery(False)
    keep_asking(board, 3.25)
    ask(board, NONE_TURNED)
    keep_asking(board, 2.75)
    assert board.widest_pulse(0.002) == 0
    keep_asking(board, 0.5)
    assert board.widest_pulse(0.002) == 2000
    return board, escs


def play(esc, *pieces):
    """Each piece is seconds and a width. Returns the most throttle."""
    most, now = 0, 0
    for seconds, width in pieces:
        for _ in range(round(100 * seconds)):
            now += 0.01
            esc.advance(now, True, width)
            most = max(most, esc.throttle)
    return most


def test_the_model_esc_is_still_at_a_stock_idle_and_obeys_full_throttle_only_once_armed():
    assert play(PwmEsc(), (3, 1000), (1, 1150)) == 0
    assert play(PwmEsc(), (3, 1000), (1, 1832)) == 1
    esc = PwmEsc()
    assert play(esc, (5, 2000), (5, 1000)) == 0
    assert (esc.min_us, esc.max_us) == (1012, 2000)


def motor_checks(owner):
    checks = check_board(owner.board.link, owner)
    return [check.outcome for check in checks if check.name.startswith("Motor")]


@pytest.mark.slow
def test_a_stock_kit_fails_the_doctor_and_turns_at_idle_once_calibrated():
    board, escs = kit(BAT_CELLS=4, FENCE_RADIUS=0, RC_KILL_CHANNEL=7)
    owner = EscOwner(board, escs, wants=["motors"])
    assert motor_checks(owner) == ["failed"] * 4
    with pytest.raises(RefusedError, match="calibrate the ESCs"):
        arm(board.link)

    results = list(calibrate(board.link, owner, ["escs"]))
    assert {(esc.min_us, esc.max_us) for esc in escs.each} == {(1012, 2000)}
    assert results[-1].after == {"PWM_MIN": 1070}
    assert owner.most_throttle < 0.13
    assert motor_checks(owner) == ["ok"] * 4

    owner.let_go()
    board.add_noise()
    board.run(2)
    run_command(board.link, dialect.MAV_CMD_DO_SET_MODE, 1, 7 << 16)
    arm(board.link)
    board.run(0.3)
    assert all(0.05 < throttle < 0.12 for throttle in escs.throttles)


@pytest.mark.slow
def test_the_idle_alone_is_found_for_stock_end_points_and_a_dead_motor_stores_nothing(monkeypatch):
    monkeypatch.setattr("tercel.calibration.escs.SPIN_S", 0.3)
    board, escs = kit(PWM_PORT=1)
    owner = EscOwner(board, escs)
    (result,) = calibrate(board.link, owner, ["idle"])
    assert result.after == {"PWM_MIN": 1190}
    escs.each[2].start = 1
    with pytest.raises(CalibrationError, match="still at 1250 us"):
        list(calibrate(board.link, owner, ["idle"]))


def test_full_throttle_needs_a_yes_and_a_battery_that_is_seen_to_go():
    board, escs = kit()
    owner = EscOwner(board, escs)
    owner.denies = ["PROPELLERS"]
    with pytest.raises(CalibrationError, match="not confirmed"):
        list(calibrate(board.link, owner, ["escs"]))
    with pytest.raises(InputError, match="no dry run"):
        list(calibrate(board.link, owner, ["escs"], dry_run=True))
    with pytest.raises(RefusedError, match="safety switch"):
        ask(board, START)
    board.release_safety()
    with pytest.raises(RefusedError, match="propellers"):
        ask(board, START, propellers_off=0)
    for values in [(0,), (1.5,), (TURN, 1251, 1), (TURN, float("nan"), 1), (TURN, 1100, 2.1)]:
        with pytest.raises(RefusedError, match="ESCs"):
            ask(board, *values)

    board.set_battery(0, 0)  # The ESCs have power, but there is no power module.
    board.run(0.03)
    with pytest.raises(RefusedError, match="measure the battery first"):
        ask(board, START)

    escs.plug_battery(True)
    board.run(0.03)
    ask(board, START)
    for plugged in (False, True):
        with pytest.raises(RefusedError, match="have not been tried"):
            ask(board, NONE_TURNED)
        escs.plug_battery(plugged)
        assert board.widest_pulse(0.03) <= 1250
    with pytest.raises(RefusedError, match="came back too soon"):
        ask(board, CONTINUE)


@pytest.mark.slow
@pytest.mark.parametrize("watches", [True, False])
def test_escs_that_keep_their_power_when_the_modules_lead_is_pulled_never_race(watches):
    board, escs = kit(SAFETY_SWITCH=0)
    board.run(2)
    owner = EscOwner(board, escs)
    escs.plug_battery = lambda plugged: board.set_battery(16.0 * plugged, 0)
    if watches:
        with pytest.raises(CalibrationError, match="still have power"):
            list(calibrate(board.link, owner, ["escs"]))
        assert board.widest_pulse(0.1) == 1000
    else:
        ask(board, START)
        escs.plug_battery(False)
        keep_asking(board, 3.25)
        ask(board, NONE_TURNED)
        keep_asking(board, 5)
        assert board.widest_pulse(0.002) == 2000
    assert 0 < owner.most_throttle < 0.16


def test_a_lost_link_ends_full_throttle_for_good_and_nothing_turns_after_it():
    board, _ = at_full_throttle()
    board.run(0.76)
    with pytest.raises(RefusedError, match="link was lost"):
        ask(board, CONTINUE)
    assert board.widest_pulse(0.02) == 1000
    with pytest.raises(RefusedError, match="being calibrated"):
        arm(board.link)
    with pytest.raises(RefusedError, match="being calibrated"):
        spin_motor(board.link, 1, 10, 1, propellers_off=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "interrupt",
    [
        lambda board: stop_motor(board.link),
        lambda board: disarm(board.link),
        lambda board: board.set(BAT_VOLT_SCALE=0.01),
        lambda board: run_command(board.link, dialect.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, 1),
        lambda board: enter_hil(board.link, dialect.TERCEL_HIL_FREE, {}),
    ],
)
def test_full_throttle_ends_when_anything_changes(interrupt):
    board, _ = at_full_throttle(PWM_PORT=1)
    interrupt(board)
    board.run(0.003)
    assert board.widest_pulse(0.2) <= 1000


@pytest.mark.slow
def test_full_throttle_ends_by_itself_if_no_battery_comes():
    board, _ = at_full_throttle()
    with pytest.raises(RefusedError, match="not plugged in"):
        keep_asking(board, 30.5)
    assert board.widest_pulse(0.01) == 1000
