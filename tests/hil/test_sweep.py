import json
import shlex
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from tercel.core.errors import InputError, TercelError
from tercel.files.sections import toml_text
from tercel.hil.rig import workers
from tercel.hil.scenario import SCENARIOS, load_scenario
from tercel.hil.studies.sweep import DATABASE, TABLE, sweep
from tercel.hil.studies.tune import tune
from tercel.hil.studies.variation import FAULTS, Variation

SHORT = load_scenario("gusty-circle").changed(duration=2, scoring={"start": 0.5})


def table(folder):
    return np.genfromtxt(folder / TABLE, delimiter=",", names=True, dtype=None, encoding="utf-8")


def until(condition):
    deadline = time.monotonic() + 200
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_figures_are_those_of_the_table(tmp_path):
    variation = Variation(mass=(0.8, 1.2), wind=3, faults=0.5)
    result = sweep(SHORT, out=tmp_path, flights=60, variation=variation)
    rows = table(tmp_path)
    errors = rows["position_rms_m"]
    assert (result.flights, result.lost) == (60, 0)
    assert result.lost_share_at_most == pytest.approx(1 - 0.05 ** (1 / 60))
    for percent, value in result.percentiles["position_rms_m"].items():
        assert value in (
            np.percentile(errors, percent + e, method="inverted_cdf")
            for e in (0, -1e-9 * (percent > 0))
        )
    assert [flight["seed"] for flight in result.worst] == list(np.argsort(-errors)[:5])
    assert 0.8 <= rows["mass"].min() < 0.85 < 1.15 < rows["mass"].max() <= 1.2
    assert set(rows["wind"]) == {3} and "wind" not in result.trends
    assert set(rows["fault"]) == {"", *FAULTS}


def test_a_sweep_grows_and_is_the_same_on_any_number_of_cores(tmp_path):
    whole = sweep(SHORT, out=tmp_path / "whole", flights=40, jobs=1)
    sweep(SHORT, out=tmp_path / "parts", flights=15, jobs=3)
    grown = sweep(SHORT, out=tmp_path / "parts", flights=40, jobs=3)
    assert grown.resumed == 15
    assert replace(grown, resumed=0, worst=[]) == replace(whole, worst=[])
    assert sweep(SHORT, out=tmp_path / "parts", flights=10).flights == 10


def test_a_folder_of_other_work_is_left_alone(tmp_path):
    sweep(SHORT, out=tmp_path / "old", flights=2)
    before = (tmp_path / "old" / TABLE).read_bytes()
    with pytest.raises(InputError, match="other settings"):
        sweep(SHORT, "cascade", out=tmp_path / "old", flights=2)
    with pytest.raises(InputError, match="other files"):
        sweep(SHORT, out=tmp_path, flights=2)
    (tmp_path / "old" / DATABASE).write_bytes(b"not a database, but long enough to be read as one")
    with pytest.raises(InputError, match="cannot be used"):
        sweep(SHORT, out=tmp_path / "old", flights=2)
    assert (tmp_path / "old" / TABLE).read_bytes() == before


def test_lost_flights_come_first(tmp_path):
    attitude = load_scenario("attitude").changed(duration=6)
    variation = Variation(inertia=(0.1, 1), delay=4, lag=3, exact_file=True)
    result = sweep(attitude, "cascade", out=tmp_path, flights=12, variation=variation)
    assert result.lost > 0 and result.worst[0]["failure"]


@pytest.mark.parametrize("name", SCENARIOS.built_in)
def test_a_written_scenario_reads_back(name, tmp_path):
    scenario = Variation(faults=1).draw(load_scenario(name), 3)[1]
    (tmp_path / "copy.toml").write_text(toml_text(scenario, "Two\nlines"))
    assert load_scenario(tmp_path / "copy.toml") == scenario


def test_the_command_reflies_the_worst_flight(tercel, tmp_path):
    (tmp_path / "short one.toml").write_text(toml_text(SHORT, ""))
    (tmp_path / "g.toml").write_text("version = 1\nCAS_ANGLE_R = 9.1\n")
    done = tercel(
        "sweep",
        "short one.toml",
        "--law",
        "cascade",
        "--gains",
        "g.toml",
        "--flights",
        8,
        "--faults",
        1,
        "--lag",
        "1:1.2",
        "--json",
    )
    worst = json.loads(done.stdout)["worst"][0]
    again = json.loads(tercel(*shlex.split(worst["command"])[1:], "--no-files", "--json").stdout)
    assert again["position_rms_m"] == worst["position_rms_m"]


