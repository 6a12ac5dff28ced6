"""A Cortex-M processor with flash and RAM, and nothing else."""

import ctypes
import mmap
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from unicorn import (
    UC_ARCH_ARM,
    UC_HOOK_BLOCK,
    UC_HOOK_TLB_FILL,
    UC_MEM_FETCH,
    UC_MODE_THUMB,
    UC_PROT_ALL,
    UC_PROT_EXEC,
    UC_PROT_READ,
    UC_PROT_WRITE,
    UC_TLB_VIRTUAL,
    Uc,
    UcError,
    arm_const,
)
from unicorn.arm_const import UC_ARM_REG_EPSR
from unicorn.unicorn_py3.unicorn import uclib

from tercel.core.errors import InputError
from tercel.hil.emulator.counter import FLASH_SIZE, FLASH_START, InstructionCounter
from tercel.hil.emulator.image import Image
from tercel.hil.kernels import Pointer, Struct, address_of, c_callback, call_c

_MODELS = {
    "m3": arm_const.UC_CPU_ARM_CORTEX_M3,
    "m4": arm_const.UC_CPU_ARM_CORTEX_M4,
    "m7": arm_const.UC_CPU_ARM_CORTEX_M7,
}
_SRAM_REGION = 1
"""ARMv7-M divides its addresses into eight regions by their top three bits."""
# These hold the GIL, which each register access would otherwise take and release.
_start = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, *[ctypes.c_uint64] * 3, ctypes.c_size_t)(
    ("uc_emu_start", uclib)
)
_read_register = ctypes.PYFUNCTYPE(ctypes.c_int)(("uc_reg_read", uclib))


_PAGE_HOOK_STATE = np.dtype([("write_register", "i8"), ("status", "u4", 2)], align=True)
THUMB_STATE = 1 << 24
"""The T bit of the status register."""


def _map_page(engine: int, address: int, access: int, page: Any, state: Struct) -> bool:
    """Maps RAM as not executable. Otherwise Unicorn looks for code there at every store."""
    page[0] = address
    page[1] = UC_PROT_READ | UC_PROT_WRITE if address >> 29 == _SRAM_REGION else UC_PROT_ALL
    if access != UC_MEM_FETCH:
        # Unicorn has just stored the IT state of this instruction, which would outlive its block
        # and make the first instructions of the next one conditional.
        call_c(state.write_register, engine, UC_ARM_REG_EPSR, state.status.ctypes.data)
    return True


@cache
def _page_hook() -> tuple[Any, NDArray[np.void]]:
    state = np.array([(address_of(uclib.uc_reg_write), (THUMB_STATE, 0))], _PAGE_HOOK_STATE)
    arguments = np.intp, np.uint64, np.intc, Pointer(np.uint64), _PAGE_HOOK_STATE
    return c_callback(_map_page, np.bool_, *arguments), state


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
        self.engine.ctl_set_tlb_mode(UC_TLB_VIRTUAL)
        # An empty list of exits replaces the end address, for which every run would translate anew.
        self.engine.ctl_exits_enabled(True)
        self._handle = self.engine._uch
        map_page, state = _page_hook()
        self.hook(UC_HOOK_TLB_FILL, map_page.address, state.ctypes.data)
        self.hook(UC_HOOK_BLOCK, *self.counter.hook)
        self._word = ctypes.c_uint32()
        self._word_pointer = ctypes.byref(self._word)

    def hook(self, kind: int, function: int, memory: int | None) -> None:
        """Adds a compiled function as a hook for all addresses."""
        pointers = ctypes.c_void_p(function), ctypes.c_void_p(memory)
        uclib.uc_hook_add(self._handle, ctypes.byref(ctypes.c_size_t()), kind, *pointers, 1, 0)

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
        start = self.register(arm_const.UC_ARM_REG_PC) | 1
        status = _start(self._handle, start, 0, 0, 0)
        if status:
            raise UcError(status)
        return not self.counter.take_stop()

    def masked(self) -> bool:
        return bool(self.register(arm_const.UC_ARM_REG_PRIMASK))

    def base_priority(self) -> int:
        return self.register(arm_const.UC_ARM_REG_BASEPRI)

    def register(self, register: int) -> int:
        """Unicorn's own wrapper takes four times as long, and this runs every tick."""
        _read_register(self._handle, register, self._word_pointer)
        return self._word.value
