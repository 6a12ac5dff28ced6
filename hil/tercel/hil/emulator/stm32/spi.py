"""SPI as a polled master with 8-bit frames, and the chips on its bus."""

from collections import deque
from typing import TYPE_CHECKING, ClassVar, Protocol

from tercel.hil.emulator.peripheral import Field, Gate, Peripheral, Register, bits

if TYPE_CHECKING:
    from tercel.hil.emulator.chip import Chip

_UNDRIVEN = 0xFF
_OVERRUN = "a byte was overrun"
_TOO_WIDE = "an access wider than 8 bits moves several frames"

# SR. The H7 calls the first two RXP and TXP.
_RXNE = bits(0)
_TXE = bits(1)
_EOT = bits(3)


class SpiChip(Protocol):
    def select(self, hz: float, mode: int) -> None: ...
    def exchange(self, byte: int) -> int: ...
    def deselect(self) -> None: ...


class SpiMaster(Peripheral):
    def __init__(self, chip: "Chip", name: str, base: int, gate: Gate) -> None:
        super().__init__(chip, name, base, gate)
        self.wires: dict[str, str] = {}
        """The board's pins for SCK, MISO and MOSI."""
        self._chips: dict[str, SpiChip] = {}
        self._selected: tuple[str, SpiChip] | None = None
        self._checked_version = -1
        self._byte_seconds = 0.0
        self._received: deque[int] = deque()

    def attach(self, select: str, chip: SpiChip) -> None:
        if not self._chips:
            self.chip.pins.observers.append(self._notice_deselect)
        self._chips[select] = chip

    def reset(self) -> None:
        super().reset()
        self._received.clear()

    def clocking(self) -> tuple[float, int]:
        """The bit rate and the SPI mode."""
        raise NotImplementedError

    def _notice_deselect(self) -> None:
        if self._selected and self.chip.pins.level(self._selected[0]) is not False:
            _, chip = self._selected
            self._selected = None
            chip.deselect()

    def _select(self) -> None:
        pins = self.chip.pins
        if self._checked_version != self.chip.configuration_version:
            for signal in ("SCK", "MISO", "MOSI"):
                pins.carrier(f"{self.name}_{signal}", self.wires.get(signal))
            self._checked_version = self.chip.configuration_version
        hz, mode = self.clocking()
        self._byte_seconds = 8 / hz
        for pin, chip in self._chips.items():
            level = pins.level(pin)
            if level is None:
                self.refuse(f"the chip select {pin} floats during a transfer")
            if not level:
                self.require(not self._selected, "two chips are selected")
                self._selected = (pin, chip)
                chip.select(hz, mode)

    def shift(self, byte: int) -> None:
        if not self._selected:
            self._select()
        reply = self._selected[1].exchange(byte) if self._selected else _UNDRIVEN
        self._received.append(reply)
        self.chip.timeline.stall(self._byte_seconds)

    def take(self) -> int:
        if not self._received:
            self.refuse("its data was read before any had arrived")
        return self._received.popleft()


class Spi(SpiMaster):
    """The F4's."""

    REGISTERS: ClassVar = {
        "CR1": Register(0x00, 0, bits(range(7), 8, 9)),
        "SR": Register(0x08, 0, 0),
        "DR": Register(0x0C, 0, 0xFF),
    }
    NARROW: ClassVar = ("DR",)
    _MODE = bits(0, 1)
    _BR = Field(3, 3)
    _SPE = bits(6)
    _MASTER = bits(2, 8, 9)
    _CLOCK_SETTINGS = bits(range(6))

    def write_cr1(self, value: int) -> None:
        old = self.registers["CR1"]
        clock_changed = (old ^ value) & self._CLOCK_SETTINGS
        self.require(not (old & self._SPE and clock_changed), "its clock changed while on")
        self.registers["CR1"] = value

    def clocking(self) -> tuple[float, int]:
        control = self.registers["CR1"]
        self.require(control & self._SPE, "it is off")
        self.require(control & self._MASTER == self._MASTER, "it needs MSTR, SSM and SSI")
        hz = self.chip.clocks.kernel_hz(self) / (2 << self._BR.of(control))
        return hz, control & self._MODE

    def read_sr(self) -> int:
        return _TXE | _RXNE if self._received else _TXE

    def write_dr(self, value: int) -> None:
        if self._received:
            self.refuse(_OVERRUN)
        self.shift(value)

    def read_dr(self) -> int:
        return self.take()


