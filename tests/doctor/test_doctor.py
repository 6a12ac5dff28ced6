import json
import random
import struct

import numpy as np
import pytest
from pymavlink.dialects.v20 import all as mavlink
from support.pseudo_terminal import served
from support.scripted_link import ScriptedCable, Talker, flight
from support.stock_vehicle import StockVehicle

from tercel import read_log
from tercel.core.errors import InputError
from tercel.doctor.capture import diagnose_file
from tercel.doctor.port import BAUDS, diagnose_port
from tercel.hil.emulator.flashable import FlashableBoard
from tercel.link.observer import WAKE_UP


def problems(diagnosis):
    return [finding.problem for finding in diagnosis.findings]


def uart(sent_at):
    """A receiver that waits for a falling edge and samples eight bits at its own rate."""

    def line(data, baud):
        sent = np.unpackbits(np.frombuffer(data, np.uint8)[:, None], axis=1, bitorder="little")
        levels = np.pad(sent, ((0, 0), (1, 1)), constant_values=((0, 0), (0, 1))).ravel()
        step, busy_until, heard = sent_at / baud, 0.0, bytearray()
        for edge in np.flatnonzero(np.diff(levels.astype(int), prepend=1) < 0):
            if edge >= busy_until:
                places = (edge + step * (np.arange(8) + 1.5)).astype(int)
                bits = levels[places.clip(max=len(levels) - 1)]
                heard += np.packbits(bits, bitorder="little").tobytes()
                busy_until = edge + 9.5 * step
        return bytes(heard)

    return lambda data, baud: data if baud == sent_at else line(data, baud)


def with_frames(script, change):
    return [(time, change(frame)) for time, frame in script]


@pytest.mark.parametrize("baud", BAUDS)
def test_every_usual_rate_is_found(baud):
    result = diagnose_port(ScriptedCable(flight(25, rate=5), line=uart(baud)))
    assert (result.baud, problems(result)) == (baud, [])
    assert result.senders == ["1/1 quadrotor, px4"]


def test_a_wrong_rate_is_corrected():
    result = diagnose_port(ScriptedCable(flight(9, rate=5), line=uart(57_600)), baud=115_200)
    assert problems(result) == ["wrong-baud"]
    assert result.findings[0].cure == "Use --baud 57600."


def test_an_odd_rate_is_noise_until_it_is_given():
    assert problems(diagnose_port(ScriptedCable(flight(25, 5), line=uart(76_800)))) == [
        "wrong-baud"
    ]
    assert diagnose_port(ScriptedCable(flight(9, 5), line=uart(76_800)), baud=76_800).ok


def test_silence_is_told_within_seconds():
    cable = ScriptedCable([])
    assert problems(diagnose_port(cable)) == ["silence"]
    assert cable.now < 6


def test_a_loop_of_wire_is_no_vehicle():
    cable = ScriptedCable([])
    cable.write = cable.received.extend
    assert problems(diagnose_port(cable)) == ["echo"]


@pytest.mark.parametrize(
    "line", [b"$GNGGA,123519,4807.038,N,01131.000,E,1,08*47\r\n", b"NuttShell (NSH)\r\nnsh> \x1b[K"]
)
def test_other_devices_are_recognised(line):
    script = [(step / 5, line) for step in range(100)]
    assert problems(diagnose_port(ScriptedCable(script, line=uart(57_600)))) == ["not-mavlink"]


@pytest.mark.parametrize("bootloader", ["px4", "ardupilot"])
def test_a_bootloader_is_named_and_unharmed(bootloader):
    board = FlashableBoard("fmuv6c", bootloader, b"\xff" * 32 + b"half an upload")
    board.sleep(0.6)
    result = diagnose_port(board)
    assert problems(result) == ["bootloader"]
    assert "fmuv6c" in result.findings[0].evidence
    assert b"half an upload" in board.flash
    assert not set(WAKE_UP) & set(range(0x21, 0x41))


@pytest.mark.parametrize("bootloader", ["px4", "ardupilot"])
def test_a_board_that_is_only_starting_is_not_held_up(bootloader):
    vectors = bytes(4) + (0x0800_8041).to_bytes(4, "little") + bytes(24)
    board = FlashableBoard("fmuv5", bootloader, vectors, start=lambda _: StockVehicle())
    board.sleep(0.6)
    assert diagnose_port(board).ok


def test_lost_bytes_are_told_from_lost_frames():
    chance = random.Random(1).random
    nibbled = with_frames(flight(9), lambda frame: frame[:-3] if chance() < 0.05 else frame)
    thinned = with_frames(flight(9), lambda frame: b"" if chance() < 0.05 else frame)
    assert problems(diagnose_port(ScriptedCable(nibbled))) == ["lost-bytes"]
    assert problems(diagnose_port(ScriptedCable(thinned))) == ["lost-frames"]


