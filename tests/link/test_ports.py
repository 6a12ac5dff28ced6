import os
from contextlib import closing

import pytest

from tercel.link.errors import PortError
from tercel.link.ports import open_port
from tercel.link.pty import PtyPort


@pytest.mark.parametrize(("listens", "calls"), [("udpin", "udpout"), ("tcpin", "tcp")])
def test_sockets_carry_bytes_both_ways_on_loopback_alone(listens, calls):
    with closing(open_port(f"{listens}:0")) as server:
        host, number = server.address
        with closing(open_port(f"{calls}:{number}")) as client:
            assert host == client.address[0] == "127.0.0.1"
            server.timeout = client.timeout = 20
            client.write(bytes(3000))
            assert server.read(3000) == bytes(3000)
            server.write(b"back")
            assert client.read(4) == b"back"
            assert client.in_waiting == 0


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_device_is_opened_once_at_the_baud_in_its_name(tmp_path):
    path = tmp_path / "board"
    with closing(PtyPort(path)), closing(open_port(f"{path},57600")) as port:
        assert port.baudrate == 57_600
        with pytest.raises(PortError, match="another program is using it"):
            open_port(str(path))
