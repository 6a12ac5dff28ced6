"""A computer at the other end of the USB cable: it enumerates the board and opens its port."""

import struct
from collections.abc import Generator, Iterator
from contextlib import suppress

from tercel.hil.emulator.line import Line
from tercel.hil.emulator.stm32.otg import Otg, Stall

_ADDRESS = 9
_PACKET_SIZE = 64
# The types of descriptor.
_DEVICE = 1
_CONFIGURATION = 2
_STRING = 3
_ENDPOINT = 5
_QUALIFIER = 6
_BULK = 2
_ENDPOINT_NUMBER = 0x0F

# Each request's bmRequestType and bRequest.
_SET_ADDRESS = (0x00, 0x05)
_GET_DESCRIPTOR = (0x80, 0x06)
_SET_CONFIGURATION = (0x00, 0x09)
_SET_LINE_CODING = (0x21, 0x20)
_GET_LINE_CODING = (0xA1, 0x21)
_SET_CONTROL_LINE_STATE = (0x21, 0x22)
_DTR_AND_RTS = 3

_RESET_SECONDS = 0.02
_REQUEST_SECONDS = 0.05
_LINE_CODING = struct.pack("<IBBB", 57_600, 0, 0, 8)

Steps = Generator[None, None, bytes]


class UsbHost(Line):
    """A generator that advances whenever the firmware polls the controller. Each `yield` waits."""

    def __init__(self, otg: Otg) -> None:
        super().__init__(otg.chip, "PA12", "PA11", baudrate=0, paced=False)
        self.descriptors: dict[tuple[int, int], bytes] = {}
        """By type and index."""
        self.opened = False
        self.listening = True
        """False is a port that no program reads."""
        self._otg = otg
        self.replug()
        otg.on_activity = self._advance

    def replug(self) -> None:
        self.opened = False
        self._session = self._run_session()

    def _advance(self) -> None:
        if self.opened and self._otg.address != _ADDRESS:
            self.replug()
        next(self._session)

    def _run_session(self) -> Iterator[None]:
        while not self._otg.connected:
            yield
        yield from self._reset_bus()
        yield from self._get_descriptor(_DEVICE, 0, 64)
        yield from self._reset_bus()
        yield from self._control(*_SET_ADDRESS, _ADDRESS)
        self._otg.require(self._otg.address == _ADDRESS, "it ignored SET_ADDRESS")
        device = yield from self._get_descriptor(_DEVICE, 0, 18)
        with suppress(Stall):
            yield from self._get_descriptor(_QUALIFIER, 0, 10)
        head = yield from self._get_descriptor(_CONFIGURATION, 0, 9)
        total_length, configuration_value = struct.unpack_from("<2xHxB", head)
        configuration = yield from self._get_descriptor(_CONFIGURATION, 0, total_length)
        string_indices = device[14:17]  # Of the maker, the product and the serial number.
        for index in (0, *string_indices):
            yield from self._get_descriptor(_STRING, index, 255)
        yield from self._control(*_SET_CONFIGURATION, configuration_value)
        yield from self._control(*_SET_LINE_CODING, 0, data=_LINE_CODING)
        coding = yield from self._control(*_GET_LINE_CODING, 0, length=len(_LINE_CODING))
        self._otg.require(coding == _LINE_CODING, "it forgot the line coding")
        yield from self._control(*_SET_CONTROL_LINE_STATE, _DTR_AND_RTS)
        self.opened = True
        yield from self._transfer_data(*sorted(_bulk_endpoints(configuration)))

    def _reset_bus(self) -> Iterator[None]:
        self._otg.reset_bus()
        end = self._chip.timeline.now + _RESET_SECONDS
        while self._chip.timeline.now < end:
            yield

    def _get_descriptor(self, kind: int, index: int, length: int) -> Steps:
        data = yield from self._control(*_GET_DESCRIPTOR, kind << 8 | index, length=length)
        self.descriptors[kind, index] = data
        return data

    def _control(
        self, kind: int, request: int, value: int, data: bytes = b"", length: int = 0
    ) -> Steps:
        otg = self._otg
        timeline = self._chip.timeline
        deadline = timeline.now + _REQUEST_SECONDS

        def wait() -> Iterator[None]:
            otg.require(timeline.now < deadline, f"request {request:#x} got no answer in time")
            yield

        otg.setup(struct.pack("<BBHHH", kind, request, value, 0, length or len(data)))
        while data and not otg.offer(0, data):
            yield from wait()
        reply = b""
        while True:
            packet = otg.collect(0)
            if packet is None:
                yield from wait()
                continue
            reply += packet
            if len(packet) < _PACKET_SIZE or len(reply) >= length:
                break
        otg.require(len(reply) <= length, "it sent more than was asked for")
        while length and not otg.offer(0, b""):
            yield from wait()
        return reply

    def _transfer_data(self, out_endpoint: int, in_endpoint: int) -> Iterator[None]:
        otg = self._otg
        held = b""
        while True:
            while self._to_chip and otg.offer(out_endpoint, bytes(self._to_chip[:_PACKET_SIZE])):
                del self._to_chip[:_PACKET_SIZE]
            data = otg.collect(in_endpoint & _ENDPOINT_NUMBER) if self.listening else None
            if data is not None:
                # A driver hands data on only when a short packet ends the transfer.
                held += data
                if len(data) % _PACKET_SIZE or not data:
                    self.on_receive(held)
                    held = b""
            yield


def _bulk_endpoints(configuration: bytes) -> Iterator[int]:
    while configuration:
        length, kind, address, attributes = configuration[:4]
        if kind == _ENDPOINT and attributes == _BULK:
            yield address
        configuration = configuration[length:]
