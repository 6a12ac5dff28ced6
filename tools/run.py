"""Runs Tercel from this checkout, with nothing but Python 3.11 or later.

    python3 tools/run.py fly      any `tercel` command, with its options
    python3 tools/run.py test     the tests; further arguments go to pytest
    python3 tools/run.py lint     the formatters, linters and type checker

It keeps a virtual environment in .venv, and builds the firmware again when its sources change.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / "python"
PACKAGES = ("bindings", "host", "hil", "tools")


def fingerprint() -> str:
    """Changes with anything that is built, and with the list of files that are installed."""
    built = [ROOT / "pyproject.toml", ROOT / "CMakeLists.txt", *ROOT.glob("firmware/**/*.*")]
    listed = [path for folder in PACKAGES for path in ROOT.glob(f"{folder}/tercel/**/*.*")]
    digest = hashlib.sha256()
    for path in sorted(built + listed):
        if "__pycache__" not in path.parts:
            digest.update(bytes(path) + (path.read_bytes() if path in built else b""))
    return digest.hexdigest()


def install(extra: str) -> None:
    stamp = ENVIRONMENT / "installed.txt"
    current = fingerprint()
    recorded, *extras = stamp.read_text().split() if stamp.exists() else [""]
    if recorded == current and (not extra or extra in extras):
        return
    print("Installing Tercel into .venv and building the firmware...", file=sys.stderr)
    if not stamp.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    extras = sorted({*extras, *extra.split()})
    project = f"{ROOT}[{','.join(extras)}]" if extras else ROOT
    pip = ["pip", "install", "--quiet", "--disable-pip-version-check", "--editable", project]
    subprocess.run([PYTHON, "-m", *pip], check=True, stdout=sys.stderr)
    stamp.write_text(" ".join([current, *extras]))


def lint() -> int:
    c_files = sorted(ROOT.glob("firmware/**/*.[ch]")) + sorted(ROOT.glob("tests/**/*.[ch]"))
    commands: list[list[str | Path]] = [
        ["ruff", "check"],
        ["ruff", "format", "--check"],
        ["mypy"],
        ["clang-format", "--dry-run", "--Werror", *c_files],
        ["python", "tools/tidy.py"],
    ]
    return max(subprocess.call([PROGRAMS / name, *rest], cwd=ROOT) for name, *rest in commands)


def main(arguments: list[str]) -> int:
    task = arguments[0] if arguments else ""
    install(task if task in ("test", "lint") else "")
    if task == "test":
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "auto", *arguments[1:]], cwd=ROOT)
    if task == "lint":
        return lint()
    command = subprocess.Popen([PYTHON, "-m", "tercel.cli", *arguments])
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
