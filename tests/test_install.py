"""Tercel installed outside its checkout, with an empty home and no build tools on PATH."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest
from platformdirs import user_cache_path

ROOT = Path(__file__).parents[1]


def test_the_wheel_lists_every_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    listed = project["tool"]["scikit-build"]["wheel"]["packages"].values()
    for package in ROOT.glob("*/tercel/*/__init__.py"):
        assert any(package.is_relative_to(ROOT / folder) for folder in listed), package


def test_a_kits_objects_are_new_to_cmake_after_each_link(tmp_path):
    (old := tmp_path / "a.c.o").write_bytes(b"code")
    os.utime(old, (0, 0))
    (listing := tmp_path / "a.kit").write_text(f"{old}\n-O2\n-shared\n")
    script = ROOT / "firmware" / "generate" / "kit.py"
    subprocess.run([sys.executable, "-P", script, listing, tmp_path / "kit"], check=True)
    assert (tmp_path / "kit" / "000.o").stat().st_mtime > 0


@pytest.mark.slow
def test_it_flies_from_a_wheel_built_from_a_git_url(tmp_path, program):
    programs = tmp_path / "environment" / "bin"
    venv.create(programs.parent, with_pip=True)
    (programs / "git").symlink_to(program("git"))
    for helper in ("sh", "git-upload-pack"):  # what git runs for a local URL
        (programs / helper).symlink_to(shutil.which(helper))
    (home := tmp_path / "home").mkdir()
    ours = ("PYTHONPATH", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")
    environment = {name: value for name, value in os.environ.items() if name not in ours}
    settings = Path(os.environ.get("XDG_CONFIG_HOME", Path.home() / ".config")) / "pip" / "pip.conf"
    environment.setdefault("PIP_CONFIG_FILE", str(settings))
    # Downloads and the compiler's own runtime are not under test, and take minutes to make again.
    environment.setdefault("PIP_CACHE_DIR", str(user_cache_path("pip")))
    environment.setdefault("ZIG_GLOBAL_CACHE_DIR", str(user_cache_path("zig")))

    def run(name, *arguments):
        command = [programs / name, *arguments]
        result = subprocess.run(
            command,
            cwd=tmp_path,
            env=environment | {"PATH": str(programs), "HOME": str(home)},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    run("pip", "wheel", "--no-deps", f"git+{ROOT.as_uri()}")
    run("pip", "install", *tmp_path.glob("tercel-*.whl"))
    emulated, host = (
        json.loads(run("tercel", "fly", "--duration", "2", "--json", *target))
        for target in ((), ("--target", "host"))
    )
    assert emulated["output_digest"] == host["output_digest"]
    assert len(list(tmp_path.glob("runs/*/report.html"))) == 2

    run("tercel", "new-law", "mine")
    flight = ("tercel", "fly", "--law", "mine.c", "--duration", "1", "--json", "--no-files")
    emulated, host = (json.loads(run(*flight, "--target", name)) for name in ("fmuv5", "host"))
    assert emulated["output_digest"] == host["output_digest"]
