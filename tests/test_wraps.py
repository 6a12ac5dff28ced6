"""With a counter just before its wrap, all happens as it does far from the wrap."""

from functools import cache
from math import nan

import numpy as np
import pytest
from support.ground_station import talk_to
from support.host_autopilot import FlyingBoard, stay
from support.operator import Operator
from support.pixhawk_bench import Bench

from tercel.built import dialect
from tercel.core.native import ffi, lib
from tercel.core.table import ATTITUDE_LAWS, ENUMS
from tercel.hil.formation.remote import RemoteVehicle
from tercel.hil.simulation import simulate
from tercel.hil.targets import HostTarget
from tercel.link.commands import arm, disarm, run_command
from tercel.link.connection import Connection
from tercel.link.hil import Lockstep, enter_hil
from tercel.logs.summary import summarise

WRAPS = {
    "16 bits": 2**16,
    "microseconds in 32 bits": 2**32 // 1000,
    "microseconds in 31 bits": 2**31 // 1000,
    "31 bits": 2**31,
    "32 bits": 2**32,
}
BUSY_AT = 9000  # ms


class AgedBoard(FlyingBoard):
    """Its counters reach `wrap` just after BUSY_AT. The host's clock starts from zero."""

    def __init__(self, wrap):
        super().__init__()
        self.origin, self.outputs = wrap - BUSY_AT - 100, []
        autopilot = self.autopilot
        autopilot.status.milliseconds = self.origin
        autopilot.link.texts.count = autopilot.link.corrupt_frames = wrap - 3
        autopilot.flight.home.changes = (wrap - 1) % 2**16
        for peer in autopilot.link.peers:
            peer.texts.count = autopilot.link.texts.count

    @property
    def now(self):
        return len(self.outputs) / 1000

    def run(self, seconds):
        for _ in range(round(seconds * 1000)):
            super().run(0.001)
            self.outputs.append(ffi.buffer(self.autopilot.status.output.words)[:])


def timeless(frame, origin):
    fields = frame.decode().to_dict()
    if "time_boot_ms" in fields:
        fields["time_boot_ms"] = (fields["time_boot_ms"] - origin) % 2**32
    if fields.get("time_usec"):
        fields["time_usec"] = (fields["time_usec"] - 1000 * origin) % 2**32
    counts = ("errors_comm", "corrupt_frames", "id")
    return repr({name: value for name, value in fields.items() if name not in counts})


@cache
def eventful_flight(wrap):
    """Every timer of the link runs through the wrap, and so does the link's failsafe."""
    board = AgedBoard(wrap)
    link, radio = (
        Connection(board.port(index, baud), clock=lambda: board.now, ground_station=False)
        for index, baud in enumerate((921_600, 57_600))
    )
    link.wait_for_vehicle()
    radio.wait_for_vehicle()
    stay(link, 4)
    link.mav.heartbeat_send(dialect.MAV_TYPE_GCS, dialect.MAV_AUTOPILOT_INVALID, 0, 0, 4)
    arm(link)
    run_command(link, dialect.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, nan, 0, 0, 3)
    board.run(BUSY_AT / 1000 - 2 - board.now)
    link.mav.heartbeat_send(dialect.MAV_TYPE_GCS, dialect.MAV_AUTOPILOT_INVALID, 0, 0, 4)
    board.run(2)
    radio.mav.param_request_list_send(1, 1)
    link.mav.mission_count_send(1, 1, 2)
    heard = []
    for _ in range(8):  # Refusals, of which the repeats within 0.2 s are dropped.
        link.mav.command_long_send(1, 1, dialect.MAV_CMD_SET_MESSAGE_INTERVAL, 0, *[9999] * 7)
        heard += [(board.now, timeless(frame, board.origin)) for frame in link.frames(0.05)]
        link.write_raw(b"\xfd\x01\0\0\0\1\1\0\0\0\0\0\0")  # a wrong checksum
    heard += [(board.now, timeless(frame, board.origin)) for frame in link.frames(7)]
    heard += [(0, timeless(frame, board.origin)) for frame in radio.frames(0.1)]
    return heard, board.outputs, board.autopilot.flight.mode


@pytest.mark.parametrize("wrap", WRAPS.values(), ids=WRAPS)
def test_the_autopilots_milliseconds_and_counts(wrap):
    far = eventful_flight(10**9)
    said = " ".join(text for _, text in far[0])
    assert said.count("MISSION_REQUEST") > 2 and said.count("PARAM_VALUE") > 100
    assert "Failsafe" in said and far[2] in (ENUMS["mode"]["return"], ENUMS["mode"]["land"])
    assert eventful_flight(wrap) == far


@pytest.mark.parametrize("wrap", WRAPS.values(), ids=WRAPS)
def test_a_stalled_frame_and_a_reboot_wait_as_long(wrap):
    def waits(start):
        board = AgedBoard(wrap)
        board.autopilot.status.milliseconds = start
        link = Connection(board.port(0), clock=lambda: board.now, ground_station=False)
        link.write_raw(b"\xfd\xff\0\0\0\1\1\x4c\0\0")
        link.mav.command_long_send(1, 1, dialect.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, 0, 1, *[0] * 6)
        while not board.autopilot.reboot and board.now < 2:
            board.run(0.001)
        return board.now

    assert 0.6 <= waits(wrap - 250) == waits(wrap - 550) == waits(10**9) < 0.7


