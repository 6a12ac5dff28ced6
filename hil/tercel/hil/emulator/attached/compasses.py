"""The IST8310 and the LSM303D, after PX4's and ArduPilot's register definitions."""

import math
import struct
from typing import ClassVar

from scipy.constants import g

from tercel.hil.emulator.attached.part import RegisterChip, StChip
from tercel.hil.emulator.peripheral import field


class Ist8310(RegisterChip):
    START_SECONDS: ClassVar[float] = 0.05
    IDENTITY: ClassVar = (0x00, 0x10)
    _CNTL1, _CNTL2, _AVGCNTL, _PDCNTL = 0x0A, 0x0B, 0x41, 0x42
    WRITABLE: ClassVar = dict.fromkeys((_CNTL1, _CNTL2, _AVGCNTL, _PDCNTL), 0)
    SAMPLE: ClassVar = range(0x02, 0x09)

    def reset(self) -> None:
        super().reset()
        self._ready_at, self._field = math.inf, [0, 0, 0]

    def written(self, address: int, value: int) -> None:
        if address == self._CNTL2 and value & 1:
            self.reset()
            self.stay_busy(self.START_SECONDS)
        elif address == self._CNTL1 and value == 1:
            self._ready_at = self.clock() + (0.006 if self.registers[self._AVGCNTL] else 0.005)
            self._field = self.counts(self.surroundings.magnetic_field, 1 / 0.3, 8191)
        else:
            super().written(address, value)

    def sample(self) -> bytes:
        if self.clock() < self._ready_at:
            return bytes(len(self.SAMPLE))
        self._ready_at = math.inf
        return struct.pack("<B3h", 1, *self._field)


class Lsm303D(StChip):
    IDENTITY: ClassVar = (0x0F, 0x49)
    _CTRL1, _CTRL2, _CTRL5, _CTRL6, _CTRL7 = 0x20, 0x21, 0x24, 0x25, 0x26
    _ACCESS, _INTERFACE = 0x02, 0x15
    """Undocumented. Their first values are made up, to show that a driver keeps the other bits."""
    WRITABLE: ClassVar = {_CTRL1: 0x07, _CTRL5: 0x18, _CTRL6: 0x20, _CTRL7: 0x02} | {
        _CTRL2: 0,
        _ACCESS: 0x49,
        _INTERFACE: 0x25,
    }
    SAMPLE: ClassVar = range(0x07, 0x0E)
    _FORCE = range(0x27, 0x2E)
    _MILLI_G_PER_COUNT = (0.061, 0.122, 0.183, 0.244, 0.732)
    _MICROTESLA_PER_COUNT = (0.008, 0.016, 0.032, 0.0479)

    def reset(self) -> None:
        super().reset()
        self._last_read = -1

    @property
    def hears_i2c(self) -> bool:
        return (self.registers[self._ACCESS], self.registers[self._INTERFACE]) != (0x41, 0xA5)

    def data(self, command: int, index: int, written: int | None) -> int:
        address = self.locate(command, index)
        if command & 0x80 and address in self._FORCE:
            self._latched = self._latched or self._force()
            return self._latched[address - self._FORCE.start]
        return super().data(command, index, written)

    def _force(self) -> bytes:
        if not self.registers[self._CTRL1] >> 4:
            return bytes(len(self._FORCE))
        step = self._MILLI_G_PER_COUNT[field(self.registers[self._CTRL2], 3, 3)] * g / 1000
        return struct.pack("<B3h", 0x0F, *self.counts(self.surroundings.specific_force, 1 / step))

    def sample(self) -> bytes:
        registers = self.registers
        if registers[self._CTRL7] & 3:
            return bytes(len(self.SAMPLE))
        if self.hears_i2c:
            self.refuse("its I2C port was not turned off, and would hear the other chips' SPI")
        rate = field(registers[self._CTRL5], 2, 3)
        if rate > 5 or (rate == 5 and 0 < registers[self._CTRL1] >> 4 <= 5):
            self.refuse("that compass rate is not available")
        number = int(self.clock() * 3.125 * (1 << rate))
        ready, self._last_read = number != self._last_read, number
        step = self._MICROTESLA_PER_COUNT[field(registers[self._CTRL6], 5, 2)]
        return struct.pack(
            "<B3h", 0x0F * ready, *self.counts(self.surroundings.magnetic_field, 1 / step)
        )
