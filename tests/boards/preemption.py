"""Makes things happen between any two instructions of an emulated board."""

import ctypes

import numpy as np
from numba import cfunc, types
from unicorn import UC_HOOK_CODE

from tercel.hil.emulator.counter import FLASH_START

NEVER = 2**62
_LEFT, _ENTRY, _DELAY, _CALLBACK = range(4)
_WORDS = types.CPointer(types.int64)
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int64)
_actions = {}
_act = _Callback(lambda key: _actions[key]())


@cfunc(types.void(types.voidptr, types.int64, types.int32, _WORDS))
def _on_instruction(engine, address, size, words):
    if address == words[_ENTRY]:
        words[_ENTRY] = 0
        words[_LEFT] = words[_DELAY]
    words[_LEFT] -= 1
    if words[_LEFT] == -1:
        words[_ENTRY] = -address
        _act(words[_CALLBACK])


class Preempter:
    """Calls an action just before a chosen instruction, in an IT block too."""

    def __init__(self, chip):
        self.chip = chip
        self._words = np.array([NEVER, 0, 0, id(self)])
        _actions[id(self)] = self._fire
        chip.processor.hook(UC_HOOK_CODE, _on_instruction.address, self._words.ctypes.data)
        chip.processor.engine.ctl_flush_tb()
        self.addresses = []

    def after(self, instructions, action):
        self._words[_LEFT] = instructions
        self._action = action

    def after_reaching(self, address, instructions, action):
        self._words[[_LEFT, _ENTRY, _DELAY]] = (NEVER, address, instructions)
        self._action = action

    def _fire(self):
        self.addresses.append(-int(self._words[_ENTRY]))
        try:
            self._action()
        except BaseException as error:
            self.chip.bus.fail(error)

    def take_exceptions_now(self):
        """Has the chip look at its pending exceptions.

        Unicorn first finishes an IT block. An exception that is taken never returns to the code
        that it left, so putting RAM back as it is now makes the moment exact.
        """
        chip = self.chip
        processor = self.chip.processor
        memory = processor.ram[:]

        def enter_from_here(exception):
            processor.ram[:] = memory
            type(chip)._enter_exception(chip, exception)

        def take():
            chip._enter_exception = enter_from_here
            chip._take_pending_exception()
            del chip._enter_exception

        chip.timeline.at(0, take)
        processor.counter._state["stopped"] = 1
        processor.engine.emu_stop()

    def follows_it_instruction(self, address):
        """Whether the instruction is the first of an IT block."""
        low, high = self.chip.processor.flash[address - FLASH_START - 2 :][:2]
        return bool(high == 0xBF and low & 0xF)
