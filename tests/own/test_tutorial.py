"""The tutorial and the examples, as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sh|diff)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def edit(folder, diff):
    name, *lines = diff.splitlines()
    path = folder / name.removeprefix("--- ")
    old, new = ("\n".join(x[1:] for x in lines if x[0] != left_out) for left_out in "+-")
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.slow
def test_the_tutorial_works_in_an_empty_folder(tercel, tmp_path):
    printed = ""
    for kind, text in BLOCK.findall((ROOT / "docs" / "tutorial.md").read_text()):
        if kind == "diff":
            edit(tmp_path, text)
        for line in text.splitlines() if kind == "sh" else ():
            result = tercel(*shlex.split(line)[1:])
            print("$", line, result.stdout, result.stderr, sep="\n")
            assert result.returncode == 0
            assert "warning" not in result.stderr
            printed += result.stdout
    assert "Parity holds" in printed
    assert "every output bit is as recorded" in printed


@pytest.mark.slow
def test_a_new_law_passes_its_own_tests(tercel, tmp_path):
    assert tercel("new-law", "my-law").returncode == 0
    subprocess.run([sys.executable, "-m", "pytest", "test_my_law.py"], cwd=tmp_path, check=True)


@pytest.mark.slow
@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_runs(example, tmp_path):
    assert subprocess.check_output([sys.executable, example], cwd=tmp_path)
