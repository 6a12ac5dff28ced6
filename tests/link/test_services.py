"""Parameters, commands, rates and queries, on the host build of the autopilot."""

import math
import random
from collections import Counter

import numpy as np
import pytest
from pymavlink.dialects.v10 import common as stock_v1
from support.ground_station import talk_to
from support.host_autopilot import stay

from tercel.built import dialect
from tercel.core.native import ffi, lib
from tercel.core.table import PARAMETERS
from tercel.link.commands import arm, request_message, run_command
from tercel.link.connection import Connection
from tercel.link.errors import LinkError, RefusedError
from tercel.link.hil import enter_hil
from tercel.link.parameters import fetch_parameters, read_parameter, set_parameters

ARM = dialect.MAV_CMD_COMPONENT_ARM_DISARM
SET_INTERVAL = dialect.MAV_CMD_SET_MESSAGE_INTERVAL
REBOOT = dialect.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN


def radio(board):
    return talk_to(board, board.port(1, 57_600))


def test_every_parameter_is_listed_over_a_lossy_link(link):
    rng = random.Random(0)
    link.port.damage = lambda data: b"" if rng.random() < 0.1 else data
    held = {name: (x.number, x.kind) for name, x in fetch_parameters(link).items()}
    assert held == {name: (np.float32(row.default), 9) for name, row in PARAMETERS.items()}


def test_a_list_takes_under_half_of_a_radio(board):
    link, began = radio(board), board.now
    fetch_parameters(link)
    assert 0.35 < len(PARAMETERS) * 37 / (board.now - began) / 5760 < 0.5


def test_every_parameter_is_found_by_name(link):
    assert [read_parameter(link, name).index for name in PARAMETERS] == [*range(len(PARAMETERS))]
    with pytest.raises(LinkError, match="Check the name"):
        read_parameter(link, "AF_MAS")


def test_a_change_is_read_back_and_saved_once(board, link):
    for _ in range(2):
        set_parameters(link, {"AF_MASS": 2.5})
    assert read_parameter(link, "AF_MASS").number == 2.5
    assert board.saves == 1


@pytest.mark.parametrize(
    ("name", "value", "kind", "reason"),
    [
        *(("AF_MASS", x, 9, "out of range") for x in (math.nan, math.inf, -math.inf, 0, 1e9)),
        ("AF_ROTORS", 4.5, 9, "out of range"),
        ("AF_ROTORS", 4, 6, "send it as a REAL32"),
    ],
)
def test_a_bad_value_is_refused_with_its_reason(board, link, name, value, kind, reason):
    link.mav.param_set_send(1, 1, name.encode(), value, kind)
    assert link.receive("PARAM_VALUE").param_value == PARAMETERS[name].default
    assert link.receive("STATUSTEXT").text == f"{name}: {reason}"
    assert board.saves == 0


def test_what_is_for_another_system_is_left_alone(board, link):
    link.mav.param_set_send(2, 1, b"AF_MASS", 2, 9)
    link.mav.command_long_send(1, 100, REBOOT, 0, 1, 0, 0, 0, 0, 0, 0)
    assert link.receive("COMMAND_ACK") is None
    assert (board.saves, board.autopilot.reboot) == (0, lib.TC_REBOOT_NONE)


def test_version_1_and_signed_frames_are_answered(link):
    signer = dialect.MAVLink(link, 9, 9)
    signer.signing.secret_key, signer.signing.sign_outgoing = bytes(32), True
    for number, sender in enumerate([stock_v1.MAVLink(link, 9, 9), signer, signer]):
        sender.ping_send(5, number, 0, 0)
    assert [link.receive("PING").seq for _ in range(3)] == [0, 1, 2]


def test_a_frame_hidden_by_a_damaged_length_is_found(board):
    link = Connection(board.port(0), clock=lambda: board.now, ground_station=False)
    link.wait_for_vehicle()
    link.write(b"\xfd\xff\0\0\0\1\1\0\0\0")
    link.mav.timesync_send(0, 77)
    answer = link.receive("TIMESYNC")
    assert answer.ts1 == 77
    assert answer.tc1 / 1e9 == pytest.approx(board.now, abs=0.02)


def test_the_version_names_the_build_and_the_board(link):
    version = request_message(link, "AUTOPILOT_VERSION")
    assert (bytes(version.flight_custom_version), version.board_version) == (b"abcdefgh", 50 << 16)


def test_the_rest_is_refused_at_once(board, link):
    with pytest.raises(RefusedError, match="unsupported"):
        run_command(link, dialect.MAV_CMD_DO_ORBIT)
    with pytest.raises(RefusedError, match="denied"):
        run_command(link, dialect.MAV_CMD_REQUEST_MESSAGE, 397)
    link.mav.file_transfer_protocol_send(0, 1, 1, bytes([7, 0, 0, 4, 1]).ljust(251, b"\0"))
    assert link.receive("FILE_TRANSFER_PROTOCOL", 0.02).payload[:6] == [8, 0, 0, 129, 1, 4]
    link.mav.mission_request_list_send(1, 1, dialect.MAV_MISSION_TYPE_FENCE)
    assert link.receive("MISSION_COUNT", 0.02).mission_type == dialect.MAV_MISSION_TYPE_FENCE
    link.mav.log_request_list_send(1, 1, 0, 0xFFFF)
    assert link.receive("LOG_ENTRY", 0.02).num_logs == 0


