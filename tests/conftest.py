import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# A shell's background job ignores Ctrl-C, and so would every command that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).parents[1]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "program" in item.fixturenames:
            item.add_marker("program")
    # The longest goes first, or one core would finish it alone.
    items.sort(key=lambda item: item.path.name != "test_install.py")


@pytest.fixture(scope="session")
def sample_data():
    """Finds a real log or parameter file in ../shared/data, beside the checkout."""

    def find(name):
        path = ROOT.parent / "shared" / "data" / name
        if not path.exists():
            pytest.skip(f"needs the third-party sample {name}, which is not part of this project")
        return path

    return find


@pytest.fixture(scope="session")
def program():
    """Finds an optional program. Without it the test skips, or fails in CI."""

    def find(name):
        path = shutil.which(name) or shutil.which(name, path=Path(sys.executable).parent)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} on PATH")
        return path

    return find


@pytest.fixture
def tercel(tmp_path):
    """Runs the command as a user would, in an empty folder."""

    def run(*arguments):
        command = [sys.executable, "-m", "tercel.cli", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=240)

    return run


@pytest.fixture
def emulate(tmp_path):
    """Starts `tercel emulate` in another process, and returns once it is ready."""
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "tercel.cli", "emulate", *map(str, arguments)]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
            )
            stack.callback(process.kill)
            said = ""
            while "The emulated" not in said:
                line = process.stderr.readline()
                assert line, said
                said += line
            return process

        yield start


@pytest.fixture
def find_udp_port():
    def find():
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 0))
            return probe.getsockname()[1]

    return find


@pytest.fixture
def free_udp_port(find_udp_port):
    return find_udp_port()
