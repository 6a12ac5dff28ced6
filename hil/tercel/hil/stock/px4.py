"""PX4's simulator build: how it is started and set up, and its modes."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from math import atan2, degrees, nan
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import numpy as np

from tercel.built import dialect
from tercel.core.errors import InputError, TercelError
from tercel.hil.plant.battery import CELLS
from tercel.hil.rig.autopilot import Refusal
from tercel.hil.scenario import Scenario
from tercel.hil.stock import px4_simulator
from tercel.hil.stock.autopilot import CHANNEL, RETURN, StockAutopilot
from tercel.hil.stock.joined import RATE
from tercel.hil.stock.px4_simulator import HilSensors, Px4Simulator
from tercel.hil.stock.sandbox import Network, Sandbox, claim
from tercel.link.commands import PX4_MODES, send_command
from tercel.link.sockets import LOOPBACK, UdpPort

_OUR_PORT, _ITS_PORT = 14540, 14580
"""Of its link for a companion computer. The one for a ground station is left to the user."""
_INSTANCES = range(100, 200)
"""PX4 keeps a lock and a socket in /tmp for each instance. Users count theirs from 0."""
_AUTOSTART = "10016"  # A quadcopter with the default gains, whose simulator is started separately.
_ADVICE = "Start PX4's simulator build with PX4_SYS_AUTOSTART=10016, or name it in TERCEL_PX4."
_NAMES = {numbers: name for name, numbers in PX4_MODES.items()}
_LOAD_DROP = 0.1  # V in a cell at full thrust: the default of BAT1_V_LOAD_DROP
_STICKS_SETTLE_S = 1.0
_AT_BOOT = {
    "SDLOG_MODE": -1,  # Its logger takes part in the lockstep, and allows no more than 250 Hz.
    "EKF2_MULTI_IMU": 0,
    "SENS_IMU_MODE": 1,
}


class Px4(StockAutopilot):
    NAME = "PX4"
    VARIABLE = "TERCEL_PX4"
    SPEEDS = dict.fromkeys(("MPC_XY_CRUISE", "MPC_TKO_SPEED", "MPC_LAND_SPEED"), 1.0)
    WARM_UP_S = 4
    PITCH_FORWARD = 1
    SETPOINT_LEAD_S = 0.01

    def start(self, program: Path | None, given: Mapping[str, float]) -> None:
        instance = _free_instance(self._stack) if program else 0
        network = self._launch(program, instance) if program else Network(self._stack, _ADVICE)
        self._ticks_per_sample = 2 if program else 4
        self._sensors = HilSensors(self.plant.scenario.navigation.compass.hard_iron)
        claim(network.datagram, _OUR_PORT)
        network.datagram.connect((LOOPBACK, _ITS_PORT))
        simulator = Px4Simulator(network, px4_simulator.PORT + instance, len(self.told.geometry))
        self._simulator = self._stack.enter_context(closing(simulator))
        self._connect(UdpPort(network.datagram, (LOOPBACK, _ITS_PORT)))
        self._require_our_clock()
        self._prepare(self._vehicle() | self._simulated() | dict(given), borrowed=not program)

    def _launch(self, program: Path, instance: int) -> Sandbox:
        data = program.parent.parent / "etc"
        if not data.is_dir():
            raise InputError(f"{data} is missing. Leave px4 in the folder that it was built in.")
        folder = Path(self._stack.enter_context(TemporaryDirectory(prefix="tercel-px4-")))
        # Its start-up script looks for these two on the path.
        lines = [f"param set {name} {value}\n" for name, value in _AT_BOOT.items()]
        (folder / "px4-rc.params").write_text("".join(lines))
        has_our_law = (program.parent / "px4-tercel").exists()
        (folder / "px4-rc.mavlink").write_text(
            f"mavlink start -u {_ITS_PORT} -o {_OUR_PORT} -r 400000 -m custom\n"
            f"mavlink stream -u {_ITS_PORT} -s HEARTBEAT -r 10\n" + "tercel start\n" * has_our_law
        )
        path = f"{folder}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
        command = [str(program), "-d", "-i", str(instance), "-w", str(folder), str(data)]
        variables = {"PATH": path, "PX4_SYS_AUTOSTART": _AUTOSTART}
        return Sandbox(self._stack, command, folder, variables)

    def _rotors(self) -> dict[str, float]:
        values: dict[str, float] = {"CA_ROTOR_COUNT": len(self.told.geometry)}
        for i, (x, y, spin) in enumerate(self.told.geometry):
            values[f"CA_ROTOR{i}_PX"] = x
            values[f"CA_ROTOR{i}_PY"] = y
            values[f"CA_ROTOR{i}_KM"] = spin * self.told.motors.torque_per_thrust
        return values

    def _vehicle(self) -> dict[str, float]:
        """What an owner enters from the airframe's file, and the transmitter's set-up."""
        throttle = self.throttle
        north, east, _ = self.plant.scenario.navigation.compass.field
        values = self._rotors() | {
            "THR_MDL_FAC": throttle.curve,
            "MPC_THR_HOVER": throttle.hover,
            "MPC_THR_MIN": min(0.12, throttle.hover / 3),
            "MPC_MANTHR_MIN": min(0.08, throttle.hover / 3),
            "EKF2_DECL_TYPE": 0,
            "EKF2_MAG_DECL": degrees(atan2(east, north)),
            "EKF2_GPS_DELAY": 500 * sum(self.plant.scenario.navigation.gps.delay),
            "EKF2_BARO_DELAY": 500 * sum(self.plant.scenario.navigation.barometer.delay),
            "COM_RC_IN_MODE": 0 if self.has_transmitter else 4,
        }
        if self.has_transmitter:
            maps = {stick.upper(): stick for stick in ("roll", "pitch", "throttle", "yaw")}
            maps |= {"FLTMODE": "mode", "KILL_SW": "kill", "RETURN_SW": "return", "ARM_SW": "arm"}
            values |= {f"RC_MAP_{name}": CHANNEL[control] for name, control in maps.items()}
            values |= {f"COM_FLTMODE{i}": mode for i, mode in enumerate((8, 8, 1, 1, 2, 2), 1)}
            values["RC_CHAN_CNT"] = len(CHANNEL)
        return values

    def _simulated(self) -> dict[str, float]:
        outputs = {f"PWM_MAIN_FUNC{i + 1}": 101 + i for i in range(len(self.told.geometry))}
        return outputs | {"BAT1_N_CELLS": CELLS, "SIM_BAT_DRAIN": 1, "BAT1_V_LOAD_DROP": 0}

    def _simulator_settings(self, cell: float) -> dict[str, float]:
        """Its simulated battery falls to a share of the way from 3.6 to 4.05 V, and no lower.

        Its allowance for the load would then hide an empty one, so that is made here instead.
        """
        cell += _LOAD_DROP * self.throttle.hover
        return {"SIM_BAT_MIN_PCT": min(max(100 * (cell - 3.6) / 0.45, 0), 100)}

    def _exchange(self, record: np.void) -> Sequence[float] | None:
        micros = self.ticks * 1_000_000 // RATE
        self._sensors.add(record, micros)
        if self.ticks % self._ticks_per_sample:
            return None
        throttles = self._simulator.exchange(self._sensors.frames(micros), micros)
        if not self._simulator.in_step and self._has_stopped():
            throttles = [0.0] * len(throttles)
        return self._commands(throttles)

    def _has_stopped(self) -> bool:
        """With its rate loop off it sends no throttles, so only its heartbeat says so."""
        heartbeat = self.station.latest("HEARTBEAT")
        return bool(heartbeat) and heartbeat.system_status == dialect.MAV_STATE_FLIGHT_TERMINATION

    def _commands(self, throttles: Sequence[float]) -> Sequence[float]:
        """Its simulator interface has no idle, and gives the same 0 for a motor that must stop."""
        idle = self.throttle.idle if any(throttles) else 0.0
        return [idle + (1 - idle) * each for each in throttles]

    def _mode(self, custom: int) -> str:
        mode = _NAMES.get((custom >> 16 & 0xFF, custom >> 24), f"mode {custom:#x}")
        if mode == "return" and self._flew_mission:  # It leaves the mission to fly such an item.
            ahead = self._mission[self._items_reached :]
            if ahead and ahead[0].command == RETURN:
                return "mission"
        return mode

    def set_faults(self, scenario: Scenario) -> Refusal:
        sags = scenario.faults.battery_sag != self.plant.scenario.faults.battery_sag
        if sags and not self.state.armed:
            return "PX4's simulated battery is always full while it is disarmed"
        return super().set_faults(scenario)

    def _enter(self, mode: str) -> Refusal:
        if mode not in PX4_MODES:
            return f"PX4 has no mode {mode}"
        custom = dialect.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
        return self.command(dialect.MAV_CMD_DO_SET_MODE, custom, *PX4_MODES[mode])

    def take_off(self, height: float) -> Refusal:
        own = self.station.latest("GPS_GLOBAL_ORIGIN")
        if not own:
            return "it has no position"
        if self.has_transmitter:  # A stick that has just moved would take the vehicle over.
            self.advance(_STICKS_SETTLE_S)
        altitude = own.altitude / 1000 - self.state.position[2] + height
        return self.command(dialect.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, nan, nan, nan, altitude)

    def commission(self) -> Refusal:
        self.commissioned = None
        refusal = self.set_parameters({"MC_AT_APPLY": 2, "MC_AT_START": 1})  # 2: in the air
        self._tuning = not refusal
        self._next_question = self.uptime + 1
        return refusal

    def advance(self, seconds: float) -> None:
        super().advance(seconds)
        if self._tuning and self.uptime >= self._next_question:
            self._next_question = self.uptime + 0.5
            self._ask_about_tuning()

    def _ask_about_tuning(self) -> None:
        """It tells only when asked, and a question after the end would start it again."""
        link, command = self.link, dialect.MAV_CMD_DO_AUTOTUNE_ENABLE
        send_command(link, command, (1,), attempt=0)
        answer = link.receive("COMMAND_ACK", 0.2, lambda ack: ack.command == command)
        if answer and answer.result != dialect.MAV_RESULT_IN_PROGRESS:
            self._end_tuning(answer.result == dialect.MAV_RESULT_ACCEPTED)


def _free_instance(stack: ExitStack) -> int:
    import fcntl  # Windows has none, and can still fly a PX4 that the user starts.

    for instance in _INSTANCES:
        with ExitStack() as attempt, suppress(OSError):
            lock = attempt.enter_context(Path(gettempdir(), f"tercel-px4-{instance}").open("a"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            stack.push(attempt.pop_all())
            return instance
    raise TercelError(f"{len(_INSTANCES)} copies of PX4 are running. Wait for one to end.")