@pytest.mark.parametrize("rate", [0.5, 30, 200])
def test_a_rate_that_is_accepted_is_kept(link, rate):
    run_command(link, SET_INTERVAL, dialect.MAVLINK_MSG_ID_ATTITUDE, 1e6 / rate)
    stay(link, 0.3)
    counts = Counter(frame.id for frame in link.frames(4))
    assert counts[dialect.MAVLINK_MSG_ID_ATTITUDE] == pytest.approx(4 * rate, rel=0.01)
    assert counts[dialect.MAVLINK_MSG_ID_HEARTBEAT] == 4


@pytest.mark.parametrize(
    ("message", "microseconds", "reason"),
    [
        (30, 10_000, "more than this link can carry"),
        (30, 1, "more than this link can carry"),
        (30, math.nan, "give an id and microseconds"),
        (30, -2, "out of range"),
        (0, -1, "heartbeats cannot slow down"),
        (397, 1e6, "not sent"),
    ],
)
def test_a_rate_that_cannot_be_kept_is_refused(board, message, microseconds, reason):
    link = radio(board)
    with pytest.raises(RefusedError, match=reason):
        run_command(link, SET_INTERVAL, message, microseconds)
    link.mav.command_long_send(1, 1, dialect.MAV_CMD_GET_MESSAGE_INTERVAL, 0, 30, *[0] * 6)
    assert link.receive("MESSAGE_INTERVAL").interval_us == 100_000


@pytest.mark.parametrize("length", [1, 49, 50, 51, 120])
def test_a_status_text_of_any_length_arrives_whole(board, link, length):
    text = ("0123456789" * 12)[:length]
    kept = ffi.new("char[]", text.encode())
    lib.tc_link_announce(ffi.addressof(board.autopilot.link), 6, kept)
    stay(link, 0.1)
    assert list(link.texts) == [text]


def test_a_flood_on_one_port_starves_no_other(board, link):
    other = radio(board)
    ping = link.mav.ping_encode(0, 0, 0, 0).pack(link.mav)
    link.port.channel.octets_per_second = 1_000_000
    link.write((ping + b"\xfd\xff\0\0\0\1\1\0\0\0") * 100_000)
    began = board.now
    set_parameters(other, {"AF_MASS": 3})
    assert board.now - began < 0.2
    assert other.receive("HEARTBEAT", 1.1)


def test_a_board_with_no_airframe_does_not_arm(link):
    with pytest.raises(RefusedError, match="no airframe"):
        arm(link)


def test_commands_that_arrive_together_are_each_answered_on_their_own_port(board):
    """The link keeps one command for the autopilot, so a second in its poll would replace it."""
    links = [talk_to(board, board.port(index)) for index in range(3)]
    commands = [REBOOT, dialect.MAV_CMD_DO_FLIGHTTERMINATION, ARM]
    for link, command in zip(links, commands, strict=True):
        link.mav.command_long_send(1, 1, command, 0, 1, *[0] * 6)
    assert [link.receive("COMMAND_ACK").command for link in links] == commands


def test_a_request_to_arm_right_behind_a_parameter_waits_for_the_settings(grounded):
    vehicle, link = grounded
    link.mav.param_set_send(1, 1, b"NAV_SPEED", 2.5, dialect.MAV_PARAM_TYPE_REAL32)
    link.mav.command_long_send(1, 1, ARM, 0, 1, *[0] * 6)
    assert link.receive("COMMAND_ACK").result == dialect.MAV_RESULT_ACCEPTED
    assert vehicle.saves == 1
    assert vehicle.autopilot.flight.limits.speed == 2.5 * 2**lib.TC_Q_VELOCITY


def test_a_reboot_waits_for_its_acknowledgement_to_leave(board, link):
    run_command(link, REBOOT, 3)
    assert board.autopilot.reboot == lib.TC_REBOOT_NONE
    stay(link, 0.2)
    assert board.autopilot.reboot == lib.TC_REBOOT_TO_BOOTLOADER


def test_an_armed_vehicle_keeps_its_state(grounded):
    vehicle, link = grounded
    arm(link)
    for attempt in (
        lambda: run_command(link, REBOOT, 1),
        lambda: enter_hil(link, dialect.TERCEL_HIL_LOCKSTEP, None),
        lambda: set_parameters(link, {"AF_MASS": 1}),
    ):
        with pytest.raises(RefusedError, match="disarm first"):
            attempt()
    assert vehicle.motors is not None


def test_simulated_sensors_are_ignored_outside_hil(grounded):
    _, link = grounded

    def upside_down():
        link.mav.hil_sensor_send(1, 0, 0, 9.81, 3, 0, 0, *[0] * 7, 0x3F)
        link.mav.hil_state_quaternion_send(1, [0, 1, 0, 0], *[0] * 14)
        link.mav.hil_gps_send(1, 3, *[0] * 10, 12)

    frames = stay(link, 1, upside_down)
    assert dialect.MAVLINK_MSG_ID_HIL_ACTUATOR_CONTROLS not in {frame.id for frame in frames}
    assert abs(link.receive("ATTITUDE").roll) < 0.05
    assert link.receive("GPS_RAW_INT", 1.1).lat == pytest.approx(47.375e7, abs=1000)


@pytest.mark.parametrize(("asked", "interval"), [(4, 100_000), (20, 50_000), (100, 100_000)])
def test_a_data_stream_is_only_raised_and_only_as_far_as_the_link_allows(board, asked, interval):
    link = radio(board)
    link.mav.request_data_stream_send(1, 1, dialect.MAV_DATA_STREAM_EXTRA1, asked, 1)
    link.mav.command_long_send(1, 1, dialect.MAV_CMD_GET_MESSAGE_INTERVAL, 0, 30, *[0] * 6)
    assert link.receive("MESSAGE_INTERVAL").interval_us == interval
