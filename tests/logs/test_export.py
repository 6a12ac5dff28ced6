import csv
import json
import re
import struct
import subprocess
import sys

import numpy as np
import pytest
from support.sample_logs import (
    attitude,
    dataflash_format,
    frame,
    mavlink,
    status,
    tlog,
    ulog,
    ulog_message,
)

from tercel.bench.timing.foreign_logs import telemetry
from tercel.core.errors import InputError
from tercel.logs import read
from tercel.logs.arrays import flat_columns
from tercel.logs.export import export
from tercel.logs.formats import source
from tercel.logs.summary import summarise

TEXTS = ["=1+1", " @SUM(A1)", 'a,"b";=2', "\x1b[2Jgone\nnext", "<b>bold</b>", "Höhe"]
TARGET = mavlink.MAVLink_attitude_target_message(1, 0, [1, 1e-20, 1 / 3, float("nan")], 0, 0, 0, 0)


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_SIZE", 1000)
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "flight.tlog"
    path.write_bytes(tlog([*map(attitude, range(100)), frame(TARGET), *map(status, TEXTS)]))
    return path


def table(path, delimiter=","):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


def test_npz_gives_the_arrays_back(log):
    with np.load(export(log, to="npz").path) as saved:
        assert {name: (saved[name].dtype, saved[name].tobytes()) for name in saved} == {
            name: (rows.dtype, rows.tobytes()) for name, rows in read(log).items()
        }


def test_parquet_gives_the_columns_back(log):
    parquet = pytest.importorskip("pyarrow.parquet")
    folder = export(log, "tables.parquet").path
    for name, rows in read(log).items():
        saved = parquet.read_table(folder / f"{name}.parquet")
        for column, values in flat_columns(rows):
            np.testing.assert_array_equal(saved[column].to_numpy(), values)


@pytest.mark.parametrize("name", ["ATTITUDE", "ATTITUDE_TARGET"])
def test_csv_loses_no_digit(log, name):
    header, *lines = table(export(log).path / f"{name}.csv")
    columns = dict(flat_columns(read(log)[name]))
    assert header == list(columns)
    for cells, values in zip(zip(*lines, strict=True), columns.values(), strict=True):
        np.testing.assert_array_equal(np.array(cells, float).astype(values.dtype), values)


def test_csv_text_stays_text(log):
    path = export(log).path / "STATUSTEXT.csv"
    header, *lines = table(path)
    cells = [line[header.index("text")] for line in lines]
    assert cells == ["'=1+1", "' @SUM(A1)", 'a,"b";\'=2', r"\x1b[2Jgone\nnext", *TEXTS[-2:]]
    assert not any(cell.startswith("=") for line in table(path, ";") for cell in line)


def test_names_from_the_log_stay_inside_the_folder(tmp_path):
    path = tmp_path / "odd.bin"
    path.write_bytes(
        b"".join(
            dataflash_format(n, name, "B", "=x", 4) + struct.pack("4B", 0xA3, 0x95, n, n)
            for n, name in enumerate(["../a", "/../", "__/A"])
        )
    )
    folder = export(path, tmp_path / "out").path
    assert sorted(file.name for file in tmp_path.iterdir()) == ["odd.bin", "out"]
    tables = sorted(table(file) for file in folder.glob("_*"))
    assert tables == [[["'=x"], [str(n)]] for n in range(3)]


def test_a_refused_export_leaves_nothing_and_replaces_nothing(log, tmp_path):
    with pytest.raises(InputError, match="has no GPS"):
        export(log, messages=["ATTITUDE", "GPS"])
    with pytest.raises(InputError, match="exists already"):
        export(log, log, "npz")
    assert list(tmp_path.iterdir()) == [log]
    assert export(log, messages=["ATTITUDE"]).counts == {"ATTITUDE": 100}
    with pytest.raises(InputError, match="exists already"):
        export(log)


def test_one_message_goes_into_the_file_that_was_named(log, tmp_path):
    assert export(log, "roll.csv", messages=["attitude"]).counts == {"ATTITUDE": 100}
    assert len(table(tmp_path / "roll.csv")) == 101
    with pytest.raises(InputError, match="exists already"):
        export(log, "roll.csv", messages=["STATUSTEXT"])


def test_a_stale_topic_does_not_stretch_a_ulog(tmp_path):
    data = bytearray(ulog(101, ["probe:uint64_t timestamp;int16_t i;", "plan:uint64_t timestamp;"]))
    data[8:16] = struct.pack("<Q", 50_000)
    data += ulog_message("A", b"\0\1\0plan") + ulog_message("D", struct.pack("<HQ", 1, 10**9))
    path = tmp_path / "stale.ulg"
    path.write_bytes(data)
    summary = summarise(path)
    assert (summary.counts["plan"], summary.duration) == (1, pytest.approx(0.05))
    assert summary.timings["probe"].first == pytest.approx(0.05)


def test_info_counts_locates_and_keeps_escapes_from_the_terminal(log, tercel):
    whole = log.read_bytes()
    log.write_bytes(whole + b"junk" * 5 + tlog([attitude(200)]))
    info = json.loads(tercel("log", "info", log, "--json").stdout)
    assert info["messages"] == {"ATTITUDE": 101, "ATTITUDE_TARGET": 1, "STATUSTEXT": 6}
    assert [(p["offset"], p["size"]) for p in info["damage"]["places"]] == [(len(whole), 20)]
    assert [text["text"] for text in info["texts"]] == TEXTS
    printed = tercel("log", "info", log).stdout
    assert r"\x1b[2Jgone\nnext" in printed
    assert f"20 bytes skipped at byte {len(whole):,}" in printed


def test_info_loads_no_heavy_library(log, tercel, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    run = tercel("log", "info", log)
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"numba", "scipy", "unicorn", "plotly", "pyarrow"}


def test_an_empty_file_exits_with_2_and_a_sentence(tercel, tmp_path):
    (tmp_path / "empty.tlog").touch()
    run = tercel("log", "export", "empty.tlog")
    assert (run.returncode, run.stdout) == (2, "")
    assert run.stderr.startswith("empty.tlog is empty")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's measure of peak memory")
def test_a_gigabyte_is_summarised_and_exported_in_under_500_mb(tmp_path):
    piece, path = telemetry(25_000), tmp_path / "large.tlog"
    copies = 10**9 // len(piece) + 1
    with path.open("wb") as file:
        file.writelines([piece] * copies)
    # A child's peak starts at its parent's size, so each reports its own.
    script = (
        "import atexit, sys; from tercel.cli.main import main;"
        "atexit.register(lambda: sys.stderr.write(open('/proc/self/status').read())); main()"
    )
    for job in ["info"], ["export", "--out", "large.npz"]:
        command = [sys.executable, "-c", script, "log", *job, path, "--json"]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert sum(json.loads(run.stdout)["messages"].values()) == 25_000 * copies
        assert int(re.search(r"VmHWM:\s*(\d+) kB", run.stderr)[1]) * 1024 < 500e6
    path.unlink()
    (tmp_path / "large.npz").unlink()
