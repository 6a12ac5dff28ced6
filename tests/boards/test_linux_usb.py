"""Linux's own USB stack and serial driver, against the emulated board of `tercel emulate`."""

import os
import re
import socket
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path

import pytest
from support.emulated_board import PIXHAWKS
from support.linux_guest import PATIENCE_S, STATION_HOST, USBIP_HOST, Guest

from tercel.built import dialect
from tercel.core.table import PARAMETERS
from tercel.link.commands import request_message
from tercel.link.connection import Connection
from tercel.link.parameters import fetch_parameters, read_parameter
from tercel.link.sockets import SocketPort

pytestmark = pytest.mark.slow

KERNEL = Path(__file__).parents[2] / "build" / "linux"
TTY = "/dev/ttyACM0"


class Computer:
    def __init__(self, program, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.usbip_port = probe.getsockname()[1]
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.settimeout(PATIENCE_S)
        self.guest = Guest(program, KERNEL, folder, self.usbip_port, self.listener.getsockname()[1])
        self.run = self.guest.run

    def attach(self):
        self.run(f"until usbip attach -r {USBIP_HOST} -b 1-1; do sleep 0.2; done")
        self.run(f"until [ -c {TTY} ]; do sleep 0.1; done")

    def await_unplug(self):
        self.run(f"while [ -c {TTY} ]; do sleep 0.1; done")

    @contextmanager
    def port(self):
        """Opens the serial port in the guest, and relays it to a connection here."""
        self.run(f"(stty raw -echo; exec nc {STATION_HOST} 3240) <>{TTY} >&0 & true")
        with closing(SocketPort(self.listener.accept()[0])) as port:
            yield port
        self.run("kill $! 2>/dev/null; wait")


@pytest.fixture(scope="module")
def computer(program, tmp_path_factory):
    if not KERNEL.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs Debian's kernel in {KERNEL}")
    computer = Computer(program, tmp_path_factory.mktemp("linux"))
    with closing(computer.guest), computer.listener:
        computer.guest.wait()
        yield computer


def talk(port):
    link = Connection(port)
    link.wait_for_vehicle(PATIENCE_S)
    return link


def exchange_in_bulk(link):
    """Some 50 kB in one write, and then as much the other way. Neither end may miss a frame."""
    damaged = request_message(link, "SYS_STATUS").errors_comm, link.scanner.junk
    pings = (link.mav.ping_encode(2**63, number, 0, 0).pack(link.mav) for number in range(2000))
    link.write_raw(b"".join(pings))
    assert link.receive("PING", PATIENCE_S)
    while link.receive("PING", 1):
        pass
    sequence = []
    link.listeners = dict.fromkeys(dialect.mavlink_map, lambda raw: sequence.append(raw[4]))
    for _ in range(4):
        assert list(fetch_parameters(link)) == list(PARAMETERS)
    assert {(after - before) % 256 for before, after in pairwise(sequence)} == {1}
    assert (request_message(link, "SYS_STATUS").errors_comm, link.scanner.junk) == damaged


@pytest.mark.parametrize("name", PIXHAWKS)
def test_linux_enumerates_the_board_and_carries_mavlink(name, computer, emulate, free_udp_port):
    computer.await_unplug()
    computer.run("dmesg -c")
    emulate("--board", name, "--bare", "--udp", free_udp_port, "--usbip", computer.usbip_port)
    assert "0483:5740" in computer.run(f"usbip list -r {USBIP_HOST}")
    computer.attach()
    log = computer.run("dmesg -c")
    assert "Product: Tercel" in log
    assert "ttyACM0: USB ACM device" in log
    assert not re.search("error|fail|invalid|unable|can't", log, re.IGNORECASE)

    with computer.port() as port:
        exchange_in_bulk(talk(port))

    # As `cat` opens it, Linux echoes the board's own bytes back to it. Then it lies unread.
    computer.run(f"stty -F {TTY} sane; timeout 1 cat {TTY} >/dev/null; stty -F {TTY} raw -echo")
    computer.run("sleep 3")
    with computer.port() as port:
        link = talk(port)
        first, _, third = (link.receive("TERCEL_STATUS", PATIENCE_S) for _ in range(3))
        assert third.time_boot_ms - first.time_boot_ms < 2100, "the first was stale"
        reboot = dialect.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN
        link.mav.command_long_send(*link.target, reboot, 0, 1, *[0] * 6)
        computer.await_unplug()

    computer.attach()
    with computer.port() as port:
        assert read_parameter(talk(port), "AF_MASS").name == "AF_MASS"
