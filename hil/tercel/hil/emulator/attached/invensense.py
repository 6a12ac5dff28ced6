"""InvenSense's IMUs, after the register definitions in PX4. Their filters are not modelled."""

import math
import struct
from typing import ClassVar

from scipy.constants import degree, g

from tercel.hil.emulator.attached.part import RegisterChip
from tercel.hil.emulator.peripheral import field


class Mpu6000(RegisterChip):
    SPI_HZ: ClassVar[float] = 20e6
    REGISTER_HZ: ClassVar[float] = 1e6
    START_SECONDS: ClassVar[float] = 0.1
    IDENTITY: ClassVar = (0x75, 0x68)
    _SMPLRT_DIV, _CONFIG, _GYRO_CONFIG, _ACCEL_CONFIG = range(0x19, 0x1D)
    _INT_ENABLE, _SIGNAL_PATH_RESET, _USER_CTRL, _PWR_MGMT_1 = 0x38, 0x68, 0x6A, 0x6B
    WRITABLE: ClassVar = dict.fromkeys((0x19, 0x1A, 0x1B, 0x1C, 0x38, 0x68, 0x6A), 0) | {0x6B: 0x40}
    SAMPLE: ClassVar = range(0x3A, 0x49)
    _TEMPERATURE: ClassVar = (340.0, 36.53)

    def reset(self) -> None:
        super().reset()
        self._valid_at, self._last_read = math.inf, -1

    @property
    def hears_i2c(self) -> bool:
        return not self.registers[self._USER_CTRL] & 0x10

    def command(self, octet: int) -> None:
        super().command(octet)
        if self.hz > self.REGISTER_HZ and octet - 0x80 not in self.SAMPLE:
            self.refuse(f"register {octet & 0x7F:#04x} was used at {self.hz / 1e6:g} MHz")

    def written(self, address: int, value: int) -> None:
        if address == self._PWR_MGMT_1 and value & 0x80:
            self.reset()
            self.stay_busy(0.1)
        elif address == self._SIGNAL_PATH_RESET:
            self.stay_busy(0.1)
        else:
            if address == self._PWR_MGMT_1:
                awake_at = min(self._valid_at, self.clock() + 0.035)
                self._valid_at = math.inf if value & 0x40 else awake_at
            super().written(address, value)

    def sample(self) -> bytes:
        registers, world, now = self.registers, self.surroundings, self.clock()
        if now < self._valid_at:
            return bytes(len(self.SAMPLE))
        if self.hears_i2c:
            self.refuse("its I2C interface is on, and would answer other chips' SPI traffic")
        gyro_hz = 8000 if field(registers[self._CONFIG], 0, 3) in (0, 7) else 1000
        number = int(now * gyro_hz / (1 + registers[self._SMPLRT_DIV]))
        ready, self._last_read = number != self._last_read, number
        per_g = 16384 >> field(registers[self._ACCEL_CONFIG], 3, 2)
        per_degree = (131, 65.5, 32.8, 16.4)[field(registers[self._GYRO_CONFIG], 3, 2)]
        return struct.pack(
            ">B7h",
            ready & registers[self._INT_ENABLE],
            *self.counts(world.specific_force, per_g / g),
            round((world.temperature_c - self._TEMPERATURE[1]) * self._TEMPERATURE[0]),
            *self.counts(world.rates, per_degree / degree),
        )


class Icm20689(Mpu6000):
    SPI_HZ: ClassVar[float] = 8e6
    REGISTER_HZ: ClassVar[float] = 8e6
    IDENTITY: ClassVar = (0x75, 0x98)
    WRITABLE: ClassVar = Mpu6000.WRITABLE | {0x1D: 0}
    _TEMPERATURE: ClassVar = (326.8, 25.0)


