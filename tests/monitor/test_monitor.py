import json
import math
import random
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from pymavlink import mavutil
from pymavlink.dialects.v20 import all as mavlink
from support.ground_station import talk_to
from support.host_autopilot import NativeBoard, vehicle_parameters, wobbling_inputs
from support.scripted_link import ScriptedCable, Talker, flight

from tercel.built import dialect
from tercel.core.errors import InputError
from tercel.core.table import ATTITUDE_LAWS
from tercel.link.commands import arm
from tercel.link.hil import Lockstep, enter_hil
from tercel.link.pty import PtyPort
from tercel.monitor.plotjuggler import PlotJuggler
from tercel.monitor.session import monitor
from tercel.monitor.view import draw, news, sparkline


def rows(snapshot):
    return {row.name: row for row in snapshot.messages}


def recorded(path):
    log = mavutil.mavlink_connection(str(path), dialect="all")
    frames = [bytes(message.get_msgbuf()) for message in iter(log.recv_msg, None)]
    log.close()
    return frames


def test_rates_shares_and_state():
    snapshot = monitor(ScriptedCable(flight(6)), duration=5)
    found = rows(snapshot)
    rates = {name: row.rate_hz for name, row in found.items()}
    assert rates == pytest.approx({"ATTITUDE": 50, "VFR_HUD": 10, "HEARTBEAT": 1}, rel=0.01)
    assert found["ATTITUDE"].share == pytest.approx(50 * 40 / (50 * 40 + 10 * 31 + 21), rel=0.01)
    assert found["ATTITUDE"].jitter_ms < 1
    assert snapshot.senders[0].state[:2] == ["ARMED", "position"]
    assert (snapshot.lost, snapshot.skipped_bytes, snapshot.trouble) == (0, 0, None)


def test_jitter_is_the_spread_of_the_gaps():
    say = Talker()
    script = [(step * 0.1 + step % 2 * 0.02, say("system_time", 0, 0)) for step in range(60)]
    assert monitor(ScriptedCable(script), duration=5).messages[0].jitter_ms == pytest.approx(
        20, abs=1
    )


def test_loss_is_laid_on_the_message_that_suffered_it():
    script, chance = flight(5), random.Random(1).random
    kept = [(t, f) for t, f in script if not (f[7] == 30 and 1 < t < 4 and chance() < 0.1)]
    snapshot = monitor(ScriptedCable(kept), duration=6)
    assert snapshot.lost == len(script) - len(kept) > 5
    lost = {name: row.lost for name, row in rows(snapshot).items()}
    assert lost == {"ATTITUDE": snapshot.lost, "VFR_HUD": 0, "HEARTBEAT": 0}


def test_the_tlog_holds_every_frame_however_the_bytes_were_cut(tmp_path):
    frames = [frame for _, frame in flight(2)]
    stream = b"noise".join([b"".join(frames[:50]), b"".join(frames[50:])])
    script = [(at / 3000, stream[at : at + 17]) for at in range(0, len(stream), 17)]
    snapshot = monitor(ScriptedCable(script), tlog=tmp_path / "a.tlog", duration=3, passive=True)
    assert recorded(tmp_path / "a.tlog") == frames
    assert snapshot.skipped_bytes == 5
    with pytest.raises(InputError, match="exists"):
        monitor(ScriptedCable([]), tlog=tmp_path / "a.tlog", duration=0)


def test_the_port_is_read_while_plotjuggler_is_fed(monkeypatch):
    """The line goes on while the monitor works, and this driver holds only 2 kB."""
    say, cable = Talker(), ScriptedCable([])
    frames = [say("system_time", 1, 1) for _ in range(1000)]
    line, held = iter(frames[400:]), bytearray(b"".join(frames[:400]))

    class Port:
        timeout = 0
        in_waiting = property(lambda _: len(held))

        def read(self, size):
            cable.sleep(0 if held else self.timeout)
            data = bytes(held[:size])
            del held[:size]
            return data

    def send(_feed, _sender, _name, rows):
        for _, frame in zip(rows, line, strict=False):
            held.extend(frame * (len(held) < 2000))

    monkeypatch.setattr(PlotJuggler, "send", send)
    monkeypatch.setattr(cable, "port", lambda _, port=Port(): port)  # noqa: B008
    assert monitor(cable, plotjuggler="9870", passive=True, duration=1).frames == len(frames)