class SpiF7(Spi):
    REGISTERS: ClassVar = Spi.REGISTERS | {"CR2": Register(0x04, 0x0700, bits(range(8, 13)))}

    def clocking(self) -> tuple[float, int]:
        self.require(self.registers["CR2"] == 0x1700, "8-bit frames need DS = 7 and FRXTH")
        return super().clocking()

    def write_dr(self, value: int) -> None:
        if self.chip.bus.width != 1:
            self.refuse(_TOO_WIDE)
        if self._received:
            self.refuse(_OVERRUN)
        self.shift(value)

    def read_dr(self) -> int:
        if self.chip.bus.width != 1:
            self.refuse(_TOO_WIDE)
        return self.take()


class SpiH7(SpiMaster):
    REGISTERS: ClassVar = {
        "CR1": Register(0x00, 0, bits(0, 9, 12)),
        "CR2": Register(0x04, 0, 0xFFFF),
        "CFG1": Register(0x08, 0x0007_0007, bits(range(5), range(16, 21), range(28, 31))),
        "CFG2": Register(0x0C, 0, bits(22, 24, 25, 26, 31)),
        "SR": Register(0x14, 0, 0),
        "IFCR": Register(0x18, 0, bits(3, 4)),
        "TXDR": Register(0x20, 0, 0xFF),
        "RXDR": Register(0x30, 0, 0),
    }
    NARROW: ClassVar = ("TXDR", "RXDR")
    _SPE = bits(0)
    _CSTART = bits(9)
    _SSI = bits(12)
    _DSIZE = Field(0, 5)
    _MBR = Field(28, 3)
    _MASTER = bits(22)
    _MODE = Field(24, 2)
    _SSM = bits(26)
    _AFCNTR = bits(31)

    def reset(self) -> None:
        super().reset()
        self._left = 0
        self._ended = False

    def changed(self) -> None:
        """CR2, CFG1 or CFG2 was written."""
        control = self.registers["CR1"]
        self.require(not control & self._SPE, "it was configured while on")
        if self.registers["CFG2"] & self._MASTER:
            self.require(self.registers["CFG2"] & self._SSM and control & self._SSI, "mode fault")

    def write_cr1(self, value: int) -> None:
        if value & self._CSTART:
            self.require(self.registers["CR1"] & self._SPE, "CSTART was set before SPE")
            self.require(not self._ended, "EOT was not cleared after the last transfer")
            self._left = self.registers["CR2"]
        elif not value & self._SPE:
            self._left = 0
            self._received.clear()
        self.registers["CR1"] = value

    def clocking(self) -> tuple[float, int]:
        cfg1 = self.registers["CFG1"]
        cfg2 = self.registers["CFG2"]
        self.require(self._DSIZE.of(cfg1) == 7, "only 8-bit frames are modelled")
        self.require(cfg2 & self._MASTER, "it is not the master")
        self.require(cfg2 & self._AFCNTR, "without AFCNTR its clock floats between transfers")
        hz = self.chip.clocks.kernel_hz(self) / (2 << self._MBR.of(cfg1))
        return hz, self._MODE.of(cfg2)

    def read_sr(self) -> int:
        return _TXE | (_RXNE if self._received else 0) | (_EOT if self._ended else 0)

    def write_ifcr(self, value: int) -> None:
        if value & _EOT:
            self._ended = False

    def write_txdr(self, value: int) -> None:
        if self.chip.bus.width != 1:
            self.refuse(_TOO_WIDE)
        self.require(self._left, "a byte was written outside a started transfer of TSIZE")
        self._left -= 1
        self._ended = not self._left
        self.shift(value)

    def read_rxdr(self) -> int:
        if self.chip.bus.width != 1:
            self.refuse(_TOO_WIDE)
        return self.take()
