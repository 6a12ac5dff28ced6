"""Nothing that Tercel starts can reach the network, and no real vehicle is flown by mistake."""

import json
import os
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from pymavlink.dialects.v20 import all as mavlink
from support.pseudo_terminal import served
from support.stock_vehicle import StockPort, StockVehicle

import tercel
from tercel.core.errors import InputError, VehicleError
from tercel.hil.plant import Plant
from tercel.hil.rig.autopilot import Setup
from tercel.hil.scenario import load_scenario, on_the_ground
from tercel.hil.stock.px4 import Px4
from tercel.hil.stock.sandbox import Sandbox
from tercel.link.errors import LinkError, RefusedError

_LOOKS_AROUND = """
import json, socket
with socket.socket(type=socket.SOCK_DGRAM) as own:
    own.bind(("", 0))
    own.settimeout(0.05)
    while True:
        for port in {ports}:
            own.sendto(json.dumps(socket.if_nameindex()).encode(), ("127.0.0.1", port))
        try:
            own.recv(1)
        except TimeoutError:
            pass
"""


def running_in(folder):
    return [each for each in Path("/proc").glob("*/cwd") if os.path.realpath(each) == str(folder)]


def test_a_started_autopilot_reaches_only_tercel_and_ends_with_it(program, tmp_path):
    program("unshare")
    with socket.socket(type=socket.SOCK_DGRAM) as station:
        station.bind(("127.0.0.1", 0))
        station.setblocking(False)
        script = _LOOKS_AROUND.format(ports=(station.getsockname()[1], 9002))
        with ExitStack() as stack:
            inside = Sandbox(stack, [sys.executable, "-c", script], tmp_path, {}).datagram
            inside.bind(("127.0.0.1", 9002))
            inside.settimeout(60)
            interfaces = [name for _, name in json.loads(inside.recv(1000))]
            assert "lo" in interfaces and not any(name.startswith("e") for name in interfaces)
            assert running_in(tmp_path)
        with pytest.raises(BlockingIOError):
            station.recv(1)
    assert not running_in(tmp_path)


def test_a_program_that_is_no_autopilot_is_reported_in_its_own_words(program, monkeypatch):
    program("unshare")
    monkeypatch.setenv("TERCEL_ARDUCOPTER", program("ls"))
    with pytest.raises(LinkError, match=r"The autopilot ended.*--model"):
        tercel.Vehicle("ardupilot")
    monkeypatch.setenv("TERCEL_ARDUCOPTER", __file__)
    with pytest.raises(InputError, match="is no program"):
        tercel.Vehicle("ardupilot")


class Px4StandIn(StockVehicle):
    """It has the X500's rotors, and in HITL answers each HIL_SENSOR with fixed throttles."""

    def __init__(self, hitl=True, clock_ahead=0.0):
        super().__init__()
        self.hitl, self.clock_ahead = hitl, clock_ahead
        self.commands, self.sensor_times = [], []
        self.values = dict.fromkeys(("MPC_XY_CRUISE", "MPC_TKO_SPEED", "MPC_LAND_SPEED"), 1.0)
        for i, signs in enumerate([(1, 1, 1), (-1, -1, 1), (1, -1, -1), (-1, 1, -1)]):
            names = [f"CA_ROTOR{i}_{name}" for name in ("PX", "PY", "KM")]
            self.values |= dict(zip(names, map(float, signs), strict=True))
        self.kinds = dict.fromkeys(self.values, 9) | {"CA_ROTOR_COUNT": 6}
        self.values["CA_ROTOR_COUNT"] = 4

    def run(self, seconds):
        self._next_heartbeat = float("inf")
        self._send_heartbeat()
        return super().run(seconds)

    def _send_heartbeat(self):
        self.mav.heartbeat_send(2, 12, 1 | 128 * self.armed | 32 * self.hitl, 0x03040000, 3)

    def _on_timesync(self, message):
        self.mav.timesync_send(round(1e9 * (self.now + self.clock_ahead)) + 1, message.ts1)

    def _on_hil_sensor(self, message):
        self.sensor_times.append(message.time_usec)
        self.mav.hil_actuator_controls_send(0, [0.3] * 16, 128 * self.armed, 0)

    def _on_command_long(self, message):
        if (message.command, message.param1) == (512, mavlink.MAVLINK_MSG_ID_AUTOPILOT_VERSION):
            return super()._on_command_long(message)
        if message.command == mavlink.MAV_CMD_REQUEST_MESSAGE:
            self._send_heartbeat()
            return self.mav.extended_sys_state_send(0, 1)
        self.commands.append(message.command)
        if message.command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
            self.armed = bool(message.param1)
        return self.mav.command_ack_send(message.command, mavlink.MAV_RESULT_ACCEPTED)


