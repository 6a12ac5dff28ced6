import json
import signal
import subprocess
import sys
import time
import tracemalloc
from hashlib import sha256

import numpy as np
import pytest
from pyulog import ULog
from scipy.signal import lfilter
from support.rig import ideal

from tercel.core.errors import InputError, TercelError
from tercel.hil.flight import fly
from tercel.hil.gains import configure
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.hil.targets import HostTarget
from tercel.logs.ulog import read_flight
from tercel.signals import error_degrees

UNSTABLE = "version = 1\nCAS_ANGLE_R = 100\nCAS_P_R = 1\nCAS_I_R = 5000\nCAS_D_R = 0\n"


class InPython:
    """The firmware, called a tick at a time."""

    def __init__(self, scenario, breaks_at=None):
        self.flight, self.ticks_left = HostTarget(configure(scenario)), breaks_at

    def tick(self, record):
        if self.ticks_left is not None:
            if self.ticks_left == 0:
                raise TercelError("The link is down.")
            self.ticks_left -= 1
        return self.flight.tick(record)


def test_the_figures_are_those_of_the_recording():
    flight = simulate(duration=6, seed=2)
    scored = flight.time >= 0.2  # a fifth of the scenario's length, so a fifth of its 1 s
    error = error_degrees(flight.output("reference"), flight.truth["attitude"])[scored]
    torque, keep = flight.output("torque"), np.exp(-1 / 30)
    rough = (torque - lfilter([1 - keep], [1, -keep], torque, axis=0))[scored]
    info = flight.info
    assert info["attitude_rms_deg"] == pytest.approx(np.sqrt((error**2).sum(1).mean()), rel=1e-3)
    assert info["attitude_peak_deg"] == pytest.approx(np.linalg.norm(error, axis=1).max(), rel=1e-3)
    assert info["activity_pct"] == pytest.approx(100 * np.sqrt((rough**2).mean()), rel=1e-3)
    assert info["position_rms_m"] is None
    assert info["output_digest"] == sha256(flight.outputs.tobytes()).hexdigest()[:16]


def test_the_position_and_swing_figures_are_those_of_the_recording():
    flight = simulate("slung-load", "cascade")
    truth, info, time = flight.truth, flight.info, flight.time
    error = np.linalg.norm(truth["position"] - truth["position_setpoint"], axis=1)[time >= 2]
    assert "failure" not in info
    assert info["position_rms_m"] == pytest.approx(np.sqrt((error**2).mean()), rel=1e-3)
    assert info["position_peak_m"] == pytest.approx(error.max(), rel=1e-3)
    cable = truth["load_position"] - truth["position"]
    swing = np.degrees(np.arctan2(np.hypot(cable[:, 0], cable[:, 1]), cable[:, 2]))
    rests = (abs(time - 10.75) < 2.25) | (abs(time - 18.75) < 2.25) | (abs(time - 27.25) < 2.25)
    assert info["swing_rms_deg"] == pytest.approx(np.sqrt((swing[rests] ** 2).mean()), rel=0.1)


@pytest.mark.parametrize("rate", [250, 1000])
def test_recording_or_calling_from_python_changes_no_bit(rate):
    scenario = load_scenario("attitude").changed(loop_rate=rate, duration=3)
    recorded = simulate(scenario).info
    assert simulate(scenario, record=False).info == recorded
    assert simulate(scenario, controller=InPython(scenario)).info == recorded | {"law": "InPython"}
    assert simulate(scenario, seed=1).info["output_digest"] != recorded["output_digest"]


def test_every_law_meets_the_same_setpoints_wind_and_noise():
    # A gyro that is late, or on a frame that bends, also errs by how the vehicle was flown.
    scenario = load_scenario("attitude").nominal()
    scenario = scenario.changed(
        duration=5, wind={"speed": 5}, sensors={"gyro_vibration": 0}, spread={"delay": 0}
    )
    ours, theirs = (simulate(scenario, law) for law in ("it2-lag", "cascade"))
    assert (ours.inputs["setpoint_attitude"] == theirs.inputs["setpoint_attitude"]).all()
    assert (ours.truth["wind"] == theirs.truth["wind"]).all()
    noises = [flight.input("gyro") - flight.truth["rate"] for flight in (ours, theirs)]
    assert np.abs(noises[0] - noises[1]).max() < 1e-6 < noises[0].std()


def test_memory_does_not_grow_with_a_flight_that_is_not_recorded():
    simulate(duration=1, record=False)
    tracemalloc.start()
    simulate(duration=300, record=False)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5e6


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"duration": float("nan")}, "duration"),
        ({"duration": 0}, "duration"),
        ({"duration": 5000}, "--no-files"),
        ({"seed": -1}, "seed"),
        ({"law": "pid"}, "no law named"),
        ({"target": "fmu5"}, "no target named"),
        ({"scenario": "hover"}, "one of attitude"),
    ],
)
def test_a_refused_flight_leaves_nothing_behind(options, words, tmp_path):
    with pytest.raises(InputError, match=words):
        fly(**{"target": "host", "out": tmp_path / "run"} | options)
    assert not any(tmp_path.iterdir())


def test_a_broken_link_keeps_the_ticks_before_it():
    flight = simulate(controller=InPython(load_scenario("attitude"), breaks_at=300))
    assert len(flight) == 300
    assert flight.info["failure"] == "The flight stopped at 0.30 s. The link is down."


def test_flying_into_the_ground_ends_the_flight():
    flight = simulate(ideal(ground=True, mission={"thrust": 0.3}))
    assert "crashed into the ground" in flight.info["failure"]
    assert flight.truth["position"][-1, 2] == pytest.approx(0, abs=0.2)


def test_runs_never_overwrite_each_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = (fly(target="host", duration=0.1).files for _ in range(2))
    assert len({*first, *second}) == 4
    before = first[1].read_bytes()
    with pytest.raises(InputError, match="earlier run"):
        fly(target="host", out=first[1].parent)
    assert first[1].read_bytes() == before


def test_the_command_prints_json_and_writes_a_log_that_pyulog_opens(tercel, tmp_path):
    done = tercel("fly", "--target", "host", "--duration", 2, "--out", "run", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["ticks"]) == (0, 2000)
    assert result["output_digest"] == simulate(duration=2).info["output_digest"]
    log = ULog(str(tmp_path / "run/flight.ulg"))
    assert len(log.get_dataset("tercel_output").data["timestamp"]) == 2000
    assert "cascade" in (tmp_path / "run/report.html").read_text(encoding="utf-8")


def test_a_diverging_flight_says_so_exits_1_and_keeps_its_log(tercel, tmp_path):
    (tmp_path / "bad.toml").write_text(UNSTABLE)
    done = tercel(
        "fly", "--target", "host", "--law", "cascade", "--gains", "bad.toml", "--out", "."
    )
    assert done.returncode == 1
    assert "The flight diverged at" in done.stderr
    flight = read_flight(tmp_path / "flight.ulg")
    assert 0 < len(flight) == flight.info["ticks"] < 30_000
    assert "diverged" in flight.info["failure"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_exits_130_and_keeps_the_log(tmp_path):
    command = [sys.executable, "-m", "tercel.cli", "fly", "--duration", "1000", "--out", tmp_path]
    log, deadline = tmp_path / "flight.ulg", time.monotonic() + 200
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        while process.poll() is None and time.monotonic() < deadline:
            if log.exists() and log.stat().st_size:
                break
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate()[1]
    flight = read_flight(log)
    assert process.returncode == 130
    assert (len(flight), flight.flaws) == (flight.info["ticks"], [])
    assert (tmp_path / "report.html").exists()
