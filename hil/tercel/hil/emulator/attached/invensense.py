"""InvenSense's IMUs, after the register definitions in PX4. Their filters are not modelled."""

import math
import struct
from typing import ClassVar

from scipy.constants import degree, g

from tercel.hil.emulator.attached.part import ADDRESS_BITS, SPI_READ, RegisterChip
from tercel.hil.emulator.peripheral import Field

# Bits and fields of the MPU-6000 and its successors.
_DEVICE_RESET = 0x80
_SLEEP = 0x40
_USER_CTRL_I2C_IF_DIS = 0x10
_I2C_IF_DIS = 0x40
_DLPF_CFG = Field(0, 3)
_FS_SEL = Field(3, 2)

# Those of the ICM-42688-P.
_SOFT_RESET = 0x01
_SENSOR_MODES = 0x0F
_BOTH_LOW_NOISE = 0x0F
_BIG_ENDIAN = 0x10
_UI_SIFS_CFG = Field(0, 2)
_DISABLE_I2C = 3
_AFSR = Field(6, 2)
_AFSR_OFF = 1
_UI_FS_SEL = Field(5, 3)


class Mpu6000(RegisterChip):
    SPI_HZ: ClassVar[float] = 20e6
    REGISTER_HZ: ClassVar[float] = 1e6
    START_SECONDS: ClassVar[float] = 0.1
    IDENTITY: ClassVar = (0x75, 0x68)
    _SMPLRT_DIV, _CONFIG, _GYRO_CONFIG, _ACCEL_CONFIG = range(0x19, 0x1D)
    _INT_ENABLE = 0x38
    _SIGNAL_PATH_RESET = 0x68
    _USER_CTRL = 0x6A
    _PWR_MGMT_1 = 0x6B
    WRITABLE: ClassVar = {
        _SMPLRT_DIV: 0,
        _CONFIG: 0,
        _GYRO_CONFIG: 0,
        _ACCEL_CONFIG: 0,
        _INT_ENABLE: 0,
        _SIGNAL_PATH_RESET: 0,
        _USER_CTRL: 0,
        _PWR_MGMT_1: _SLEEP,
    }
    SAMPLE: ClassVar = range(0x3A, 0x49)
    _COUNTS_PER_KELVIN: ClassVar = 340.0
    _CELSIUS_AT_ZERO: ClassVar = 36.53

    def reset(self) -> None:
        super().reset()
        self._valid_at = math.inf
        self._last_read = -1

    @property
    def hears_i2c(self) -> bool:
        return not self.registers[self._USER_CTRL] & _USER_CTRL_I2C_IF_DIS

    def command(self, byte: int) -> None:
        super().command(byte)
        if self.hz > self.REGISTER_HZ and byte - SPI_READ not in self.SAMPLE:
            self.refuse(f"register {byte & ADDRESS_BITS:#04x} was used at {self.hz / 1e6:g} MHz")

    def written(self, address: int, value: int) -> None:
        if address == self._PWR_MGMT_1 and value & _DEVICE_RESET:
            self.reset()
            self.stay_busy(0.1)
        elif address == self._SIGNAL_PATH_RESET:
            self.stay_busy(0.1)
        else:
            if address == self._PWR_MGMT_1:
                awake_at = min(self._valid_at, self.clock() + 0.035)
                self._valid_at = math.inf if value & _SLEEP else awake_at
            super().written(address, value)

    def sample(self) -> bytes:
        registers = self.registers
        world = self.surroundings
        now = self.clock()
        if now < self._valid_at:
            return bytes(len(self.SAMPLE))
        if self.hears_i2c:
            self.refuse("its I2C interface is on, and would answer other chips' SPI traffic")
        gyro_hz = 8000 if _DLPF_CFG.of(registers[self._CONFIG]) in (0, 7) else 1000
        number = int(now * gyro_hz / (1 + registers[self._SMPLRT_DIV]))
        ready = number != self._last_read
        self._last_read = number
        per_g = 16384 >> _FS_SEL.of(registers[self._ACCEL_CONFIG])
        per_degree = (131, 65.5, 32.8, 16.4)[_FS_SEL.of(registers[self._GYRO_CONFIG])]
        return struct.pack(
            ">B7h",
            ready & registers[self._INT_ENABLE],
            *self.counts(world.specific_force, per_g / g),
            round((world.temperature_c - self._CELSIUS_AT_ZERO) * self._COUNTS_PER_KELVIN),
            *self.counts(world.rates, per_degree / degree),
        )


class Icm20689(Mpu6000):
    SPI_HZ: ClassVar[float] = 8e6
    REGISTER_HZ: ClassVar[float] = 8e6
    IDENTITY: ClassVar = (0x75, 0x98)
    WRITABLE: ClassVar = Mpu6000.WRITABLE | {0x1D: 0}
    _COUNTS_PER_KELVIN: ClassVar = 326.8
    _CELSIUS_AT_ZERO: ClassVar = 25.0


