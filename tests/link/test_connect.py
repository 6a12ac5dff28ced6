"""`connect` as a script calls it: with files named by strings."""

import os
from contextlib import closing
from threading import Event, Thread

import pytest

from tercel.built import dialect
from tercel.core.errors import InputError
from tercel.link.connection import connect
from tercel.link.errors import LinkError
from tercel.link.keys import new_key
from tercel.link.pty import PtyPort
from tercel.logs import read

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")


@pytest.fixture
def device(tmp_path):
    """The path of a serial device on which vehicle 7 sends unsigned heartbeats."""
    path = tmp_path / "board"
    done = Event()
    with closing(PtyPort(path)) as port:
        mav = dialect.MAVLink(port, 7, 1)

        def beat():
            while not done.wait(0.05):
                mav.heartbeat_send(dialect.MAV_TYPE_QUADROTOR, dialect.MAV_AUTOPILOT_PX4, 0, 0, 0)

        thread = Thread(target=beat)
        thread.start()
        yield path
        done.set()
        thread.join()


def test_it_records_to_a_named_file(device, tmp_path):
    with connect(device, tlog=str(tmp_path / "a.tlog"), system=7, timeout=30) as link:
        assert repr(link) == "<Connection to system 7, component 1>"
    assert set(read(tmp_path / "a.tlog")["HEARTBEAT"]["_system"]) == {7, 255}


def test_it_uses_a_named_key_file(device, tmp_path):
    new_key(tmp_path / "a.key")
    with (
        pytest.raises(LinkError, match="does not sign"),
        connect(str(device), key=str(tmp_path / "a.key"), timeout=2),
    ):
        pass


def test_a_wrong_port_leaves_no_log(tmp_path):
    (tmp_path / "file").touch()
    for name, cause in ("file", "is a file"), ("absent", "Cannot open"):
        with pytest.raises(InputError, match=cause), connect(tmp_path / name, tlog=tmp_path / "a"):
            pass
    assert not (tmp_path / "a").exists()
