"""A full disk, a signal or a closed pipe, for the commands that need no vehicle."""

import os
import signal
import stat

import pytest
from pyulog import ULog
from stopping.processes import SIGNALS, contents, ending, larger, started, wait_until

from tercel.core.errors import InputError
from tercel.files.writing import write_file
from tercel.hil.flight import fly
from tercel.hil.formation.flight import fly_formation
from tercel.hil.simulation import simulate
from tercel.logs import read
from tercel.logs.summary import summarise
from tercel.logs.ulog import read_flight

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """It also compiles the plant, which a starved command could not store."""
    return fly(target="host", duration=1, out=tmp_path_factory.mktemp("flown")).files[1]


@slow
@pytest.mark.parametrize("target", ["host", "fmuv5"])
def test_a_full_disk_ends_a_flight_and_keeps_every_tick_that_fitted(tmp_path, log, target):
    with started(tmp_path, "fly", "--target", target, "--out=.", most_bytes=400_000) as process:
        code, said = ending(process)
    assert code == 1 and "flight.ulg could not be written: File too large" in said
    flight = read_flight(tmp_path / "flight.ulg")
    assert (tmp_path / "flight.ulg").stat().st_size > 398_000
    assert flight.outputs.tobytes() == simulate().outputs[: len(flight)].tobytes()
    assert len(ULog(str(tmp_path / "flight.ulg")).data_list[0].data["timestamp"]) == len(flight)
    assert not any(summarise(path).source.damage for path in tmp_path.iterdir())


@slow
def test_a_report_that_does_not_fit_costs_neither_the_log_nor_the_figures(tmp_path, log):
    flight = ("fly", "--target=host", "--duration=1", "--out=.")
    with started(tmp_path, *flight, most_bytes=2_000_000) as process:
        printed, said = process.communicate()
    assert process.returncode == 1 and "report.html could not be written" in said
    assert "it2-lag" in printed and list(contents(tmp_path)) == ["flight.ulg"]
    assert read_flight(tmp_path / "flight.ulg").flaws == []


@slow
def test_a_full_disk_keeps_a_formations_logs(tmp_path):
    fly_formation(target="host", duration=0.1, files=False)
    flight = ("fly", "quad-formation", "--target=host", "--out=.")
    with started(tmp_path, *flight, most_bytes=200_000) as process:
        code, said = ending(process)
    assert code == 1 and "could not be written" in said
    assert len(read(tmp_path / "flight.ulg")["member_1"]) > 100
    assert not any(summarise(path).source.damage for path in tmp_path.iterdir())


@pytest.mark.parametrize(
    ("number", "flight"),
    [
        (signal.SIGHUP, ["--duration=1000"]),
        pytest.param(signal.SIGTERM, ["--duration=1000", "--target=host"], marks=slow),
        pytest.param(signal.SIGHUP, ["quad-formation"], marks=slow),
    ],
)
def test_a_signal_that_comes_twice_ends_a_flight_with_all_its_files(tmp_path, number, flight):
    with started(tmp_path, "fly", *flight, "--out=.") as process:
        wait_until(larger(tmp_path / "flight.ulg", 0))
        process.send_signal(number)
        process.send_signal(number)
        code, said = ending(process)
    assert code == 128 + number and "interrupted at" in said
    assert not summarise(tmp_path / "flight.ulg").source.damage
    assert (tmp_path / "report.html").exists()


@slow
def test_a_flight_under_nohup_outlasts_its_terminal(tmp_path):
    with started(tmp_path, "fly", "--duration=1", "--out=.", ignoring=[signal.SIGHUP]) as process:
        wait_until(larger(tmp_path / "flight.ulg", 0))
        process.send_signal(signal.SIGHUP)
        assert ending(process) == (0, "")