class Icm20602(Icm20689):
    SPI_HZ: ClassVar[float] = 10e6
    IDENTITY: ClassVar = (0x75, 0x12)
    _I2C_IF = 0x70
    WRITABLE: ClassVar = Icm20689.WRITABLE | {
        _I2C_IF: 0,
        Mpu6000._CONFIG: 0x80,
        Mpu6000._PWR_MGMT_1: _SLEEP | 0x01,
    }

    @property
    def hears_i2c(self) -> bool:
        return not self.registers[self._I2C_IF] & _I2C_IF_DIS


class Icm42688P(RegisterChip):
    """Here an address has its bank in the high byte: 0x10C is register 0x0C of bank 1."""

    SPI_HZ: ClassVar[float] = 24e6
    START_SECONDS: ClassVar[float] = 0.001
    IDENTITY: ClassVar = (0x75, 0x47)
    _DEVICE_CONFIG = 0x11
    _BANK = 0x76
    _INTF_CONFIG0, _INTF_CONFIG1, _PWR_MGMT0, _GYRO_CONFIG0, _ACCEL_CONFIG0 = range(0x4C, 0x51)
    WRITABLE: ClassVar = {
        _DEVICE_CONFIG: 0,
        _INTF_CONFIG0: 0x30,
        _INTF_CONFIG1: 0x91,
        _PWR_MGMT0: 0,
        _GYRO_CONFIG0: 0x06,
        _ACCEL_CONFIG0: 0x06,
        _BANK: 0,
        # The anti-alias filters of the gyro and the accelerometer.
        **{0x10C: 0x0D, 0x10D: 0xAA, 0x10E: 0x80, 0x203: 0x30, 0x204: 0x40, 0x205: 0x62},
    }
    SAMPLE: ClassVar = range(0x1D, 0x2B)
    _WHILE_RUNNING = (_DEVICE_CONFIG, _PWR_MGMT0, _GYRO_CONFIG0, _ACCEL_CONFIG0, _BANK)

    _valid_at = math.inf
    _stopped_at = -math.inf
    shortest_rest = math.inf
    """The least time for which the gyro has been off, in s. TDK's driver insists on 0.15 s."""

    def reset(self) -> None:
        super().reset()
        self._stop()

    def _stop(self) -> None:
        if self._valid_at < math.inf:
            self._valid_at = math.inf
            self._stopped_at = self.clock()

    @property
    def hears_i2c(self) -> bool:
        return _UI_SIFS_CFG.of(self.registers[self._INTF_CONFIG0]) != _DISABLE_I2C

    def locate(self, command: int, index: int) -> int:
        address = super().locate(command, index)
        return address if address == self._BANK else self.registers[self._BANK] << 8 | address

    def data(self, command: int, index: int, written: int | None) -> int:
        # The id register is only in bank 0.
        hidden = self.registers[self._BANK] and command == SPI_READ | self.IDENTITY[0]
        return 0 if hidden else super().data(command, index, written)

    def written(self, address: int, value: int) -> None:
        running = self.registers[self._PWR_MGMT0] & _SENSOR_MODES
        if running and address not in self._WHILE_RUNNING:
            self.refuse(f"register {address:#04x} was written while the sensors run")
        super().written(address, value)
        if address == self._DEVICE_CONFIG and value & _SOFT_RESET:
            self.reset()
            self.stay_busy(0.001)
        elif address == self._PWR_MGMT0 and value & _SENSOR_MODES != running:
            self._stop()
            if value & _SENSOR_MODES == _BOTH_LOW_NOISE:
                self._valid_at = self.clock() + 0.06
                self.shortest_rest = min(self.shortest_rest, self.clock() - self._stopped_at)
            self.stay_busy(200e-6)

    def sample(self) -> bytes:
        registers = self.registers
        world = self.surroundings
        order = ">7h" if registers[self._INTF_CONFIG0] & _BIG_ENDIAN else "<7h"
        if self.clock() < self._valid_at:
            return struct.pack(order, *[-32768] * 7)
        if _AFSR.of(registers[self._INTF_CONFIG1]) != _AFSR_OFF:
            self.refuse("its automatic range is on, which freezes the gyro near 100 deg/s")
        per_g = 2048 << _UI_FS_SEL.of(registers[self._ACCEL_CONFIG0])
        per_degree = 16.4 * (1 << _UI_FS_SEL.of(registers[self._GYRO_CONFIG0]))
        return struct.pack(
            order,
            round((world.temperature_c - 25) * 132.48),
            *self.counts(world.specific_force, per_g / g, 32765),
            *self.counts(world.rates, per_degree / degree, 32765),
        )
