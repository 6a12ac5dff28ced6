"""ArduCopter's simulator build: how it is started and set up, and its modes."""

import socket
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tercel.built import dialect
from tercel.files.plans import MissionItem
from tercel.hil.plant.battery import CELLS
from tercel.hil.rig.autopilot import Refusal
from tercel.hil.scenario import Scenario
from tercel.hil.stock.ardupilot_simulator import JsonSensors, JsonSimulator
from tercel.hil.stock.autopilot import CHANNEL, StockAutopilot
from tercel.hil.stock.joined import RATE
from tercel.hil.stock.rotors import arducopter_frame
from tercel.hil.stock.sandbox import Network, Sandbox
from tercel.hil.stock.sensors import FRESH, gps_fix
from tercel.link.sockets import LOOPBACK, SocketPort
from tercel.link.transmitter import AT_REST

_MAVLINK_PORT = 5760
_ADVICE = "Start `arducopter --model JSON`, or name it in TERCEL_ARDUCOPTER."
_GUIDED = 4
_MODES = {
    "stabilized": 0,
    "acro": 1,
    "altitude": 2,
    "mission": 3,
    "position": 5,
    "return": 6,
    "land": 9,
    "autotune": 15,
    "poshold": 16,
    "brake": 17,
}
_NAMES = {number: name for name, number in _MODES.items()}
_SWITCH_OPTIONS = {"kill": 31, "return": 4, "land": 18, "arm": 153}
_AUX_FUNCTION, _TEST_TUNED_GAINS, _HIGH = 218, 180, 2
_CENTRED = AT_REST | {"throttle": 0.0}
_SILENCERS = dict.fromkeys(("SIM_BARO_DISABLE", "SIM_BAR2_DISABLE"), "barometer") | {
    f"SIM_MAG{i}_FAIL": "compass" for i in (1, 2, 3)
}
_GPS_WEEK = 2400
_ARRIVED = 0.3  # m below the height of a take-off
# Its own simulated sensors add nothing to the plant's errors, and count as calibrated.
_SIMULATED = {
    "GPS1_TYPE": 14,  # MAVLink
    "SIM_GPS_TYPE": 0,
    "SIM_RATE_HZ": RATE,
    "SIM_BARO_RND": 0,
    "SIM_DRIFT_SPEED": 0,
    "SIM_RC_FAIL": 1,  # The only transmitter is the one whose sticks come over MAVLink.
    "RC_OVERRIDE_TIME": 0.1,
    "COMPASS_USE2": 0,
    "COMPASS_USE3": 0,
    **{f"{name}_{axis}": 5 for name in ("COMPASS_OFS", "SIM_MAG1_OFS") for axis in "XYZ"},
}
# These need a reboot. Copies of one sensor would cost time, and add nothing.
_AT_BOOT = {
    "BATT_MONITOR": 4,
    "SIM_IMU_COUNT": 1,
    "SIM_BARO_COUNT": 1,
    "EK3_IMU_MASK": 1,
    "LOG_BACKEND_TYPE": 0,
    **{f"INS_ACC2{name}_{axis}": 0 for name in ("OFFS", "SCAL") for axis in "XYZ"},
}


