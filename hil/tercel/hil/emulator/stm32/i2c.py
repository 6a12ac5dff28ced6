"""The F7's and H7's I2C as a polled master, and the chips on its bus."""

from typing import TYPE_CHECKING, ClassVar, Protocol

from tercel.hil.emulator.peripheral import Gate, Peripheral, Register, bits, field

if TYPE_CHECKING:
    from tercel.hil.emulator.chip import Chip

_TXE, _TXIS, _RXNE, _NACKF, _STOPF, _TC, _BUSY = (1 << bit for bit in (0, 1, 2, 4, 5, 6, 15))
_FILTER_SECONDS = 50e-9
_FALL_SECONDS = _RISE_SECONDS = 300e-9
"""The most that fast mode allows."""


class I2cChip(Protocol):
    def start(self, reading: bool) -> bool: ...
    def write(self, octet: int) -> None: ...
    def read(self) -> int: ...
    def stop(self) -> None: ...


class I2c(Peripheral):
    REGISTERS: ClassVar = {
        "CR1": Register(0x00, 0, bits(0)),
        "CR2": Register(0x04, 0, bits(range(1, 8), 10, 13, range(16, 24), 25)),
        "TIMINGR": Register(0x10, 0, 0xF0FF_FFFF),
        "ISR": Register(0x18, _TXE, 0),
        "ICR": Register(0x1C, 0, _NACKF | _STOPF),
        "RXDR": Register(0x24, 0, 0),
        "TXDR": Register(0x28, 0, 0xFF),
    }

    def __init__(self, chip: "Chip", name: str, base: int, gate: Gate) -> None:
        super().__init__(chip, name, base, gate)
        self.wires: dict[str, str] = {}
        """The board's pins for SCL and SDA."""
        self.chips: dict[int, I2cChip] = {}
        self.jammed = False
        """Something holds the clock low, so no transfer gets anywhere."""
        self._target: I2cChip | None = None
        self._left = 0
        self._octet_seconds = 0.0
        self._stranded_at: int | None = None
        self._clock_was_low = False

    def strand_a_chip(self) -> None:
        """As when a write is cut short: a chip acknowledges it, and every ninth pulse after it."""
        self._stranded_at = 0
        self.chip.pins.observers.append(self._follow_stranded_chip)
        self._follow_stranded_chip()

    def _follow_stranded_chip(self) -> None:
        if self._stranded_at is None:
            return
        pins = self.chip.pins
        clock_low, data_low = (pins.level(self.wires[name]) is False for name in ("SCL", "SDA"))
        if clock_low and not self._clock_was_low:
            self._stranded_at = (self._stranded_at + 1) % 9
        elif data_low and not clock_low and self._stranded_at:
            self._stranded_at = None
        self._clock_was_low = clock_low
        pins.voltages[self.wires["SDA"]] = 0.0 if self._stranded_at == 0 else 3.3

    def write_cr1(self, value: int) -> None:
        self.registers["CR1"] = value
        if not value:
            self.registers["ISR"], self._target = _TXE, None

    def write_timingr(self, value: int) -> None:
        self.require(not self.registers["CR1"], "TIMINGR was written while it is on")
        self.registers["TIMINGR"] = value

    def write_icr(self, value: int) -> None:
        self.registers["ISR"] &= ~value

    def _bit_seconds(self) -> float:
        """With edges of no length. The limits are fast mode's, as the reference manual has them."""
        timing, clock = self.registers["TIMINGR"], 1 / self.chip.clocks.kernel_hz(self)
        step, sync = (field(timing, 28, 4) + 1) * clock, _FILTER_SECONDS + 2 * clock
        low, high = ((field(timing, shift, 8) + 1) * step + sync for shift in (0, 8))
        hold, setup = field(timing, 16, 4) * step, (field(timing, 20, 4) + 1) * step
        self.require(low >= 1.3e-6 and high >= 0.6e-6 and low + high >= 2.5e-6, "SCL is too fast")
        self.require(hold >= _FALL_SECONDS - _FILTER_SECONDS - 3 * clock, "SDADEL is too short")
        self.require(hold <= 900e-9 - _RISE_SECONDS - 260e-9 - 4 * clock, "SDADEL is too long")
        self.require(setup >= _RISE_SECONDS + 100e-9, "SCLDEL is too short")
        return low + high

    def write_cr2(self, value: int) -> None:
        status = self.registers["ISR"]
        self.require(
            self.registers["CR1"] and field(value, 13), "only starts are modelled, when on"
        )
        self.require(not status & (_NACKF | _STOPF), "the last transfer's flags were not cleared")
        self.require(not status & _BUSY or status & _TC, "a start came in the middle of a transfer")
        for signal in ("SCL", "SDA"):
            pin = self.chip.pins.carrier(f"{self.name}_{signal}", self.wires.get(signal))
            self.require(self.chip.pins.open_drain(pin), f"{pin} is not open-drain")
        self.registers["CR2"], self._left = value, field(value, 16, 8)
        if self.jammed or self._stranded_at == 0:
            self.registers["ISR"] = _TXE | _BUSY
            return
        self._octet_seconds = 9 * self._bit_seconds()
        self.chip.timeline.stall(self._octet_seconds)
        self._target = self.chips.get(field(value, 1, 7))
        if self._target and self._target.start(bool(field(value, 10))):
            self._proceed()
        else:
            self.registers["ISR"] = _TXE | _NACKF | _STOPF

    def _proceed(self) -> None:
        control = self.registers["CR2"]
        if self._left:
            self.registers["ISR"] = _TXE | _BUSY | (_RXNE if field(control, 10) else _TXIS)
        elif field(control, 25) and self._target:
            self.registers["ISR"] = _TXE | _STOPF
            self._target.stop()
        else:
            self.registers["ISR"] = _TXE | _BUSY | _TC

    def _pass_octet(self, flag: int) -> I2cChip:
        if not (self._target and self.registers["ISR"] & flag):
            self.refuse("a data register was used before its flag rose")
        self._left -= 1
        self.chip.timeline.stall(self._octet_seconds)
        return self._target

    def write_txdr(self, value: int) -> None:
        self._pass_octet(_TXIS).write(value)
        self._proceed()

    def read_rxdr(self) -> int:
        octet = self._pass_octet(_RXNE).read()
        self._proceed()
        return octet