def test_it_reconnects_and_goes_on_with_the_same_tlog(tmp_path):
    snapshots, cable = [], ScriptedCable(flight(9), away=(2, 6))
    last = monitor(cable, tlog=tmp_path / "a.tlog", duration=8, show=snapshots.append, passive=True)
    assert "Reconnecting. It is unplugged." in {snapshot.trouble for snapshot in snapshots}
    assert any("NO HEARTBEAT" in snapshot.senders[0].state[0] for snapshot in snapshots)
    assert (last.reconnections, last.trouble, last.senders[0].state[0]) == (1, None, "ARMED")
    assert len(recorded(tmp_path / "a.tlog")) == last.frames > 230


def test_it_never_poses_as_a_ground_station():
    talking, silent, passive = ScriptedCable(flight(5)), ScriptedCable([]), ScriptedCable([])
    monitor(talking, duration=4)
    assert "Nothing arrives" in monitor(silent, duration=4).trouble
    monitor(passive, duration=4, passive=True)
    assert talking.sent == passive.sent == []
    heartbeat = mavlink.MAVLink(None).decode(bytearray(silent.sent[0]))
    assert heartbeat.get_srcSystem() != 255
    assert heartbeat.type != mavlink.MAV_TYPE_GCS


def test_a_rate_is_asked_for_shown_against_the_truth_and_given_back():
    cable = ScriptedCable(flight(12))
    snapshot = monitor(cable, rates={"vfr_hud": 40}, duration=10)
    asked = [mavlink.MAVLink(None).decode(bytearray(frame)) for frame in cable.sent]
    assert [(m.command, m.param1, m.param2) for m in (asked[0], asked[-1])] == [
        (511, 74, 25_000),
        (511, 74, 0),
    ]
    assert len(asked) <= 5
    assert "10.0/40" in draw(snapshot, 80, 24).plain


