"""The Pixhawk 1's second gyro, after PX4's and ArduPilot's register definitions."""

import struct
from typing import ClassVar

from scipy.constants import degree

from tercel.hil.emulator.attached.part import StChip
from tercel.hil.emulator.peripheral import field


class L3gd20(StChip):
    IDENTITY: ClassVar = (0x0F, 0xD4)
    _INTERFACE, _CTRL1, _CTRL4 = 0x05, 0x20, 0x23
    WRITABLE: ClassVar = dict.fromkeys(range(0x21, 0x26), 0) | {_CTRL1: 0x07, _INTERFACE: 0x41}
    """The undocumented one's first value is made up, to show that a driver keeps its other bits."""
    SAMPLE: ClassVar = range(0x26, 0x2E)

    @property
    def hears_i2c(self) -> bool:
        return self.registers[self._INTERFACE] != 0x61

    def sample(self) -> bytes:
        if self.registers[self._CTRL1] & 0x0F != 0x0F:
            return bytes(len(self.SAMPLE))
        step = (0.00875, 0.0175, 0.07, 0.07)[field(self.registers[self._CTRL4], 4, 2)]
        return struct.pack("<xB3h", 0x0F, *self.counts(self.surroundings.rates, 1 / step / degree))


class L3gd20H(L3gd20):
    IDENTITY: ClassVar = (0x0F, 0xD7)
    _LOW_ODR = 0x39
    WRITABLE: ClassVar = L3gd20.WRITABLE | {_LOW_ODR: 0}

    @property
    def hears_i2c(self) -> bool:
        """ST documents the bit for this one."""
        return not self.registers[self._LOW_ODR] & 0x08
