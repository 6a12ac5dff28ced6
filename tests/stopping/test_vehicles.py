"""A full disk or a signal, for the commands that talk to a board on a serial device."""

import os
import signal
from subprocess import TimeoutExpired

import pytest
from stopping.processes import contents, ending, larger, started, wired
from support.ground_station import talk_to
from support.host_autopilot import NativeBoard
from support.pixhawk_bench import Bench

from tercel.core.interrupts import interruptible, uninterrupted
from tercel.hil.simulation import simulate
from tercel.link.identity import is_armed
from tercel.logs.summary import summarise
from tercel.logs.ulog import read_flight

slow = pytest.mark.slow


@pytest.fixture
def board(tmp_path_factory):
    board = NativeBoard()
    board.device = tmp_path_factory.mktemp("devices") / "board"
    with wired(board, board.port(0), board.device) as board.wire:
        yield board


def armed(board):
    link = talk_to(board, board.port(1))
    link.wait_for_vehicle()
    return is_armed(link)


@pytest.mark.parametrize("cause", ["full disk", "two signals"])
@slow
def test_a_flight_that_is_cut_off_leaves_the_board_disarmed(tmp_path, board, cause):
    simulate(duration=0.01)
    limit, log = 200_000 if cause == "full disk" else None, tmp_path / "flight.ulg"
    with started(tmp_path, "fly", "--target", board.device, "--out=.", most_bytes=limit) as process:
        if not limit:
            board.wire.serve(process, larger(log, 0))
            process.send_signal(signal.SIGTERM)
            with pytest.raises(TimeoutExpired):  # It waits for the board.
                process.wait(1)
            process.send_signal(signal.SIGINT)
        board.wire.serve(process)
        assert ending(process)[0] == (1 if limit else 143)
    assert not armed(board)
    assert len(read_flight(log)) > 100


@pytest.mark.parametrize("command", ["log record PORT --out", "monitor PORT --duration 3 --tlog"])
@slow
def test_a_recording_outlasts_a_full_disk_and_a_closed_terminal(tmp_path, board, command):
    words, limit = command.replace("PORT", str(board.device)).split(), 1000
    limit = 60_000 if "record" in words else limit
    with started(tmp_path, *words, "full.tlog", most_bytes=limit) as process:
        board.wire.serve(process)
        code, said = ending(process)
    assert code == 1 and "full.tlog could not be written" in said
    with started(tmp_path, *words, "whole.tlog") as process:
        board.wire.serve(process, larger(tmp_path / "whole.tlog", limit))
        process.send_signal(signal.SIGHUP)
        board.wire.serve(process)
        assert ending(process)[0] == 0
    for name in "full.tlog", "whole.tlog":
        summary = summarise(tmp_path / name)
        assert summary.counts.total() > 5 and not summary.source.damage


@slow
def test_a_full_disk_spares_the_older_parameter_file(tmp_path, board):
    (tmp_path / "old.params").write_text("older")
    save = ("params", "save", board.device, "old.params", "--force")
    with started(tmp_path, *save, most_bytes=1000) as process:
        board.wire.serve(process)
        code, said = ending(process)
    assert code == 1 and "old.params could not be written" in said
    assert contents(tmp_path) == {"old.params": b"older"}


@slow
def test_a_closed_terminal_stops_the_motor_under_test(tmp_path):
    bench, (keyboard, terminal) = Bench("fmuv5"), os.openpty()
    bench.load_airframe()
    bench.release_safety()
    os.write(keyboard, b"n\nn\ny\ny\n")  # Not the axes, not the radio; the motors, and the first.
    with (
        wired(bench, bench.serial, tmp_path / "board") as wire,
        started(tmp_path, "doctor", "./board", "--board", stdin=terminal) as process,
    ):
        wire.serve(process, lambda: max(bench.io.widths()) > 1000)
        spun_at = bench.now
        process.send_signal(signal.SIGHUP)
        wire.serve(process)
        assert ending(process)[0] == 129
    bench.run(0.05)
    assert max(bench.io.widths()) <= 1000 and bench.now - spun_at < 1.9  # Unasked, it takes 2 s.


@pytest.mark.skipif(signal.getsignal(signal.SIGTERM) == signal.SIG_IGN, reason="needs SIGTERM")
def test_a_signal_waits_for_an_uninterrupted_step():
    done = False
    with pytest.raises(KeyboardInterrupt), interruptible(), uninterrupted():
        signal.raise_signal(signal.SIGTERM)
        done = True
    assert done
