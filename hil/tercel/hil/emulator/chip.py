"""A whole microcontroller: the processor, its peripherals, and the loop that runs them."""

import struct
from collections.abc import Callable
from typing import TypeVar

from unicorn import UcError, arm_const

from tercel.core.boards import Board
from tercel.hil.emulator.bus import Bus
from tercel.hil.emulator.counter import FLASH_START
from tercel.hil.emulator.errors import ChipError
from tercel.hil.emulator.image import Image
from tercel.hil.emulator.peripheral import Peripheral
from tercel.hil.emulator.processor import THUMB_STATE, Processor
from tercel.hil.emulator.stm32.gpio import Pins
from tercel.hil.emulator.stm32.parts import populate
from tercel.hil.emulator.stm32.rcc import ClockTree
from tercel.hil.emulator.system import HARD_FAULT, SystemControl
from tercel.hil.emulator.timeline import Timeline

Model = TypeVar("Model", bound=Peripheral)

REVISION_A = 0x1000

_F7_DTCM_END = 0x2002_0000
_EXC_RETURN_TO_THREAD = 0xFFFF_FFF9
_FRAME_BYTES = 32
_XPSR_CHECKED = 0x0100_03FF  # The Thumb bit, the stack alignment bit and the exception number.
STACKED = [
    getattr(arm_const, f"UC_ARM_REG_{name}")
    for name in ("R0", "R1", "R2", "R3", "R12", "LR", "PC", "XPSR")
]


