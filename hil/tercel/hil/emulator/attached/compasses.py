"""The compasses, after PX4's and ArduPilot's register definitions."""

import math
import struct
from typing import ClassVar

import numpy as np
from scipy.constants import g

from tercel.hil.emulator.attached.part import SPI_READ, RegisterChip, StChip
from tercel.hil.emulator.peripheral import Field

# The LSM303D's fields.
_CTRL1_AODR = Field(4, 4)
_CTRL2_AFS = Field(3, 3)
_CTRL5_M_ODR = Field(2, 3)
_CTRL6_MFS = Field(5, 2)
_CTRL7_MD = Field(0, 2)
_NEW_DATA = 0x0F


class Compass(RegisterChip):
    """One on I2C."""

    distortion: np.ndarray | None = None
    """A matrix from the surroundings' field to the one that it feels: its attitude, or iron."""

    def field_counts(self, per_microtesla: float, limit: int = 32767) -> list[int]:
        field = self.surroundings.magnetic_field
        if self.distortion is not None:
            field = (self.distortion @ np.asarray(field)).tolist()
        return self.counts(field, per_microtesla, limit)


class Ist8310(Compass):
    START_SECONDS: ClassVar[float] = 0.05
    IDENTITY: ClassVar = (0x00, 0x10)
    _CNTL1 = 0x0A
    _CNTL2 = 0x0B
    _CNTL3 = 0x0D
    _AVGCNTL = 0x41
    _PDCNTL = 0x42
    WRITABLE: ClassVar = dict.fromkeys((_CNTL1, _CNTL2, _CNTL3, _AVGCNTL, _PDCNTL), 0)
    SAMPLE: ClassVar = range(0x02, 0x09)
    _SOFT_RESET = 1
    _SINGLE_MEASUREMENT = 1
    _MICROTESLA_PER_COUNT = 0.3
    _FINE_COUNTS_PER_MICROTESLA = 13.2
    _FINE_AXES = (0x10, 0x20, 0x40)
    """The bits of CNTL3 that give x, y and z 16 bits in place of 14."""

    def reset(self) -> None:
        super().reset()
        self._ready_at = math.inf
        self._field = [0, 0, 0]

    def written(self, address: int, value: int) -> None:
        if address == self._CNTL2 and value & self._SOFT_RESET:
            self.reset()
            self.stay_busy(self.START_SECONDS)
        elif address == self._CNTL1 and value == self._SINGLE_MEASUREMENT:
            self._ready_at = self.clock() + (0.006 if self.registers[self._AVGCNTL] else 0.005)
            coarse = self.field_counts(1 / self._MICROTESLA_PER_COUNT, 8191)
            fine = self.field_counts(self._FINE_COUNTS_PER_MICROTESLA, 32767)
            self._field = [
                (fine if self.registers[self._CNTL3] & bit else coarse)[axis]
                for axis, bit in enumerate(self._FINE_AXES)
            ]
        else:
            super().written(address, value)

    def sample(self) -> bytes:
        if self.clock() < self._ready_at:
            return bytes(len(self.SAMPLE))
        self._ready_at = math.inf
        return struct.pack("<B3h", 1, *self._field)


class Qmc5883L(Compass):
    START_SECONDS: ClassVar[float] = 0.05
    IDENTITY: ClassVar = (0x0D, 0xFF)
    _STATUS = 0x06
    _CNTL1 = 0x09
    _CNTL2 = 0x0A
    _SET_RESET_PERIOD = 0x0B
    WRITABLE: ClassVar = dict.fromkeys((_CNTL1, _CNTL2, _SET_RESET_PERIOD), 0)
    SAMPLE: ClassVar = range(_STATUS + 1)
    _SOFT_RST = 0x80
    _DRDY = 1
    _OVL = 2
    _MODE = Field(0, 2)
    _ODR = Field(2, 2)
    _RNG = Field(4, 2)
    _HERTZ = (10, 50, 100, 200)
    _COUNTS_PER_MICROTESLA = (120, 30)

    def reset(self) -> None:
        super().reset()
        self._last_read = 0
        self._started_at = math.inf

    def written(self, address: int, value: int) -> None:
        if address == self._CNTL2 and value & self._SOFT_RST:
            self.reset()
            self.stay_busy(0.02)
            return
        super().written(address, value)
        if address == self._CNTL1:
            self._last_read = 0
            self._started_at = self.clock() if self._MODE.of(value) == 1 else math.inf

    def _measurements(self) -> int:
        hertz = self._HERTZ[self._ODR.of(self.registers[self._CNTL1])]
        return int(max(self.clock() - self._started_at, 0) * hertz)

    def data(self, command: int, index: int, written: int | None) -> int:
        """Reading any of the field clears DRDY, even for the rest of that transfer."""
        if written is None and self.locate(command, index) < self._STATUS:
            self._last_read = self._measurements()
        return super().data(command, index, written)

    def sample(self) -> bytes:
        count = self._measurements()
        if not count:
            return bytes(len(self.SAMPLE))
        if self.registers[self._SET_RESET_PERIOD] != 1:
            self.refuse("it measures without the set/reset period that its maker asks for")
        field = self.field_counts(
            self._COUNTS_PER_MICROTESLA[self._RNG.of(self.registers[self._CNTL1])]
        )
        overflow = self._OVL if max(map(abs, field)) >= 32767 else 0
        return struct.pack("<3hB", *field, overflow | self._DRDY * (count > self._last_read))


