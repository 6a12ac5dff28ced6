"""What the sensor chips share: power, both kinds of bus, and a file of registers."""

import math
from collections.abc import Callable
from typing import ClassVar, NoReturn

import numpy as np

from tercel.hil.emulator.attached.surroundings import Surroundings, Vector
from tercel.hil.emulator.errors import ChipError

Clock = Callable[[], float]

SPI_READ = 0x80
"""The bit of a command that makes it a read. The others hold the register's address."""
ADDRESS_BITS = 0x7F
UNDRIVEN = 0xFF
"""What the master reads while no chip drives the line."""


class Part:
    """A chip that takes a command and then data, on SPI or I2C."""

    SPI_HZ: ClassVar[float] = 0.0
    """Its fastest SPI clock, or 0 if it has only I2C."""
    START_SECONDS: ClassVar[float] = 0.0
    """From power-up to the first access."""

    def __init__(self, clock: Clock, surroundings: Surroundings) -> None:
        self.clock = clock
        self.surroundings = surroundings
        self.present = True
        """False: it drops off the bus, as with a cracked joint."""
        self.latched_up = False
        """It answers nothing until its supply has really been cut."""
        self.hz = 0.0
        self._busy_until = math.inf
        self._command: int | None = None
        self._index = 0
        self.reset()

    def reset(self) -> None:
        """Goes back to the state after power-up. From outside, this is a brown-out."""

    @property
    def hears_i2c(self) -> bool:
        """Whether an SPI chip's I2C port is on, so that it may act on its neighbours' traffic."""
        return False

    def power(self, on: bool) -> None:
        self.reset()
        self._busy_until = self.clock() + self.START_SECONDS if on else math.inf

    def stay_busy(self, seconds: float) -> None:
        self._busy_until = self.clock() + seconds

    def command(self, byte: int) -> None:
        """Takes the first byte of a transfer."""

    def data(self, command: int, index: int, written: int | None) -> int:
        """Takes each later byte, and returns the reply. `written` is None for a read on I2C."""
        raise NotImplementedError

    def refuse(self, reason: str) -> NoReturn:
        raise ChipError(f"{type(self).__name__}: {reason}")

    def _begin(self) -> None:
        if self._busy_until == math.inf:
            self.refuse("it was addressed with its supply off")
        if self.clock() < self._busy_until:
            self.refuse("it was addressed too soon after a reset or a change of mode")
        self._command = None
        self._index = 0

    def _take(self, byte: int) -> int:
        if self._command is None:
            self._command = byte
            self.command(byte)
            return UNDRIVEN
        self._index += 1
        return self.data(self._command, self._index - 1, byte)

    def select(self, hz: float, mode: int) -> None:
        if mode not in (0, 3) or hz > self.SPI_HZ:
            self.refuse(f"it cannot take SPI mode {mode} at {hz / 1e6:g} MHz")
        self.hz = hz
        self._begin()

    def exchange(self, byte: int) -> int:
        return self._take(byte) if self.present and not self.latched_up else UNDRIVEN

    def deselect(self) -> None:
        self._command = None

    def start(self, reading: bool) -> bool:
        if self.present and not reading:
            self._begin()
        return self.present

    def write(self, byte: int) -> None:
        self._take(byte)

    def read(self) -> int:
        if self._command is None:
            self.refuse("it was read before any command")
        self._index += 1
        return self.data(self._command, self._index - 1, None)

    def stop(self) -> None:
        """The command stays, for a read that follows."""


class UnusedChip(Part):
    """A chip that shares a bus, and that the firmware must leave alone."""

    def _begin(self) -> None:
        self.refuse("the firmware addressed a chip that is not its to use")


class RegisterChip(Part):
    """`mounting` takes the chip's axes to the body's."""

    IDENTITY: ClassVar[tuple[int, int]]
    """The id register, and its value."""
    WRITABLE: ClassVar[dict[int, int]]
    """With their values after a reset."""
    SAMPLE: ClassVar[range]
    """The registers of status and data."""

    def __init__(self, clock: Clock, surroundings: Surroundings, mounting: np.ndarray) -> None:
        self.identity = self.IDENTITY[1]
        self.error: Vector = (0.0, 0.0, 0.0)
        """Added to every vector that it measures, in the body frame."""
        self._latched = b""
        self.mount(mounting)
        super().__init__(clock, surroundings)

    def mount(self, mounting: np.ndarray) -> None:
        # For each of the chip's axes: the body axis that it lies along, and the sign.
        self._axes = [(int(abs(column).argmax()), round(column.sum())) for column in mounting.T]

    def reset(self) -> None:
        self.registers = dict(self.WRITABLE)
        self._frozen = b""

    def freeze(self) -> None:
        """It repeats its next sample until it is reset."""
        self._frozen = self.sample()

    def counts(self, body: Vector, per_unit: float, limit: int = 32767) -> list[int]:
        """A body-frame vector as counts along the chip's own axes, clipped to its range."""
        return [
            min(max(round(sign * (body[axis] + self.error[axis]) * per_unit), -limit - 1), limit)
            for axis, sign in self._axes
        ]

    def sample(self) -> bytes:
        """The contents of SAMPLE, which hold still for one transfer."""
        raise NotImplementedError

    def written(self, address: int, value: int) -> None:
        self.registers[address] = value

    def locate(self, command: int, index: int) -> int:
        """The register that a transfer reaches with its data byte number `index`."""
        return (command & ADDRESS_BITS) + index

    def command(self, byte: int) -> None:
        self._latched = self._frozen

    def data(self, command: int, index: int, written: int | None) -> int:
        address = self.locate(command, index)
        is_spi_read = command & SPI_READ and self.SPI_HZ
        if written is not None and not is_spi_read:
            if address not in self.registers:
                self.refuse(f"register {address:#04x} is read-only, reserved or not modelled")
            self.written(address, written)
            return UNDRIVEN
        sample_registers = self.SAMPLE
        if address in sample_registers:
            if not self._latched:
                self._latched = self.sample()
            return self._latched[address - sample_registers.start]
        if address == self.IDENTITY[0]:
            return self.identity
        if address not in self.registers:
            self.refuse(f"register {address:#04x} is reserved or not modelled")
        return self.registers[address]


class StChip(RegisterChip):
    """On SPI. One bit of the command makes the address advance."""

    SPI_HZ: ClassVar[float] = 10e6
    START_SECONDS: ClassVar[float] = 0.01
    _AUTO_INCREMENT = 0x40

    def locate(self, command: int, index: int) -> int:
        address = command & (ADDRESS_BITS ^ self._AUTO_INCREMENT)
        return address + index if command & self._AUTO_INCREMENT else address
