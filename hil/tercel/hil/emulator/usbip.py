"""Offers the emulated board's USB port to Linux, by the protocol of its Documentation/usb/usbip.

As on a real server, the device has its address already, and the client does all else.
"""

import math
import socket
import struct
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress

from tercel.hil.emulator.stm32.otg import Otg, Stall
from tercel.hil.emulator.usb_control import (
    ADDRESS,
    CONFIGURATION,
    DEVICE,
    INTERFACE,
    PACKET_SIZE,
    ControlPipe,
    Steps,
)
from tercel.link.errors import PortError
from tercel.link.sockets import parse_address

BUS_ID = "1-1"

_VERSION = 0x0111
_OPERATION = struct.Struct(">HHI")  # version, code, status
_LIST, _IMPORT = 0x8005, 0x8003  # A reply's code lacks the top bit.
_BUSY, _NO_DEVICE = 2, 4
_FULL_SPEED = 2
_BUS_ID_FIELD = BUS_ID.encode().ljust(32, b"\0")
# Command, number, direction, endpoint, flags (or the number to unlink), length and SETUP packet.
_COMMAND = struct.Struct(">II4xIIII12x8s")
_REPLY = struct.Struct(">II12xiI20x")  # command, number, status, length
_SUBMIT, _UNLINK, _SUBMITTED, _UNLINKED = 1, 2, 3, 4
_ZERO_PACKET = 0x40
_STALLED, _OVERFLOWED, _CANCELLED = -32, -75, -104  # Linux's numbers, on any server

_ENDPOINTS = 3
_MAX_CLIENTS = 8
_MAX_TRANSFER = 1 << 16
_MAX_WAITING = 256

_Transfer = Iterator[None]


class _Client:
    def __init__(self, endpoint: socket.socket) -> None:
        endpoint.setblocking(False)
        endpoint.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = endpoint
        self.received = bytearray()
        self.to_send = bytearray()

    def exchange(self) -> None:
        """Raises ConnectionError once the client has gone."""
        with suppress(BlockingIOError):
            if self.to_send:
                del self.to_send[: self.socket.send(self.to_send)]
        with suppress(BlockingIOError):
            if len(self.received) < 2 * _MAX_TRANSFER and len(self.to_send) < _MAX_TRANSFER:
                data = self.socket.recv(_MAX_TRANSFER)
                if not data:
                    raise ConnectionResetError
                self.received += data


