"""`tercel flash` on pseudo-terminals, and the causes that it names. No real port is touched."""

import json
import os
import subprocess
import sys
import termios
from types import SimpleNamespace

import pytest
from flash.boards import stock_board, stock_file, stock_image
from support.pseudo_terminal import served

from tercel.core.errors import InputError, TercelError
from tercel.flash.procedure import flash
from tercel.link import devices
from tercel.link.cable import HostCable

NEW = stock_image(seed=1)


@pytest.fixture
def file(tmp_path):
    return stock_file(tmp_path, NEW)


@pytest.fixture
def silent():
    with served(lambda data: None, lambda seconds: b"") as path:
        yield path


@pytest.fixture(autouse=True)
def usb(monkeypatch):
    """The list of USB devices, which a test fills."""
    plugged = []
    monkeypatch.setattr(devices, "comports", lambda: plugged)
    return plugged


class Plugged(SimpleNamespace):
    def __init__(self, device, vid=0x26AC, product="PX4 FMU v5.x", location="1-2:1.0"):
        super().__init__(device=device, vid=vid, pid=0x32, product=product, location=location)
        self.manufacturer = None

    def __lt__(self, other):
        return self.device < other.device


def test_the_command_flashes_through_a_terminal(tercel, file, tmp_path):
    board = stock_board()
    with served(board.send, board.run, speed=10) as path:
        done = tercel("flash", file, "--port", path, "--yes", "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["running"] == "PX4 1.15.2"
    assert (tmp_path / result["backup"]).exists()
    assert board.flash.startswith(NEW)


def test_a_missing_port_is_named(file, tmp_path):
    with pytest.raises(TercelError, match=r"timeout of 0.1 s.*absent does not exist"):
        flash(file, str(tmp_path / "absent"), timeout=0.1)


def test_a_port_without_permission_is_named(silent, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert "usermod -aG" in devices.obstacle(silent)


def test_the_program_that_holds_the_port_is_named(file, silent):
    script = f"import serial; p = serial.Serial({silent!r}, exclusive=True); print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-u", "-c", script], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(TercelError, match=rf"is busy: .* \(process {holder.pid}\)"):
            flash(file, silent, timeout=0)
        holder.communicate(b"\n")


def test_modem_manager_is_named(silent, tmp_path, monkeypatch):
    (tmp_path / "7").mkdir()
    (tmp_path / "7" / "comm").write_text("ModemManager\n")
    monkeypatch.setattr(devices, "PROCESSES", tmp_path)
    assert HostCable(silent).interference() is None
    monkeypatch.setattr(devices, "is_hardware", lambda _: True)
    assert "systemctl stop ModemManager" in HostCable(silent).interference()


def test_only_a_lone_autopilot_is_chosen_unasked(file, usb):
    usb.append(Plugged("gps", 0x1546, "u-blox", "1-1"))
    with pytest.raises(TercelError, match=r"No autopilot is on USB. Plugged in: gps \(u-blox\)"):
        flash(file, timeout=0)
    usb += [Plugged("second interface", location="1-2:1.2"), Plugged("board")]
    assert devices.find_port() == "board"
    usb.append(Plugged("other", location="1-3:1.0"))
    with pytest.raises(InputError, match="Several devices"):
        flash(file)


def test_a_board_is_followed_to_its_new_name_and_never_to_another_board(silent, usb, monkeypatch):
    monkeypatch.setattr(devices, "is_hardware", lambda _: True)
    with served(lambda data: None, lambda seconds: b"") as renamed:
        usb.append(Plugged(silent))
        cable = HostCable(None)
        cable.port(115_200)
        cable.close()
        usb[:] = [Plugged(silent, location="1-3:1.0")]
        with pytest.raises(TercelError, match="has not come back"):
            cable.port(115_200)
        usb.append(Plugged(renamed))
        assert cable.port(115_200).name == renamed
        cable.close()


def test_one_open_port_serves_the_autopilots_rate_and_the_bootloaders(silent):
    cable = HostCable(silent)
    for baud, code in (57_600, termios.B57600), (115_200, termios.B115200):
        assert termios.tcgetattr(cable.port(baud))[4] == code
    cable.close()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("/dev/ttyACM99", True),
        ("/dev/cu.usbmodem99", True),
        ("com99", True),
        ("/dev/ttys099", False),
    ],
)
def test_hardware_is_known_by_its_name(name, expected):
    assert devices.is_hardware(name) == expected


def test_build_writes_four_files_and_refuses_an_unknown_board(tercel, tmp_path):
    files = json.loads(tercel("build", "--board", "pixhawk1", "--out", "out", "--json").stdout)[
        "files"
    ]
    assert [(tmp_path / name).is_file() for name in files] == [True] * 4
    assert tercel("build", "--board", "cube").returncode == 2


def test_a_network_address_is_refused(file):
    with pytest.raises(InputError, match="USB or TELEM1"):
        flash(file, "udpin:127.0.0.1:0")
