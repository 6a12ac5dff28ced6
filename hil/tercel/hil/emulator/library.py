"""Calls single functions of the core on an emulated Cortex-M, and counts their instructions."""

import ctypes
import math
import struct
from pathlib import Path
from typing import NamedTuple

from unicorn import UcError
from unicorn.arm_const import (
    UC_ARM_REG_LR,
    UC_ARM_REG_R0,
    UC_ARM_REG_SP,
)

from tercel.core.native import BUILT
from tercel.hil.emulator.counter import FLASH_SIZE, FLASH_START
from tercel.hil.emulator.errors import ChipError
from tercel.hil.emulator.image import Image, read_image
from tercel.hil.emulator.processor import Processor

_RAM = range(0x2000_0000, 0x2010_0000)
_STACK_TOP = _RAM.start + 0x1_0000
# Calls return to one WFI, so that the counter sees the return and the engine stops.
_RETURN = FLASH_START + FLASH_SIZE - 8
_WFI = b"\x30\xbf"
_ALIGNMENT = 8
_MAX_INSTRUCTIONS = 100_000_000


class Call(NamedTuple):
    result: int
    """A signed 32-bit result."""
    instructions: int
    watched: int
    """Of those, the instructions inside the watched function and its callees."""


class EmulatedLibrary:
    """A library of functions in an emulated processor, with 1 MiB of RAM and no peripherals.

    Args:
        cpu: "m3" or "m4".
        image: An ELF file that is linked at the start of flash. The default is the built core.

    Raises:
        InputError: The image cannot be read, or lies outside flash.
    """

    def __init__(self, cpu: str, image: Path | None = None) -> None:
        self.image = read_image(image or BUILT / "images" / f"core-{cpu}.elf")
        self._processor = Processor(cpu, _RAM)
        self._processor.load(self.image)
        self._processor.load(Image(_RETURN, _WFI))
        self._engine = self._processor.engine
        self._counter = self._processor.counter
        self._free = _STACK_TOP

    def put(self, data: bytes | int) -> int:
        """Places bytes, or that many zeros, in fresh RAM and returns their address."""
        contents = bytes(data)
        address = self._free
        self.write(address, contents)
        self._free += _ALIGNMENT * math.ceil(len(contents) / _ALIGNMENT)
        return address

    def write(self, address: int, data: bytes) -> None:
        self._engine.mem_write(address, bytes(data))

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._engine.mem_read(address, size))

    def watch(self, function: str) -> None:
        """Chooses the function for `Call.watched`. It must not have been inlined."""
        self._counter.watch(self.image.symbol(function))

    def call(self, function: str, *words: int) -> Call:
        """Calls a function with 32-bit arguments: four in r0 to r3, and the rest on the stack.

        Raises ChipError if it crashes or does not return.
        """
        engine = self._engine
        counter = self._counter
        unsigned = [word & 0xFFFF_FFFF for word in words]
        for index, word in enumerate(unsigned[:4]):
            engine.reg_write(UC_ARM_REG_R0 + index, word)
        stack = _STACK_TOP - _ALIGNMENT * len(words)
        self.write(stack, struct.pack(f"<{len(unsigned[4:])}I", *unsigned[4:]))
        engine.reg_write(UC_ARM_REG_SP, stack)
        engine.reg_write(UC_ARM_REG_LR, _RETURN | 1)

        total = counter.total
        watched = counter.watched
        counter.stop_at(total + _MAX_INSTRUCTIONS)
        self._processor.jump(self.image.symbol(function))
        try:
            returned = self._processor.resume()
        except UcError as error:
            place = self.image.describe(counter.block)
            raise ChipError(f"{function} crashed near {place}: {error}.") from error
        if not returned:
            raise ChipError(f"{function} did not return in {_MAX_INSTRUCTIONS:,} instructions.")
        result = ctypes.c_int32(engine.reg_read(UC_ARM_REG_R0)).value
        instructions = counter.total - total - 1  # The WFI is not the function's.
        return Call(result, instructions, counter.watched - watched)

    def profile(self) -> dict[str, int]:
        """Each function's own instructions since the last profile, most first."""
        spent = self._counter.profile(self.image)
        self._counter.forget(self.image)
        return spent