class Icm20602(Icm20689):
    SPI_HZ: ClassVar[float] = 10e6
    IDENTITY: ClassVar = (0x75, 0x12)
    _I2C_IF = 0x70
    WRITABLE: ClassVar = Icm20689.WRITABLE | {_I2C_IF: 0}

    @property
    def hears_i2c(self) -> bool:
        return not self.registers[self._I2C_IF] & 0x40


class Icm42688P(RegisterChip):
    """Addresses carry their bank in the second octet."""

    SPI_HZ: ClassVar[float] = 24e6
    START_SECONDS: ClassVar[float] = 0.001
    IDENTITY: ClassVar = (0x75, 0x47)
    _DEVICE_CONFIG, _BANK = 0x11, 0x76
    _INTF_CONFIG0, _INTF_CONFIG1, _PWR_MGMT0, _GYRO_CONFIG0, _ACCEL_CONFIG0 = range(0x4C, 0x51)
    WRITABLE: ClassVar = {
        **{0x11: 0, 0x4C: 0x30, 0x4D: 0x91, 0x4E: 0, 0x4F: 0x06, 0x50: 0x06, 0x76: 0},
        **{0x10C: 0x0D, 0x10D: 0xAA, 0x10E: 0x80, 0x203: 0x30, 0x204: 0x40, 0x205: 0x62},
    }
    SAMPLE: ClassVar = range(0x1D, 0x2B)
    _WHILE_RUNNING = (_DEVICE_CONFIG, _PWR_MGMT0, _GYRO_CONFIG0, _ACCEL_CONFIG0, _BANK)

    _valid_at, _stopped_at = math.inf, -math.inf
    shortest_rest = math.inf
    """Of the gyro, from a stop to the next start. TDK's driver insists on 0.15 s."""

    def reset(self) -> None:
        super().reset()
        self._stop()

    def _stop(self) -> None:
        if self._valid_at < math.inf:
            self._valid_at, self._stopped_at = math.inf, self.clock()

    @property
    def hears_i2c(self) -> bool:
        return self.registers[self._INTF_CONFIG0] & 3 != 3

    def locate(self, command: int, index: int) -> int:
        address = super().locate(command, index)
        return address if address == self._BANK else self.registers[self._BANK] << 8 | address

    def data(self, command: int, index: int, written: int | None) -> int:
        hidden = self.registers[self._BANK] and command == 0x80 | self.IDENTITY[0]
        return 0 if hidden else super().data(command, index, written)

    def written(self, address: int, value: int) -> None:
        running = self.registers[self._PWR_MGMT0] & 0x0F
        if running and address not in self._WHILE_RUNNING:
            self.refuse(f"register {address:#04x} was written while the sensors run")
        super().written(address, value)
        if address == self._DEVICE_CONFIG and value & 1:
            self.reset()
            self.stay_busy(0.001)
        elif address == self._PWR_MGMT0 and value & 0x0F != running:
            self._stop()
            if value & 0x0F == 0x0F:
                self._valid_at = self.clock() + 0.06
                self.shortest_rest = min(self.shortest_rest, self.clock() - self._stopped_at)
            self.stay_busy(200e-6)

    def sample(self) -> bytes:
        registers, world = self.registers, self.surroundings
        order = ">7h" if registers[self._INTF_CONFIG0] & 0x10 else "<7h"
        if self.clock() < self._valid_at:
            return struct.pack(order, *[-32768] * 7)
        if field(registers[self._INTF_CONFIG1], 6, 2) != 1:
            self.refuse("its automatic range is on, which freezes the gyro near 100 deg/s")
        per_g = 2048 << field(registers[self._ACCEL_CONFIG0], 5, 3)
        per_degree = 16.4 * (1 << field(registers[self._GYRO_CONFIG0], 5, 3))
        return struct.pack(
            order,
            round((world.temperature_c - 25) * 132.48),
            *self.counts(world.specific_force, per_g / g, 32765),
            *self.counts(world.rates, per_degree / degree, 32765),
        )
