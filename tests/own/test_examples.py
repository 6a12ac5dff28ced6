"""The examples and the starting law, as they are written. tests/docs runs the tutorial."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_a_new_law_passes_its_own_tests(tercel, tmp_path):
    assert tercel("new-law", "my-law").returncode == 0
    subprocess.run([sys.executable, "-m", "pytest", "test_my_law.py"], cwd=tmp_path, check=True)


@pytest.mark.slow
@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_runs(example, tmp_path):
    assert subprocess.check_output([sys.executable, example], cwd=tmp_path)
