"""Runs Tercel from this checkout, with nothing but Python 3.11 or later.

    python3 tools/run.py fly       any `tercel` command, with its options
    python3 tools/run.py test      the tests; further arguments go to pytest
    python3 tools/run.py sanitize  the same, on a host core with sanitizers; needs clang
    python3 tools/run.py fuzz      the firmware's parsers under libFuzzer; needs clang
    python3 tools/run.py lint      the formatters, linters, type checker and checks of the layers
    python3 tools/run.py install   only installs, with any extras that are named, such as dask

It keeps a virtual environment in .venv, and builds the firmware again when its sources change.
"""

import hashlib
import os
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / "python"
PACKAGES = ("bindings", "host", "hil", "tools")
EXTRA_OF_TASK = {
    "bench": ["bench"],
    "test": ["test"],
    "sanitize": ["test"],
    "fuzz": ["test"],
    "lint": ["lint"],
}


def fingerprint() -> str:
    """Changes with anything that is built, and with the list of files that are installed."""
    built = [ROOT / "pyproject.toml", ROOT / "CMakeLists.txt", *ROOT.glob("firmware/**/*.*")]
    listed = [path for folder in PACKAGES for path in ROOT.glob(f"{folder}/tercel/**/*.*")]
    digest = hashlib.sha256()
    for path in sorted(built + listed):
        if "__pycache__" not in path.parts:
            digest.update(bytes(path) + (path.read_bytes() if path in built else b""))
    return digest.hexdigest()


def pip_install(*arguments: str | Path) -> None:
    pip = ["pip", "install", "--quiet", "--disable-pip-version-check", *arguments]
    subprocess.run([PYTHON, "-m", *pip], check=True, stdout=sys.stderr)


def install(extras: list[str]) -> None:
    """An extra's packages are installed by name, which needs no second build."""
    offered = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    offered = offered["optional-dependencies"]
    if unknown := set(extras) - set(offered):
        sys.exit(f"There is no extra named {min(unknown)!r}. Use {', '.join(offered)}.")
    stamp = ENVIRONMENT / "installed.txt"
    current = fingerprint()
    done = stamp.read_text().split() if stamp.exists() else []
    if current not in done:
        print("Installing Tercel into .venv and building the firmware...", file=sys.stderr)
        if not stamp.exists():
            venv.create(ENVIRONMENT, with_pip=True)
        pip_install("--editable", ROOT)
        done = [current]
        stamp.write_text(current)
    if missing := [extra for extra in extras if extra not in done]:
        print(f"Installing the packages for {' and '.join(missing)}...", file=sys.stderr)
        pip_install(*(package for extra in missing for package in offered[extra]))
        stamp.write_text(" ".join(done + missing))


def lint() -> int:
    c_files = sorted(ROOT.glob("firmware/**/*.[ch]")) + sorted(ROOT.glob("tests/**/*.[ch]"))
    commands: list[list[str | Path]] = [
        ["ruff", "check"],
        ["ruff", "format", "--check"],
        ["mypy"],
        ["lint-imports", "--no-cache"],
        ["clang-format", "--dry-run", "--Werror", *c_files],
        ["python", "tools/tidy.py"],
        ["python", "tools/layers.py"],
    ]
    paths = os.environ | {"PYTHONPATH": str(ROOT / "firmware")}  # for the generator
    return max(
        subprocess.call([PROGRAMS / name, *rest], cwd=ROOT, env=paths) for name, *rest in commands
    )


def main(arguments: list[str]) -> int:
    task = arguments[0] if arguments else ""
    if task == "install":
        install(arguments[1:])
        return 0
    install(EXTRA_OF_TASK.get(task, []))
    if task == "test":
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "auto", *arguments[1:]], cwd=ROOT)
    if task == "sanitize":
        return subprocess.call([PYTHON, "tools/sanitize.py", "-nauto", *arguments[1:]], cwd=ROOT)
    if task == "fuzz":
        return subprocess.call([PYTHON, "-m", "fuzz.campaign", *arguments[1:]], cwd=ROOT / "tests")
    if task == "lint":
        return lint()
    words = [str(PYTHON), "-m", "tercel.cli", *arguments]
    if os.name == "posix":  # so that every signal reaches the command itself
        os.execv(PYTHON, words)
    command = subprocess.Popen(words)
    while True:
        try:
            return command.wait()
        except KeyboardInterrupt:  # the command got it too, and needs time to save its log
            continue


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except subprocess.CalledProcessError:
        sys.exit("The installation failed; pip's message above gives the cause.")
