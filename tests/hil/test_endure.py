import json

import pytest

from tercel.core.errors import InputError
from tercel.hil.endurance import Endurance, endure


def test_the_command_patrols_and_reports_errors_and_weights(tercel):
    done = tercel("endure", "--hours", 0.02, "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["hours"], result["saturations"]) == (0, 0.02, 0)
    assert 0 < result["rms"]["estimate from path, m"][0] < 0.3
    assert any(name.startswith("attitude law") and x > 0 for name, (x,) in result["rms"].items())


def test_a_failsafe_ends_the_patrol_with_its_reason():
    result = endure(hours=0.02, gains={"FS_OFFBOARD_TIME": 0.1})
    assert not result.ok and "setpoints" in result.failure and result.hours < 0.01


def test_growth_and_saturation_fail_it():
    rms = {
        "error": [1, 2, 1.4] * 4,
        "attitude law: comes and goes": [0, 0, 3] * 4,
        "attitude law: weights": [1 + 0.02 * hour for hour in range(12)],
        "sudden error": [1] * 11 + [1.6],
    }
    assert Endurance(12, rms=rms).grown == ["attitude law: weights", "sudden error"]
    assert Endurance(12).ok and not Endurance(12, saturations=1).ok


@pytest.mark.slow
def test_the_default_laws_weights_level_off():
    """With nothing to fade them, they grew by a third from the first hour to the third."""
    result = endure(hours=3)
    hourly = result.rms["attitude law: weights"]
    assert result.ok and hourly[-1] < 1.15 * hourly[0]


@pytest.mark.parametrize("hours", [0, float("nan"), 1e6])
def test_hours_out_of_range_are_refused(hours):
    with pytest.raises(InputError, match="hours"):
        endure(hours=hours)
