import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tercel.core.errors import InputError
from tercel.core.table import ATTITUDE_LAWS
from tercel.hil.parity import parity

ROOT = Path(__file__).parents[2]
PLANTED_FAULTS = {
    "truncation": (
        "math/fixed.h",
        "(wide + (((int64_t)1 << shift) >> 1)) >> shift",
        "wide >> shift",
    ),
    "flipped sign": ("laws/it2_lag_learning.c", "-5 * step", "5 * step"),
}


def failures(result):
    return [
        f"{law}: {layer}: {check}"
        for law in result.laws
        for layer, checks in result.laws[law].items()
        for check in checks
        if not check.ok
    ]


@pytest.mark.parametrize("law", ATTITUDE_LAWS)
def test_each_law_matches_its_reference(law):
    assert not failures(parity([law], duration=3))


@pytest.mark.parametrize("airframe", ["x500", pytest.param("eight-rotor", marks=pytest.mark.slow)])
def test_the_speed_loop_and_its_notches_match_their_references(airframe):
    assert not failures(parity("rotor-speeds", airframe=airframe))


@pytest.mark.slow
def test_the_default_law_matches_its_reference_with_type_one_sets():
    assert not failures(parity(["it2-lag"], gains={"LAG_FUZZY_TYPE": 1}, duration=3))


@pytest.mark.slow
def test_the_default_law_passes_the_command_as_users_run_it(tercel):
    run = tercel("parity", "--law", "it2-lag")
    assert run.returncode == 0, run.stdout


@pytest.mark.slow
@pytest.mark.parametrize("airframe", ["eight-rotor", "crazyflie", "hummingbird", "octo-10kg"])
def test_parity_holds_from_30_grams_to_10_kilograms(airframe):
    assert not failures(parity(["it2-lag", "cascade", "it2-smc"], airframe=airframe, duration=12))


@pytest.mark.slow
@pytest.mark.parametrize("fault", PLANTED_FAULTS)
def test_a_planted_fault_fails_the_comparison_with_the_reference(fault, tmp_path, program, tercel):
    shutil.copytree(ROOT / "firmware", tmp_path / "firmware")
    for name in ("CMakeLists.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    name, right, wrong = PLANTED_FAULTS[fault]
    source = tmp_path / "firmware" / name
    assert source.read_text().count(right) == 1
    source.write_text(source.read_text().replace(right, wrong))
    cmake, build = program("cmake"), tmp_path / "build"
    subprocess.run(
        [cmake, tmp_path, "-B", build, f"-DPython_EXECUTABLE={sys.executable}"], check=True
    )
    subprocess.run([cmake, "--build", build, "--target", "tercel"], check=True)

    result = tercel(
        "parity", "--law", "it2-lag", "--duration", 4, "--core", build / "core.native", "--json"
    )
    report = json.loads(result.stdout)
    assert (result.returncode, report["ok"]) == (1, False)
    assert not all(check["ok"] for check in report["laws"]["it2-lag"]["attitude, one step"])


def test_an_unknown_law_is_named(tercel):
    result = tercel("parity", "--law", "pid")
    assert result.returncode == 2
    assert "'pid'" in result.stderr and "cascade" in result.stderr


def test_one_law_may_be_named_alone_and_prints_briefly():
    result = parity("cascade", duration=2)
    assert list(result.laws) == ["cascade"]
    assert repr(result).endswith("checks of cascade\n  Parity holds.")


def test_a_core_that_is_not_there_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        parity("cascade", core=str(tmp_path / "core.native"))
