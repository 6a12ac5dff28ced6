"""ArduPilot's JSON interface: it sends pulse widths, and the answer is its clock and its sensors.

It makes a barometer from the position that it is given, and a compass from the attitude. So it is
given the height that the plant's barometer reads, and the attitude at which a perfect compass
would point as the plant's does. The GPS goes over MAVLink.
"""

import select
import struct
import time
from math import sqrt

import numpy as np

from tercel.hil.kernels import Struct
from tercel.hil.plant.navigation import pressure_altitude
from tercel.hil.plant.vectors import (
    ZERO,
    Quaternion,
    conjugate,
    cross,
    dot,
    multiply,
    rotate,
    subtract,
)
from tercel.hil.scenario import Scenario
from tercel.hil.stock.sandbox import Network, claim
from tercel.hil.stock.sensors import FRESH, reading, triple

PORT = 9002
_PULSES = struct.Struct("<HHI16H")  # magic, rate, count, widths
_MAGICS = (18458, 29569)  # for 16 and for 32 outputs
_LINE = (
    b'\n{"timestamp":%.7f,"imu":{"gyro":[%.6f,%.6f,%.6f],"accel_body":[%.5f,%.5f,%.5f]},'
    b'"position":[0,0,%.4f],"velocity":[0,0,0],"quaternion":[%.6f,%.6f,%.6f,%.6f],'
    b'"no_time_sync":1}\n'
)


class JsonSensors:
    """Turns each tick's readings into a line. A sensor with no new sample keeps its last."""

    def __init__(self, scenario: Scenario, world: Struct) -> None:
        self._compass = scenario.navigation.compass
        self._level = float(world["navigation"]["barometer_level"])
        self._imu = (*ZERO, *ZERO)
        self._down = 0.0
        self._attitude: Quaternion = (1.0, 0.0, 0.0, 0.0)

    def line(self, record: np.void, world: Struct, micros: int) -> bytes:
        fresh = int(record["fresh"])
        if fresh & FRESH["imu"]:
            self._imu = (*triple(record, "gyro"), *triple(record, "accelerometer"))
        if fresh & FRESH["barometer"]:
            self._down = self._level - pressure_altitude(reading(record, "pressure"))
        if fresh & FRESH["compass"]:
            self._point(record, tuple(world["body"]["attitude"].tolist()))
        # ArduPilot cuts each step down to whole microseconds, so each is a little over.
        return _LINE % (micros * 1.0001e-6, *self._imu, self._down, *self._attitude)

    def _point(self, record: np.void, attitude: Quaternion) -> None:
        """Adds the shortest turn from the field that was measured to the true one."""
        measured = subtract(triple(record, "compass"), self._compass.hard_iron)
        true = rotate(conjugate(attitude), self._compass.field)
        scalar = sqrt(dot(measured, measured) * dot(true, true)) + dot(measured, true)
        x, y, z = cross(measured, true)
        if size := sqrt(scalar * scalar + x * x + y * y + z * z):
            self._attitude = multiply(attitude, (scalar / size, x / size, y / size, z / size))


def read_pulses(packet: bytes) -> tuple[int, list[int]] | None:
    """The count of a packet and its widths in microseconds, or None if it is not ArduPilot's."""
    if len(packet) < _PULSES.size:
        return None
    magic, _, count, *widths = _PULSES.unpack_from(packet)
    return (count, widths) if magic in _MAGICS else None


class JsonSimulator:
    """The plant's end of the lockstep."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._socket = network.datagram
        self._count = -1
        claim(self._socket, PORT)

    def exchange(self, line: bytes) -> list[int]:
        """Sends the sensors, and returns the pulse widths that follow from them."""
        if self._count < 0:
            self._receive()
        try:
            self._socket.send(line)
            return self._receive()
        except OSError as error:
            raise self._network.failure("closed the simulator's connection") from error

    def _receive(self) -> list[int]:
        began = time.monotonic()
        while True:
            if select.select([self._socket], [], [], 0.1)[0]:
                packet, sender = self._socket.recvfrom(256)
                pulses = read_pulses(packet)
                if pulses and pulses[0] != self._count:  # It repeats itself after a second.
                    if self._count < 0:
                        self._socket.connect(sender)
                    self._count, widths = pulses
                    return widths
            self._network.check(began)
