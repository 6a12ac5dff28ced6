"""The flash controllers: wait states, erasing and programming."""

from typing import Any, ClassVar

from unicorn import UC_HOOK_MEM_READ, UC_HOOK_MEM_WRITE_PROT
from unicorn.arm_const import UC_ARM_REG_FAULTMASK

from tercel.hil.emulator.counter import FLASH_START
from tercel.hil.emulator.errors import ChipError
from tercel.hil.emulator.peripheral import Field, Peripheral, Register, bits

_KEYS = [0x4567_0123, 0xCDEF_89AB]
_PSIZE_32_BITS = 2
_SCB_CCR_BFHFNMIGN = bits(8)
_KIB = 1024
SECTORS = {
    "f2": [16] * 4 + [64, 128],
    "f4": [16] * 4 + [64] + [128] * 7,
    "f7": [32] * 4 + [128] + [256] * 7,
    "h7": [128] * 8,
}
"""Sizes in KiB, in the first bank or the only one."""

# The longest that the data sheets allow with 32-bit parallelism.
_ERASE_SECONDS = 2.2
_PROGRAM_SECONDS = 100e-6


class FlashController(Peripheral):
    """The F2's, F4's and F7's."""

    REGISTERS: ClassVar = {
        "ACR": Register(0x00, 0, bits(range(4), range(8, 13))),
        "KEYR": Register(0x04),
        "SR": Register(0x0C, 0, bits(0, 1, range(4, 9))),
        "CR": Register(0x10, 1 << 31, bits(0, 1, range(3, 7), 8, 9, 16, 31)),
        "OPTCR": Register(0x14, 0x3FFF_AAED, 0),
    }
    _PG = bits(0)
    _SER = bits(1)
    _SNB = Field(3, 4)
    _PSIZE = Field(8, 2)
    _START = bits(16)
    _LOCK = bits(31)
    _UNIT = 4
    """Bytes that are programmed together."""

    def connect(self) -> None:
        self.log: list[tuple[int, bytes]] = []
        """Every change to flash, in order: where, and what it held afterwards."""
        self._torn: dict[int, int] = {}
        """The read hook of each line whose programming was cut short."""
        processor = self.chip.processor
        end = FLASH_START + len(processor.flash) - 1
        processor.engine.hook_add(UC_HOOK_MEM_WRITE_PROT, self._on_store, None, FLASH_START, end)

    def reset(self) -> None:
        super().reset()
        self._keys: list[int] = []
        self._write_buffer = b""
        self._next = 0

    def write_acr(self, value: int) -> None:
        self.registers["ACR"] = value
        self.chip.clocks.changed()

    def write_sr(self, value: int) -> None:
        """Clears error flags. The model stops the run where the chip would set one."""

    def write_keyr(self, key: int) -> None:
        self._keys.append(key)
        locked = self.registers["CR"] & self._LOCK
        self.require(
            locked and self._keys == _KEYS[: len(self._keys)],
            "the key is wrong, or it is not locked",
        )
        if self._keys == _KEYS:
            self._keys = []
            self.registers["CR"] &= ~self._LOCK

    def write_cr(self, value: int) -> None:
        self.require(not self.registers["CR"] & self._LOCK, "CR was written while locked")
        self.require(not self._write_buffer, "a flash word was left half written")
        self.registers["CR"] = value & ~self._START
        if value & self._START:
            self.require(value & self._SER, "only sector erases are modelled")
            sizes = SECTORS[self.chip.family]
            sector = self._SNB.of(value)
            self.require(sector < len(sizes), f"there is no sector {sector}")
            erased = b"\xff" * (sizes[sector] * _KIB)
            self._change(FLASH_START + sum(sizes[:sector]) * _KIB, erased, _ERASE_SECONDS)

    def _on_store(self, _: Any, access: int, address: int, size: int, value: int, key: Any) -> bool:
        if not self.registers["CR"] & self._PG:
            return False
        try:
            self._program(address, size, value)
        except ChipError as error:
            self.chip.bus.fail(error)
        return True

    def _program(self, address: int, size: int, value: int) -> None:
        in_order = address == self._next if self._write_buffer else address % self._UNIT == 0
        self.require(size == 4 and in_order, "flash takes aligned words, in order")
        old = self.chip.processor.flash[address - FLASH_START :][:4]
        self.require(old.min() == 0xFF, f"{address:#x} was programmed without an erase")
        self._write_buffer += (value & 0xFFFF_FFFF).to_bytes(4, "little")
        self._next = address + 4
        if len(self._write_buffer) == self._UNIT:
            start = self._next - self._UNIT
            data = self._write_buffer
            self._write_buffer = b""
            self._change(start, data, _PROGRAM_SECONDS)

    def _change(self, address: int, data: bytes, seconds: float) -> None:
        self.require(
            self._PSIZE.of(self.registers["CR"]) == _PSIZE_32_BITS, "PSIZE must be 32 bits"
        )
        image = self.chip.image
        self.require(address >= image.address + len(image.contents), "code would be overwritten")
        self.chip.processor.flash[address - FLASH_START :][: len(data)] = memoryview(data)
        for line in [line for line in self._torn if address <= line < address + len(data)]:
            self.chip.processor.engine.hook_del(self._torn.pop(line))
        self.log.append((address, data))
        self.chip.timeline.stall(seconds)


class FlashControllerH7(FlashController):
    """Bank 1."""

    REGISTERS: ClassVar = {
        "ACR": Register(0x00, 0x37, bits(range(6))),
        "KEYR": Register(0x04),
        "CR": Register(0x0C, 0x31, bits(0, 1, 2, 4, 5, range(7, 11))),
        "SR": Register(0x10, 0, 0),
        "CCR": Register(0x14, 0, bits(range(16, 20), range(21, 28))),
    }
    _LOCK = bits(0)
    _PG = bits(1)
    _SER = bits(2)
    _PSIZE = Field(4, 2)
    _START = bits(7)
    _SNB = Field(8, 3)
    _DBECCERR = bits(26)
    _UNIT = 32

    def write_ccr(self, value: int) -> None:
        self.registers["SR"] &= ~value

    def tear(self, address: int) -> None:
        """Spoils the error-correcting code of a line, as a power cut while it is written does."""
        processor = self.chip.processor
        start = address - address % self._UNIT
        end = start + self._UNIT - 1
        self._torn[start] = processor.engine.hook_add(
            UC_HOOK_MEM_READ, self._read_torn, None, start, end
        )
        processor.engine.ctl_flush_tb()

    def _read_torn(self, engine: Any, *_: Any) -> None:
        self.registers["SR"] |= self._DBECCERR
        may_ignore = self.chip.system.registers["CCR"] & _SCB_CCR_BFHFNMIGN
        if not (may_ignore and engine.reg_read(UC_ARM_REG_FAULTMASK)):
            self.chip.bus.fail(ChipError("FLASH: reading a torn line is a bus fault"))