def test_a_frame_cut_by_the_start_or_end_of_a_capture_is_no_loss(tmp_path):
    (tmp_path / "cut").write_bytes(b"".join(frame for _, frame in flight(2))[7:-7])
    assert diagnose_file(tmp_path / "cut").ok


def test_unknown_and_redefined_messages_and_their_cure(tmp_path):
    def renumber(frame):
        return frame[:7] + b"\x50\xc3\x00" + frame[10:] if frame[7] == 74 else frame

    def redefine(frame):
        return frame[:-1] + bytes([frame[-1] ^ 1]) if frame[7] == 74 else frame

    for change, evidence in (renumber, "id 50000"), (redefine, "Every VFR_HUD"):
        result = diagnose_port(ScriptedCable(with_frames(flight(9), change)))
        assert problems(result) == ["unknown-dialect"]
        assert evidence in result.findings[0].evidence


def test_px4s_messages_that_pymavlink_lacks_are_known_and_decoded(tmp_path):
    def frame(message_id, crc_extra, payload):
        header = bytes([len(payload), 0, 0, 0, 1, 1]) + message_id.to_bytes(3, "little")
        checksum = mavlink.x25crc(header + payload + bytes([crc_extra])).crc
        return b"\xfd" + header + payload + struct.pack("<H", checksum)

    others = {8: 117, 290: 251, 291: 10, 380: 232, 411: 106}
    frames = [frame(number, crc_extra, b"\1") for number, crc_extra in others.items()]
    frames.append(frame(410, 160, struct.pack("<IIHBBBB", 0x0112_3456, 900, 7, 0, 0, 0x44, 3)))
    (tmp_path / "px4.raw").write_bytes(b"".join(frames))
    assert "unknown-dialect" not in problems(diagnose_file(tmp_path / "px4.raw"))
    (event,) = read_log(tmp_path / "px4.raw")["EVENT"]
    assert (event["id"], event["log_levels"], event["arguments"][0]) == (0x0112_3456, 0x44, 3)


def test_a_full_wire_is_saturated_but_usb_at_that_rate_is_not():
    script = flight(6, rate=120)
    result = diagnose_port(ScriptedCable(script), baud=57_600)
    assert problems(result) == ["saturated"]
    assert "ATTITUDE" in result.findings[0].cure
    assert diagnose_port(ScriptedCable(script, has_baud=False), baud=57_600).ok


@pytest.mark.parametrize(
    ("free", "expected"), [(100, ["no-heartbeat"]), (5, ["saturated", "no-heartbeat"])]
)
def test_a_radio_with_no_autopilot_behind_it(free, expected):
    radio = Talker(51, mavlink.MAV_COMP_ID_TELEMETRY_RADIO)
    script = [(time, radio("radio_status", 200, 200, free, 40, 40, 0, 0)) for time in range(9)]
    assert problems(diagnose_port(ScriptedCable(script))) == expected


def test_a_kept_capture_gives_the_same_diagnosis(tmp_path):
    script = with_frames(flight(9), lambda frame: frame[1:] if frame[4] % 40 == 0 else frame)
    live = diagnose_port(ScriptedCable(script), capture=tmp_path / "kept.raw")
    assert diagnose_file(tmp_path / "kept.raw").findings == live.findings != []
    with pytest.raises(InputError, match="exists"):
        diagnose_port(ScriptedCable(script), capture=tmp_path / "kept.raw")


@pytest.mark.parametrize(
    ("contents", "problem"),
    [
        (b"", "silence"),
        (b"\x12\x10\x05\0\0\0\x12\x10\x12\x13", "bootloader"),
        (random.Random(1).randbytes(5000), "wrong-baud"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_captures_without_frames(tmp_path, contents, problem):
    (tmp_path / "capture").write_bytes(contents)
    assert problems(diagnose_file(tmp_path / "capture")) == [problem]


def test_real_captures(sample_data):
    damaged = diagnose_file(sample_data("px4_v1.raw"))
    assert (damaged.frames, problems(damaged)) == (66, ["wrong-baud", "lost-bytes"])
    assert problems(diagnose_file(sample_data("ardupilot_copter_v1.tlog"))) == ["unknown-dialect"]
    with pytest.raises(InputError, match="on-board log"):
        diagnose_file(sample_data("px4_small.ulg"))


def test_the_command_through_a_terminal(tercel):
    vehicle = StockVehicle("ardupilot")
    with served(vehicle.write, vehicle.run) as path:
        done = tercel("doctor", path, "--duration", 1, "--json")
    assert done.returncode == 0, done.stdout
    assert json.loads(done.stdout)["senders"] == ["7/1 quadrotor, ardupilotmega"]
    assert tercel("doctor", "absent.tlog").returncode == 2
