"""Joins someone else's simulator to a board, through the standard HIL messages."""

import math
import time
from collections.abc import Callable
from itertools import pairwise
from statistics import median
from typing import Any

from tercel.built import dialect
from tercel.core.configuration import Configuration
from tercel.core.errors import TercelError
from tercel.core.table import PARAMETERS
from tercel.hil.virtual.feeds import MILLISECOND, Notify
from tercel.hil.virtual.self_check import faults_at_rest
from tercel.link.connection import Connection
from tercel.link.errors import LinkError
from tercel.link.frames import Frame, FrameSplitter
from tercel.link.hil import enter_hil
from tercel.link.sockets import SocketPort

_SAMPLES_AT_REST = 25
"""The number of sensor messages from which the simulator's rate and units are judged."""

_SENSOR = dialect.MAVLINK_MSG_ID_HIL_SENSOR
_POSE = dialect.MAVLINK_MSG_ID_HIL_STATE_QUATERNION
_FORWARDED = (_SENSOR, _POSE, dialect.MAVLINK_MSG_ID_HIL_GPS)
_IMU_ID = slice(64, 65)
"""Where HIL_SENSOR's payload names its IMU. MAVLink drops that last byte if it is zero."""
_CONTROL_COUNT = 16
_LOCKSTEP_FLAG = 1
_HEARTBEAT_PERIOD_S = 1
_POLL_S = 0.1
_ANSWER_TIMEOUT_S = 0.5


class SimulatorGoneError(TercelError):
    def __init__(self) -> None:
        super().__init__("The simulator has closed the connection.")


class Simulator:
    """The autopilot's end of the connection, as PX4 opens it: a heartbeat comes first."""

    def __init__(self, port: SocketPort) -> None:
        self._port = port
        self._splitter = FrameSplitter()
        self.mav = dialect.MAVLink(self, srcSystem=1, srcComponent=1)
        self._heartbeat_at = -math.inf
        self.sends_pose = False

    def write(self, data: bytes) -> None:
        try:
            self._port.write(data)
        except ConnectionError as error:
            raise SimulatorGoneError from error

    def frames(self, timeout: float) -> list[Frame]:
        """The HIL frames that have arrived, after waiting up to `timeout` s for the first byte."""
        if time.monotonic() - self._heartbeat_at >= _HEARTBEAT_PERIOD_S:
            self._heartbeat_at = time.monotonic()
            self.mav.heartbeat_send(
                type=dialect.MAV_TYPE_QUADROTOR,
                autopilot=dialect.MAV_AUTOPILOT_GENERIC,
                base_mode=dialect.MAV_MODE_FLAG_HIL_ENABLED,
                custom_mode=0,
                system_status=dialect.MAV_STATE_STANDBY,
            )
        self._port.timeout = timeout
        try:
            data = self._port.read(1)
            data += self._port.read_waiting()
        except ConnectionError as error:
            raise SimulatorGoneError from error
        frames = [frame for frame in self._splitter.split(data) if frame.id in _FORWARDED]
        self.sends_pose = self.sends_pose or any(frame.id == _POSE for frame in frames)
        return frames

    def ask_for_pose(self, rate: float) -> None:
        command = dialect.MAV_CMD_SET_MESSAGE_INTERVAL
        self.mav.command_long_send(0, 0, command, 0, _POSE, 1e6 / rate, 0, 0, 0, 0, 0)

    def step(self, commands: list[float], timeout: float = 30) -> Any:
        """Answers the first IMU's next HIL_SENSOR with these motor commands, and returns it."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            sensors = [frame.decode() for frame in self.frames(_POLL_S) if frame.id == _SENSOR]
            of_first_imu = [message for message in sensors if message.id == 0]
            if of_first_imu:
                latest = of_first_imu[-1]
                mode = dialect.MAV_MODE_FLAG_SAFETY_ARMED if any(commands) else 0
                controls = commands + [0.0] * (_CONTROL_COUNT - len(commands))
                self.mav.hil_actuator_controls_send(
                    latest.time_usec, controls, mode, _LOCKSTEP_FLAG
                )
                return latest
        raise LinkError(f"The simulator sent no HIL_SENSOR for {timeout:g} s. Is it running?")


def check_at_rest(simulator: Simulator) -> tuple[int, list[str]]:
    """With the motors off, finds the simulator's rate and what is wrong with its sensors."""
    samples = [simulator.step([]) for _ in range(_SAMPLES_AT_REST)]
    gap = median(b.time_usec - a.time_usec for a, b in pairwise(samples))
    rate = round(1e6 / gap) if gap > 0 else 0
    allowed = PARAMETERS["LOOP_RATE"]
    faults = faults_at_rest(samples)
    if not allowed.minimum <= rate <= allowed.maximum:
        faults.append(
            f"HIL_SENSOR's time steps by {gap:g}, which as microseconds is {rate} Hz. Send "
            f"microseconds, at {allowed.minimum:g} to {allowed.maximum:g} Hz."
        )
    return rate, faults


class Bridge:
    """Passes sensors to the board and motor commands back. The simulator sets the pace."""

    def __init__(
        self,
        simulator: Simulator,
        board: Connection,
        configuration_at: Callable[[int], Configuration],
        pose: bool,
        notify: Notify,
    ) -> None:
        self._simulator = simulator
        self._board = board
        if pose:
            simulator.ask_for_pose(PARAMETERS["LOOP_RATE"].maximum)
        rate, faults = check_at_rest(simulator)
        if pose and not simulator.sends_pose:
            faults.append("It sends no HIL_STATE_QUATERNION. Turn that on, or leave --pose out.")
        if faults:
            raise TercelError("\n".join(["The simulator failed the self-check.", *faults]))
        mode = dialect.TERCEL_HIL_STANDARD_POSE if pose else dialect.TERCEL_HIL_STANDARD
        configuration = configuration_at(rate)
        enter_hil(board, mode, configuration.parameters, rig=False, own=configuration.own)
        notify(f"The simulator runs at {rate} Hz.")
        self._frames: list[Frame] = []

    def step(self) -> float:
        """Returns 0 s, because the simulator keeps the time and there is none to wait out."""
        frames = self._frames or self._simulator.frames(MILLISECOND)
        answer = None
        for frame in frames:
            self._board.write(frame.raw)
            if frame.id == _SENSOR and frame.payload[_IMU_ID] in (b"", b"\0"):
                answer = self._await_answer()
        if not frames:
            self._board.pause(MILLISECOND / 2)
        # If the simulator has already sent its next sample, the answer is dropped. It would be
        # taken for the answer to that sample, and every later one would be a step late.
        self._frames = self._simulator.frames(0)
        if answer and not any(frame.id == _SENSOR for frame in self._frames):
            self._simulator.write(answer.raw)
        return 0.0

    def _await_answer(self) -> Frame | None:
        wanted = dialect.MAVLINK_MSG_ID_HIL_ACTUATOR_CONTROLS
        frames = self._board.frames(_ANSWER_TIMEOUT_S)
        return next((frame for frame in frames if frame.id == wanted), None)
