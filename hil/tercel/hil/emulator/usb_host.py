"""A computer at the other end of the USB cable: it enumerates the board and opens its port."""

import struct
from collections.abc import Generator, Iterator
from contextlib import suppress

from tercel.hil.emulator.line import Line
from tercel.hil.emulator.stm32.otg import Otg, Stall

_ADDRESS = 9
_PACKET = 64
_DEVICE, _CONFIGURATION, _STRING, _ENDPOINT, _QUALIFIER = 1, 2, 3, 5, 6
_RESET_SECONDS = 0.02
_REQUEST_SECONDS = 0.05
_LINE_CODING = struct.pack("<IBBB", 57_600, 0, 0, 8)

Steps = Generator[None, None, bytes]


class UsbHost(Line):
    """Takes its turn on the bus whenever the firmware looks at the controller."""

    def __init__(self, otg: Otg) -> None:
        super().__init__(otg.chip, "PA12", "PA11", baudrate=0, paced=False)
        self.descriptors: dict[tuple[int, int], bytes] = {}
        """By type and index."""
        self.opened = False
        self.listening = True
        """False is a port that no program reads."""
        self._otg = otg
        self.replug()
        otg.on_activity = self._take_turn

    def replug(self) -> None:
        self.opened = False
        self._life = self._live()

    def _take_turn(self) -> None:
        if self.opened and self._otg.address != _ADDRESS:
            self.replug()
        next(self._life)

    def _live(self) -> Iterator[None]:
        while not self._otg.connected:
            yield
        yield from self._reset_bus()
        yield from self._describe(_DEVICE, 0, 64)
        yield from self._reset_bus()
        yield from self._control(0x00, 5, _ADDRESS)
        self._otg.require(self._otg.address == _ADDRESS, "it ignored SET_ADDRESS")
        device = yield from self._describe(_DEVICE, 0, 18)
        with suppress(Stall):
            yield from self._describe(_QUALIFIER, 0, 10)
        head = yield from self._describe(_CONFIGURATION, 0, 9)
        configuration = yield from self._describe(_CONFIGURATION, 0, head[2] | head[3] << 8)
        for index in (0, *device[14:17]):
            yield from self._describe(_STRING, index, 255)
        yield from self._control(0x00, 9, configuration[5])
        yield from self._control(0x21, 0x20, 0, data=_LINE_CODING)
        coding = yield from self._control(0xA1, 0x21, 0, length=len(_LINE_CODING))
        self._otg.require(coding == _LINE_CODING, "it forgot the line coding")
        yield from self._control(0x21, 0x22, 3)
        self.opened = True
        yield from self._carry_data(*sorted(_bulk_endpoints(configuration)))

    def _reset_bus(self) -> Iterator[None]:
        self._otg.reset_bus()
        end = self._chip.timeline.now + _RESET_SECONDS
        while self._chip.timeline.now < end:
            yield

    def _describe(self, kind: int, index: int, length: int) -> Steps:
        data = yield from self._control(0x80, 6, kind << 8 | index, length=length)
        self.descriptors[kind, index] = data
        return data

    def _control(
        self, kind: int, request: int, value: int, data: bytes = b"", length: int = 0
    ) -> Steps:
        otg, timeline = self._otg, self._chip.timeline
        deadline = timeline.now + _REQUEST_SECONDS

        def wait() -> Iterator[None]:
            otg.require(timeline.now < deadline, f"request {request:#x} got no answer in time")
            yield

        otg.setup(struct.pack("<BBHHH", kind, request, value, 0, length or len(data)))
        while data and not otg.offer(0, data):
            yield from wait()
        reply = b""
        while True:
            while (packet := otg.collect(0)) is None:
                yield from wait()
            reply += packet
            if len(packet) < _PACKET or len(reply) >= length:
                break
        otg.require(len(reply) <= length, "it sent more than was asked for")
        while length and not otg.offer(0, b""):
            yield from wait()
        return reply

    def _carry_data(self, out: int, into: int) -> Iterator[None]:
        otg, held = self._otg, b""
        while True:
            while self._to_chip and otg.offer(out, bytes(self._to_chip[:_PACKET])):
                del self._to_chip[:_PACKET]
            if self.listening and (data := otg.collect(into & 15)) is not None:
                # A driver hands data on only when a short packet ends the transfer.
                held += data
                if len(data) % _PACKET or not data:
                    self.on_receive(held)
                    held = b""
            yield


def _bulk_endpoints(configuration: bytes) -> Iterator[int]:
    while configuration:
        if configuration[1] == _ENDPOINT and configuration[3] == 2:
            yield configuration[2]
        configuration = configuration[configuration[0] :]
