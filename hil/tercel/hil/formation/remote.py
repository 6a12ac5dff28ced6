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
"""Hz"""
SILENCE_S = 1.0
LEAST_HEIGHT = 0.5

_CLOCK_LAP_S = 2**32 / 1000
_READ_S = 0.001
_MOST_EXTRAPOLATED_S = 0.1
_PX4_AUTO, _PX4_HOLD, _PX4_OFFBOARD, _COPTER_GUIDED = 4, 3, 6, 4
_VELOCITY_AND_ACCELERATION = 0b0100_0000_0111
"""It ignores position and heading, and the turn rate of 0 holds the heading."""
_MULTIROTORS = {
    getattr(dialect, f"MAV_TYPE_{kind}")
    for kind in ("QUADROTOR", "HEXAROTOR", "OCTOROTOR", "TRICOPTER", "DECAROTOR", "DODECAROTOR")
} | {dialect.MAV_TYPE_GENERIC_MULTIROTOR}

Floats = NDArray[np.float64]


class RemoteVehicle:
    """It must already be flying: nothing here arms a vehicle or takes off."""

    def __init__(self, name: str, connection: Connection) -> None:
        self.name, self.connection = name, connection
        self._time = 0.0
        heartbeat = connection.heartbeat
        self._ardupilot = heartbeat.autopilot == dialect.MAV_AUTOPILOT_ARDUPILOTMEGA
        if heartbeat.type not in _MULTIROTORS:
            raise TercelError(f"{name} is not a multirotor. Companion mode flies no other kind.")
        if not is_armed(connection):
            raise TercelError(f"{name} is not armed. Arm it and take off first.")
        self._set_interval(1e6 / REPORT_RATE)
        self.place = request_message(connection, "GLOBAL_POSITION_INT")
        """Where it was when `position` was first read."""
        self._take(request_message(connection, "LOCAL_POSITION_NED"))
        if self.place.relative_alt < 1000 * LEAST_HEIGHT:
            raise TercelError(f"{name} is on the ground. Take off first.")

    @property
    def position(self) -> Floats:
        """In its own local frame, carried forward to now."""
        return self._position + self.velocity * self._age

    @property
    def time(self) -> float:
        """Seconds on its own clock, likewise."""
        return self._time + self._age

    @property
    def _age(self) -> float:
        return min(self.connection.clock() - self._heard_at, _MOST_EXTRAPOLATED_S)

    @property
    def follows(self) -> bool:
        """Whether it is armed, and in the mode that obeys setpoints."""
        heartbeat = self.connection.heartbeat
        mode = heartbeat.custom_mode if self._ardupilot else heartbeat.custom_mode >> 16 & 0xFF
        obeying = _COPTER_GUIDED if self._ardupilot else _PX4_OFFBOARD
        return is_armed(self.connection) and mode == obeying

    @property
    def silent(self) -> bool:
        return self.connection.clock() - self._heard_at > SILENCE_S

    def read(self) -> None:
        self.connection.port.timeout = _READ_S
        for frame in self.connection.frames(_READ_S / 2):
            if frame.id == dialect.MAVLINK_MSG_ID_LOCAL_POSITION_NED:
                self._take(frame.decode())

    def send(self, velocity: Floats, acceleration: Floats) -> None:
        self.connection.mav.set_position_target_local_ned_send(
            0,
            *self.connection.target,
            dialect.MAV_FRAME_LOCAL_NED,
            _VELOCITY_AND_ACCELERATION,
            *(0, 0, 0, *velocity, *acceleration, 0, 0),
        )

    def ask_to_follow(self) -> None:
        self._ask_mode(_COPTER_GUIDED if self._ardupilot else _PX4_OFFBOARD, 0)

    def release(self) -> None:
        """Stops it where it is. A mode that its pilot or a failsafe chose is left alone."""
        self.send(np.zeros(3), np.zeros(3))
        if self.follows and not self._ardupilot:  # Guided holds by itself; loiter needs a pilot.
            self._ask_mode(_PX4_AUTO, _PX4_HOLD)

    def restore_rate(self) -> None:
        self._set_interval(0)

    def _ask_mode(self, mode: int, part: int) -> None:
        """Waits for no answer, so that the other vehicles' setpoints go on."""
        custom = dialect.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
        self.connection.mav.command_long_send(
            *self.connection.target,
            *(dialect.MAV_CMD_DO_SET_MODE, 0, custom, mode, part, math.nan, 0, 0, 0),
        )

    def _set_interval(self, microseconds: float) -> None:
        message = dialect.MAVLINK_MSG_ID_LOCAL_POSITION_NED
        run_command(self.connection, dialect.MAV_CMD_SET_MESSAGE_INTERVAL, message, microseconds)

    def _take(self, report: dialect.MAVLink_local_position_ned_message) -> None:
        values = np.array([report.x, report.y, report.z, report.vx, report.vy, report.vz])
        if np.isfinite(values).all():
            self._position, self.velocity = values[:3], values[3:]
            stamp = report.time_boot_ms / 1000
            self._time = stamp + _CLOCK_LAP_S * round((self._time - stamp) / _CLOCK_LAP_S)
            self._heard_at = self.connection.clock()
        elif not hasattr(self, "velocity"):
            raise TercelError(f"{self.name} does not know its position.")
