"""Runs the tests on a host core that is built with the address and undefined-behaviour sanitizers.

A report from any process fails the run. Planted faults go first, to show that reports do come.
Arguments go to pytest.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build" / "sanitize"
REPORTS = BUILD / "reports"
PLANTED = ROOT / "tests" / "sanitize" / "planted.py"
PLANTED_REPORTS = ("heap-buffer-overflow", "shift exponent")
ELSEWHERE = (
    *("boards", "drivers", "emulator", "flash", "test_budgets.py"),  # an image
    *("own", "portability", "proof", "test_layers.py"),  # another build of the core
    *("bench", "docs", "report", "stopping", "test_install.py"),  # Python, or a page
)
"""Tests with another subject than the host core."""


def build() -> None:
    programs = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options: dict[str, Any] = {"check": True, "env": os.environ | {"PATH": programs}}
    toolchain = ROOT / "firmware" / "cmake" / "sanitizers.cmake"
    configure = ["-S", str(ROOT), "-B", str(BUILD), "-G", "Ninja", f"--toolchain={toolchain}"]
    for step in (
        [*configure, f"-DPython_EXECUTABLE={sys.executable}", "--log-level=WARNING"],
        ["--build", str(BUILD), "--target", "tercel", "--", "--quiet"],
    ):
        subprocess.run(["cmake", *step], **options)


def environment() -> dict[str, str]:
    """Python is not built with the sanitizers, so their runtime must be loaded before it."""
    name = f"libclang_rt.asan-{os.uname().machine}.so"
    runtime = subprocess.check_output(["clang", f"-print-file-name={name}"], text=True).strip()
    paths = [str(PLANTED.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(paths),
        "TERCEL_CORE": str(BUILD / "core.native"),
        "LD_PRELOAD": runtime,
        "ASAN_OPTIONS": f"log_path='{REPORTS}/report':detect_leaks=0:malloc_context_size=0"
        ":quarantine_size_mb=8:allocator_may_return_null=1",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }


def run_tests(*arguments: str | Path) -> tuple[bool, str]:
    """Whether all passed with no report, and the reports.

    Tests that start outside programs are left out, as some of those hang with the runtime loaded.
    """
    shutil.rmtree(REPORTS, ignore_errors=True)
    REPORTS.mkdir()
    command = [sys.executable, "-m", "pytest", "-q", "-m", "not slow and not program", *arguments]
    status = subprocess.call(command, cwd=ROOT, env=environment())
    reports = "".join(path.read_text(errors="replace") for path in sorted(REPORTS.iterdir()))
    return status == 0 and not reports, reports


def main(arguments: list[str]) -> int:
    if not shutil.which("clang"):
        sys.exit("This needs clang on Linux. On Debian, install clang and libclang-rt-dev.")
    build()
    passed, reports = run_tests(PLANTED, "-n0")
    if passed or not all(words in reports for words in PLANTED_REPORTS):
        sys.exit(f"{reports}The planted faults were not reported, so the sanitizers are not on.")
    print("Both planted faults were reported.", flush=True)
    passed, reports = run_tests(*(f"--ignore=tests/{name}" for name in ELSEWHERE), *arguments)
    print(reports or "The sanitizers reported nothing.")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
