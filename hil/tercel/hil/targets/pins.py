"""`--feed pins`: an emulated Pixhawk flies as it would outdoors, with no HIL.

The plant moves the models of its chips, and the pulses on its motor pins turn the rotors. The
setpoints reach it as a companion computer's would, in offboard mode.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from unicorn import UC_HOOK_CODE, Uc, arm_const

from tercel.built import dialect
from tercel.core.configuration import Configuration
from tercel.core.errors import InputError, TercelError
from tercel.core.table import ENUMS, INPUT, OUTPUT, PARAMETERS
from tercel.hil.emulator.attached.pixhawk import PIXHAWKS, Pixhawk
from tercel.hil.emulator.attached.surroundings import Fix
from tercel.hil.emulator.core_log import core_log
from tercel.hil.scenario import Scenario
from tercel.hil.targets import Target
from tercel.link.connection import Connection
from tercel.link.identity import is_armed
from tercel.link.parameters import REAL32, set_parameters
from tercel.link.tlog import TlogWriter

TICK_RATE = 1000
PULSE_RATE = 400
LEAD_IN_S = 12.0
"""From power-up to the scenario's start: to align, arm, take off and climb."""

_SETPOINT_EVERY, _REQUEST_EVERY, _SILENCE = 10, 250, 100  # ticks
_SAVE_S = 0.4
_CELLS = 4
_FRESH = ENUMS["fresh"]
_STEP = {name: 2.0**-field.q for name, field in INPUT.fields.items()}
_FULL_COMMAND = 2 ** OUTPUT.fields["motors"].q
_OFFBOARD = 6 << 16  # as PX4 numbers it
_ONLY_ATTITUDE = 0b111  # ignore the three body rates

# The other feed has no fence and no limits on a path, so these must not reshape the scenario.
_UNHINDERED = {"FENCE_RADIUS": 0.0, "FENCE_HEIGHT": 0.0} | {
    name: PARAMETERS[name].maximum
    for name in ("NAV_SPEED_MAX", "NAV_ACCEL", "NAV_JERK", "NAV_TURN_RATE", "OFFB_TILT_MAX")
}


def fit_scenario(
    scenario: Scenario, target: str, estimator: str | None, free_running: bool
) -> Scenario:
    """The scenario on the onboard estimator, or the reason why it cannot fly on the pins."""
    if target not in PIXHAWKS:
        raise InputError(f"--feed pins needs an emulated Pixhawk: use {', '.join(PIXHAWKS)}.")
    if free_running:
        raise InputError("--feed pins runs in virtual time. Leave out --free-running.")
    if estimator not in (None, "onboard"):
        raise InputError("--feed pins flies on the onboard estimator. Leave out --estimator.")
    if scenario.loop_rate != TICK_RATE:
        raise InputError(f"A board on its own clock ticks at {TICK_RATE} Hz. Use that loop_rate.")
    if any(scenario.start.upset) or any(scenario.start.rates):
        raise InputError("--feed pins takes off by itself, so the scenario cannot start upset.")
    if any(fault.silences_imu for fault in scenario.navigation.faults):
        raise InputError("--feed pins cannot silence the IMU from a scenario. Use --feed link.")
    return scenario.changed(estimator="onboard")


class _Senses:
    """Hands the plant's samples to the chips."""

    def __init__(self, board: Pixhawk) -> None:
        self._board = board
        self._ages = {"compass": 0, "barometer": 0}
        board.gps.keeps_time = False

    def apply(self, record: np.void) -> None:
        board, world, fresh = self._board, self._board.surroundings, int(record["fresh"])
        world.rates = (record["gyro"] * _STEP["gyro"]).tolist()
        world.specific_force = (record["accelerometer"] * _STEP["accelerometer"]).tolist()
        if fresh & _FRESH["compass"]:
            world.magnetic_field = (record["compass"] * _STEP["compass"]).tolist()
        if fresh & _FRESH["barometer"]:
            world.pressure = float(record["pressure"]) * _STEP["pressure"]
        for name, part in (("compass", board.compass), ("barometer", board.barometer)):
            self._ages[name] = 0 if fresh & _FRESH[name] else self._ages[name] + 1
            part.present = self._ages[name] < _SILENCE
        if fresh & _FRESH["gps"]:
            latitude, longitude = (record["gps_coordinates"] / 1e7).tolist()
            velocity, accuracy = (record[f"gps_{n}"] / 1e3 for n in ("velocity", "accuracy"))
            altitude = float(record["gps_altitude"]) / 1e3
            world.fix = Fix(latitude, longitude, altitude, velocity.tolist(), accuracy.tolist())
            board.gps.send_solution()


class _Companion:
    """Asks for offboard mode and arming until it has them, and streams the setpoints."""

    def __init__(self, link: Connection, scenario: Scenario) -> None:
        self._link, self._centre = link, list(scenario.mission.centre)
        airframe = scenario.airframe
        self._hover = airframe.weight / (len(airframe.geometry) * airframe.motors.thrust_max)

    def ask_to_fly(self, excitation: float) -> None:
        send, target = self._link.mav.command_long_send, self._link.target
        if excitation:  # No board keeps it through a power cycle.
            self._link.mav.param_set_send(*target, b"EXCITE_ACCEL", excitation, REAL32)
        custom, offboard = dialect.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, _OFFBOARD
        send(*target, dialect.MAV_CMD_DO_SET_MODE, 0, custom, offboard, *[0] * 5)
        send(*target, dialect.MAV_CMD_COMPONENT_ARM_DISARM, 0, 1, *[0] * 6)

    def steer(self, record: np.void, started: bool) -> None:
        def asked(name: str) -> Any:
            return (record[f"setpoint_{name}"] * _STEP[f"setpoint_{name}"]).tolist()

        mav, to = self._link.mav, (0, *self._link.target)
        by_attitude = record["setpoint_kind"] == ENUMS["setpoint_kind"]["attitude"]
        if by_attitude and started:
            thrust = min(asked("thrust") * self._hover, 1.0)
            mav.set_attitude_target_send(*to, _ONLY_ATTITUDE, asked("attitude"), 0, 0, 0, thrust)
            return
        position = self._centre if by_attitude else asked("position")
        motion = asked("velocity") + asked("acceleration") if started else [0.0] * 6
        turn = asked("yaw"), asked("yaw_rate") * started
        frame = dialect.MAV_FRAME_LOCAL_NED
        mav.set_position_target_local_ned_send(*to, frame, 0, *position, *motion, *turn)


