"""A whole Pixhawk: the emulated processor with its chips, mounted as PX4's board files say."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tercel.core.errors import InputError
from tercel.hil.emulator.attached import crsf, io
from tercel.hil.emulator.attached.compasses import Ist8310, Lsm303D
from tercel.hil.emulator.attached.invensense import Icm20689, Icm42688P, Mpu6000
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


_INVENSENSE, _ISENTEK, _ST = (1, -1, -1), (1, 1, -1), (1, 1, 1)


class _Layout(NamedTuple):
    """A place is a bus, then a chip select or an address."""

    buses: dict[str, str]
    imu: tuple[type[RegisterChip], str, np.ndarray]
    compass: tuple[type[RegisterChip], str, np.ndarray]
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
        "SPI1 PD7",
        ("SPI1 PC13",),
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
        "SPI4 PF10",
        ("SPI1 PF3", "SPI1 PF4", "SPI1 PG10", "SPI1 PF11"),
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
        "I2C4 0x77",
        ("SPI1 PC14", "SPI1 PC15", "I2C4 0x50"),  # the last is the calibration EEPROM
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
    """Change `surroundings` to move it. `io_firmware` is a key of `io.FIRMWARES`."""

    def __init__(
        self,
        name: str,
        image: Path | bytes | None = None,
        *,
        io_firmware: str = "px4-1.14",
        bootloader: Bootloader = "px4",
        powered: bool = True,
    ) -> None:
        if name not in _LAYOUTS:
            raise InputError(f"{name} has no modelled sensor chips: use {', '.join(PIXHAWKS)}.")
        super().__init__(name, image, bootloader=bootloader, powered=False)
        layout = self._wiring = _LAYOUTS[name]
        world = self.surroundings = Surroundings()

        def clock() -> float:
            return self.chip.timeline.now

        self.imu, self.compass = (
            kind(clock, world, mounting) for kind, _, mounting in (layout.imu, layout.compass)
        )
        self.barometer = Ms5611(clock, world)
        self._attach(self.imu, layout.imu[1])
        self._attach(self.compass, layout.compass[1])
        self._attach(self.barometer, layout.barometer)
        for place in layout.bystanders:
            self._attach(Bystander(clock, world), place)
        self.io = io.FIRMWARES[io_firmware](self.attach_uart(*layout.io, io.BAUD), clock)
        self.gps = Ublox(self.attach_uart(*layout.gps, 9600), clock, world)
        self.crsf = crsf.Crsf(self.attach_uart(*layout.receiver, crsf.BAUD), clock)
        self.set_battery(16.0, 0.5)

        self._rails = (False, False)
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
        else:
            i2c = self.chip.find(name, I2c)
            i2c.wires = dict(zip(("SCL", "SDA"), pins, strict=True))
            i2c.chips[int(where, 16)] = part
            for pin in pins:
                self.set_voltage(pin, 3.3)

    def power_cycle(self) -> None:
        self._switch_rails(False, False)
        self.io.restart()
        super().power_cycle()

    def _switch_rails(self, sensors: bool, connectors: bool) -> None:
        if sensors != self._rails[0]:
            for part in (self.imu, self.compass, self.barometer):
                part.power(sensors)
        if connectors != self._rails[1]:
            self.gps.power(connectors)
        self._rails = (sensors, connectors)

    def _on_sleep(self) -> None:
        """The rails outlast a reset of the processor, so the chips keep their state through it."""
        self._count()
        sensors = self.level(self._wiring.sensor_rail) is True
        self._switch_rails(sensors, self.level(self._wiring.connector_rail) is False)
        self.gps.poll()
        self.crsf.poll()

    def set_battery(self, volts: float, amperes: float) -> None:
        volt_pin, volt_scale, amp_pin, amp_scale = self._wiring.battery
        self.set_voltage(volt_pin, volts / volt_scale)
        self.set_voltage(amp_pin, amperes / amp_scale)

    def aux_widths(self) -> list[int]:
        """On each AUX pin, in us; 0 is no pulses."""
        return [round(1e6 * self.pulse_width(pin)) for pin in self.aux_pins]