class Hmc5883L(Compass):
    START_SECONDS: ClassVar[float] = 0.05
    IDENTITY: ClassVar = (0x0A, ord("H"))
    _CONF_A = 0x00
    _CONF_B = 0x01
    _MODE = 0x02
    _SINGLE = 1
    _IDLE = 3
    WRITABLE: ClassVar = {_CONF_A: 0x10, _CONF_B: 0x20, _MODE: _SINGLE}
    SAMPLE: ClassVar = range(0x03, 0x09)
    _BIAS = Field(0, 2)
    _GAIN = Field(5, 3)
    _COUNTS_PER_GAUSS = (1370, 1090, 820, 660, 440, 390, 330, 230)
    _OVERFLOW = -4096

    def reset(self) -> None:
        super().reset()
        self._gain = self._GAIN.of(self.registers[self._CONF_B])
        """A new one counts from the second measurement on."""
        self._ready_at = math.inf
        self._held = self._measured = bytes(len(self.SAMPLE))

    def written(self, address: int, value: int) -> None:
        if address != self._MODE:
            super().written(address, value)
            return
        if value != self._SINGLE or self._BIAS.of(self.registers[self._CONF_A]):
            self.refuse("only single measurements with no bias are modelled")
        counts = self.field_counts(self._COUNTS_PER_GAUSS[self._gain] / 100)
        x, y, z = (count if -2048 <= count < 2048 else self._OVERFLOW for count in counts)
        self._held = self.sample()
        self._measured = struct.pack(">3h", x, z, y)
        self._ready_at = self.clock() + 1 / 160
        self._gain = self._GAIN.of(self.registers[self._CONF_B])
        self.registers[self._MODE] = self._IDLE

    def sample(self) -> bytes:
        return self._measured if self.clock() >= self._ready_at else self._held


class Lsm303D(StChip):
    IDENTITY: ClassVar = (0x0F, 0x49)
    _CTRL1 = 0x20
    _CTRL2 = 0x21
    _CTRL5 = 0x24
    _CTRL6 = 0x25
    _CTRL7 = 0x26
    _ACCESS = 0x02
    _INTERFACE = 0x15
    """Undocumented. Their first values are made up, to show that a driver keeps the other bits."""
    WRITABLE: ClassVar = {
        _CTRL1: 0x07,
        _CTRL2: 0,
        _CTRL5: 0x18,
        _CTRL6: 0x20,
        _CTRL7: 0x02,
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
        if command & SPI_READ and address in self._FORCE:
            self._latched = self._latched or self._force()
            return self._latched[address - self._FORCE.start]
        return super().data(command, index, written)

    def _force(self) -> bytes:
        if not _CTRL1_AODR.of(self.registers[self._CTRL1]):
            return bytes(len(self._FORCE))
        step = self._MILLI_G_PER_COUNT[_CTRL2_AFS.of(self.registers[self._CTRL2])] * g / 1000
        return struct.pack(
            "<B3h", _NEW_DATA, *self.counts(self.surroundings.specific_force, 1 / step)
        )

    def sample(self) -> bytes:
        registers = self.registers
        if _CTRL7_MD.of(registers[self._CTRL7]):
            return bytes(len(self.SAMPLE))
        if self.hears_i2c:
            self.refuse("its I2C port was not turned off, and would hear the other chips' SPI")
        rate = _CTRL5_M_ODR.of(registers[self._CTRL5])
        # Code 5, for 100 Hz, needs the accelerometer to be off or faster than 50 Hz.
        if rate > 5 or (rate == 5 and 0 < _CTRL1_AODR.of(registers[self._CTRL1]) <= 5):
            self.refuse("that compass rate is not available")
        number = int(self.clock() * 3.125 * (1 << rate))
        status = _NEW_DATA if number != self._last_read else 0
        self._last_read = number
        step = self._MICROTESLA_PER_COUNT[_CTRL6_MFS.of(registers[self._CTRL6])]
        return struct.pack("<B3h", status, *self.counts(self.surroundings.magnetic_field, 1 / step))
