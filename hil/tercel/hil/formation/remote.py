"""One MAVLink multirotor as a companion computer sees it: Tercel, PX4 or ArduCopter."""

import math

import numpy as np
from numpy.typing import NDArray

from tercel.built import dialect
from tercel.core.errors import TercelError
from tercel.link.commands import request_message, run_command
from tercel.link.connection import Connection
from tercel.link.identity import is_armed

REPORT_RATE = 50
"""Position reports from the vehicle, and setpoints to it, in Hz."""
SILENCE_S = 1.0
"""A vehicle that reports no position for this long counts as lost."""
LEAST_HEIGHT = 0.5
"""Below this many metres above home, a vehicle counts as on the ground."""

_CLOCK_WRAP_S = 2**32 / 1000  # time_boot_ms has 32 bits
_READ_TIMEOUT_S = 0.001
_MAX_EXTRAPOLATION_S = 0.1
# Tercel numbers its modes as PX4 does. Hold is a sub-mode of auto.
_PX4_AUTO = 4
_PX4_HOLD = 3
_PX4_OFFBOARD = 6
_COPTER_GUIDED = 4
_VELOCITY_AND_ACCELERATION = 0b0100_0000_0111
"""The type mask that ignores position and yaw. A yaw rate of 0 then holds the heading."""
_MULTIROTORS = {
    dialect.MAV_TYPE_TRICOPTER,
    dialect.MAV_TYPE_QUADROTOR,
    dialect.MAV_TYPE_HEXAROTOR,
    dialect.MAV_TYPE_OCTOROTOR,
    dialect.MAV_TYPE_DECAROTOR,
    dialect.MAV_TYPE_DODECAROTOR,
    dialect.MAV_TYPE_GENERIC_MULTIROTOR,
}

Floats = NDArray[np.float64]


class RemoteVehicle:
    """It must already be flying: nothing here arms a vehicle or takes off."""

    def __init__(self, name: str, connection: Connection) -> None:
        self.name = name
        self.connection = connection
        self._time = 0.0
        heartbeat = connection.heartbeat
        self._ardupilot = heartbeat.autopilot == dialect.MAV_AUTOPILOT_ARDUPILOTMEGA
        if heartbeat.type not in _MULTIROTORS:
            raise TercelError(f"{name} is not a multirotor. Companion mode flies no other kind.")
        if not is_armed(connection):
            raise TercelError(f"{name} is not armed. Arm it and take off first.")
        self._set_interval(1e6 / REPORT_RATE)
        self.first_global_position = request_message(connection, "GLOBAL_POSITION_INT")
        """Read together with the first local position, to tie the two frames together."""
        self._take_report(request_message(connection, "LOCAL_POSITION_NED"))
        if self.first_global_position.relative_alt < 1000 * LEAST_HEIGHT:
            raise TercelError(f"{name} is on the ground. Take off first.")

    @property
    def position(self) -> Floats:
        """Metres in the vehicle's own local frame, extrapolated from its last report."""
        return self._position + self.velocity * self._age

    @property
    def time(self) -> float:
        """Seconds on the vehicle's own clock, extrapolated likewise. It never wraps."""
        return self._time + self._age

    @property
    def _age(self) -> float:
        return min(self.connection.clock() - self._heard_at, _MAX_EXTRAPOLATION_S)

    @property
    def follows(self) -> bool:
        """Whether it is armed, and in the mode that obeys setpoints."""
        mode = self.connection.heartbeat.custom_mode
        if self._ardupilot:
            return is_armed(self.connection) and mode == _COPTER_GUIDED
        main_mode = (mode >> 16) & 0xFF
        return is_armed(self.connection) and main_mode == _PX4_OFFBOARD

    @property
    def silent(self) -> bool:
        return self.connection.clock() - self._heard_at > SILENCE_S

    def read(self) -> None:
        self.connection.port.timeout = _READ_TIMEOUT_S
        for frame in self.connection.frames(_READ_TIMEOUT_S / 2):
            if frame.id == dialect.MAVLINK_MSG_ID_LOCAL_POSITION_NED:
                self._take_report(frame.decode())

    def send(self, velocity: Floats, acceleration: Floats) -> None:
        """Sends a velocity setpoint in m/s, with a feed-forward in m/s^2: north, east, down."""
        ignored_position = (0, 0, 0)
        yaw_and_rate = (0, 0)
        self.connection.mav.set_position_target_local_ned_send(
            0,
            *self.connection.target,
            dialect.MAV_FRAME_LOCAL_NED,
            _VELOCITY_AND_ACCELERATION,
            *ignored_position,
            *velocity,
            *acceleration,
            *yaw_and_rate,
        )

    def ask_to_follow(self) -> None:
        self._ask_mode(_COPTER_GUIDED if self._ardupilot else _PX4_OFFBOARD, 0)

    def release(self) -> None:
        """Stops it where it is. A mode that its pilot or a failsafe chose is left alone."""
        self.send(np.zeros(3), np.zeros(3))
        # ArduCopter's guided mode holds by itself, whereas its loiter mode needs a pilot.
        if self.follows and not self._ardupilot:
            self._ask_mode(_PX4_AUTO, _PX4_HOLD)

    def restore_rate(self) -> None:
        """Lets the vehicle report its position at its default rate again."""
        self._set_interval(0)

    def _ask_mode(self, mode: int, sub_mode: int) -> None:
        """Waits for no answer, so that the other vehicles' setpoints go on."""
        arguments = (dialect.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, mode, sub_mode, math.nan, 0, 0, 0)
        self.connection.mav.command_long_send(
            *self.connection.target, dialect.MAV_CMD_DO_SET_MODE, 0, *arguments
        )

    def _set_interval(self, microseconds: float) -> None:
        message = dialect.MAVLINK_MSG_ID_LOCAL_POSITION_NED
        run_command(self.connection, dialect.MAV_CMD_SET_MESSAGE_INTERVAL, message, microseconds)

    def _take_report(self, report: dialect.MAVLink_local_position_ned_message) -> None:
        values = np.array([report.x, report.y, report.z, report.vx, report.vy, report.vz])
        if np.isfinite(values).all():
            self._position = values[:3]
            self.velocity = values[3:]
            stamp = report.time_boot_ms / 1000
            wraps = round((self._time - stamp) / _CLOCK_WRAP_S)
            self._time = stamp + _CLOCK_WRAP_S * wraps
            self._heard_at = self.connection.clock()
        elif not hasattr(self, "velocity"):
            raise TercelError(f"{self.name} does not know its position.")
