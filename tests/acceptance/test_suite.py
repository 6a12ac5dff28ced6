import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tercel import InputError, accept, replay
from tercel.hil.acceptance.checks import CHECKS
from tercel.hil.rig.core_autopilot import CoreAutopilot

ROOT = Path(__file__).parents[2]
PIXHAWKS = ["pixhawk1", "fmuv5", "fmuv6c"]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def _no_reports(monkeypatch):
    monkeypatch.setattr("tercel.hil.acceptance.run._fly_logged", lambda *given: given[-1])


def outcomes(result):
    return {check.name: check.reason or check.outcome for check in result.checks}


def test_the_host_passes_every_check_and_leaves_no_file(tmp_path):
    result = accept(out="run")
    assert outcomes(result) == dict.fromkeys(CHECKS, "passed") and result.ok
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("board", PIXHAWKS)
def test_a_board_passes_its_share_of_the_checks_just_as_the_host_does(board):
    only = [*CHECKS][PIXHAWKS.index(board) :: len(PIXHAWKS)]
    result = accept(board, only=only)
    assert result.ok and result.checks == accept(only=only).checks


@pytest.mark.parametrize(
    ("name", "planted", "words"),
    [
        ("arm-on-low-battery", {"BAT_CELLS": -1}, "it armed"),
        ("arm-with-kill-switch", {"RC_KILL_CHANNEL": -1}, "it armed"),
        ("kill-switch", {"RC_KILL_CHANNEL": -1}, "motors had not stopped"),
        ("takeover", {"RC_MODE_CHANNEL": 0, "RC_TAKEOVER": 0}, "had not climbed"),
        ("pilot-keeps-it", {"RC_MODE_CHANNEL": 0}, "taken it back"),
        ("mission", {"NAV_RADIUS": 11}, "had not reached"),
        ("idle", {"FS_IDLE_TIME": 0}, "motors had not stopped"),
        ("link-loss", {"FS_LINK_TIME": 0}, "had not acted"),
        ("radio-loss", {"FS_RADIO_EXCEPT": 2}, "had not acted"),
        ("setpoint-loss", {"FS_OFFBOARD_TIME": 10}, "flown on"),
        ("battery-low", {"BAT_LOW": 3.3}, "had not acted"),
        ("battery-empty", {"BAT_EMPTY": 2}, "flown home"),
        ("distance-limit", {"FENCE_RADIUS": 0}, "nothing had stopped it"),
        ("height-limit", {"FENCE_HEIGHT": 0}, "nothing had stopped it"),
    ],
)
@pytest.mark.usefixtures("_no_reports")
def test_a_parameter_that_spoils_a_safeguard_fails_its_check(name, planted, words):
    result = accept(only=[name], gains=planted)
    assert not result.ok and words in result.checks[0].reason


@pytest.mark.parametrize("name", [name for name in CHECKS if name.startswith("arm-")])
@pytest.mark.usefixtures("_no_reports")
def test_an_autopilot_that_agrees_to_every_arming_fails_each_check_of_that(name, monkeypatch):
    arm, armings = CoreAutopilot.arm, []

    def agree(self):
        refusal = None if armings else arm(self)
        armings.extend([] if refusal else [self.time])
        return refusal

    monkeypatch.setattr(CoreAutopilot, "arm", agree)
    assert "it armed" in accept(only=[name]).checks[0].reason


@pytest.mark.usefixtures("_no_reports")
def test_an_autopilot_that_climbs_too_high_fails_the_take_off(monkeypatch):
    take_off = CoreAutopilot.take_off
    monkeypatch.setattr(CoreAutopilot, "take_off", lambda self, height: take_off(self, 2 * height))
    assert "not holding" in accept(only=["take-off"]).checks[0].reason


