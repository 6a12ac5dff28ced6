"""Counts instructions per basic block, so that those skipped inside an IT block count too.

Unicorn calls the hook once a block. It is compiled, because a Python hook costs a hundred times
as much as the block itself.
"""

from collections import Counter
from functools import cache
from typing import Any

import numpy as np
from unicorn.arm_const import UC_ARM_REG_LR
from unicorn.unicorn_py3.unicorn import uclib

from tercel.hil.emulator.image import Image
from tercel.hil.kernels import Struct, address_of, c_callback, call_c

FLASH_START = 0x0800_0000
FLASH_SIZE = 2 << 20
_HALFWORDS = FLASH_SIZE // 2

_STATE = np.dtype(
    [
        ("total", "i8"),
        ("limit", "i8"),  # The total at which to stop the engine.
        ("block", "i8"),
        ("entry", "i8"),  # The address of the watched function.
        ("exit", "i8"),  # Where its call returns to, or 0 outside a call.
        ("entered_at", "i8"),  # The total when that call began.
        ("watched", "i8"),
        ("stopped", "i8"),
        ("stop", "i8"),  # The addresses of two functions of Unicorn's.
        ("read_register", "i8"),
        ("link_register", "u4", 2),
        ("flash", "u2", _HALFWORDS),
        ("blocks", [("size", "i4"), ("length", "i4"), ("spent", "i8")], _HALFWORDS),
    ],
    align=True,
)
# Python uses the first eight fields through a memoryview, which is much faster than by name.
_TOTAL, _LIMIT, _BLOCK, _ENTRY, _EXIT, _ENTERED_AT, _WATCHED, _STOPPED = range(8)
_FIRST_32_BIT_OPCODE = 0xE800


def _on_block(engine: int, address: int, size: int, state: Struct) -> None:
    state.block = address
    if state.total >= state.limit:
        state.stopped = 1
        call_c(state.stop, engine)
        return
    first = (address >> 1) & (_HALFWORDS - 1)
    block = state.blocks[first]
    if block.size != size:
        block.size = size
        block.length = 0
        at = first
        while at < first + size // 2:
            at += 2 if state.flash[at] >= _FIRST_32_BIT_OPCODE else 1
            block.length += 1
    if address == state.entry:
        if state.exit == 0:
            call_c(state.read_register, engine, UC_ARM_REG_LR, state.link_register.ctypes.data)
            state.exit = state.link_register[0] & ~1
            state.entered_at = state.total
    elif address == state.exit:
        state.watched += state.total - state.entered_at
        state.exit = 0
    state.total += block.length
    block.spent += block.length


@cache
def _hook() -> Any:
    return c_callback(_on_block, None, np.intp, np.int64, np.int32, _STATE)


class InstructionCounter:
    """Counts what runs from `flash`, and stops the engine between blocks at a limit."""

    def __init__(self) -> None:
        self._state = np.zeros(1, _STATE)
        self._state["stop"] = address_of(uclib.uc_emu_stop)
        self._state["read_register"] = address_of(uclib.uc_reg_read)
        self._words = self._state.view(np.int64).data
        self.flash = self._state["flash"][0].view(np.uint8)
        self.hook = _hook().address, self._state.ctypes.data
        """The function for Unicorn to call at each block, and its last argument."""

    @property
    def total(self) -> int:
        return self._words[_TOTAL]

    @property
    def block(self) -> int:
        """Address of the basic block that ran last."""
        return self._words[_BLOCK]

    @property
    def watched(self) -> int:
        """Instructions in finished calls of the watched function, callees included."""
        return self._words[_WATCHED]

    def stop_at(self, total: int) -> None:
        self._words[_LIMIT] = total

    def take_stop(self) -> bool:
        """Whether the limit stopped the engine since the last call."""
        stopped = self._words[_STOPPED]
        self._words[_STOPPED] = 0
        return bool(stopped)

    def watch(self, entry: int) -> None:
        self._words[_ENTRY] = entry
        self._words[_EXIT] = 0

    def end_watched_call(self) -> None:
        """For a call that will never return."""
        words = self._words
        if words[_EXIT]:
            words[_WATCHED] += words[_TOTAL] - words[_ENTERED_AT]
            words[_EXIT] = 0

    def forget(self, image: Image) -> None:
        """Clears the profile and what was learned of the code, which may have been replaced."""
        first = (image.address - FLASH_START) // 2
        self._state["blocks"][0][first : first + len(image.contents) // 2] = 0

    def profile(self, image: Image) -> dict[str, int]:
        """Each function's own instructions, most first."""
        spent = self._state["blocks"][0]["spent"]
        totals: Counter[str] = Counter()
        for span, name in {span: name for name, span in image.functions}.items():
            first = (span.start - FLASH_START) // 2
            totals[name] += int(spent[first : first + len(span) // 2].sum())
        return {name: count for name, count in totals.most_common() if count > 0}
