"""What any host does on the USB cable: resets, and control transfers on endpoint 0.

Each is a generator that advances whenever the firmware polls the controller. A `yield` waits.
"""

import struct
from collections.abc import Generator, Iterator

from tercel.hil.emulator.stm32.otg import Otg

ADDRESS = 9
PACKET_SIZE = 64
SETUP = struct.Struct("<BBHHH")  # bmRequestType, bRequest, wValue, wIndex, wLength
TO_HOST = 0x80
# The types of descriptor.
DEVICE = 1
CONFIGURATION = 2
STRING = 3
INTERFACE = 4
ENDPOINT = 5
QUALIFIER = 6

_SET_ADDRESS = (0x00, 0x05)
_GET_DESCRIPTOR = (0x80, 0x06)
_RESET_SECONDS = 0.02

Steps = Generator[None, None, bytes]


class ControlPipe:
    """`patience` is the seconds after which a request that got no answer stops the run."""

    def __init__(self, otg: Otg, patience: float) -> None:
        self.descriptors: dict[tuple[int, int], bytes] = {}
        """By type and index."""
        self._otg = otg
        self._timeline = otg.chip.timeline
        self._patience = patience

    def address_device(self) -> Iterator[None]:
        """Waits for the device, gives it its address, and reads its two main descriptors."""
        while not self._otg.connected:
            yield
        yield from self._reset_bus()
        yield from self.get_descriptor(DEVICE, 0, 64)
        yield from self._reset_bus()
        yield from self.request(*_SET_ADDRESS, ADDRESS)
        self._otg.require(self._otg.address == ADDRESS, "it ignored SET_ADDRESS")
        yield from self.get_descriptor(DEVICE, 0, 18)
        head = yield from self.get_descriptor(CONFIGURATION, 0, 9)
        yield from self.get_descriptor(CONFIGURATION, 0, int.from_bytes(head[2:4], "little"))

    def parts(self, kind: int) -> Iterator[bytes]:
        """The descriptors of one type within the configuration's."""
        rest = self.descriptors[CONFIGURATION, 0]
        while rest:
            if rest[1] == kind:
                yield rest[: rest[0]]
            rest = rest[rest[0] :]

    def _reset_bus(self) -> Iterator[None]:
        self._otg.reset_bus()
        end = self._timeline.now + _RESET_SECONDS
        while self._timeline.now < end:
            yield

    def get_descriptor(self, kind: int, index: int, length: int) -> Steps:
        data = yield from self.request(*_GET_DESCRIPTOR, kind << 8 | index, length=length)
        self.descriptors[kind, index] = data
        return data

    def request(
        self, kind: int, request: int, value: int, data: bytes = b"", length: int = 0
    ) -> Steps:
        return self.transfer(SETUP.pack(kind, request, value, 0, length or len(data)), data)

    def transfer(self, setup: bytes, data: bytes) -> Steps:
        """Returns what the device sent. Raises Stall if it refused."""
        otg = self._otg
        kind, request, _, _, length = SETUP.unpack(setup)
        length = length if kind & TO_HOST else 0
        deadline = self._timeline.now + self._patience

        def wait() -> Iterator[None]:
            otg.require(
                self._timeline.now < deadline, f"request {request:#x} got no answer in time"
            )
            yield

        otg.setup(setup)
        for start in range(0, len(data), PACKET_SIZE):
            while not otg.offer(0, data[start : start + PACKET_SIZE]):
                yield from wait()
        reply = b""
        while True:
            packet = otg.collect(0)
            if packet is None:
                yield from wait()
                continue
            reply += packet
            if len(packet) < PACKET_SIZE or len(reply) >= length:
                break
        otg.require(len(reply) <= length, "it sent more than was asked for")
        while length and not otg.offer(0, b""):
            yield from wait()
        return reply
