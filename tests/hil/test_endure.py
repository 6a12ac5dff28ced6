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
    steady, creeping = {"error": [1, 2, 1.4]}, {"weights": [1, 1.2, 1.6]}
    assert Endurance(3, rms=steady).ok and not Endurance(3, saturations=1, rms=steady).ok
    assert Endurance(3, rms=steady | creeping).grown == ["weights"]


@pytest.mark.parametrize("hours", [0, float("nan"), 1e6])
def test_hours_out_of_range_are_refused(hours):
    with pytest.raises(InputError, match="hours"):
        endure(hours=hours)
