"""Records the flights that the MAVLink harness replays, to reach the states that it starts from."""

import struct
from functools import partial
from math import nan

from support.host_autopilot import NativeBoard, stay, vehicle_parameters, wobbling_inputs

from tercel.built import dialect
from tercel.core.native import ffi, lib
from tercel.hil.gains import configure
from tercel.hil.plant import Plant
from tercel.hil.virtual.vehicle import board_scenario
from tercel.link.commands import arm, run_command
from tercel.link.connection import Connection
from tercel.link.hil import Lockstep, enter_hil
from tercel.link.parameters import set_parameters

POWER_UP, BYTES, MILLISECOND, KEEP = range(4)
SCENES = (
    *("blank", "tracing", "ready", "idle", "hold", "mission", "offboard", "formation"),
    *("rig", "standard"),
)
STATION = 1
"""The channel that the ground station of every scene talks on."""
PLACE = (473_750_300, 85_000_300, 4.0)
WAYPOINT = (6, 16, 0, 1, 0, 0, 0, 0, *PLACE)
RIG_TICKS = 20


class RecordingBoard(NativeBoard):
    """It is its own port, with no delay either way, as the harness's is."""

    def __init__(self, tape, plant=None):
        super().__init__()
        self.tape, self.plant, self.timeout, self._sent = tape, plant, 1.0, bytearray()
        self._note(POWER_UP)
        for channel, rate in zip(
            self.autopilot.link.channels, (5760, 92_160, 200_000), strict=True
        ):
            channel.octets_per_second = rate
        self.link = Connection(self, clock=lambda: self.now)
        self.link.wait_for_vehicle()

    def _note(self, kind, data=b""):
        self.tape += struct.pack("<3H", kind, STATION, len(data)) + data

    def keep(self):
        stay(self.link, 0.1)
        self._note(KEEP, ffi.buffer(ffi.addressof(self.autopilot.status.output))[:])
        stay(self.link, 0.1)

    @property
    def in_waiting(self):
        return len(self._sent)

    def write(self, data):
        self._note(BYTES, bytes(data))
        lib.tc_channel_receive(self.autopilot.link.channels + STATION, bytes(data), len(data))

    def read(self, size):
        deadline = self.now + self.timeout
        while len(self._sent) < size and self.now < deadline:
            self._pass_millisecond()
        data = bytes(self._sent[:size])
        del self._sent[:size]
        return data

    def _pass_millisecond(self):
        if self.plant:
            self.sensors[0] = self.plant.sensed
        self._note(MILLISECOND, self.sensors.tobytes())
        self.run(0.001)
        if self.plant:
            self.plant.step(self.motors or 0)
        start = ffi.new("tc_octet **")
        for index in range(lib.TC_CHANNEL_COUNT):
            while count := lib.tc_channel_pending(self.autopilot.link.channels + index, start):
                self._sent += ffi.buffer(start[0], count)[:] if index == STATION else b""
                lib.tc_channel_sent(self.autopilot.link.channels + index, count)


def _ready(tape, **changes):
    field = board_scenario(None, "x500")
    board = RecordingBoard(tape, Plant(field, position=(0, 0, 0)))
    set_parameters(board.link, configure(field).parameters | changes)
    stay(board.link, 4)
    return board


def _take_off(link):
    run_command(link, dialect.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, nan, 0, 0, 2)
    stay(link, 4)


def _trace(tape):
    board = RecordingBoard(tape)
    board.keep()
    board.sensors["fresh"] = lib.TC_FRESH_BATTERY | lib.TC_FRESH_RECEIVER
    board.sensors["battery_voltage"], board.sensors["receiver"] = 16 << 20, 1500
    run_command(board.link, dialect.MAV_CMD_TERCEL_TRACE, 1, dialect.TERCEL_RECORD_LAYOUT)
    board.keep()


def _fly(tape):
    board = _ready(tape)
    link, mav = board.link, board.link.mav
    mav.mission_count_send(1, 1, 2)
    for index in range(2):
        link.receive("MISSION_REQUEST_INT")
        mav.mission_item_int_send(1, 1, index, *WAYPOINT)
    board.keep()
    arm(link)
    board.keep()
    _take_off(link)
    board.keep()
    run_command(link, dialect.MAV_CMD_MISSION_START)
    board.keep()
    target = (0, 1, 1, 1, 0b110111111000, 0, 0, -3, *[0] * 8)
    stay(link, 0.3, partial(mav.set_position_target_local_ned_send, *target))
    run_command(link, dialect.MAV_CMD_DO_SET_MODE, 1, 6, 0, nan)
    board.keep()
    assert board.motors and board.autopilot.flight.mode == lib.TC_MODE_OFFBOARD


def _follow(tape):
    board = _ready(tape, FORM_LAW=1, FORM_HEARS_1=2)
    arm(board.link)
    _take_off(board.link)
    board.keep()


def _simulate(tape):
    board = RecordingBoard(tape)
    enter_hil(board.link, dialect.TERCEL_HIL_LOCKSTEP, vehicle_parameters())
    arm(board.link)
    lockstep = Lockstep(board.link)
    for record in wobbling_inputs(RIG_TICKS):
        lockstep.tick(record)
    board.keep()
    enter_hil(board.link, dialect.TERCEL_HIL_STANDARD_POSE, None, rig=False)
    board.keep()


def record():
    """The tape, which keeps each of SCENES in that order."""
    tape = bytearray()
    for flight in (_trace, _fly, _follow, _simulate):
        flight(tape)
    return bytes(tape)