@pytest.mark.slow
def test_a_failure_keeps_its_log_and_its_report(tercel, tmp_path):
    (tmp_path / "deaf.toml").write_text("version = 1\nRC_KILL_CHANNEL = -1\n")
    only = ["--only", "kill-switch", "--only", "idle"]
    run = tercel("accept", *only, "--gains", "deaf.toml", "--out", "run", "--json")
    result = json.loads(run.stdout)
    assert run.returncode == 1 and (result["passed"], result["failed"]) == (1, 1)
    report, log = map(Path, result["checks"][0]["files"])
    assert sorted(Path("run").glob("*/*")) == [log, report]
    assert "its motors had not stopped" in report.read_text()
    assert replay(log).failure is None


@pytest.mark.slow
def test_failsafes_that_are_cut_out_of_the_firmware_fail_just_their_checks(program, tmp_path):
    cut = {
        "LINK_LOST": "link-loss",
        "POSITION_LOST": "gps-loss",
        "HEIGHT_LOST": "height-loss",
        "IMU_FAULTY": "imu-fault",
        "CRASHED": "crash",
        "IMU_LOST": "imu-loss",
        "ZONE": "fence",
        "STICKS_LOST": "stick-loss",
        "RADIO_LOST": "radio-loss",
    }
    shutil.copytree(ROOT / "firmware", tmp_path / "firmware")
    for name in ("CMakeLists.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    table = tmp_path / "firmware/flight/supervisor/failsafes.c"
    rows = rf"(\{{TC_ALARM_({'|'.join(cut)}),) [^,]+,"
    table.write_text(re.sub(rows, r"\1 0,", table.read_text()))
    options = [f"-DPython_EXECUTABLE={sys.executable}", "-DCMAKE_BUILD_TYPE=Debug", "-GNinja"]
    options.append(f"-DCMAKE_MAKE_PROGRAM={program('ninja')}")
    subprocess.run([program("cmake"), "-S.", "-Bbuild", *options], check=True)
    subprocess.run(
        [program("cmake"), "--build", "build", "--target", "tercel", "--", "--quiet"], check=True
    )
    failing = {*cut.values(), "rotor-loss"}  # A quadrotor does not survive that.
    only = [f"--only={name}" for name in [*failing, "mission", "battery-low"]]
    run = subprocess.run(
        [sys.executable, "-m", "tercel.cli", "accept", "--airframe=x500", "--json", *only],
        env=os.environ | {"TERCEL_CORE": str(tmp_path / "build/core.native")},
        capture_output=True,
    )
    checks = json.loads(run.stdout)["checks"]
    assert {each["name"] for each in checks if each["outcome"] == "failed"} == failing


def test_a_light_wreck_that_turns_on_its_back_stops_its_motors():
    assert accept(only=["crash"], airframe="crazyflie-brushless", seed=2).ok


def test_a_check_that_cannot_be_given_is_skipped_and_is_no_pass():
    result = accept(only=["kill-switch"], gains={"RC_KILL_CHANNEL": 0})
    assert result.checks[0].outcome == "skipped" and not result.ok


def test_an_unknown_check_is_refused():
    with pytest.raises(InputError, match="no check named 'kill'"):
        accept(skip=["kill"])


@pytest.mark.slow
def test_the_fixture_keeps_the_flight_of_a_test_that_fails(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import pytest\n"
        "@pytest.mark.vehicle(airframe='x500')\n"
        "def test_good(vehicle):\n"
        "    assert vehicle.scenario.airframe.name == 'x500'\n"
        "def test_bad(vehicle):\n"
        "    vehicle.wait(1)\n"
        "    assert vehicle.armed, 'left unarmed'\n"
    )
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "tercel.cli.pytest_plugin", "--strict-markers"],
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert "1 failed, 1 passed" in run.stdout
    (folder,) = (tmp_path / "runs").iterdir()
    assert folder.name.endswith("test_bad") and f"Wrote {folder / 'flight.ulg'}" in run.stdout
    assert "left unarmed" in (folder / "report.html").read_text()
