"""The host's side of signing: key files, signatures, logs and the commands."""

import hashlib
import json
import stat

import pytest
from link.test_signing import KEY, SECOND, START, Vehicle, ping, setup, station
from pymavlink import mavutil
from support.ground_station import talk_to
from support.scripted_link import ScriptedCable

from tercel.core.errors import InputError
from tercel.doctor.port import diagnose_port
from tercel.link.commands import request_message
from tercel.link.connection import Connection
from tercel.link.errors import LinkError
from tercel.link.key_setup import set_key
from tercel.link.keys import KEY_VARIABLE, Key, new_key, read_key
from tercel.link.signing import Signer
from tercel.link.tlog import TlogWriter
from tercel.monitor.session import monitor

PASSPHRASE = "a key for tests"


def key_file(folder, content):
    path = folder / "key.toml"
    path.write_bytes(content)
    path.chmod(0o600)
    return path


def test_a_new_key_is_private_and_overwrites_nothing(tmp_path):
    path = tmp_path / "a.key"
    key = new_key(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert key != new_key(tmp_path / "b.key")
    assert repr(key) == "Key()"
    with pytest.raises(InputError, match="exists already"):
        new_key(path)
    assert read_key(path) == key
    path.chmod(0o640)
    with pytest.raises(InputError, match="chmod 600"):
        read_key(path)


@pytest.mark.parametrize(
    "text",
    [
        f'version = 1\npassphrase = "{PASSPHRASE}"',
        f"\ufeffVersion = 1\r\n\r\nKEY = '{KEY.hex().upper()}'\r\n",
    ],
)
def test_a_typed_key_file_is_read(tmp_path, text):
    assert read_key(key_file(tmp_path, text.encode())).secret == KEY


@pytest.mark.parametrize(
    "content",
    [b"hunter2", b'version = 2\npassphrase = "hunter2"', b'version = 1\nkey = "hunter2"', b"\xff"],
)
def test_a_bad_key_file_is_refused_without_being_quoted(tmp_path, content):
    with pytest.raises(InputError, match="not a key file") as caught:
        read_key(key_file(tmp_path, content))
    assert "hunter2" not in str(caught.value)


def test_pymavlink_and_the_host_accept_each_other_at_every_length():
    signer, plain, mav = Signer(Key(KEY), now=lambda: START), station(None), station()
    for length in range(252):
        payload = [1] * length + [0] * (251 - length)
        frame = plain.file_transfer_protocol_encode(0, 0, 0, payload).pack(plain)
        assert mav.decode(bytearray(signer.sign(frame))).get_signed()
        theirs = mav.file_transfer_protocol_encode(0, 0, 0, payload).pack(mav)
        assert (signer.accepts(theirs), signer.accepts(theirs)) == (True, False)


def test_the_host_refuses_what_the_firmware_refuses():
    signer, modem = Signer(Key(KEY), now=lambda: START), station(None)
    assert not signer.accepts(ping(station(None)))
    assert not signer.accepts(ping(station(bytes(range(32)), START + 100 * SECOND)))
    assert not signer.accepts(ping(station(timestamp=START - 61 * SECOND)))
    assert signer.accepts(ping(station(timestamp=START - 59 * SECOND)))
    assert signer.accepts(modem.radio_status_encode(1, 1, 99, 1, 1, 0, 0).pack(modem))


def test_a_tlog_holds_neither_keys_nor_signatures(tmp_path):
    path = tmp_path / "link.tlog"
    with TlogWriter(path) as tlog:
        tlog.write(1e9, setup(station(None)), setup(station()), ping(station()))
    assert path.read_bytes()[8:] == ping(station(None))
    log = mavutil.mavlogfile(str(path))
    assert log.recv_match().get_type() == "PING"
    log.close()


def test_the_key_is_not_sent_on_a_radio(board):
    port, sent = board.port(0), []
    port.damage = lambda data: sent.append(data) or data
    link = talk_to(board, port)
    with pytest.raises(InputError, match="overhear"):
        set_key(link, Key(KEY))
    assert KEY not in b"".join(sent)


class RadioCable(ScriptedCable):
    """The radio of a vehicle that has a key, and whose signing time is years old."""

    def __init__(self, board):
        super().__init__([])
        self.vehicle = Vehicle(board)
        self.vehicle.exchange(self.vehicle.usb, setup(station(None)), 0.3)
        self.vehicle.exchange(self.vehicle.radio)
        self.write = self.vehicle.radio.write

    def sleep(self, seconds):
        self.now += seconds
        self.vehicle.board.run(seconds)
        self.received += self.vehicle.radio.read(self.vehicle.radio.in_waiting)


@pytest.fixture
def choose(tmp_path, monkeypatch):
    def write(passphrase):
        if passphrase:
            new_key(tmp_path / "key", passphrase)
            monkeypatch.setenv(KEY_VARIABLE, str(tmp_path / "key"))

    return write


@pytest.mark.parametrize(
    ("passphrase", "evidence"),
    [
        (None, ["This vehicle wants signing."]),
        ("another passphrase", ["The vehicle signs with another key."]),
        (PASSPHRASE, []),
    ],
)
def test_the_doctor_names_signing_as_the_cause(board, choose, passphrase, evidence):
    choose(passphrase)
    findings = diagnose_port(RadioCable(board), seconds=1.2).findings
    assert [finding.evidence for finding in findings] == evidence


def test_a_command_without_the_key_names_the_cause(board):
    cable = RadioCable(board)
    link = Connection(cable, clock=cable.clock)
    link.wait_for_vehicle()
    with pytest.raises(LinkError, match="wants signing"):
        request_message(link, "AUTOPILOT_VERSION")


def test_the_monitor_signs_its_requests(board, choose):
    choose(PASSPHRASE)
    picture = monitor(RadioCable(board), duration=7, rates={"ATTITUDE": 40})
    assert next(row for row in picture.messages if row.name == "ATTITUDE").rate_hz > 30


@pytest.mark.slow
def test_the_commands_make_set_use_and_clear_a_key(tercel, emulate, tmp_path):
    emulate("--bare", "--usb", "--pty", "usb")
    assert tercel("key", "new", "my.key").returncode == 0
    assert "does not sign" in tercel("--key", "my.key", "params", "get", "usb", "AF_MASS").stderr
    done = tercel("key", "set", "my.key", "--port", "usb", "--json")
    assert json.loads(done.stdout) == {"signing": True, "stored": True}, done.stderr
    assert "AF_MASS" in tercel("--key", "my.key", "params", "get", "usb", "AF_MASS").stdout
    assert tercel("key", "clear", "--port", "usb").stdout == "The board has no key.\n"


def test_a_passphrase_gives_mavproxys_key(tmp_path):
    assert (
        new_key(tmp_path / "key", PASSPHRASE).secret == hashlib.sha256(b"a key for tests").digest()
    )
    with pytest.raises(InputError, match="at least 12"):
        new_key(tmp_path / "short", "hunter2")
    with pytest.raises(InputError, match="ASCII"):
        new_key(tmp_path / "odd", "a key\xa0for tests")
