"""Teaches PWM speed controllers (ESCs) their end points, and finds where every motor turns."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tercel.built import dialect
from tercel.calibration.fits import CalibrationError, Fit
from tercel.core.errors import TercelError
from tercel.core.interrupts import uninterrupted
from tercel.core.table import PARAMETERS
from tercel.doctor.powerup.session import Session
from tercel.link.commands import run_command
from tercel.link.hardware import stop_motor
from tercel.link.parameters import read_parameter

SPIN_S = 2.0
_WIDTHS_US = range(1010, 1251, 10)
_MARGIN_US = 10
"""For a cold motor and a low battery."""
_BATTERY_V = 5.0
_ARMING_S = 3.0  # An ESC arms this long after it has its power and its pulses, at most.
_ASK_EVERY_S = 0.1

_INSTRUCTIONS = {
    dialect.TERCEL_ESC_STAGE_UNPLUG: "Unplug the battery itself. Leave USB and the power module in",
    dialect.TERCEL_ESC_STAGE_TRY: "Watch the motors. None should turn",
    dialect.TERCEL_ESC_STAGE_DRAIN: "Wait",
    dialect.TERCEL_ESC_STAGE_PLUG_IN: "The pins are at full throttle. Plug the battery in",
    dialect.TERCEL_ESC_STAGE_HIGH: "Wait for 10 s, while the ESCs beep",
}


def calibrate_end_points(session: Session) -> Fit:
    """The ESCs keep the result. An idle that was measured for their old end points is forgotten."""
    _prepare(session, "Calibrate the ESCs, at full throttle?")
    connection = session.connection
    low, high = (read_parameter(connection, name).number for name in ("PWM_DISARMED", "PWM_MAX"))
    told = None
    with _stopped_on_error(session):
        _set_up(session, dialect.TERCEL_ESC_STEP_CALIBRATE)
        while True:
            stage = session.read().esc_stage
            # This comes second, since its refusal is what tells a failure from the end.
            _set_up(session, dialect.TERCEL_ESC_STEP_CONTINUE)
            if stage == dialect.TERCEL_ESC_STAGE_OFF:
                break
            if stage == dialect.TERCEL_ESC_STAGE_ASK:
                _confirm_no_power(session)
            if stage != told and stage in _INSTRUCTIONS:
                session.owner.tell(f"{_INSTRUCTIONS[stage]}.")
            told = stage
            connection.pause(_ASK_EVERY_S)
    if told != dialect.TERCEL_ESC_STAGE_LOW:
        raise CalibrationError("The board restarted. Power it by USB, and calibrate again.")
    summary = f"they were sent end points of {low:.0f} and {high:.0f} us"
    return Fit({"PWM_MIN": PARAMETERS["PWM_MIN"].default}, summary)


def measure_idle(session: Session) -> Fit:
    """Finds the least width that starts every motor from rest, by halving the range."""
    _prepare(session, "Find the idle, by turning all the motors slowly?")
    session.connection.pause(_ARMING_S)
    still, turning = -1, len(_WIDTHS_US)
    while turning - still > 1:
        middle = (still + turning) // 2
        if _all_turn(session, _WIDTHS_US[middle]):
            turning = middle
        else:
            still = middle
    if turning == len(_WIDTHS_US):
        raise CalibrationError(
            f"A motor is still at {_WIDTHS_US[-1]} us. Check its wires and PWM_PORT, and then "
            "run `tercel calibrate PORT escs`."
        )
    width = _WIDTHS_US[turning]
    idle = width + _MARGIN_US
    return Fit({"PWM_MIN": idle}, f"every motor turns from {width} us, so PWM_MIN is {idle}")


def _confirm_no_power(session: Session) -> None:
    if not session.owner.confirm("Did all the motors stay still?"):
        raise CalibrationError(
            "The ESCs still have power, though the board measures none. Unplug every battery "
            "itself, leave the power module's lead in the board, and calibrate again."
        )
    _set_up(session, dialect.TERCEL_ESC_STEP_NONE_TURNED)


def _all_turn(session: Session, width: int) -> bool:
    session.owner.tell(f"Watch the motors, at {width} us.")
    with _stopped_on_error(session):
        _set_up(session, dialect.TERCEL_ESC_STEP_TURN, width, SPIN_S)
        session.connection.pause(SPIN_S)
    return session.owner.confirm("Did every motor start, and keep turning smoothly?")


def _prepare(session: Session, question: str) -> None:
    if not read_parameter(session.connection, "AF_ROTORS").number:
        raise CalibrationError("No airframe is loaded. Run `tercel params airframe` first.")
    if read_parameter(session.connection, "ESC_PROTOCOL").number:
        raise CalibrationError("DShot needs no calibration. If a motor stalls, raise ESC_IDLE.")
    if not session.owner.confirm(f"{question} Say yes only if ALL PROPELLERS ARE OFF."):
        raise CalibrationError(
            "The propellers were not confirmed to be off. Take them off, and answer at a terminal."
        )
    if session.read().battery_voltage < _BATTERY_V:
        session.owner.tell("Plug the battery in.")
        if all(reading.battery_voltage < _BATTERY_V for reading in session.watch()):
            raise CalibrationError(
                "The board measures no battery, so it cannot tell when the ESCs have power. "
                "Connect the battery through an analogue power module."
            )
    if not session.release_safety():
        raise CalibrationError("The safety switch was not pressed. With none, set SAFETY_SWITCH=0.")


def _set_up(session: Session, step: int, width: int = 0, seconds: float = 0.0) -> None:
    run_command(session.connection, dialect.MAV_CMD_TERCEL_SET_UP_ESCS, step, width, seconds, 1)


@contextmanager
def _stopped_on_error(session: Session) -> Iterator[None]:
    try:
        yield
    except BaseException:
        # If this fails too, the firmware still stops by itself.
        with uninterrupted(), suppress(TercelError):
            stop_motor(session.connection)
        raise
