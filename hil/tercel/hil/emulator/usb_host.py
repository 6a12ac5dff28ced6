"""A computer at the other end of the USB cable: it enumerates the board and opens its port."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import repeat

from tercel.hil.emulator.line import Line
from tercel.hil.emulator.stm32.otg import Otg, Stall
from tercel.hil.emulator.usb_control import (
    ADDRESS,
    CONFIGURATION,
    DEVICE,
    ENDPOINT,
    PACKET_SIZE,
    QUALIFIER,
    STRING,
    ControlPipe,
)

_BULK = 2
_ENDPOINT_NUMBER = 0x0F

# Each request's bmRequestType and bRequest.
_SET_CONFIGURATION = (0x00, 0x09)
_SET_LINE_CODING = (0x21, 0x20)
_GET_LINE_CODING = (0xA1, 0x21)
_SET_CONTROL_LINE_STATE = (0x21, 0x22)
_DTR_AND_RTS = 3

_REQUEST_SECONDS = 0.05
_LINE_CODING = struct.pack("<IBBB", 57_600, 0, 0, 8)


class UsbHost(Line):
    """A generator that advances whenever the firmware polls the controller. Each `yield` waits."""

    def __init__(self, otg: Otg) -> None:
        super().__init__(otg.chip, "PA12", "PA11", baudrate=0, paced=False)
        self._control = ControlPipe(otg, _REQUEST_SECONDS)
        self.descriptors = self._control.descriptors
        self.opened = False
        self.listening = True
        """False is a port that no program reads."""
        self._otg = otg
        self.replug()
        otg.on_activity = self._advance

    def replug(self) -> None:
        self.opened = False
        self._session = self._run_session()

    def close_port(self) -> None:
        """As when the program that had the port ends. The cable stays in."""
        self._session = self._close_port()

    def reopen(self) -> None:
        """Another program opens the port, and reads it."""
        self.listening = True
        self._session = self._open_port()

    def _advance(self) -> None:
        if self.opened and self._otg.address != ADDRESS:
            self.replug()
        next(self._session)

    def _run_session(self) -> Iterator[None]:
        control = self._control
        yield from control.address_device()
        with suppress(Stall):
            yield from control.get_descriptor(QUALIFIER, 0, 10)
        # Of the maker, the product and the serial number.
        for index in (0, *self.descriptors[DEVICE, 0][14:17]):
            yield from control.get_descriptor(STRING, index, 255)
        yield from control.request(*_SET_CONFIGURATION, self.descriptors[CONFIGURATION, 0][5])
        yield from control.request(*_SET_LINE_CODING, 0, data=_LINE_CODING)
        coding = yield from control.request(*_GET_LINE_CODING, 0, length=len(_LINE_CODING))
        self._otg.require(coding == _LINE_CODING, "it forgot the line coding")
        yield from self._open_port()

    def _open_port(self) -> Iterator[None]:
        """Like Linux, it begins to read before it raises DTR."""
        bulk = (endpoint[2] for endpoint in self._control.parts(ENDPOINT) if endpoint[3] == _BULK)
        transfers = self._transfer_data(*sorted(bulk))
        yield next(transfers)
        yield from self._control.request(*_SET_CONTROL_LINE_STATE, _DTR_AND_RTS)
        self.opened = True
        yield from transfers

    def _close_port(self) -> Iterator[None]:
        yield from self._control.request(*_SET_CONTROL_LINE_STATE, 0)
        yield from repeat(None)

    def _transfer_data(self, out_endpoint: int, in_endpoint: int) -> Iterator[None]:
        otg = self._otg
        held = b""
        while True:
            while self._to_chip and otg.offer(out_endpoint, bytes(self._to_chip[:PACKET_SIZE])):
                del self._to_chip[:PACKET_SIZE]
            data = otg.collect(in_endpoint & _ENDPOINT_NUMBER) if self.listening else None
            if data is not None:
                # A driver hands data on only when a short packet ends the transfer.
                held += data
                if len(data) % PACKET_SIZE or not data:
                    self.on_receive(held)
                    held = b""
            yield
