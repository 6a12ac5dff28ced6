"""UARTs in 8N1, served by DMA."""

from typing import ClassVar

from tercel.hil.emulator.line import BITS_PER_BYTE, Line
from tercel.hil.emulator.peripheral import Peripheral, Register, bits

_RE = 1 << 2
_TE = 1 << 3
_DMAR = 1 << 6
_DMAT = 1 << 7
_BAUD_TOLERANCE = 0.03


class Uart(Peripheral):
    """The F2's and F4's."""

    REGISTERS: ClassVar = {
        "DR": Register(0x04, 0, 0),
        "BRR": Register(0x08, 0, 0xFFFF),
        "CR1": Register(0x0C, 0, bits(2, 3, 13)),
        "CR3": Register(0x14, 0, bits(6, 7)),
    }
    _UE = bits(13)
    _RX_DATA = "DR"
    _TX_DATA = "DR"

    line: Line | None = None

    def reset(self) -> None:
        super().reset()
        self._checked: tuple[float, ...] = ()
        self._rates_match = False

    @property
    def paced(self) -> bool:
        return self.line is None or self.line.paced

    def changed(self) -> None:
        self.chip.configuration_version += 1

    def data_address(self, sending: bool) -> int:
        name = self._TX_DATA if sending else self._RX_DATA
        return self.base + self.REGISTERS[name].offset

    def baudrate(self) -> float:
        self.require(self.registers["BRR"] >= 16, "BRR is below 16")
        return self.chip.clocks.kernel_hz(self) / self.registers["BRR"]

    def _enabled(self, direction: int) -> bool:
        control = self.registers["CR1"]
        return bool(control & self._UE and control & direction)

    def check_sending(self, own_requests: bool) -> float:
        """Checks the transmitter's settings, and returns the seconds that a byte takes."""
        self.require(self._enabled(_TE), "DMA feeds a transmitter that is off")
        self.require(bool(self.registers["CR3"] & _DMAT) == own_requests, "DMAT is set wrongly")
        self.chip.pins.carrier(f"{self.name}_TX", self.line.tx if self.line else None)
        return BITS_PER_BYTE / self.baudrate()

    def _matches(self, line: Line) -> bool:
        setup = (self.chip.configuration_version, line.baudrate)
        if setup != self._checked:
            self.require(self._enabled(_RE), "DMA waits on a receiver that is off")
            self.require(self.registers["CR3"] & _DMAR, "DMAR is not set")
            self.chip.pins.carrier(f"{self.name}_RX", line.rx)
            baudrate = self.baudrate()
            self._rates_match = abs(baudrate / line.baudrate - 1) <= _BAUD_TOLERANCE
            if not (self._rates_match or line.paced):
                self.refuse(f"it runs at {baudrate:.0f} baud, and its line at {line.baudrate}")
            self._checked = setup
        return self._rates_match

    def send(self, data: bytes) -> None:
        if self.line and self._matches(self.line):
            self.line.on_receive(data)

    def take_received(self) -> bytes:
        if self.line is None:
            return b""
        data = self.line.take_arrived()
        return data if data and self._matches(self.line) else b""


class UartF7(Uart):
    """The F7's and H7's."""

    REGISTERS: ClassVar = {
        "CR1": Register(0x00, 0, bits(0, 2, 3)),
        "CR3": Register(0x08, 0, bits(6, 7, 12)),
        "BRR": Register(0x0C, 0, 0xFFFF),
        "RDR": Register(0x24, 0, 0),
        "TDR": Register(0x28, 0, 0),
    }
    _UE = bits(0)
    _RX_DATA = "RDR"
    _TX_DATA = "TDR"

    def write_brr(self, value: int) -> None:
        self.require(not self.registers["CR1"] & self._UE, "BRR was written while the UART is on")
        self.registers["BRR"] = value
        self.changed()
