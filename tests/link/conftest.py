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