class UsbIpServer:
    """Serves whenever the firmware polls the controller. A reboot ends the client's connection.

    Args:
        otg: The board's controller.
        address: PORT on this machine, or HOST:PORT, to listen on. Linux expects port 3240.

    Raises:
        PortError: It cannot listen there.
    """

    def __init__(self, otg: Otg, address: str) -> None:
        try:
            self._listener = socket.create_server(parse_address(address))
        except (OSError, UnicodeError, TypeError) as error:
            raise PortError(
                f"USB/IP cannot listen on {address}: {error}. Give a free TCP port."
            ) from error
        self._listener.setblocking(False)
        self.address: tuple[str, int] = self._listener.getsockname()
        self._otg = otg
        self._control = ControlPipe(otg, patience=math.inf)  # Linux has its own time limits.
        self._clients: list[_Client] = []
        self._host: _Client | None = None
        self._unplug()
        otg.on_activity = self._advance

    def close(self) -> None:
        self._otg.on_activity = None
        for endpoint in (self._listener, *(client.socket for client in self._clients)):
            endpoint.close()

    def _unplug(self) -> None:
        if self._host:
            self._clients.remove(self._host)
            self._host.socket.close()
        self._host = None
        self._reset_count = self._otg.reset_count
        self._addressing = self._control.address_device()
        self._transfers: dict[tuple[int, int], dict[int, _Transfer]] = defaultdict(dict)
        """By endpoint and direction, and then by number, in the order of their submission."""
        self._packets: dict[int, deque[bytes]] = defaultdict(deque)
        """By endpoint: the rest of what the device is sending."""

    def _drop(self, client: _Client) -> None:
        if client is self._host:
            self._unplug()
        else:
            self._clients.remove(client)
            client.socket.close()

    def _advance(self) -> None:
        if self._otg.reset_count != self._reset_count:
            self._unplug()
        if not _is_done(self._addressing):
            return
        with suppress(BlockingIOError, ConnectionError):
            self._clients.append(_Client(self._listener.accept()[0]))
        if len(self._clients) > _MAX_CLIENTS:
            self._drop(next(client for client in self._clients if client is not self._host))
        for client in list(self._clients):
            try:
                client.exchange()
                if client is self._host:
                    self._take_commands(client)
                else:
                    self._greet(client)
            except OSError:
                self._drop(client)
                return
        for waiting in self._transfers.values():
            for number, transfer in list(waiting.items()):
                if not _is_done(transfer):
                    break
                del waiting[number]

    def _greet(self, client: _Client) -> None:
        """Answers a request for the list, or for the device. Any other ends the connection."""
        if len(client.received) < _OPERATION.size:
            return
        _, code, _ = _OPERATION.unpack_from(client.received)
        bus_id = client.received[_OPERATION.size :][: len(_BUS_ID_FIELD)]
        if code == _IMPORT and len(bus_id) < len(_BUS_ID_FIELD):
            return
        status, body = 0, b""
        if code == _LIST:
            interfaces = (each[5:8] + b"\0" for each in self._control.parts(INTERFACE))
            body = struct.pack(">I", 1) + self._describe() + b"".join(interfaces)
        elif code != _IMPORT or bus_id.partition(b"\0")[0] != BUS_ID.encode():
            status = _NO_DEVICE
        elif self._host:
            status = _BUSY
        else:
            self._host, body = client, self._describe()
        client.socket.sendall(_OPERATION.pack(_VERSION, code & 0x7FFF, status) + body)
        del client.received[: _OPERATION.size + len(bus_id)]
        if client is not self._host:
            self._drop(client)

    def _describe(self) -> bytes:
        device = self._control.descriptors[DEVICE, 0]
        interface_count = self._control.descriptors[CONFIGURATION, 0][4]
        ids = struct.unpack_from("<3H", device, 8)  # of the maker, the product and the release
        numbers = struct.pack(">3I3H", 1, ADDRESS, _FULL_SPEED, *ids)
        counts = bytes([0, device[17], interface_count])
        return b"tercel".ljust(256, b"\0") + _BUS_ID_FIELD + numbers + device[4:7] + counts

    def _take_commands(self, host: _Client) -> None:
        while len(host.received) >= _COMMAND.size:
            command, number, to_host, endpoint, flags, length, setup = _COMMAND.unpack_from(
                host.received
            )
            size = _COMMAND.size
            if command == _UNLINK:
                found = [waiting.pop(flags, None) for waiting in self._transfers.values()]
                host.to_send += _REPLY.pack(_UNLINKED, number, _CANCELLED * any(found), 0)
            else:
                waiting = self._transfers[endpoint % _ENDPOINTS, endpoint > 0 and to_host > 0]
                if command != _SUBMIT or length > _MAX_TRANSFER or len(waiting) >= _MAX_WAITING:
                    raise ConnectionAbortedError
                size += 0 if to_host else length
                if len(host.received) < size:
                    return
                data = bytes(host.received[_COMMAND.size : size])
                if endpoint == 0:
                    steps = self._control.transfer(setup, data)
                elif to_host:
                    steps = self._read(endpoint, length)
                else:
                    steps = self._write(endpoint, data, bool(flags & _ZERO_PACKET))
                waiting[number] = _complete(host, number, steps, length, bool(to_host))
            del host.received[:size]

    def _read(self, endpoint: int, length: int) -> Steps:
        """Ends, as on the wire, only with a short packet or when the buffer is full."""
        if endpoint >= _ENDPOINTS:
            raise Stall
        packets = self._packets[endpoint]
        data = b""
        while True:
            while not packets:
                sent = self._otg.collect(endpoint)
                if sent is None:
                    yield
                else:
                    packets += _split(sent)
            packet = packets.popleft()
            data += packet
            if len(packet) < PACKET_SIZE or len(data) >= length:
                return data

    def _write(self, endpoint: int, data: bytes, ends_short: bool) -> Steps:
        if endpoint >= _ENDPOINTS:
            raise Stall
        packets = _split(data)
        if ends_short and len(packets[-1]) == PACKET_SIZE:
            packets.append(b"")
        for packet in packets:
            while not self._otg.offer(endpoint, packet):
                yield
        return b""


def _complete(host: _Client, number: int, steps: Steps, length: int, to_host: bool) -> _Transfer:
    try:
        data = yield from steps
    except Stall:
        host.to_send += _REPLY.pack(_SUBMITTED, number, _STALLED, 0)
        return
    status = _OVERFLOWED if len(data) > length else 0
    data = data[:length] if to_host else b""
    host.to_send += _REPLY.pack(_SUBMITTED, number, status, len(data) if to_host else length) + data


def _is_done(transfer: _Transfer) -> bool:
    """Advances it by one step."""
    return next(transfer, True) is True


def _split(data: bytes) -> list[bytes]:
    return [data[at : at + PACKET_SIZE] for at in range(0, len(data) or 1, PACKET_SIZE)]
