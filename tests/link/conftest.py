import socket
import sys
from contextlib import ExitStack
from subprocess import PIPE, Popen

import pytest
from link.native import NativeBoard, vehicle_parameters

from tercel.link.connection import Connection


@pytest.fixture(scope="session")
def parameters():
    return vehicle_parameters()


@pytest.fixture
def board():
    return NativeBoard()


@pytest.fixture
def link(board):
    connection = Connection(board.port(0), clock=lambda: board.now)
    connection.wait_for_vehicle()
    return connection


@pytest.fixture
def emulate(tmp_path):
    """Starts `tercel emulate` in another process, and returns once it is ready."""
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "tercel.cli", "emulate", *map(str, arguments)]
            process = stack.enter_context(Popen(command, cwd=tmp_path, stderr=PIPE, text=True))
            stack.callback(process.kill)
            said = process.stderr.readline()
            assert said.startswith("The emulated"), said + process.stderr.read()
            return process

        yield start


@pytest.fixture
def free_udp_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
