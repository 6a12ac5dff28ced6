"""A whole Pixhawk: the emulated processor with its chips, mounted as PX4's board files say."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tercel.core.errors import InputError
from tercel.hil.emulator.attached import crsf, io
from tercel.hil.emulator.attached.bosch import Bmi055Accelerometer, Bmi088Accelerometer, BmiGyro
from tercel.hil.emulator.attached.compasses import Ist8310, Lsm303D
from tercel.hil.emulator.attached.invensense import Icm20602, Icm20689, Icm42688P, Mpu6000
from tercel.hil.emulator.attached.l3gd20 import L3gd20, L3gd20H
from tercel.hil.emulator.attached.ms5611 import Ms5611
from tercel.hil.emulator.attached.part import Bystander, Part, RegisterChip
from tercel.hil.emulator.attached.surroundings import Surroundings
from tercel.hil.emulator.attached.ublox import Ublox
from tercel.hil.emulator.board import Bootloader, Connector, EmulatedBoard
from tercel.hil.emulator.stm32.i2c import I2c
from tercel.hil.emulator.stm32.spi import SpiMaster


def _mounting(flips: tuple[int, int, int], roll_180: bool, yaw_deg: int) -> np.ndarray:
    """As in PX4: the driver flips axes, and then the board's named rotation applies."""
    cosine, sine = np.round([np.cos(np.radians(yaw_deg)), np.sin(np.radians(yaw_deg))])
    yaw = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])
    return yaw @ np.diag([1, -1, -1] if roll_180 else [1, 1, 1]) @ np.diag(flips)


_INVENSENSE = _BOSCH = (1, -1, -1)
_ISENTEK, _ST = (1, 1, -1), (1, 1, 1)
_DISCHARGE_SECONDS = 0.01
_Chip = tuple[type[RegisterChip], str, np.ndarray]


def _bosch(gyro: str, accelerometer: str, yaw_deg: int) -> tuple[tuple[_Chip, _Chip], ...]:
    mounting = _mounting(_BOSCH, False, yaw_deg)
    return (
        ((BmiGyro, gyro, mounting), (BmiGyro, gyro, mounting)),
        (
            (Bmi055Accelerometer, accelerometer, mounting),
            (Bmi088Accelerometer, accelerometer, mounting),
        ),
    )


class _Layout(NamedTuple):
    """A place is a bus, then a chip select or an address."""

    buses: dict[str, str]
    imu: _Chip
    compass: _Chip
    other_imus: tuple[tuple[_Chip, _Chip], ...]
    """Each as in the first boards, and as in later ones. The second IMU's gyro comes first."""
    barometer: str
    bystanders: tuple[str, ...]
    sensor_rail: str
    """High is on."""
    connector_rail: str
    """Low is on."""
    io: Connector
    gps: Connector
    receiver: Connector
    battery: tuple[str, float, str, float]
    """The pins for volts and amperes, each with the usual module's scale."""


_LAYOUTS = {
    "pixhawk1": _Layout(
        {"SPI1": "PA5 PA6 PA7"},
        (Mpu6000, "SPI1 PC2", _mounting(_INVENSENSE, True, 270)),
        (Lsm303D, "SPI1 PC15", _mounting(_ST, False, 0)),
        (
            (
                (L3gd20, "SPI1 PC13", _mounting(_ST, False, 270)),
                (L3gd20H, "SPI1 PC13", _mounting(_ST, False, 180)),
            ),
        ),
        "SPI1 PD7",
        (),
        "PE3",
        "PA8",
        Connector("USART6", "PC6", "PC7"),
        Connector("UART4", "PA0", "PA1"),
        Connector("UART8", "PE1", "PE0"),
        ("PA2", 10.178, "PA3", 15.391),
    ),
    "fmuv5": _Layout(
        {"SPI1": "PG11 PA6 PD7", "SPI4": "PE2 PE13 PE6", "I2C3": "PH7 PH8"},
        (Icm20689, "SPI1 PF2", _mounting(_INVENSENSE, False, 90)),
        (Ist8310, "I2C3 0x0E", _mounting(_ISENTEK, True, 90)),
        (
            *_bosch("SPI1 PF4", "SPI1 PG10", 90),
            (
                (Icm20602, "SPI1 PF3", _mounting(_INVENSENSE, False, 90)),
                (Icm42688P, "SPI1 PF11", _mounting(_INVENSENSE, False, 90)),
            ),
        ),
        "SPI4 PF10",
        ("SPI1 PH5",),
        "PE3",
        "PG4",
        Connector("UART8", "PE1", "PE0"),
        Connector("USART1", "PB6", "PB7"),
        Connector("UART4", "PD1", "PD0"),
        ("PA0", 18.182, "PA1", 36.364),
    ),
    "fmuv6c": _Layout(
        {"SPI1": "PA5 PA6 PA7", "I2C4": "PD12 PD13"},
        (Icm42688P, "SPI1 PC13", _mounting(_INVENSENSE, False, 270)),
        (Ist8310, "I2C4 0x0C", _mounting(_ISENTEK, False, 0)),
        _bosch("SPI1 PC14", "SPI1 PC15", 180),
        "I2C4 0x77",
        ("I2C4 0x50",),  # the calibration EEPROM
        "PB2",
        "PE2",
        Connector("USART6", "PC6", "PC7"),
        Connector("USART1", "PB6", "PA10"),
        Connector("USART2", "PD5", "PA3"),
        ("PC5", 18.182, "PC4", 36.364),
    ),
}
PIXHAWKS = tuple(_LAYOUTS)