@pytest.mark.parametrize("ahead", [0, 100])
def test_a_vehicle_on_the_simulator_s_port_must_keep_the_plant_s_time(ahead):
    vehicle = Px4StandIn(clock_ahead=ahead)
    port = StockPort(vehicle)
    port.timeout, port.in_waiting = 0.02, 1  # It is read once in that time.

    class Joined(Px4):
        def _exchange(self, record):
            return None

    scenario = on_the_ground(None, "x500")
    with ExitStack() as stack:
        autopilot = Joined(Setup("px4", scenario), Plant(scenario), stack, None)
        autopilot._connect(port)
        if ahead:
            stack.enter_context(pytest.raises(LinkError, match="does not keep the plant's time"))
        autopilot._require_our_clock()
    assert not vehicle.commands and not vehicle.sets


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "airframe", "error", "words"),
    [
        ({"hitl": False}, "x500", RefusedError, "not in HITL"),
        ({"armed": True}, "x500", RefusedError, "is armed"),
        ({"values": {"CA_ROTOR1_KM": -1.0}}, "x500", InputError, "CA_ROTOR1_KM is -1"),
        ({}, "octo-10kg", InputError, "CA_ROTOR_COUNT is 4"),
    ],
)
def test_a_board_that_is_unfit_is_only_asked_questions(changes, airframe, error, words):
    board = Px4StandIn()
    vars(board).update(changes, values=board.values | changes.get("values", {}))
    with served(board.write, board.run) as port, pytest.raises(error, match=words):
        tercel.Vehicle(port, airframe=airframe)
    assert not (board.commands or board.sets or board.sensor_times)


@pytest.mark.slow
def test_a_board_in_hitl_turns_the_rotors_and_is_left_as_it_was_found():
    board = Px4StandIn()
    with (
        served(board.write, board.run) as port,
        tercel.Vehicle(port, airframe="x500", gains={"MPC_XY_CRUISE": 3}) as vehicle,
    ):
        assert board.values["MPC_XY_CRUISE"] == 3
        board.hitl = False  # As after a reboot with SYS_HITL cleared.
        with pytest.raises(VehicleError, match="not in HITL"):
            vehicle.arm(timeout=0)
        assert mavlink.MAV_CMD_COMPONENT_ARM_DISARM not in board.commands
        board.hitl = True
        vehicle.arm()
        vehicle.wait_until(lambda: vehicle.truth["rotor_speed"][:4].min() > 300, timeout=20)
    assert not board.armed and board.values["MPC_XY_CRUISE"] == 1
    assert board.sensor_times[:3] == [4000, 8000, 12000]


@pytest.mark.parametrize(
    ("changes", "options", "words"),
    [
        ({}, {"law": "indi"}, "its own controller"),
        ({}, {"estimator": "mocap"}, "no motion capture"),
        ({}, {"gains": {"MC_ROLL_P": float("nan")}}, "MC_ROLL_P"),
        ({"mission": {"kind": "steps"}}, {}, "only paths"),
        ({"mission": {"centre": (0, 0, -1)}}, {}, "2 to 100 m up"),
        ({"loop_rate": 500}, {}, "loop rates of its own"),
    ],
)
def test_what_a_stock_autopilot_cannot_fly_is_refused_before_it_is_awaited(changes, options, words):
    scenario = load_scenario("gusty-circle").changed(**changes)
    with pytest.raises(InputError, match=words):
        tercel.fly(scenario, target="px4", files=False, **options)


def test_a_study_needs_a_build_that_it_can_start(monkeypatch):
    monkeypatch.delenv("TERCEL_PX4", raising=False)
    with pytest.raises(InputError, match="Set TERCEL_PX4"):
        tercel.compare("gusty-circle", ["it2-lag", "px4"])
