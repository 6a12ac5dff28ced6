"""The BMI055 and BMI088, after Bosch's BMI08x driver and PX4's and ArduPilot's definitions."""

import struct
from typing import ClassVar

from scipy.constants import degree, g

from tercel.hil.emulator.attached.part import SPI_READ, UNDRIVEN, RegisterChip

_RESET = 0xB6


class _Bosch(RegisterChip):
    SPI_HZ: ClassVar[float] = 10e6
    SOFT_RESET: ClassVar[int] = 0x14

    def written(self, address: int, value: int) -> None:
        if address == self.SOFT_RESET and value == _RESET:
            self.reset()
            self.stay_busy(self.START_SECONDS)
        else:
            super().written(address, value)


class BmiGyro(_Bosch):
    """The gyro of both the BMI055 and the BMI088."""

    START_SECONDS: ClassVar[float] = 0.03
    IDENTITY: ClassVar = (0x00, 0x0F)
    _RANGE = 0x0F
    _BANDWIDTH = 0x10
    WRITABLE: ClassVar = {_RANGE: 0, _BANDWIDTH: 0x80, 0x11: 0, 0x14: 0}
    SAMPLE: ClassVar = range(0x01, 0x08)

    def written(self, address: int, value: int) -> None:
        if address == self._BANDWIDTH:
            value |= 0x80  # This bit always reads as 1.
        super().written(address, value)

    def sample(self) -> bytes:
        per_degree = 16.384 * (1 << self.registers[self._RANGE])
        return struct.pack("<x3h", *self.counts(self.surroundings.rates, per_degree / degree))


class Bmi055Accelerometer(_Bosch):
    START_SECONDS: ClassVar[float] = 0.003
    IDENTITY: ClassVar = (0x00, 0xFA)
    _RANGE = 0x0F
    WRITABLE: ClassVar = {_RANGE: 0x03, 0x10: 0x0F, 0x11: 0, 0x14: 0}
    SAMPLE: ClassVar = range(0x01, 0x08)

    def sample(self) -> bytes:
        per_g = {0x03: 1024, 0x05: 512, 0x08: 256, 0x0C: 128}[self.registers[self._RANGE]]
        counts = self.counts(self.surroundings.specific_force, per_g / g, 2047)
        # Each 12-bit count is left-aligned. The bits below it are set, which a driver must bear.
        return struct.pack("<x3h", *(count << 4 | 0x0F for count in counts))


class Bmi088Accelerometer(_Bosch):
    """It ignores the first transfer after a reset, and pads each read with a byte."""

    START_SECONDS: ClassVar[float] = 0.001
    IDENTITY: ClassVar = (0x00, 0x1E)
    SOFT_RESET: ClassVar[int] = 0x7E
    _RANGE = 0x41
    _PWR_CONF = 0x7C
    _PWR_CTRL = 0x7D
    _ACCELEROMETER_ON = 4
    WRITABLE: ClassVar = {0x40: 0xA8, _RANGE: 1, _PWR_CONF: 3, _PWR_CTRL: 0, 0x7E: 0}
    SAMPLE: ClassVar = range(0x12, 0x18)

    def reset(self) -> None:
        super().reset()
        self._transfers = 0

    def command(self, byte: int) -> None:
        super().command(byte)
        self._transfers += 1

    def data(self, command: int, index: int, written: int | None) -> int:
        padding = 1 if command & SPI_READ else 0
        if self._transfers <= 1 or index < padding:
            return UNDRIVEN
        return super().data(command, index - padding, written)

    def written(self, address: int, value: int) -> None:
        if self.registers[self._PWR_CONF]:
            self.stay_busy(450e-6)  # Writes are slow while it is suspended.
        super().written(address, value)

    def sample(self) -> bytes:
        registers = self.registers
        if registers[self._PWR_CONF] or registers[self._PWR_CTRL] != self._ACCELEROMETER_ON:
            return bytes(len(self.SAMPLE))
        per_g = 32768 / (3 << registers[self._RANGE])
        return struct.pack("<3h", *self.counts(self.surroundings.specific_force, per_g / g))
