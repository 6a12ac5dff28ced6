"""UDP and TCP endpoints that read and write like a serial port."""

import select
import socket
import time
from contextlib import suppress
from typing import Any

from tercel.link.errors import PortError

SCHEMES = ("udp", "udpin", "udpout", "tcp", "tcpin")
LOOPBACK = "127.0.0.1"
_CHUNK = 65_536
_MAX_PEERS = 255
_PEER_TIMEOUT_S = 5.0
_MAX_DATAGRAM = 1400
"""Small enough for any path, and for receivers with a buffer of one Ethernet frame."""


class SocketPort:
    def __init__(self, endpoint: socket.socket) -> None:
        self.timeout: float | None = 1.0
        self.address: tuple[str, int] = endpoint.getsockname()
        self._socket = endpoint
        self._buffer = bytearray()

    @property
    def in_waiting(self) -> int:
        while len(self._buffer) < _CHUNK and self._wait(0):
            pass
        return len(self._buffer)

    def read_waiting(self) -> bytes:
        waiting = self.in_waiting
        return self.read(waiting) if waiting else b""

    def read(self, size: int, /) -> bytes:
        deadline = time.monotonic() + (float("inf") if self.timeout is None else self.timeout)
        while len(self._buffer) < size:
            left = deadline - time.monotonic()
            self._wait(min(max(left, 0), 1))
            if left <= 0:
                break
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data

    def write(self, data: bytes, /) -> int:
        self._socket.sendall(data)
        return len(data)

    def close(self) -> None:
        self._socket.close()

    def _wait(self, seconds: float) -> bool:
        ready = bool(select.select([self._socket], [], [], seconds)[0])
        if ready:
            self._receive()
        return ready

    def _receive(self) -> None:
        data = self._socket.recv(_CHUNK)
        if not data:
            raise ConnectionResetError("the other end closed the connection")
        self._buffer += data


class UdpPort(SocketPort):
    """Sends to `peer` or, without one, to every recent sender, as each may be a vehicle."""

    def __init__(self, endpoint: socket.socket, peer: Any = None) -> None:
        super().__init__(endpoint)
        self._peer = peer
        self._heard_at: dict[Any, float] = {}

    def write(self, data: bytes, /) -> int:
        newest = max(self._heard_at.values(), default=0)
        heard = [peer for peer, at in self._heard_at.items() if newest - at < _PEER_TIMEOUT_S]
        peers = [self._peer] if self._peer else heard
        for peer in peers:
            for start in range(0, len(data), _MAX_DATAGRAM):
                self._socket.sendto(data[start : start + _MAX_DATAGRAM], peer)
        return len(data)

    def _receive(self) -> None:
        with suppress(ConnectionError):  # Windows reports here that nobody was listening
            data, sender = self._socket.recvfrom(_CHUNK)
            if self._peer is None:
                self._heard_at[sender] = time.monotonic()
                if len(self._heard_at) > _MAX_PEERS:
                    del self._heard_at[min(self._heard_at, key=self._heard_at.__getitem__)]
            if self._peer is None or sender[0] == self._peer[0]:
                self._buffer += data


class TcpListener(SocketPort):
    """Serves the first client that connects."""

    def __init__(self, endpoint: socket.socket) -> None:
        super().__init__(endpoint)
        self._listener = endpoint

    def write(self, data: bytes, /) -> int:
        if self._socket is self._listener:
            return len(data)  # With no client yet, the data is lost, as on an unplugged wire.
        return super().write(data)

    def _receive(self) -> None:
        if self._socket is self._listener:
            self._socket = _without_delay(self._listener.accept()[0])
            self._listener.close()
        else:
            super()._receive()


def parse_address(text: str) -> tuple[str, int]:
    """HOST:PORT, or PORT alone for this machine."""
    host, _, port = text.rpartition(":")
    if not (port.isdecimal() and int(port) < 65_536):
        raise PortError(f"{text!r} is not an address. Write HOST:PORT, such as 127.0.0.1:14550.")
    return host or LOOPBACK, int(port)


def open_socket(name: str) -> SocketPort:
    scheme, _, rest = name.lower().partition(":")
    host, port = parse_address(rest)
    try:
        return _open(scheme, (socket.gethostbyname(host), port))
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        cure = "the other end is running" if scheme == "tcp" else "no other program uses it"
        raise PortError(
            f"Cannot open {name}: {reason}. Check the address, and that {cure}."
        ) from error


def _open(scheme: str, address: tuple[str, int]) -> SocketPort:
    if scheme == "tcp":
        return SocketPort(_without_delay(socket.create_connection(address, timeout=5)))
    if scheme == "tcpin":
        return TcpListener(socket.create_server(address))
    endpoint = socket.socket(type=socket.SOCK_DGRAM)
    try:
        if scheme != "udpout":
            endpoint.bind(address)
            return UdpPort(endpoint)
        endpoint.bind((_interface_towards(address), 0))
        return UdpPort(endpoint, address)
    except OSError:
        endpoint.close()
        raise


def _interface_towards(address: tuple[str, int]) -> str:
    """The local address that routes to `address`. Binding to it shuts out other interfaces."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect(address)  # Connecting a UDP socket sends nothing.
        return probe.getsockname()[0]


def _without_delay(endpoint: socket.socket) -> socket.socket:
    endpoint.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return endpoint
