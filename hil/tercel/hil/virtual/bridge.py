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
from tercel.hil.virtual.feeds import MILLISECOND, Say
from tercel.hil.virtual.self_check import faults_at_rest
from tercel.link.connection import Connection
from tercel.link.errors import LinkError
from tercel.link.frames import Frame, FrameSplitter
from tercel.link.hil import enter_hil
from tercel.link.sockets import SocketPort

SURVEY_LENGTH = 25
"""Sensor messages from which the simulator's rate and units are judged."""

_SENSOR, _POSE = dialect.MAVLINK_MSG_ID_HIL_SENSOR, dialect.MAVLINK_MSG_ID_HIL_STATE_QUATERNION
_PASSED_ON = (_SENSOR, _POSE, dialect.MAVLINK_MSG_ID_HIL_GPS)


class SimulatorGoneError(TercelError):
    def __init__(self) -> None:
        super().__init__("The simulator has closed the connection.")


class Simulator:
    """The autopilot's end of the connection, as PX4 opens it: a heartbeat comes first."""

    def __init__(self, port: SocketPort) -> None:
        self._port, self._splitter = port, FrameSplitter()
        self.mav = dialect.MAVLink(self, 1, 1)
        self._beat_at = -math.inf
        self.sends_pose = False

    def write(self, octets: bytes) -> None:
        try:
            self._port.write(octets)
        except ConnectionError as error:
            raise SimulatorGoneError from error

    def frames(self, timeout: float) -> list[Frame]:
        """The HIL frames that have come, after a wait for the first."""
        if time.monotonic() - self._beat_at >= 1:
            self._beat_at = time.monotonic()
            flags, state = dialect.MAV_MODE_FLAG_HIL_ENABLED, dialect.MAV_STATE_STANDBY
            self.mav.heartbeat_send(dialect.MAV_TYPE_QUADROTOR, 0, flags, 0, state)
        self._port.timeout = timeout
        try:
            octets = self._port.read(1)
            octets += self._port.read_waiting()
        except ConnectionError as error:
            raise SimulatorGoneError from error
        frames = [frame for frame in self._splitter.split(octets) if frame.id in _PASSED_ON]
        self.sends_pose = self.sends_pose or any(frame.id == _POSE for frame in frames)
        return frames

    def ask_for_pose(self, rate: float) -> None:
        command = dialect.MAV_CMD_SET_MESSAGE_INTERVAL
        self.mav.command_long_send(0, 0, command, 0, _POSE, 1e6 / rate, 0, 0, 0, 0, 0)

    def step(self, commands: list[float], timeout: float = 30) -> Any:
        """Returns the next HIL_SENSOR, once it is answered with these motor commands."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            sensors = [frame.decode() for frame in self.frames(0.1) if frame.id == _SENSOR]
            if first := [message for message in sensors if message.id == 0]:
                mode = dialect.MAV_MODE_FLAG_SAFETY_ARMED * any(commands)
                controls = commands + [0.0] * (16 - len(commands))
                self.mav.hil_actuator_controls_send(first[-1].time_usec, controls, mode, 1)
                return first[-1]
        raise LinkError(f"The simulator sent no HIL_SENSOR for {timeout:g} s. Is it running?")


def survey(simulator: Simulator) -> tuple[int, list[str]]:
    """With the motors off, finds the simulator's rate and what is wrong with its sensors."""
    samples = [simulator.step([]) for _ in range(SURVEY_LENGTH)]
    gap = median(b.time_usec - a.time_usec for a, b in pairwise(samples))
    rate, allowed = round(1e6 / gap) if gap > 0 else 0, PARAMETERS["LOOP_RATE"]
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
        say: Say,
    ) -> None:
        self._simulator, self._board = simulator, board
        if pose:
            simulator.ask_for_pose(PARAMETERS["LOOP_RATE"].maximum)
        rate, faults = survey(simulator)
        if pose and not simulator.sends_pose:
            faults.append("It sends no HIL_STATE_QUATERNION. Turn that on, or leave --pose out.")
        if faults:
            raise TercelError("\n".join(["The simulator failed the self-check.", *faults]))
        mode = dialect.TERCEL_HIL_STANDARD_POSE if pose else dialect.TERCEL_HIL_STANDARD
        configuration = configuration_at(rate)
        enter_hil(board, mode, configuration.parameters, rig=False, own=configuration.own)
        say(f"The simulator runs at {rate} Hz.")
        self._frames: list[Frame] = []

    def step(self) -> float:
        frames = self._frames or self._simulator.frames(MILLISECOND)
        answer = None
        for frame in frames:
            self._board.write(frame.raw)
            if frame.id == _SENSOR and frame.payload[64:65] in (b"", b"\0"):  # the first IMU's
                answer = self._await_answer()
        if not frames:
            self._board.pause(MILLISECOND / 2)
        # A simulator that gave up waiting would take a late answer for the next, ever after.
        self._frames = self._simulator.frames(0)
        if answer and not any(frame.id == _SENSOR for frame in self._frames):
            self._simulator.write(answer.raw)
        return 0.0

    def _await_answer(self) -> Frame | None:
        wanted = dialect.MAVLINK_MSG_ID_HIL_ACTUATOR_CONTROLS
        return next((frame for frame in self._board.frames(0.5) if frame.id == wanted), None)