def shift_stamps(part, offset):
    """Adds to every time that the estimator holds."""
    for name, member in ffi.typeof(part).fields:
        if member.type.kind == "struct" and name != "totals":
            shift_stamps(getattr(part, name), offset)
        elif member.type.cname == "uint32_t":
            setattr(part, name, (getattr(part, name) + offset) % 2**32)


@pytest.mark.parametrize("estimator", ["onboard", "mocap"])
def test_the_estimators_clock_and_totals(estimator):
    def flown(wrap, delay):
        vehicle = Operator(estimator=estimator).take_off(3)
        state = vehicle.core.estimator
        if wrap:
            shift_stamps(state, wrap - state.now - round(delay * 2**20))
            offsets = [wrap - 1 - total for total in state.inertial.totals.velocity]
            turn = wrap - 1 - state.inertial.totals.heading
            for totals in (state.inertial.totals, *state.inertial.history):
                totals.heading = (totals.heading + turn) % 2**32
                totals.velocity = [
                    (x + d) % 2**32 for x, d in zip(totals.velocity, offsets, strict=False)
                ]
            state.heading_check.imu = [
                (x + d) % 2**32 for x, d in zip(state.heading_check.imu, offsets, strict=False)
            ]
        vehicle.fly(1)
        vehicle.tamper = lambda record: record.__setitem__(
            "fresh", record["fresh"] & lib.TC_FRESH_IMU
        )
        vehicle.fly(6).tamper = None
        return vehicle.fly(2).tape.outputs.tobytes(), vehicle.events

    far = flown(0, 0)
    assert any("Failsafe" in event for event in far[1])
    for wrap, delay in (2**32, 0.5), (2**32, 1.2), (2**31, 1.2), (2**32, 7.2):
        assert flown(wrap, delay) == far


@pytest.mark.parametrize("law", ATTITUDE_LAWS)
def test_the_laws_tick_and_count_of_saturations(law):
    """The count may as well go on past its cycle, so each law's turns and rings divide that."""
    flight = simulate("gusty-circle", law, duration=(lib.TC_TICK_CYCLE + 100) / 1000)
    host = HostTarget(flight.configuration)
    host.run(flight.inputs[: lib.TC_TICK_CYCLE])
    host.pointer.saturations.count = 2**32 - 1
    for tick in range(lib.TC_TICK_CYCLE, len(flight.inputs)):
        host.pointer.attitude_input.tick = tick
        assert (host.tick(flight.inputs[tick])["motors"] == flight.outputs["motors"][tick]).all()


def test_the_lockstep_number():
    flight, board = simulate(duration=0.05), FlyingBoard()
    link = talk_to(board, board.port(0))
    for wrap in 2**31, 2**32:
        enter_hil(link, dialect.TERCEL_HIL_LOCKSTEP, flight.parameters)
        arm(link)
        session = Lockstep(link)
        outputs = [session.tick(flight.inputs[0])]
        session.ticks, board.autopilot.link.hil.tick = wrap - 20, wrap - 21
        outputs += map(session.tick, flight.inputs[1:])
        assert np.array(outputs).tobytes() == flight.outputs.tobytes() and session.retries == 0
        disarm(link, force=True)


def pins_and_reports(name, wraps_at):
    """From power-up through the drivers' pauses. The count of instructions shows every wait."""

    def prepare(board):
        timer = board.chip.peripherals["TIM2"]
        count = timer._count
        timer._count = lambda: (count() - round(wraps_at * 1e6)) % 2**32

    board = Bench(name, prepare, settle=1)
    return repr(board.seen), board.now, board.chip.processor.counter.total


@pytest.mark.parametrize(
    "name", ["fmuv5", *(pytest.param(n, marks=pytest.mark.slow) for n in ("pixhawk1", "fmuv6c"))]
)
def test_the_boards_microseconds_while_the_drivers_start(name):
    far = pins_and_reports(name, 1000)
    for wraps_at in 0.001, 0.09, 0.21, 0.33:
        assert pins_and_reports(name, wraps_at) == far


def test_a_companion_follows_a_vehicles_clock_through_its_wrap():
    board = AgedBoard(2**32)
    link = talk_to(board, board.port(0))
    stay(link, 4)
    arm(link)
    run_command(link, dialect.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, nan, 0, 0, 3)
    stay(link, BUSY_AT / 1000 - 0.5 - board.now)
    remote = RemoteVehicle("vehicle", link)
    lead = remote.time - board.now
    while board.now < BUSY_AT / 1000 + 0.5:
        remote.read()
    assert remote.time - board.now == pytest.approx(lead, abs=0.02)


@pytest.mark.parametrize("start_s", [100, 4290, 9000])
def test_a_raw_capture_lasts_as_long_where_32_bits_of_microseconds_have_wrapped(tmp_path, start_s):
    with (tmp_path / "capture.raw").open("wb") as file:
        mav = dialect.MAVLink(file, 1, 1)
        for ms in range(1000 * start_s, 1000 * start_s + 10_001, 100):
            mav.attitude_send(ms, *[0] * 6)
            mav.servo_output_raw_send(1000 * ms % 2**32, 0, *[1500] * 8)
    assert summarise(tmp_path / "capture.raw").duration == pytest.approx(10)