def test_several_vehicles_stay_apart():
    script = sorted(flight(3, 50) + flight(3, 20, autopilot=3, system=2), key=lambda row: row[0])
    snapshot = monitor(ScriptedCable(script), fields=["attitude.ROLL"], duration=3)
    rates = {row.sender: round(row.rate_hz) for row in snapshot.messages if row.name == "ATTITUDE"}
    assert (rates, snapshot.lost) == ({"1/1": 50, "2/1": 20}, 0)
    assert [signal.name for signal in snapshot.signals] == [
        "1/1 ATTITUDE.roll",
        "2/1 ATTITUDE.roll",
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fields": ["ATITUDE"]}, "Did you mean ATTITUDE"),
        ({"fields": ["ATTITUDE.rol"]}, "Use time_boot_ms, roll"),
        ({"rates": {"ATTITUDE": 0}}, "A rate must be"),
        ({"rates": {"ATTITUDE": 1}, "passive": True}, "passive"),
        ({"plotjuggler": "here"}, "not an address"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        monitor(ScriptedCable([]), tlog=tmp_path / "a.tlog", duration=0, **options)
    assert not (tmp_path / "a.tlog").exists()


def test_status_text_is_joined_and_stays_text():
    say, long = Talker(), "[bold red]<b>=A1</b>\x1b[2J\nARMED".ljust(50, ".") + "and the rest"
    script = [(0, say("statustext", 4, long[at : at + 50].encode(), 9, at // 50)) for at in (0, 50)]
    snapshot = monitor(ScriptedCable(script), duration=0.3)
    assert [text.text for text in snapshot.texts] == [long]
    shown = draw(snapshot, 200, 24).plain
    assert r"warning: [bold red]<b>=A1</b>\x1b[2J\nARMED" in shown
    assert "\x1b" not in shown
    assert list(news(None, snapshot))[-1] in shown
    assert list(news(snapshot, snapshot)) == []


@pytest.mark.parametrize("size", [(80, 24), (200, 60), (40, 12), (10, 3)])
def test_any_message_with_any_contents_fits_any_window(size):
    rng, say = random.Random(1), Talker()
    script = []
    for kind in [*mavlink.mavlink_map.values()] * 2:
        payload = rng.randbytes(kind.unpacker.size)
        frame = mavlink.MAVLink_message(kind.id, kind.msgname)._pack(
            say.mav, kind.crc_extra, payload
        )
        script.append((len(script) / 2000, frame))
    fields = ["ATTITUDE", "HIL_ACTUATOR_CONTROLS.controls"]
    snapshot = monitor(ScriptedCable(script), fields=fields, duration=0.5)
    assert len(snapshot.messages) == len(mavlink.mavlink_map)
    lines = draw(snapshot, *size).split()
    assert max(line.cell_len for line in lines) <= size[0]
    assert len(lines) <= max(size[1], 12)


def test_a_sparkline_joins_slow_samples_but_shows_a_gap():
    times = np.array([0.0, 1, 2, 3, 8, 9])
    assert sparkline(times, times, 10, 20) == "▁▁▂▂▃▃▃▃▃       ▇▇██"


def test_a_sparkline_keeps_a_single_spike():
    times, values = np.linspace(0, 10, 1000, endpoint=False), np.zeros(1000)
    values[[250, 600]] = 1, math.nan
    assert sparkline(times, values, 10, 10) == "▁▁█▁▁▁▁▁▁▁"


class BoardCable(ScriptedCable):
    """The second port of the firmware's own autopilot."""

    def __init__(self, board):
        super().__init__([])
        self.clock, self._port = lambda: board.now, board.port(1)

    def port(self, baud):
        return self._port


@pytest.fixture
def plotjuggler():
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(5)
        yield server


def test_the_laws_internals_arrive_by_name_and_in_their_units(plotjuggler):
    board = NativeBoard()
    link = talk_to(board, board.port(0))
    enter_hil(link, dialect.TERCEL_HIL_LOCKSTEP, vehicle_parameters())
    arm(link)
    lockstep = Lockstep(link)
    *_, output = map(lockstep.tick, wobbling_inputs(20))
    snapshot = monitor(BoardCable(board), duration=4, plotjuggler=str(plotjuggler.getsockname()[1]))
    law = ATTITUDE_LAWS["it2-lag"]
    assert [signal.name for signal in snapshot.signals] == list(law.diagnostics)
    assert rows(snapshot)["TERCEL_LAW"].rate_hz == pytest.approx(10, rel=0.05)
    shown = [signal.values[-1] for signal in snapshot.signals]
    raw = [
        field.encode(values) for field, values in zip(law.diagnostics.values(), shown, strict=True)
    ]
    assert np.concatenate(raw).tolist() == output["diagnostics"].tolist()
    packets = (json.loads(plotjuggler.recv(9000))["1.1"] for _ in range(snapshot.frames))
    first = next(packet["TERCEL_LAW"] for packet in packets if "TERCEL_LAW" in packet)
    assert 0.5 < first["inertia"]["yaw"] < 1.6


def test_plotjuggler_gets_strict_json(plotjuggler):
    say = Talker()
    script = [(0, say("attitude", 5, math.nan, 0.5, 0, 0, 0, 0))]
    script += [(0, say("named_value_float", 5, b"tilt", 2.0))]
    monitor(
        ScriptedCable(script), duration=0.2, plotjuggler=f"127.0.0.1:{plotjuggler.getsockname()[1]}"
    )
    first, second = (
        json.loads(plotjuggler.recv(9000), parse_constant=pytest.fail) for _ in range(2)
    )
    assert (first["1.1"]["ATTITUDE"]["roll"], first["1.1"]["ATTITUDE"]["pitch"]) == (None, 0.5)
    assert first["timestamp"] == pytest.approx(time.time(), abs=600)
    assert second["1.1"] == {"NAMED_VALUE_FLOAT": {"tilt": 2.0}}


def test_the_command_outlasts_an_unplug_and_its_tlog_a_kill(tmp_path):
    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    device, tlog = tmp_path / "board", tmp_path / "a.tlog"
    frames = [frame for _, frame in flight(2)]
    port = PtyPort(device)
    command = [sys.executable, "-m", "tercel.cli", "monitor", device, "--tlog", tlog]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as running:
        try:
            for part in frames[:60], frames[60:]:
                wait_until(port.read_waiting)
                port.write(b"".join(part))
                wait_until(lambda last=part[-1]: last in tlog.read_bytes())
                port.close()
                port = PtyPort(device)
        finally:
            running.kill()
            port.close()
    assert [frame for frame in recorded(tlog) if frame[5] == 1] == frames
