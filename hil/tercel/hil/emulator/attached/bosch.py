"""The BMI055 and BMI088, after Bosch's BMI08x driver and PX4's and ArduPilot's definitions."""

import struct
from typing import ClassVar

from scipy.constants import degree, g

from tercel.hil.emulator.attached.part import RegisterChip

_RESET = 0xB6


class _Bosch(RegisterChip):
    SPI_HZ: ClassVar[float] = 10e6
    SOFT_RESET: ClassVar[int] = 0x14

    def written(self, address: int, value: int) -> None:
        if (address, value) == (self.SOFT_RESET, _RESET):
            self.reset()
            self.stay_busy(self.START_SECONDS)
        else:
            super().written(address, value)


class BmiGyro(_Bosch):
    """Of both chips."""

    START_SECONDS: ClassVar[float] = 0.03
    IDENTITY: ClassVar = (0x00, 0x0F)
    _RANGE, _BANDWIDTH = 0x0F, 0x10
    WRITABLE: ClassVar = {_RANGE: 0, _BANDWIDTH: 0x80, 0x11: 0, 0x14: 0}
    SAMPLE: ClassVar = range(0x01, 0x08)

    def written(self, address: int, value: int) -> None:
        super().written(address, value | 0x80 if address == self._BANDWIDTH else value)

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
        return struct.pack("<x3h", *(count << 4 | 0x0F for count in counts))


class Bmi088Accelerometer(_Bosch):
    """It ignores the first transfer after a reset, and pads each read with an octet."""

    START_SECONDS: ClassVar[float] = 0.001
    IDENTITY: ClassVar = (0x00, 0x1E)
    SOFT_RESET: ClassVar[int] = 0x7E
    _RANGE, _PWR_CONF, _PWR_CTRL = 0x41, 0x7C, 0x7D
    WRITABLE: ClassVar = {0x40: 0xA8, _RANGE: 1, _PWR_CONF: 3, _PWR_CTRL: 0, 0x7E: 0}
    SAMPLE: ClassVar = range(0x12, 0x18)

    def reset(self) -> None:
        super().reset()
        self._transfers = 0

    def command(self, octet: int) -> None:
        super().command(octet)
        self._transfers += 1

    def data(self, command: int, index: int, written: int | None) -> int:
        reading = command >> 7
        if self._transfers <= 1 or index < reading:
            return 0xFF
        return super().data(command, index - reading, written)

    def written(self, address: int, value: int) -> None:
        if self.registers[self._PWR_CONF]:
            self.stay_busy(450e-6)
        super().written(address, value)

    def sample(self) -> bytes:
        registers = self.registers
        if registers[self._PWR_CONF] or registers[self._PWR_CTRL] != 4:
            return bytes(len(self.SAMPLE))
        per_g = 32768 / (3 << registers[self._RANGE])
        return struct.pack("<3h", *self.counts(self.surroundings.specific_force, per_g / g))
