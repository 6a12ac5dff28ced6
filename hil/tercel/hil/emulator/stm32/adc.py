"""ADC1, for single conversions that software starts."""

import math
from typing import ClassVar

from tercel.hil.emulator.peripheral import Field, Peripheral, Register, bits, field
from tercel.hil.emulator.stm32.gpio import ANALOG
from tercel.hil.emulator.stm32.signals import analog_pins

_REFERENCE_VOLTS = 3.3


class _Converter(Peripheral):
    def reset(self) -> None:
        super().reset()
        self._ends_at = math.inf
        self._usable_at = math.inf

    @property
    def _now(self) -> float:
        return self.chip.timeline.now

    def _convert(self, channel: int, width: int, seconds: float) -> int:
        pins = self.chip.pins
        pin = analog_pins(self.chip.family).get(channel)
        if pin is None or pins.mode(pin) != ANALOG:
            self.refuse(f"channel {channel} has no pin in analogue mode")
        self.require(self._now >= self._usable_at, "a conversion began before it was ready")
        self._ends_at = self._now + seconds
        counts = round(pins.voltages.get(pin, 0.0) / _REFERENCE_VOLTS * (1 << width))
        return min(max(counts, 0), (1 << width) - 1)

    def read_dr(self) -> int:
        self.require(self._now >= self._ends_at, "DR was read before the conversion ended")
        self._ends_at = math.inf
        return self.registers["DR"]


class Adc(_Converter):
    """The F4's and F7's."""

    _EOC = bits(1)
    _ADON = bits(0)
    _ALIGN = bits(11)
    _SWSTART = bits(30)
    _ADCPRE = Field(16, 2)
    _CONVERSION_CYCLES = 480 + 12
    REGISTERS: ClassVar = {
        "SR": Register(0x00, 0, 0),
        "CR2": Register(0x08, 0, _ADON | _ALIGN | _SWSTART),
        "SMPR1": Register(0x0C, 0, bits(range(27))),
        "SMPR2": Register(0x10, 0, bits(range(30))),
        "SQR3": Register(0x34, 0, 0x1F),
        "DR": Register(0x4C, 0, 0),
        "CCR": Register(0x304, 0, bits(16, 17)),
    }

    def read_sr(self) -> int:
        return self._EOC if self._now >= self._ends_at else 0

    def write_cr2(self, value: int) -> None:
        registers = self.registers
        if value & self._ADON and not registers["CR2"] & self._ADON:
            self._usable_at = self._now + 3e-6
        registers["CR2"] = value & ~self._SWSTART
        if value & self._SWSTART:
            hz = self.chip.clocks.kernel_hz(self) / (2 + 2 * self._ADCPRE.of(registers["CCR"]))
            self.chip.clocks.within("The ADC's clock", hz, 0.6, 36)
            counts = self._convert(registers["SQR3"], 12, self._CONVERSION_CYCLES / hz)
            registers["DR"] = counts << 4 if value & self._ALIGN else counts


class AdcH7(_Converter):
    _ADRDY = bits(0)
    _EOC = bits(2)
    _ADEN = bits(0)
    _ADSTART = bits(2)
    _ADVREGEN = bits(28)
    _DEEPPWD = bits(29)
    _ADCAL = bits(31)
    _PRESC = Field(18, 4)
    _SQ1 = Field(6, 5)
    REGISTERS: ClassVar = {
        "ISR": Register(0x00, 0, 0),
        "CR": Register(0x08, _DEEPPWD, bits(0, 2, 16, 28, 29, 31)),
        "SMPR1": Register(0x14, 0, bits(range(30))),
        "SMPR2": Register(0x18, 0, bits(range(30))),
        "PCSEL": Register(0x1C, 0, bits(range(20))),
        "SQR1": Register(0x30, 0, bits(range(6, 11))),
        "DR": Register(0x40, 0, 0),
        "CCR": Register(0x308, 0, bits(range(18, 22))),
    }
    _DIVIDERS = (1, 2, 4, 6, 8, 10, 12, 16, 32, 64, 128, 256)
    _CALIBRATION_CYCLES = 165_010
    _CONVERSION_CYCLES = 2 * (64.5 + 8.5)

    def reset(self) -> None:
        super().reset()
        self._regulated_at = math.inf
        self._calibrated_at = math.inf

    def _hz(self) -> float:
        hz = (
            self.chip.clocks.kernel_hz(self) / self._DIVIDERS[self._PRESC.of(self.registers["CCR"])]
        )
        self.chip.clocks.within("The ADC's clock without boost", hz, 0.24, 6.25)
        return hz

    def read_isr(self) -> int:
        ready = self._ADRDY if self._now >= self._usable_at else 0
        ended = self._EOC if self._now >= self._ends_at else 0
        return ready | ended

    def read_cr(self) -> int:
        calibrating = self._now < self._calibrated_at < math.inf
        return self.registers["CR"] | (self._ADCAL if calibrating else 0)

    def write_cr(self, value: int) -> None:
        registers = self.registers
        rising = value & ~registers["CR"]
        if rising & self._ADVREGEN:
            self.require(not registers["CR"] & self._DEEPPWD, "it is still in deep power-down")
            self._regulated_at = self._now + 10e-6
        if rising & self._ADCAL:
            self.require(self._now >= self._regulated_at, "its regulator has not started")
            self.require(not value & self._ADEN, "it was calibrated while enabled")
            self._calibrated_at = self._now + self._CALIBRATION_CYCLES / self._hz()
        if rising & self._ADEN:
            ready = self._now >= self._calibrated_at + 4 / self._hz()
            self.require(ready, "it was enabled before its calibration had ended")
            self._usable_at = self._now + 2e-6
        if rising & self._ADSTART:
            channel = self._SQ1.of(registers["SQR1"])
            self.require(field(registers["PCSEL"], channel), "the channel is not preselected")
            registers["DR"] = self._convert(channel, 16, self._CONVERSION_CYCLES / self._hz())
        registers["CR"] = value & ~(self._ADSTART | self._ADCAL)