class ArduCopter(StockAutopilot):
    """Its guided mode is `takeoff`, `hold` or `offboard`, after what it was last asked to do."""

    NAME = "ArduCopter"
    VARIABLE = "TERCEL_ARDUCOPTER"
    SPEEDS = dict.fromkeys(("WPNAV_SPEED", "WPNAV_SPEED_UP", "LAND_SPEED"), 0.01)
    WARM_UP_S = 40
    PITCH_FORWARD = -1
    SETPOINT_LEAD_S = 0.0  # It carries each one forward itself.

    _guided = "hold"
    _summit = 0.0

    def start(self, program: Path | None, given: Mapping[str, float]) -> None:
        frame, self._order = arducopter_frame(self.told)
        values = self._vehicle(*frame) | _SIMULATED | (_AT_BOOT if program else {}) | dict(given)
        network = self._launch(program, values) if program else Network(self._stack, _ADVICE)
        self._sensors = JsonSensors(self.plant.scenario, self.plant.world)
        self._simulator = JsonSimulator(network)
        began = time.monotonic()
        while network.stream.connect_ex((LOOPBACK, _MAVLINK_PORT)):
            network.check(began)
            time.sleep(0.02)
        network.stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connect(SocketPort(network.stream))
        self._require_our_clock()
        self._prepare(values, borrowed=not program)

    def _launch(self, program: Path, values: Mapping[str, float]) -> Sandbox:
        folder = Path(self._stack.enter_context(TemporaryDirectory(prefix="tercel-arducopter-")))
        (folder / "defaults.parm").write_text("".join(f"{n} {x:.9g}\n" for n, x in values.items()))
        home = ",".join(map(str, (*self.plant.scenario.navigation.origin, 0)))
        command = [str(program), "--model", "JSON", "--home", home, "--defaults", "defaults.parm"]
        return Sandbox(self._stack, command, folder, {})

    def _vehicle(self, frame_class: int, frame_type: int) -> dict[str, float]:
        """What an owner enters from the airframe's file, and the transmitter's set-up."""
        throttle = self.throttle
        values: dict[str, float] = {
            "FRAME_CLASS": frame_class,
            "FRAME_TYPE": frame_type,
            "MOT_THST_EXPO": throttle.curve,
            "MOT_THST_HOVER": throttle.hover,
            "MOT_SPIN_ARM": throttle.idle,
            "MOT_SPIN_MIN": throttle.idle,
            "MOT_SPIN_MAX": 1,
            "MOT_PWM_MIN": 1000,
            "MOT_PWM_MAX": 2000,
            "GPS1_DELAY_MS": round(500 * sum(self.plant.scenario.navigation.gps.delay)),
            "FS_THR_ENABLE": int(self.has_transmitter),
            "AUTO_OPTIONS": 3,  # A mission may begin on the ground with the throttle closed.
        }
        values |= {
            f"RC{i}_{end}": x for i in range(1, 5) for end, x in (("MIN", 1000), ("MAX", 2000))
        }
        if self.has_transmitter:
            values |= {f"FLTMODE{i}": mode for i, mode in enumerate((0, 0, 2, 2, 5, 5), 1)}
            values |= {f"RC{CHANNEL[name]}_OPTION": x for name, x in _SWITCH_OPTIONS.items()}
        else:
            values["FLTMODE_CH"] = 0
        return values

    @classmethod
    def cannot_inject(cls, scenario: Scenario) -> Refusal:
        if any(fault.silences_imu for fault in scenario.navigation.faults):
            return "ArduCopter's simulator interface cannot leave the IMU out"
        return super().cannot_inject(scenario)

    def _simulator_settings(self, cell: float) -> dict[str, float]:
        """It samples its barometer and compass itself, so it must be told when they are silent."""
        silent = {
            fault.sensor
            for fault in self.plant.scenario.navigation.faults
            if fault.effect == "silent"
            and not fault.axis
            and 0 <= self.time - fault.at < fault.lasts
        }
        switches = {name: float(sensor in silent) for name, sensor in _SILENCERS.items()}
        return switches | {"SIM_BATT_VOLTAGE": CELLS * cell}

    def _exchange(self, record: np.void) -> Sequence[float]:
        if self._ready and record["fresh"] & FRESH["gps"]:
            self._send_gps(record)
        line = self._sensors.line(record, self.plant.world, self.ticks * 1_000_000 // RATE)
        widths = self._simulator.exchange(line)
        return [min(max(widths[motor] / 1000 - 1, 0), 1) for motor in self._order]

    def _send_gps(self, record: np.void) -> None:
        fix = gps_fix(record)
        across, upward, speed = fix.accuracy
        clock = 1000 * self.ticks, 0, 0, self.ticks, _GPS_WEEK
        place = fix.latitude, fix.longitude, fix.altitude
        self.station.link.mav.gps_input_send(
            *clock, fix.kind, *place, 1, 1, *fix.velocity, speed, across, upward, fix.satellites
        )

    def _mode(self, custom: int) -> str:
        return self._guided if custom == _GUIDED else _NAMES.get(custom, f"mode {custom}")

    def _enter(self, mode: str) -> Refusal:
        if mode in ("hold", "offboard"):
            was, self._guided = self.state.mode, mode
            if was == "offboard" and mode == "hold":
                return self.follow(velocity=(0, 0, 0))
        elif mode not in _MODES:
            return f"ArduCopter has no mode {mode}"
        custom = dialect.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
        return self.command(dialect.MAV_CMD_DO_SET_MODE, custom, _MODES.get(mode, _GUIDED))

    def arm(self) -> Refusal:
        return (None if self.has_transmitter else self.set_mode("hold")) or super().arm()

    def take_off(self, height: float) -> Refusal:
        self._summit = self.state.position[2] - height
        refusal = self.set_mode("hold")
        refusal = refusal or self.command(dialect.MAV_CMD_NAV_TAKEOFF, *[0] * 6, height)
        self._guided = "hold" if refusal else "takeoff"
        return refusal

    def go_to(self, place: Sequence[float]) -> Refusal:
        self._guided = "hold"
        return super().go_to(place)

    def upload(self, name: str, items: Sequence[MissionItem]) -> Refusal:
        if name == "fence":
            return super().upload(name, items) or self.set_parameters({"FENCE_ENABLE": bool(items)})
        home = MissionItem(dialect.MAV_CMD_NAV_WAYPOINT, dialect.MAV_FRAME_GLOBAL, param4=0)
        return super().upload(name, [home, *items])

    def transmit(self, controls: Mapping[str, float] | None) -> None:
        super().transmit(_CENTRED if self._tuning and not self.has_transmitter else controls)

    def commission(self) -> Refusal:
        """Its autotune holds its place if it begins in loiter, under centred sticks."""
        self.commissioned = None
        self._tuning = True
        if not self.has_transmitter:
            self.transmit(None)
        self.advance(1)
        refusal = self.set_mode("position") or self.set_mode("autotune")
        self._tuning = not refusal
        return refusal

    def advance(self, seconds: float) -> None:
        super().advance(seconds)
        if self._guided == "takeoff" and self.state.position[2] < self._summit + _ARRIVED:
            self._guided = "hold"
        texts = {event.text for event in self.station.events} if self._tuning else set()
        if texts & {"AutoTune: Success", "AutoTune: Failed"}:
            self._end_tuning("AutoTune: Success" in texts)
            self.set_mode("hold")  # That puts the old gains back.
            if self.commissioned:
                self.command(_AUX_FUNCTION, _TEST_TUNED_GAINS, _HIGH)