class Chip:
    def __init__(self, board: Board, crystal_hz: float) -> None:
        self.family = board.family
        self.crystal_hz = crystal_hz
        """Zero is a crystal that does not start."""
        ram = range(board.ram_address, board.ram_address + board.ram_size)
        flash_size = board.load_address + board.capacity - FLASH_START
        self.processor = Processor(board.cpu, ram, flash_size)
        self.timeline = Timeline(self.processor.counter)
        self.bus = Bus(self.processor.engine)
        self.pins = Pins(self)
        self.image = Image(board.load_address, b"")
        self.peripherals: dict[str, Peripheral] = {}

        self.strict = True
        """Faults and the watchdog stop the run with a message. Otherwise they act as on a chip."""
        self.on_reset: Callable[[str], None] = lambda cause: None
        self.on_sleep: Callable[[], None] = lambda: None
        self.configuration_version = 0
        """Changes with any clock or pin mode, so that models know when to check theirs again."""
        self.running = False
        self.asleep = False
        """The processor waits for an exception: in WFI or, if it is `spinning`, in a loop."""
        self.spinning = False
        self._in_handler = False
        self._reset_cause: str | None = None
        self._reset_context = self.processor.engine.context_save()

        self.system = self.add(SystemControl(self, "SCB", 0xE000_E000))
        self.clocks: ClockTree = populate(self)

    def add(self, peripheral: Model) -> Model:
        self.peripherals[peripheral.name] = peripheral
        self.bus.add(peripheral)
        return peripheral

    def find(self, name: str, kind: type[Model]) -> Model:
        peripheral = self.peripherals.get(name)
        if not isinstance(peripheral, kind):
            raise ChipError(f"This chip's model has no {kind.__name__} called {name}.")
        return peripheral

    def reset(self, cause: str) -> None:
        """`cause` is "power", "software" or "watchdog". The processor waits for `start`."""
        self.running = False
        self.asleep = False
        self._reset_cause = None
        self._in_handler = False
        self.timeline.cancel_all()
        self.processor.engine.context_restore(self._reset_context)
        for peripheral in self.peripherals.values():
            peripheral.reset()
        self.clocks.after_reset(cause)
        self.pins.changed()

    def request_reset(self, cause: str) -> None:
        self._reset_cause = cause
        self.processor.counter.stop_at(0)

    def spin(self) -> None:
        """The processor only polls for the tick. That is skipped as a sleep is, but it is awake."""
        self.spinning = True
        self.processor.counter.stop_at(0)

    @property
    def revision(self) -> int:
        """REV_ID, in the upper half of DBGMCU_IDCODE."""
        return self.peripherals["DBGMCU"].registers["WORD0"] >> 16

    @revision.setter
    def revision(self, revision: int) -> None:
        registers = self.peripherals["DBGMCU"].registers
        registers["WORD0"] = revision << 16 | registers["WORD0"] & 0xFFFF

    def read_by_dma(self, address: int, size: int) -> bytes:
        """What a bus master other than the core reads from RAM at this moment.

        Revision A of the F76x gives zeros from DTCM while the core sleeps (ST's ES0334, 2.2.4).
        """
        start = address - self.processor.ram_span.start
        data = bytes(self.processor.ram[start : start + size])
        sleeps = self.asleep and not self.spinning
        if sleeps and self.family == "f7" and self.revision == REVISION_A:
            in_dtcm = min(max(_F7_DTCM_END - address, 0), size)
            return bytes(in_dtcm) + data[in_dtcm:]
        return data

    def start(self, vectors: int) -> None:
        """Starts the program whose vector table is at that address."""
        stack, entry = struct.unpack("<2I", self.processor.engine.mem_read(vectors, 8))
        self.system.registers["VTOR"] = vectors
        self.processor.engine.reg_write(arm_const.UC_ARM_REG_MSP, stack)
        self.processor.jump(entry)
        self.running = True

    def run_until(self, deadline: float, done: Callable[[], object]) -> None:
        timeline = self.timeline
        while timeline.now < deadline and not done():
            if self.running and self._take_pending_exception():
                timeline.allow_until(deadline)
                if self.system.interrupts:
                    # A masked one is pending, so go a block at a time to see it being unmasked.
                    self.processor.counter.stop_at(self.processor.counter.total + 1)
                self._execute()
            else:
                timeline.sleep_until(deadline)
            timeline.run_due()
            cause = self._reset_cause
            if cause:
                self.reset(cause)
                self.on_reset(cause)

    def _take_pending_exception(self) -> bool:
        """Wakes the processor for a pending exception, and takes that unless it is masked.

        Returns whether the processor is awake.
        """
        system = self.system
        if system.tick_pending or system.interrupts:
            exception = system.exception_above(self.processor.base_priority())
            if exception is not None:
                self.asleep = False
                if not (self._in_handler or self.processor.masked()):
                    self._enter_exception(exception)
        return not self.asleep

    def _execute(self) -> None:
        try:
            self.spinning = False
            self.asleep = self.processor.resume() or self.spinning
        except UcError as error:
            pc = self.processor.engine.reg_read(arm_const.UC_ARM_REG_PC)
            if self._in_handler and pc | 1 == _EXC_RETURN_TO_THREAD:
                self._return_from_exception()
            else:
                self.fault(str(error))
        failure = self.bus.failure
        if failure:
            self.running = False
            self.asleep = False
            self.bus.failure = None
            if isinstance(failure, ChipError):
                raise self.explained(str(failure))
            raise failure
        if self.asleep:
            stopped = self.clocks.stopped_in_sleep
            if stopped and not self.spinning:
                self.running = False
                raise self.explained(f"Sleep stops the clock of {', '.join(stopped)}")
            self.on_sleep()

    def explained(self, reason: str) -> ChipError:
        place = self.image.describe(self.processor.counter.block)
        return ChipError(f"The emulated chip stopped near {place}. {reason}.")

    def fault(self, reason: str) -> None:
        if self.strict:
            self.running = False
            raise self.explained(f"The processor faulted: {reason}")
        self.asleep = False
        self._enter_exception(HARD_FAULT)

    def _enter_exception(self, exception: int) -> None:
        """Exceptions do not nest here, and use only the main stack."""
        self._in_handler = True
        self.processor.counter.end_watched_call()
        engine = self.processor.engine
        stack = (engine.reg_read(arm_const.UC_ARM_REG_SP) - _FRAME_BYTES) & ~7
        if stack in self.processor.ram_span:
            engine.mem_write(stack, struct.pack("<8I", *engine.reg_read_batch(STACKED)))
        engine.reg_write(arm_const.UC_ARM_REG_SP, stack)
        engine.reg_write(arm_const.UC_ARM_REG_XPSR, THUMB_STATE)
        engine.reg_write(arm_const.UC_ARM_REG_LR, _EXC_RETURN_TO_THREAD)
        vector = engine.mem_read(self.system.registers["VTOR"] + 4 * exception, 4)
        self.processor.jump(int.from_bytes(vector, "little"))

    def _return_from_exception(self) -> None:
        engine = self.processor.engine
        stack = engine.reg_read(arm_const.UC_ARM_REG_SP)
        words = struct.unpack("<8I", engine.mem_read(stack, _FRAME_BYTES))
        frame = dict(zip(STACKED, words, strict=True))
        resume = frame.pop(arm_const.UC_ARM_REG_PC)
        status = frame[arm_const.UC_ARM_REG_XPSR]
        if resume & 1 or status & _XPSR_CHECKED != THUMB_STATE:
            raise self.explained("An exception returned through a malformed frame")
        engine.reg_write_batch([*frame.items(), (arm_const.UC_ARM_REG_SP, stack + _FRAME_BYTES)])
        self.processor.jump(resume)
        self._in_handler = False
