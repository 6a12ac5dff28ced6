"""Whether each motor is where the airframe has it, and turns the right way."""

import math
from collections.abc import Iterator
from contextlib import suppress

from tercel.core.errors import TercelError
from tercel.core.interrupts import uninterrupted
from tercel.doctor.powerup.probe import STUCK_HIGH, Probe, Pulse
from tercel.doctor.powerup.session import Check, Session, verdict
from tercel.link.hardware import spin_motor, stop_motor
from tercel.link.parameters import read_parameter

MAX_PERCENT = 20
SECONDS = 2.0
_LEAST_WIDTH_US = 1000
_SETTLE_S = 0.05
_WIDTH_TOLERANCE_US = 12
_PERIOD_US = 2500
_PERIOD_TOLERANCE_US = 50
_BEARINGS = (
    "front",
    "front right",
    "right",
    "rear right",
    "rear",
    "rear left",
    "left",
    "front left",
)


def _describe(session: Session, motor: int) -> tuple[str, str]:
    """Where the rotor is, and which way it turns."""
    forward, right, yaw = (
        read_parameter(session.connection, f"AF_ROTOR_{axis}_{motor}").number
        for axis in ("X", "Y", "YAW")
    )
    bearing = math.degrees(math.atan2(right, forward))
    place = _BEARINGS[round(bearing / 45) % 8]
    # Near the border between two directions, two rotors could get the same name.
    if abs((bearing + 22.5) % 45 - 22.5) > 18:
        place += f" ({abs(bearing):.0f} deg from the nose)"
    return place, "anticlockwise" if yaw > 0 else "clockwise"


def _mismatch(pulse: Pulse, wanted: int) -> str | None:
    if pulse.width_us == STUCK_HIGH:
        return "is stuck high"
    if abs(pulse.width_us - wanted) > _WIDTH_TOLERANCE_US:
        return f"has {pulse.width_us} us instead of {wanted}"
    if wanted and abs(pulse.period_us - _PERIOD_US) > _PERIOD_TOLERANCE_US:
        return f"repeats every {pulse.period_us} us instead of {_PERIOD_US}"
    return None


def _check_pins(name: str, probe: Probe, widths: list[int]) -> Check:
    pulses = probe.measure()
    faults = []
    for number, (pulse, wanted) in enumerate(zip(pulses, widths, strict=True), 1):
        if fault := _mismatch(pulse, wanted):
            faults.append(f"probe pin Y{number} {fault}")
    measured = " ".join(str(pulse.width_us) for pulse in pulses) + " us"
    return verdict(name, not faults, "; ".join(faults) or measured, "Check the wires and PWM_PORT.")


def _idle_percent(session: Session) -> float:
    """The command of an armed motor at its slowest, so that a motor that passes turns then too."""
    load, curve = (
        read_parameter(session.connection, f"AF_THRUST_{name}").number for name in ("IDLE", "CURVE")
    )
    linear = 1 - curve
    command = 2 * load / (linear + math.sqrt(linear**2 + 4 * curve * load)) if load else 0.0
    return min(100 * command, MAX_PERCENT)


def _test(session: Session, motor: int, probe: Probe | None) -> Iterator[Check]:
    name = f"Motor {motor}"
    place, direction = _describe(session, motor)
    if not session.owner.confirm(
        f"Spin motor {motor}? It should be {place}, and turn {direction}."
    ):
        yield Check(name, "skipped", "not asked for")
        return
    resting = session.read().widths
    percent = _idle_percent(session)
    pins = []
    ends = session.connection.clock() + SECONDS
    try:
        spin_motor(session.connection, motor, percent, SECONDS, propellers_off=True)
        session.connection.pause(_SETTLE_S)
        if probe:
            pins.append(_check_pins(f"{name} pulses", probe, session.read().widths))
        session.connection.pause(ends + 4 * _SETTLE_S - session.connection.clock())
    except BaseException:
        # If this fails too, the firmware still stops the motor after SECONDS.
        with uninterrupted(), suppress(TercelError):
            stop_motor(session.connection)
        raise
    if probe:
        pins.append(_check_pins(f"{name} stop", probe, resting))
    yield from pins
    if not session.owner.confirm(f"Did one {place} motor turn, and no other?"):
        cure = (
            f"Plug the {place} motor into output {motor}. If none turned, plug the battery in and "
            "run `tercel calibrate PORT escs`, or on DShot raise ESC_IDLE."
        )
        yield Check(name, "failed", f"it is not {place}. {cure}")
    elif not session.owner.confirm(f"Did it turn {direction}, seen from above?"):
        yield Check(name, "failed", f"it must turn {direction}. Swap two of its three wires.")
    else:
        yield Check(name, "ok", f"{place}, {direction}")


def check_motors(session: Session, probe: Probe | None) -> Iterator[Check]:
    rotors = round(read_parameter(session.connection, "AF_ROTORS").number)
    if not rotors:
        yield Check("Motors", "failed", "no airframe is loaded. Run `tercel params airframe`.")
        return
    protocol, least = (
        read_parameter(session.connection, name).number for name in ("ESC_PROTOCOL", "PWM_MIN")
    )
    if not protocol and least < _LEAST_WIDTH_US:
        yield Check("ESCs", "note", "it does not arm before `tercel calibrate PORT escs`")
    if not session.owner.confirm("Check the motors? Say yes only if ALL PROPELLERS ARE OFF."):
        yield Check("Motors", "skipped", "the propellers were not confirmed to be off")
        return
    if session.read().safety_on:
        if not session.release_safety():
            cure = "If there is no switch, set SAFETY_SWITCH to 0."
            yield Check("Safety switch", "failed", f"no press was seen. {cure}")
            return
        yield Check("Safety switch", "ok", "released")
    reading = session.read()
    if reading.objection:
        yield Check("Motors", "failed", f"the board objects: {reading.objection}")
        return
    if probe and protocol:
        yield Check("Pulses at rest", "note", "the probe cannot measure DShot")
        probe = None
    if probe:
        yield _check_pins("Pulses at rest", probe, reading.widths)
    for motor in range(1, rotors + 1):
        yield from _test(session, motor, probe)
