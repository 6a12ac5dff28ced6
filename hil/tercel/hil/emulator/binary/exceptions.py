"""The exceptions that an RTOS needs: both stacks, SVC, PendSV, SysTick and interrupts.

It follows the ARMv7-M Architecture Reference Manual, B1.5, except that exceptions do not nest, and
that the floating-point registers get their room on the stack but are not saved.
"""

import struct
from collections.abc import Callable
from functools import partial

from unicorn import arm_const as arm

from tercel.hil.emulator.binary.memory import Registers
from tercel.hil.emulator.chip import STACKED
from tercel.hil.emulator.peripheral import bits, field
from tercel.hil.emulator.processor import THUMB_STATE, Processor
from tercel.hil.emulator.system import FIRST_INTERRUPT, NVIC_WORDS, SYSTICK, interrupt_numbers
from tercel.hil.emulator.timeline import Timeline

SVC = 11
VTOR = 0xE000_ED08
_PENDSV = 14
_SYST_CSR, _SYST_RVR = 0xE000_E010, 0xE000_E014
_ISER, _ICER, _IPR = 0xE000_E100, 0xE000_E180, 0xE000_E400
_ICSR, _SHPR = 0xE000_ED04, 0xE000_ED18
_CYCCNT = 0xE000_1004
_RETTOBASE = bits(11)
_COUNTFLAG = bits(16)
_CONTROL_PROCESS_STACK, _CONTROL_FLOATS = bits(1), bits(2)
_RETURN_PROCESS_STACK, _RETURN_NO_FLOATS = bits(2), bits(4)
_RETURN_TO_THREAD = 0xFFFF_FFE9
_FRAME_BYTES, _FLOAT_FRAME_BYTES = 32, 104
_PADDED = bits(9)  # in the stacked xPSR


class Exceptions:
    def __init__(
        self, processor: Processor, registers: Registers, timeline: Timeline, core_hz: float
    ) -> None:
        self.active = 0
        self.enabled: set[int] = set()
        self.requests: dict[int, Callable[[], object]] = {}
        """By interrupt number: whether its peripheral is asking for it."""
        self._pending: set[int] = set()
        self._processor = processor
        self._registers = registers
        self._timeline = timeline
        self._core_hz = core_hz
        self._wraps_at = 0.0
        registers.readers[_CYCCNT] = lambda: int(timeline.now * core_hz) % 2**32
        registers.readers[_ICSR] = lambda: _RETTOBASE | self.active
        registers.writers[_ICSR] = self._write_icsr
        registers.readers[_SYST_CSR] = self._read_systick
        registers.writers[_SYST_CSR] = self._write_systick
        for word in range(NVIC_WORDS):
            registers.writers[_ISER + 4 * word] = partial(self._switch, set.update, word)
            registers.writers[_ICER + 4 * word] = partial(self._switch, set.difference_update, word)

    def _switch(self, how: Callable[..., None], word: int, mask: int) -> None:
        how(self.enabled, interrupt_numbers(32 * word, mask))

    def _write_icsr(self, value: int) -> None:
        for exception, clear_bit in (SYSTICK, 25), (_PENDSV, 27):
            if field(value, clear_bit):
                self._pending.discard(exception)
            if field(value, clear_bit + 1):
                self._pending.add(exception)
                self.look_again()

    def look_again(self) -> None:
        """Stops the processor after its present block, as an exception may have become pending."""
        self._timeline.at(self._timeline.now, lambda: None)

    def _write_systick(self, value: int) -> None:
        self._registers[_SYST_CSR] = value & ~_COUNTFLAG
        self._reload()

    def _reload(self) -> None:
        control = self._registers[_SYST_CSR]
        hz = self._core_hz if field(control, 2) else self._core_hz / 8
        self._wraps_at = self._timeline.now + (self._registers[_SYST_RVR] + 1) / hz
        if control & 3 == 3:
            self._timeline.at(self._wraps_at, partial(self._tick, self._wraps_at))

    def _tick(self, time: float) -> None:
        if time == self._wraps_at:
            self._pending.add(SYSTICK)
            self._reload()

    def _read_systick(self) -> int:
        control = self._registers[_SYST_CSR]
        if control & 3 == 1 and self._timeline.now >= self._wraps_at:
            self._reload()
            return control | _COUNTFLAG
        return control

    def _priority(self, exception: int) -> int:
        interrupt = exception - FIRST_INTERRUPT
        address = _IPR + interrupt if interrupt >= 0 else _SHPR + exception - 4
        return field(self._registers[address & ~3], 8 * (address & 3), 8)

    def take_pending(self) -> bool:
        """Enters the most urgent exception that is not masked. Returns whether any is pending."""
        asking = (n for n, asks in self.requests.items() if n in self.enabled and asks())
        pending = [*self._pending, *(FIRST_INTERRUPT + number for number in asking)]
        if pending and not self.active and not self._processor.masked():
            priority, exception = min((self._priority(each), each) for each in pending)
            if priority < (self._processor.base_priority() or 256):
                self._pending.discard(exception)
                self.enter(exception)
        return bool(pending)

    def enter(self, exception: int) -> None:
        engine = self._processor.engine
        control = self._processor.register(arm.UC_ARM_REG_CONTROL)
        frame = [self._processor.register(register) for register in STACKED]
        top = self._processor.register(arm.UC_ARM_REG_SP)
        has_floats = control & _CONTROL_FLOATS
        stack = top - (_FLOAT_FRAME_BYTES if has_floats else _FRAME_BYTES) & ~7
        frame[-1] |= _PADDED if top & 4 else 0
        engine.mem_write(stack, struct.pack("<8I", *frame))
        link = _RETURN_TO_THREAD | (0 if has_floats else _RETURN_NO_FLOATS)
        link |= _RETURN_PROCESS_STACK if control & _CONTROL_PROCESS_STACK else 0
        engine.reg_write(arm.UC_ARM_REG_SP, stack)
        engine.reg_write(arm.UC_ARM_REG_CONTROL, 0)
        engine.reg_write(arm.UC_ARM_REG_XPSR, THUMB_STATE | exception)
        engine.reg_write(arm.UC_ARM_REG_LR, link)
        self.active = exception
        vector = engine.mem_read(self._registers[VTOR] + 4 * exception, 4)
        self._processor.jump(int.from_bytes(vector, "little"))

    def leave(self, link: int) -> None:
        engine = self._processor.engine
        has_floats = not link & _RETURN_NO_FLOATS
        control = _CONTROL_FLOATS if has_floats else 0
        control |= _CONTROL_PROCESS_STACK if link & _RETURN_PROCESS_STACK else 0
        engine.reg_write(arm.UC_ARM_REG_XPSR, THUMB_STATE)
        engine.reg_write(arm.UC_ARM_REG_CONTROL, control)
        stack = self._processor.register(arm.UC_ARM_REG_SP)
        *values, resume, status = struct.unpack("<8I", engine.mem_read(stack, _FRAME_BYTES))
        stack += (_FLOAT_FRAME_BYTES if has_floats else _FRAME_BYTES) + 4 * bool(status & _PADDED)
        for register, value in zip(STACKED, values, strict=False):
            engine.reg_write(register, value)
        engine.reg_write(arm.UC_ARM_REG_SP, stack)
        engine.reg_write(arm.UC_ARM_REG_XPSR, status & ~_PADDED)
        self._processor.jump(resume)
        self.active = 0
