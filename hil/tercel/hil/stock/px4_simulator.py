"""PX4's simulator interface: HIL_SENSOR is its clock, and HIL_ACTUATOR_CONTROLS answers."""

import select
import socket
import struct
import time
from math import atan2, degrees, hypot

import numpy as np

from tercel.built import dialect
from tercel.hil.plant.vectors import ZERO, Vector, add, scale, subtract
from tercel.hil.stock.sandbox import Network, claim
from tercel.hil.stock.sensors import FRESH, gps_fix, reading, triple
from tercel.link.frames import Frame, FrameSplitter

PORT = 4560
_IMU, _COMPASS, _BAROMETER = 0x3F, 0x1C0, 0x1A00  # HIL_SENSOR_UPDATED_FLAGS
_GAUSS_PER_MICROTESLA = 0.01
_CELSIUS = 20.0
_CONTROLS = struct.Struct("<QQ16fB")  # time, flags, controls, mode
_IN_STEP_WAIT_S = 2.0
_OUT_OF_STEP_WAIT_S = 0.002


class HilSensors:
    """Gathers the plant's ticks into HIL_SENSOR and HIL_GPS. The IMU's samples are averaged."""

    def __init__(self, hard_iron: Vector) -> None:
        self._hard_iron = hard_iron
        self._mav = dialect.MAVLink(None, 1, dialect.MAV_COMP_ID_PERIPHERAL)
        self._force = self._rates = self._field = ZERO
        self._pressure = 0.0
        self._samples = self._updated = 0
        self._gps = b""

    def add(self, record: np.void, micros: int) -> None:
        fresh = int(record["fresh"])
        if fresh & FRESH["imu"]:
            self._updated |= _IMU
            self._samples += 1
            self._force = add(self._force, triple(record, "accelerometer"))
            self._rates = add(self._rates, triple(record, "gyro"))
        if fresh & FRESH["compass"]:
            self._updated |= _COMPASS
            calibrated = subtract(triple(record, "compass"), self._hard_iron)
            self._field = scale(_GAUSS_PER_MICROTESLA, calibrated)
        if fresh & FRESH["barometer"]:
            self._updated |= _BAROMETER
            self._pressure = reading(record, "pressure") / 100
        if fresh & FRESH["gps"]:
            self._gps = self._gps_frame(record, micros)

    def frames(self, micros: int) -> bytes:
        """All that was added since the last call."""
        share = 1 / max(self._samples, 1)
        imu = (*scale(share, self._force), *scale(share, self._rates))
        message = self._mav.hil_sensor_encode(
            micros, *imu, *self._field, self._pressure, 0, 0, _CELSIUS, self._updated
        )
        frames = self._gps + message.pack(self._mav)
        self._force = self._rates = ZERO
        self._samples = self._updated = 0
        self._gps = b""
        return frames

    def _gps_frame(self, record: np.void, micros: int) -> bytes:
        fix = gps_fix(record)
        north, east, _ = fix.velocity
        course = degrees(atan2(east, north)) % 360
        hundredths = (*fix.accuracy[:2], hypot(north, east), *fix.velocity, course)
        place = fix.latitude, fix.longitude, round(1000 * fix.altitude)
        message = self._mav.hil_gps_encode(
            micros, fix.kind, *place, *(round(100 * each) for each in hundredths), fix.satellites
        )
        return bytes(message.pack(self._mav))


def read_controls(frame: Frame, rotors: int) -> tuple[int, list[float]] | None:
    """The time and throttles in a HIL_ACTUATOR_CONTROLS, and None for any other frame."""
    if frame.id != dialect.MAVLINK_MSG_ID_HIL_ACTUATOR_CONTROLS or not frame.known:
        return None
    micros, _, *controls, mode = _CONTROLS.unpack_from(frame.payload.ljust(_CONTROLS.size, b"\0"))
    armed = mode & dialect.MAV_MODE_FLAG_SAFETY_ARMED
    return micros, [min(each, 1.0) if armed and each > 0 else 0.0 for each in controls[:rotors]]


class Px4Simulator:
    """The plant's end of the lockstep."""

    def __init__(self, network: Network, port: int, rotors: int) -> None:
        self._network = network
        self._rotors = rotors
        self._splitter = FrameSplitter()
        self._throttles = [0.0] * rotors
        self.in_step = False
        listener = network.stream
        claim(listener, port)
        listener.listen(1)
        began = time.monotonic()
        while not select.select([listener], [], [], 0.1)[0]:
            network.check(began)
        self._socket = listener.accept()[0]
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._heard_at = time.monotonic()

    def close(self) -> None:
        self._socket.close()

    def exchange(self, frames: bytes, micros: int) -> list[float]:
        """Sends the sensors of this time, and returns the throttles.

        PX4 does not answer until it has started, or while its rate loop is off. Its clock must
        go on even so, and does at about the pace of the wall's.
        """
        try:
            self._socket.sendall(frames)
            wait = _IN_STEP_WAIT_S if self.in_step else _OUT_OF_STEP_WAIT_S
            self.in_step = False
            while not self.in_step and select.select([self._socket], [], [], wait)[0]:
                self._receive(micros)
        except OSError as error:
            raise self._network.failure("closed the simulator's connection") from error
        if not self.in_step:
            self._network.check(self._heard_at)
        return self._throttles

    def _receive(self, micros: int) -> None:
        if not (data := self._socket.recv(4096)):
            raise ConnectionResetError
        for frame in self._splitter.split(data):
            if controls := read_controls(frame, self._rotors):
                answered, self._throttles = controls
                self.in_step = answered >= micros
                self._heard_at = time.monotonic()
