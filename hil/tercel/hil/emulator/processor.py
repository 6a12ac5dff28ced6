"""A Cortex-M processor with flash and RAM, and nothing else."""

import ctypes
import mmap

from unicorn import (
    UC_ARCH_ARM,
    UC_MODE_THUMB,
    UC_PROT_EXEC,
    UC_PROT_READ,
    UC_PROT_WRITE,
    Uc,
    UcError,
    arm_const,
)
from unicorn.unicorn_py3.unicorn import uclib

from tercel.core.errors import InputError
from tercel.hil.emulator.counter import FLASH_SIZE, FLASH_START, InstructionCounter
from tercel.hil.emulator.image import Image

_MODELS = {
    "m3": arm_const.UC_CPU_ARM_CORTEX_M3,
    "m4": arm_const.UC_CPU_ARM_CORTEX_M4,
    "m7": arm_const.UC_CPU_ARM_CORTEX_M7,
}
_NOWHERE = 0xFFFF_FFFE


class Processor:
    def __init__(self, cpu: str, ram: range, flash_size: int = FLASH_SIZE) -> None:
        # With UC_MODE_MCLASS, Unicorn would ignore the model and accept every instruction.
        self.engine = Uc(UC_ARCH_ARM, UC_MODE_THUMB)
        self.engine.ctl_set_cpu_model(_MODELS[cpu])
        self.engine.ctl_set_tcg_buffer_size(32 << 20)
        self.counter = InstructionCounter()
        self.flash = self.counter.flash[:flash_size]
        self.flash[:] = 0xFF
        self.ram_span = ram
        self.ram = mmap.mmap(-1, len(ram))
        memory = ctypes.addressof(ctypes.c_char.from_buffer(self.ram))
        self.engine.mem_map_ptr(ram.start, len(ram), UC_PROT_READ | UC_PROT_WRITE, memory)
        self.engine.mem_map_ptr(
            FLASH_START, flash_size, UC_PROT_READ | UC_PROT_EXEC, self.flash.ctypes.data
        )
        self.counter.attach(self.engine)
        self._word = ctypes.c_uint32()
        self._word_pointer = ctypes.pointer(self._word)

    def load(self, image: Image) -> None:
        offset = image.address - FLASH_START
        if not 0 <= offset <= len(self.flash) - len(image.contents):
            raise InputError("The image lies outside this chip's flash: build it for this board.")
        self.flash[offset : offset + len(image.contents)] = memoryview(image.contents)
        self.counter.forget(image)
        self.engine.ctl_remove_cache(FLASH_START, FLASH_START + len(self.flash))

    def jump(self, address: int) -> None:
        self.engine.reg_write(arm_const.UC_ARM_REG_PC, address | 1)

    def resume(self) -> bool:
        """Runs until the counter's limit, or until the processor sleeps, which gives True."""
        start = self._register(arm_const.UC_ARM_REG_PC) | 1
        if status := uclib.uc_emu_start(self.engine._uch, start, _NOWHERE, 0, 0):
            raise UcError(status)
        return not self.counter.take_stop()

    def masked(self) -> bool:
        return bool(self._register(arm_const.UC_ARM_REG_PRIMASK))

    def base_priority(self) -> int:
        return self._register(arm_const.UC_ARM_REG_BASEPRI)

    def _register(self, register: int) -> int:
        """Unicorn's own wrapper takes four times as long, and this runs every tick."""
        uclib.uc_reg_read(self.engine._uch, register, self._word_pointer)
        return self._word.value
