"""The Pixhawk 1's second gyro, after PX4's and ArduPilot's register definitions."""

import struct
from typing import ClassVar

from scipy.constants import degree

from tercel.hil.emulator.attached.part import StChip
from tercel.hil.emulator.peripheral import Field

_POWERED_WITH_ALL_AXES = 0x0F
_NEW_DATA = 0x0F
_CTRL4_FS = Field(4, 2)
_DEGREES_PER_COUNT = (0.00875, 0.0175, 0.07, 0.07)
_LOW_ODR_I2C_DIS = 0x08


class L3gd20(StChip):
    IDENTITY: ClassVar = (0x0F, 0xD4)
    _INTERFACE = 0x05
    _CTRL1 = 0x20
    _CTRL4 = 0x23
    WRITABLE: ClassVar = dict.fromkeys(range(0x21, 0x26), 0) | {_CTRL1: 0x07, _INTERFACE: 0x41}
    """_INTERFACE is undocumented. Its value is made up, to show that a driver keeps other bits."""
    SAMPLE: ClassVar = range(0x26, 0x2E)

    @property
    def hears_i2c(self) -> bool:
        return self.registers[self._INTERFACE] != 0x61

    def sample(self) -> bytes:
        if self.registers[self._CTRL1] & _POWERED_WITH_ALL_AXES != _POWERED_WITH_ALL_AXES:
            return bytes(len(self.SAMPLE))
        step = _DEGREES_PER_COUNT[_CTRL4_FS.of(self.registers[self._CTRL4])]
        return struct.pack(
            "<xB3h", _NEW_DATA, *self.counts(self.surroundings.rates, 1 / step / degree)
        )


class L3gd20H(L3gd20):
    IDENTITY: ClassVar = (0x0F, 0xD7)
    _LOW_ODR = 0x39
    WRITABLE: ClassVar = L3gd20.WRITABLE | {_LOW_ODR: 0}

    @property
    def hears_i2c(self) -> bool:
        """Unlike the L3GD20, this chip has a documented bit that turns I2C off."""
        return not self.registers[self._LOW_ODR] & _LOW_ODR_I2C_DIS
