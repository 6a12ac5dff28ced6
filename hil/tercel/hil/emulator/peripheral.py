"""The base of every on-chip model: a table of registers, outside which nothing is allowed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple, NoReturn

from tercel.hil.emulator.errors import ChipError

if TYPE_CHECKING:
    from tercel.hil.emulator.chip import Chip


class Register(NamedTuple):
    offset: int
    initial: int = 0
    modelled: int = 0xFFFF_FFFF
    """Setting any other bit stops the run: the model would not do what the chip does."""


class Gate(NamedTuple):
    """A peripheral's clock-enable bit, such as bit 17 of RCC_APB1ENR."""

    bus: str
    bit: int


def bits(*numbers: int | range) -> int:
    """A mask of the given bits and ranges of bits."""
    mask = 0
    for number in numbers:
        for bit in number if isinstance(number, range) else [number]:
            mask |= 1 << bit
    return mask


def field(value: int, shift: int, width: int = 1) -> int:
    return (value >> shift) & ((1 << width) - 1)


@dataclass(frozen=True, slots=True)
class Field:
    """Neighbouring bits of a register, which hold one number."""

    shift: int
    width: int = 1

    def of(self, value: int) -> int:
        return (value >> self.shift) & ((1 << self.width) - 1)

    def holding(self, number: int) -> int:
        """A register's value with that number in this field, and 0 elsewhere."""
        return number << self.shift


class Peripheral:
    """Registers hold what is written, unless a method read_name() or write_name(value) exists."""

    REGISTERS: ClassVar[dict[str, Register]] = {}
    NARROW: ClassVar[tuple[str, ...]] = ()
    """Registers that take 8-bit and 16-bit accesses too."""
    IN_BACKUP_DOMAIN: ClassVar[bool] = False

    def __init__(self, chip: "Chip", name: str, base: int, gate: Gate | None = None) -> None:
        self.chip = chip
        self.name = name
        self.base = base
        self.gate = gate
        self.clocked = gate is None
        self.layout = self.REGISTERS
        self.registers: dict[str, int] = {}

    def reset(self) -> None:
        self.registers.update({name: entry.initial for name, entry in self.REGISTERS.items()})

    def lose_power(self) -> None:
        """Forgets what a reset alone would keep."""

    def changed(self) -> None:
        """Called after a write to a register that has no method of its own."""

    def reader(self, name: str) -> Callable[[], int]:
        return getattr(self, f"read_{name.lower()}", partial(self.registers.__getitem__, name))

    def writer(self, name: str) -> Callable[[int], None]:
        return getattr(self, f"write_{name.lower()}", partial(self._store, name))

    def _store(self, name: str, value: int) -> None:
        self.registers[name] = value
        self.changed()

    def refuse(self, reason: str) -> NoReturn:
        """Stops the run, because the firmware did what the chip forbids or the model lacks."""
        raise ChipError(f"{self.name}: {reason}")

    def require(self, condition: object, reason: str) -> None:
        if not condition:
            self.refuse(reason)