class PinsTarget:
    """Its first tick is the board's first after power-up."""

    def __init__(
        self, name: str, scenario: Scenario, configuration: Configuration, log: TlogWriter | None
    ) -> None:
        parameters = configuration.parameters
        board = self.board = Pixhawk(name, configuration.image(name), powered=False)
        self._output_span = slice(0)
        tick = board.chip.image.symbol("tc_flight_tick") & ~1
        self._hook = board.chip.processor.engine.hook_add(
            UC_HOOK_CODE, self._find, None, tick, tick
        )
        board.power_cycle()
        self._link = Connection(board.serial, log, lambda: board.now)
        self._link.wait_for_vehicle()
        self._store(configuration)

        self._excitation = parameters["EXCITE_ACCEL"]
        self._on_aux = bool(parameters["PWM_PORT"])
        self._least, self._span = (
            parameters["PWM_MIN"],
            parameters["PWM_MAX"] - parameters["PWM_MIN"],
        )
        self._senses, self._companion = _Senses(board), _Companion(self._link, scenario)
        self._motors = np.zeros(OUTPUT.fields["motors"].count, np.int32)
        self._ticks, self._lead_in = 0, round(LEAD_IN_S * TICK_RATE)
        # The firmware then ticks just after each new sample, as it does on the other feed.
        self._began = board.now + 0.95 / TICK_RATE
        board.serial.timeout = 0

    def _find(self, engine: Uc, *_: object) -> None:
        """The rig watches the tick's output record, as a debugger would, to score the flight."""
        start = engine.reg_read(arm_const.UC_ARM_REG_R2) - self.board.facts.ram_address
        self._output_span = slice(start, start + OUTPUT.dtype.itemsize)
        engine.hook_del(self._hook)

    def _store(self, configuration: Configuration) -> None:
        """Through the board's flash and a power cycle, as an owner would."""
        changed = {
            n: x
            for n, x in configuration.parameters.items()
            if n not in PARAMETERS or np.float32(x) != np.float32(PARAMETERS[n].default)
        }
        stored = {"BAT_CELLS": _CELLS} | _UNHINDERED | changed
        set_parameters(self._link, stored, dict.fromkeys(stored, REAL32))
        self.configuration = configuration.changed(stored | {"EXCITE_ACCEL": 0})
        """What the board starts with."""
        self.board.run(_SAVE_S)
        self.board.power_cycle()
        self.board.serial.reset_input_buffer()

    def tick(self, record: np.void) -> np.void:
        board, number = self.board, self._ticks
        self._senses.apply(record)
        if number % _SETPOINT_EVERY == 0:
            self._converse(record)
        self._ticks += 1
        board.run(self._began + self._ticks / TICK_RATE - board.now)

        # A speed controller learns of a new width only with the next pulse.
        if number * PULSE_RATE // TICK_RATE != self._ticks * PULSE_RATE // TICK_RATE:
            widths = board.aux_widths() if self._on_aux else board.io.widths()
            shares = [min(max((width - self._least) / self._span, 0), 1) for width in widths]
            self._motors[: len(widths)] = [share * _FULL_COMMAND for share in shares]
        memory = board.chip.processor.ram[self._output_span]
        output = np.frombuffer(bytearray(memory), OUTPUT.dtype)[0]
        output["motors"] = self._motors
        return output

    def _converse(self, record: np.void) -> None:
        link, number = self._link, self._ticks
        link.poll()
        self._companion.steer(record, started=number >= self._lead_in)
        armed = is_armed(link)
        if number == self._lead_in:
            if not armed:
                reason = link.texts[-1] if link.texts else "it gave no reason"
                raise TercelError(f"The board was not armed after {LEAD_IN_S:g} s: {reason}.")
            self.board.watch("tc_attitude_step")
        elif not armed and number < self._lead_in and number % _REQUEST_EVERY == 0:
            if not self.board.io.safety_off:
                self.board.io.hold_safety_switch()
            self._companion.ask_to_fly(self._excitation)

    def figures(self) -> dict[str, Any]:
        counted = self.board.instructions
        return {
            "law_instructions_max": counted.watched_max,
            "tick_instructions_max": counted.tick_max,
        }


@contextmanager
def open_pins_target(
    name: str,
    scenario: Scenario,
    configuration: Configuration,
    tlog: Path | None,
    core_ulg: Path | None = None,
) -> Iterator[Target]:
    with ExitStack() as stack:
        log = stack.enter_context(TlogWriter(tlog, buffered=True)) if tlog else None
        target = PinsTarget(name, scenario, configuration, log)
        if core_ulg:
            chip = target.board.chip
            stack.enter_context(core_log(core_ulg, chip, target.configuration, booting=True))
        yield target