@pytest.mark.parametrize(
    "command",
    [
        "build",
        "key new secret.key",
        "log export LOG",
        pytest.param("log export LOG --out kept", marks=slow),
        pytest.param("log export LOG --to npz", marks=slow),
        pytest.param("log export LOG --to parquet", marks=slow),
        pytest.param("log plot LOG", marks=slow),
        pytest.param("replay LOG --out page.html", marks=slow),
        pytest.param("new-law twist", marks=slow),
        pytest.param("package laws", marks=slow),
        pytest.param("compare --plants 1 --laws indi --no-margins --out new", marks=slow),
    ],
)
def test_a_result_that_does_not_fit_leaves_the_folder_as_it_was(tmp_path, log, command):
    (tmp_path / "tercel-fmuv5.px4").write_text("an older build")
    (tmp_path / "kept").mkdir()
    before, words = contents(tmp_path), [log if w == "LOG" else w for w in command.split()]
    with started(tmp_path, *words, most_bytes=50) as process:
        code, said = ending(process)
    assert code == 1 and "could not be written: File too large" in said
    assert contents(tmp_path) == before


@slow
def test_a_sweep_carries_on_after_a_signal_and_after_a_full_disk(tmp_path, tercel, log):
    (tmp_path / "brief.toml").write_text(
        'version = 1\nbase = "attitude"\nduration = 0.1\nscoring.start = 0\n'
    )
    sweep = ("sweep", "brief.toml", "--jobs=1", "--out=swept")
    assert tercel(*sweep, "--flights=3").returncode == 0
    ledger, before = tmp_path / "swept" / "sweep.sqlite", contents(tmp_path)
    with started(tmp_path, *sweep, "--flights=200", most_bytes=ledger.stat().st_size) as process:
        code, said = ending(process)
    assert code == 1 and "repeat the command" in said
    assert contents(tmp_path)["swept/flights.csv"] == before["swept/flights.csv"]
    with started(tmp_path, *sweep, "--flights=900000") as process:
        wait_until(larger(ledger, ledger.stat().st_size))
        os.killpg(process.pid, signal.SIGHUP)
        code, said = ending(process)
    assert code == 129 and "Repeat the command" in said
    assert "40 flights from an earlier run" in tercel(*sweep, "--flights=40").stdout


@slow
def test_tuning_keeps_its_progress_through_a_signal_and_a_full_disk(tmp_path, log):
    tune, progress = ("tune", "--plants=1", "--out=g.toml"), tmp_path / "g.toml.progress.json"
    with started(tmp_path, *tune) as process:
        wait_until(larger(progress, 1000))
        process.send_signal(signal.SIGTERM)
        code, said = ending(process)
    assert code == 143 and "Repeat the command" in said
    before = contents(tmp_path)
    with started(tmp_path, *tune, most_bytes=1000) as process:
        assert ending(process)[0] == 1
    assert contents(tmp_path) == before


@pytest.mark.parametrize("number", [SIGNALS[1], pytest.param(SIGNALS[0], marks=slow)])
def test_an_interrupted_export_leaves_nothing(tmp_path, tmp_path_factory, number):
    long = fly(target="host", out=tmp_path_factory.mktemp("long")).files[1]
    with started(tmp_path, "log", "export", long) as process:
        wait_until(lambda: any(tmp_path.rglob("tables")))
        process.send_signal(number)
        assert ending(process) == (128 + number, "Interrupted.\n")
    assert not contents(tmp_path)


def test_a_closed_pipe_lets_the_work_finish_quietly(tmp_path):
    with started(tmp_path, "new-law", "twist") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)
    assert len(contents(tmp_path)) == 4


def test_output_that_does_not_fit_is_an_error(tmp_path):
    with (
        (tmp_path / "list").open("w") as file,
        started(tmp_path, "params", "describe", stdout=file, most_bytes=100) as process,
    ):
        code, said = ending(process)
    assert code == 1 and "Standard output could not be written" in said


def test_replacing_follows_a_link_keeps_the_mode_and_spares_what_is_no_file(tmp_path):
    real, link, pipe = tmp_path / "real", tmp_path / "link", tmp_path / "pipe"
    real.touch(0o600)
    link.symlink_to(real)
    os.mkfifo(pipe)
    write_file(link, "new", replace=True)
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("new", 0o600)
    with pytest.raises(InputError, match="exists"):
        write_file(pipe, "new", replace=True)
    assert link.is_symlink() and pipe.is_fifo()
    real.unlink()
    with pytest.raises(InputError, match="exists"):
        write_file(link, "led astray")