class Pixhawk(EmulatedBoard):
    """Change `surroundings` to move it. `io_firmware` is a key of `io.FIRMWARES`.

    With `later_revision`, it has the chips that its makers changed to.
    """

    def __init__(
        self,
        name: str,
        image: Path | bytes | None = None,
        *,
        io_firmware: str = "px4-1.14",
        bootloader: Bootloader = "px4",
        later_revision: bool = False,
        powered: bool = True,
    ) -> None:
        if name not in _LAYOUTS:
            raise InputError(f"{name} has no modelled sensor chips: use {', '.join(PIXHAWKS)}.")
        super().__init__(name, image, bootloader=bootloader, powered=False)
        layout = self._wiring = _LAYOUTS[name]
        world = self.surroundings = Surroundings()

        def clock() -> float:
            return self.chip.timeline.now

        def fit(kind: type[RegisterChip], place: str, mounting: np.ndarray) -> RegisterChip:
            part = kind(clock, world, mounting)
            self._attach(part, place)
            return part

        self._feeding_pins: set[str] = set()
        self.imu, self.compass = fit(*layout.imu), fit(*layout.compass)
        self.other_imus = [fit(*revisions[later_revision]) for revisions in layout.other_imus]
        self.barometer = Ms5611(clock, world)
        self._attach(self.barometer, layout.barometer)
        self.sensors = [self.imu, self.compass, self.barometer, *self.other_imus]
        for place in layout.bystanders:
            self._attach(Bystander(clock, world), place)
        self.io = io.FIRMWARES[io_firmware](self.attach_uart(*layout.io, io.BAUD), clock)
        self.gps = Ublox(self.attach_uart(*layout.gps, 9600), clock, world)
        self.crsf = crsf.Crsf(self.attach_uart(*layout.receiver, crsf.BAUD), clock)
        self.set_battery(16.0, 0.5)

        self._rails = (False, False)
        self._fed_at = 0.0
        self._count = self.chip.on_sleep
        self.chip.on_sleep = self._on_sleep
        if powered:
            self.power_cycle()

    def _attach(self, part: Part, place: str) -> None:
        name, where = place.split()
        pins = self._wiring.buses[name].split()
        if name.startswith("SPI"):
            spi = self.chip.find(name, SpiMaster)
            spi.wires = dict(zip(("SCK", "MISO", "MOSI"), pins, strict=True))
            spi.attach(where, part)
            self._feeding_pins |= {where, spi.wires["SCK"], spi.wires["MOSI"]}
        else:
            i2c = self.chip.find(name, I2c)
            i2c.wires = dict(zip(("SCL", "SDA"), pins, strict=True))
            i2c.chips[int(where, 16)] = part
            for pin in pins:
                self.set_voltage(pin, 3.3)

    def power_cycle(self) -> None:
        self._switch_rails(False, False)
        self._discharge()
        self.io.restart()
        super().power_cycle()

    def _switch_rails(self, sensors: bool, connectors: bool) -> None:
        if sensors != self._rails[0]:
            for part in self.sensors:
                part.power(sensors)
        if connectors != self._rails[1]:
            self.gps.power(connectors)
        self._rails = (sensors, connectors)

    def _discharge(self) -> None:
        for part in self.sensors:
            part.latched_up = False

    def _is_fed_by_pins(self) -> bool:
        """Through the chips' protection diodes, which keeps their rail from falling."""
        return any(self.level(pin) is not False for pin in self._feeding_pins)

    def _on_sleep(self) -> None:
        """The rails outlast a reset of the processor, so the chips keep their state through it."""
        self._count()
        sensors = self.level(self._wiring.sensor_rail) is True
        self._switch_rails(sensors, self.level(self._wiring.connector_rail) is False)
        if sensors or self._is_fed_by_pins():
            self._fed_at = self.now
        elif self.now - self._fed_at > _DISCHARGE_SECONDS:
            self._discharge()
        self.gps.poll()
        self.crsf.poll()

    def set_battery(self, volts: float, amperes: float) -> None:
        volt_pin, volt_scale, amp_pin, amp_scale = self._wiring.battery
        self.set_voltage(volt_pin, volts / volt_scale)
        self.set_voltage(amp_pin, amperes / amp_scale)

    def aux_widths(self) -> list[int]:
        """On each AUX pin, in us; 0 is no pulses."""
        return [round(1e6 * self.pulse_width(pin)) for pin in self.aux_pins]