def test_the_build_key_follows_the_code_and_not_where_it_is(tmp_path):
    (tmp_path / "wind.py").write_text("SPEED = 1")
    first = workers._source_digest(tmp_path)
    (tmp_path / "plant").mkdir()
    moved = (tmp_path / "wind.py").rename(tmp_path / "plant" / "weather.py")
    assert workers._source_digest(tmp_path) == first
    moved.write_text("SPEED = 2")
    assert workers._source_digest(tmp_path) != first


def test_a_sweep_names_its_own_folder_and_writes_its_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = sweep(SHORT, "cascade", flights=2, jobs=1)
    folder = Path("cascade-gusty-circle-sweep")
    assert result.files == [folder / "sweep.html", folder / TABLE]
    assert result.outcome in result.files[0].read_text(encoding="utf-8")
    assert result.ok and "0 of 2 flights were lost" in repr(result)
    assert len(repr(result).splitlines()) == 4
    assert sweep(SHORT, "cascade", out=str(folder), flights=2, jobs=1).resumed == 2


def test_a_worker_with_another_build_is_refused():
    with pytest.raises(TercelError, match="another build"):
        workers._on_same_build("other", abs, 1)


@pytest.mark.slow
def test_a_killed_sweep_leaves_no_worker_and_carries_on(tmp_path):
    def stored():
        try:
            with closing(
                sqlite3.connect(f"file:{tmp_path}/a/{DATABASE}?mode=ro", uri=True)
            ) as file:
                return file.execute("SELECT count(*) FROM flights").fetchone()[0]
        except sqlite3.OperationalError:
            return 0

    (tmp_path / "s.toml").write_text(toml_text(SHORT, ""))
    command = [sys.executable, "-m", "tercel.cli", "sweep", "s.toml", "--flights", "100000"]
    with subprocess.Popen([*command, "--out", "a"], cwd=tmp_path) as running:
        try:
            until(stored)
            children = psutil.Process(running.pid).children()
        finally:
            running.kill()

    def ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert children
    until(lambda: all(map(ended, children)))
    flights = stored() + 20
    assert sweep(tmp_path / "s.toml", out=tmp_path / "a", flights=flights).resumed > 0
    sweep(tmp_path / "s.toml", out=tmp_path / "b", flights=flights)
    assert (tmp_path / "a" / TABLE).read_bytes() == (tmp_path / "b" / TABLE).read_bytes()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_results(tmp_path):
    from distributed import Client, LocalCluster

    def killer():
        """Kills one worker of our own cluster at the first sign of progress."""
        killed = []

        def progress(_share):
            if not killed:
                with Client(cluster, set_as_default=False) as client:
                    client.wait_for_workers(2, timeout=200)
                killed.append(psutil.Process(cluster.workers[0].pid))
                killed[0].kill()

        return progress

    settings = {"only": ["CAS_P", "CAS_ANGLE"], "budget": 36, "plants": 2}
    attitude = load_scenario("attitude").changed(duration=2)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        address = cluster.scheduler_address
        sweep(SHORT, out=tmp_path / "far", flights=300, scheduler=address, progress=killer())
        tuned = tune(attitude, "cascade", scheduler=address, progress=killer(), **settings)
    sweep(SHORT, out=tmp_path / "near", flights=300)
    assert (tmp_path / "far" / TABLE).read_bytes() == (tmp_path / "near" / TABLE).read_bytes()
    assert tuned == tune(attitude, "cascade", **settings)


def test_a_sweep_does_not_resume_after_a_module_that_its_law_imports_was_edited(tmp_path):
    (tmp_path / "swept_gains.py").write_text("STIFFNESS = 80")
    (tmp_path / "pd.py").write_text(
        "from swept_gains import STIFFNESS\n"
        "from tercel.reference.law import AxisLaw\n"
        "class Law(AxisLaw):\n"
        "    def reset(self, given): pass\n"
        "    def step(self, given): return -STIFFNESS * given.error - 14 * given.gyro\n"
    )
    brief = load_scenario("attitude").changed(duration=0.2, scoring={"start": 0})
    settings = {"out": tmp_path / "sweep", "jobs": 1}
    sweep(brief, tmp_path / "pd.py", flights=1, **settings)
    assert sweep(brief, tmp_path / "pd.py", flights=2, **settings).resumed == 1
    (tmp_path / "swept_gains.py").write_text("STIFFNESS = 20")
    with pytest.raises(InputError, match="other settings"):
        sweep(brief, tmp_path / "pd.py", flights=3, **settings)
