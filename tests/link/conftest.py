import pytest
from support.ground_station import talk_to
from support.host_autopilot import FlyingBoard, NativeBoard, stay, vehicle_parameters

from tercel.built import dialect
from tercel.link.commands import arm, run_command


@pytest.fixture(scope="session")
def parameters():
    return vehicle_parameters()


@pytest.fixture
def board():
    return NativeBoard()


@pytest.fixture
def link(board):
    return talk_to(board, board.port(0))


@pytest.fixture
def grounded():
    """A vehicle that is ready to arm, and a link to it."""
    vehicle = FlyingBoard()
    connection = talk_to(vehicle, vehicle.port(0))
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
