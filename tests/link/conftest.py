import socket
import sys
from contextlib import ExitStack
from subprocess import PIPE, Popen

import pytest
from link.native import FlyingBoard, NativeBoard, stay, vehicle_parameters

from tercel.built import dialect
from tercel.link.commands import arm, run_command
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
            said = ""
            while "The emulated" not in said:
                line = process.stderr.readline()
                assert line, said
                said += line
            return process

        yield start


@pytest.fixture
def free_udp_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def grounded():
    """A vehicle that is ready to arm, and a link to it."""
    vehicle = FlyingBoard()
    connection = Connection(vehicle.port(0), clock=lambda: vehicle.now)
    connection.wait_for_vehicle()
    stay(connection, 4)
    return vehicle, connection


@pytest.fixture
def airborne(grounded):
    """The same, holding at 3 m."""
    _, connection = grounded
    arm(connection)
    run_command(connection, dialect.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, float("nan"), 0, 0, 3)
    stay(connection, 7)
    return grounded
