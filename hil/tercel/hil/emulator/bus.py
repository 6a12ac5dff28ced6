"""Routes the processor's register accesses to the peripherals."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from unicorn import Uc
from unicorn.unicorn_py3.unicorn import MMIO_READ_CFUNC, MMIO_WRITE_CFUNC, uclib

from tercel.hil.emulator.errors import ChipError
from tercel.hil.emulator.peripheral import Peripheral

# System memory with the chip's identity, the peripherals, and the processor's own registers.
WINDOWS = (
    range(0x1FF0_0000, 0x1FFF_8000),
    range(0x4000_0000, 0x6000_0000),
    range(0xE000_0000, 0xE010_0000),
)


@dataclass(frozen=True, slots=True)
class _Route:
    owner: Peripheral
    name: str
    read: Callable[[], int]
    write: Callable[[int], None]
    unmodelled: int
    """The bits that a write must not set."""
    widths: tuple[int, ...]


class Bus:
    def __init__(self, engine: Uc) -> None:
        self.width = 4
        """Bytes in the access under way."""
        self.failure: BaseException | None = None
        """What a model raised. An exception cannot pass through Unicorn."""
        self._engine = engine
        self._routes: dict[int, _Route] = {}
        self._callbacks = MMIO_READ_CFUNC(self._read), MMIO_WRITE_CFUNC(self._write)
        # Unicorn's own Python wrapper would double the cost of an access.
        read, write = (ctypes.cast(callback, ctypes.c_void_p) for callback in self._callbacks)
        for window in WINDOWS:
            start = window.start
            uclib.uc_mmio_map(engine._uch, start, len(window), read, start, write, start)

    def add(self, peripheral: Peripheral) -> None:
        for name, register in peripheral.layout.items():
            self._routes[peripheral.base + register.offset] = _Route(
                peripheral,
                name,
                peripheral.reader(name),
                peripheral.writer(name),
                ~register.modelled,
                (4, 1, 2) if name in peripheral.NARROW else (4,),
            )

    def owner(self, address: int) -> Peripheral:
        route = self._routes.get(address)
        if route is None or not route.owner.clocked:
            self._refuse(address)
        return route.owner

    def _refuse(self, address: int) -> NoReturn:
        route = self._routes.get(address)
        if route is None:
            raise ChipError(f"no modelled register is at {address:#010x}")
        if not route.owner.clocked:
            route.owner.refuse(f"{route.name} was used while the peripheral has no clock")
        route.owner.refuse(f"{route.name} takes only 32-bit accesses")

    def _read(self, _: int, offset: int, width: int, start: int) -> int:
        try:
            route = self._routes.get(start + offset)
            self.width = width
            if route is None or width not in route.widths or not route.owner.clocked:
                self._refuse(start + offset)
            return route.read()
        except BaseException as error:
            self.fail(error)
            return 0

    def _write(self, _: int, offset: int, width: int, value: int, start: int) -> None:
        try:
            route = self._routes.get(start + offset)
            self.width = width
            if route is None or width not in route.widths or not route.owner.clocked:
                self._refuse(start + offset)
            stray = value & route.unmodelled
            # A write may keep bits that a bootloader has set.
            if stray and stray & ~route.owner.registers[route.name]:
                route.owner.refuse(f"bits {stray:#x} of {route.name} are reserved or not modelled")
            route.write(value)
        except BaseException as error:
            self.fail(error)

    def fail(self, error: BaseException) -> None:
        """Stops the processor, and keeps the first error for `Chip` to raise."""
        self.failure = self.failure or error
        self._engine.emu_stop()
