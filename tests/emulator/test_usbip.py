"""The server's side of USB/IP. tests/boards/test_linux_usb.py has a real client."""

import socket
import struct
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tercel.hil.emulator.board import EmulatedBoard
from tercel.link.errors import PortError

IMPORT = bytes.fromhex("0111 8003 00000000") + b"1-1".ljust(32, b"\0")


@pytest.fixture(scope="module")
def served():
    board = EmulatedBoard("fmuv5")
    with closing(board.serve_usb("0")) as server:
        yield board, server


class Client(socket.socket):
    def __init__(self, served):
        super().__init__()
        self.board, server = served
        self.board.run(0.2)
        self.connect(server.address)
        self.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.settimeout(5)

    def ask(self, data):
        self.sendall(data)
        self.board.run(0.02)
        return self.recv(4096)


def command(kind, number, to_host=0, endpoint=0, flags=0, length=0, setup=b""):
    return struct.pack(">7I12x8s", kind, number, 0x10009, to_host, endpoint, flags, length, setup)


def test_it_listens_only_on_this_machine_and_names_a_port_in_use(served):
    board, server = served
    assert server.address[0] == "127.0.0.1"
    with pytest.raises(PortError, match="free TCP port"):
        board.serve_usb(str(server.address[1]))


def test_one_client_has_the_device_and_can_be_stalled_and_cancel(served):
    with Client(served) as first:
        assert first.ask(IMPORT)[:8] == bytes.fromhex("0111 0003 00000000")
        with Client(served) as second:
            assert second.ask(IMPORT) == bytes.fromhex("0111 0003 00000002")
        qualifier = command(1, 1, 1, length=10, setup=bytes.fromhex("8006 0006 0000 0a00"))
        assert struct.unpack(">2I12xiI20x", first.ask(qualifier)) == (3, 1, -32, 0)
        waits_for_ever = command(1, 2, 1, endpoint=2, length=16)
        cancelled = first.ask(waits_for_ever + command(2, 3, flags=2))
        assert struct.unpack(">2I12xiI20x", cancelled) == (4, 3, -104, 0)


SMALL = st.integers(0, 4)
COMMANDS = st.builds(
    command,
    st.sampled_from([1, 1, 1, 2, 7]),
    SMALL,
    st.integers(0, 1),
    SMALL,
    SMALL,
    st.sampled_from([0, 8, 64, 2**31]),
    st.sampled_from(
        ["0009010000000000", "8006000100004000", "2120000000000700", "0005030000000000"]
    ).map(bytes.fromhex),
)


@settings(max_examples=15)
@given(st.booleans(), st.lists(COMMANDS | st.binary(max_size=70), max_size=6))
def test_no_client_stops_the_board_or_keeps_the_next_from_it(served, imports, pieces):
    with Client(served) as client:
        if imports:
            client.ask(IMPORT)
        client.sendall(b"".join(pieces))
        client.board.run(0.05)
    with Client(served) as client:
        assert len(client.ask(IMPORT)) == 320
