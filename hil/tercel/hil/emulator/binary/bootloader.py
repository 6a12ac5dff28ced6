"""One run of a bootloader's binary, from reset until it jumps to the image."""

import re
import struct
from pathlib import Path
from typing import Any

from unicorn import UC_HOOK_BLOCK, UC_HOOK_INTR, UcError, arm_const

from tercel.core.boards import Board
from tercel.core.errors import InputError
from tercel.hil.emulator.binary import peripherals
from tercel.hil.emulator.binary.exceptions import SVC, VTOR, Exceptions
from tercel.hil.emulator.binary.memory import Registers
from tercel.hil.emulator.binary.serial import Serial
from tercel.hil.emulator.chip import Chip
from tercel.hil.emulator.counter import FLASH_SIZE, FLASH_START
from tercel.hil.emulator.hand_over import CORE_REGISTERS, HandOver
from tercel.hil.emulator.image import Image
from tercel.hil.emulator.pin_tables import find_pin_table
from tercel.hil.emulator.processor import Processor
from tercel.hil.emulator.timeline import Timeline

_INSTRUCTIONS_PER_SECOND = 20e6
"""A bootloader spends most of its time in loops that wait, so a slow core saves the host's time."""
_MASKED_INSTRUCTIONS = 200
"""How often to look whether a pending exception has been unmasked."""
_SUPERVISOR_CALL, _EXCEPTION_RETURN = 2, 8  # Unicorn's numbers
_LOWEST_EXC_RETURN = 0xFFFF_FFE0
# The registers that the image inherits. The rest hold flags, counts and commands.
_SETTINGS = re.compile(
    r"SCB (CSR|RVR|IPR\d+|AIRCR|SCR|CCR|SHPR3|MPU_CTRL)|RCC (?!CSR|RSR).*|PWR (?!CSR).*|FLASH ACR"
    r"|GPIO. .*|TIM\d+ (CR1|DIER|PSC|ARR)|US?ART\d (CR\d|BRR)|DMA\d S\dCR|DMAMUX1 .*"
)
_VBUS = "PA9"
_KIB = 1024
# Each chip's RAM, beside the block that Tercel uses: addresses and sizes. The F4 really has its
# flash at 0 too, where PX4's bootloader turns off a UART that it never opened.
_MORE_RAM = {
    "f4": {0: 16 * _KIB, 0x1000_0000: 64 * _KIB},
    "f7": {0: 16 * _KIB},
    "h7": {0: 64 * _KIB, 0x2000_0000: 128 * _KIB, 0x3000_0000: 288 * _KIB, 0x3800_0000: 64 * _KIB},
}


def read_bootloader(path: Path, board: Board) -> bytes:
    """Raises InputError unless the file could be the start of that board's flash."""
    room = board.load_address - FLASH_START
    try:
        with path.open("rb") as file:
            code = file.read(room + 1)
    except OSError as error:
        raise InputError(f"Cannot read the bootloader {path}: {error.strerror}.") from error
    stack, entry = struct.unpack_from("<2I", code.ljust(8, b"\0"))
    if not (stack >> 28 in (1, 2, 3) and entry & 1 and 0 < entry - FLASH_START < len(code)):
        raise InputError(
            f"{path} does not begin with a bootloader's vector table. Give the bootloader's .bin "
            "file, not an .elf, a .hex or a firmware."
        )
    if len(code) > room:
        raise InputError(
            f"{path} is too large: {board.name} has {room // _KIB} KiB for its bootloader. "
            "Give the one for this board."
        )
    return code


class BinaryBootloader:
    """Used as a `BootloaderModel` is. The bytes go to TELEM1, since its USB is not modelled.

    Args:
        code: The bootloader, from `read_bootloader`.
        board: The board that it runs on.
        flash: The flash from the load address on, which it changes in place.
        backup_register: RTC backup register 0, as the application left it.
        usb_power: Whether a cable powers the board, for which PX4's bootloaders wait.
    """

    def __init__(
        self,
        code: bytes,
        board: Board,
        flash: bytearray,
        backup_register: int = 0,
        usb_power: bool = True,
    ) -> None:
        self.flash = flash
        self.hand_over: HandOver | None = None
        """How it left the chip, once it has jumped to the image."""
        self._board = board
        self._trap: int | None = None
        self._failure: str | None = None
        self._asleep = False
        self._until = 0.0
        pins = find_pin_table(board.name)
        assert pins.telem1
        self._strict = Chip(board, pins.crystal_hz)
        """Gives each register's address, and its value at reset."""
        self._strict.reset("power")

        processor = self._processor = Processor(board.cpu, self._strict.processor.ram_span)
        for address, size in _MORE_RAM[board.family].items():
            processor.engine.mem_map(address, size)
        processor.load(Image(FLASH_START, code))
        processor.load(Image(board.load_address, bytes(flash)))
        timeline = self._timeline = Timeline(processor.counter)
        timeline.set_speed(_INSTRUCTIONS_PER_SECOND)
        registers = self._registers = Registers(processor, timeline)
        bases = {name: each.base for name, each in self._strict.peripherals.items()}
        for each in self._strict.peripherals.values():
            registers.update(
                {each.base + r.offset: each.registers[n] for n, r in each.layout.items()}
            )
        registers[bases["RTC"] + 0x50] = backup_register
        registers[VTOR] = FLASH_START

        exceptions = self._exceptions = Exceptions(processor, registers, timeline, board.core_hz)
        peripherals.add_flags(registers, board.family, bases)
        peripherals.add_timers(registers, exceptions, timeline, bases, board.core_hz // 2)
        peripherals.add_flash(registers, processor, board.family, bases["FLASH"], self._change)
        high = [pins.telem1.rx, *[_VBUS] * usb_power]
        for port in (name for name in bases if name.startswith("GPIO")):
            numbers = [int(pin[2:]) for pin in high if pin[1] == port[-1]]
            peripherals.add_port(registers, bases[port], numbers)
        serial = Serial(
            processor,
            registers,
            exceptions,
            timeline,
            bases,
            pins.telem1.uart,
            board.family == "f4",
        )
        self.write = serial.write
        self.output = serial.output

        engine = processor.engine
        engine.hook_add(UC_HOOK_INTR, self._on_trap)
        end = FLASH_START + FLASH_SIZE - 1
        engine.hook_add(UC_HOOK_BLOCK, self._on_jump, None, board.load_address, end)
        stack, entry = struct.unpack_from("<2I", code)
        engine.reg_write(arm_const.UC_ARM_REG_SP, stack & ~3)  # SP has no low bits.
        processor.jump(entry)

    @property
    def started_application(self) -> bool:
        return self.hand_over is not None

    def advance(self, seconds: float) -> None:
        """Raises InputError, now and at each later call, if the bootloader has crashed."""
        self._until += seconds
        try:
            while self._timeline.now < self._until and not (self.hand_over or self._failure):
                self._step()
        except UcError as error:
            self._failure = str(error)
        if self._failure:
            raise InputError(
                f"The bootloader crashed near {self._processor.counter.block:#010x}: "
                f"{self._failure}. Check that it is the one for {self._board.name}."
            )

    def _step(self) -> None:
        timeline, exceptions = self._timeline, self._exceptions
        pending = exceptions.take_pending()
        if self._asleep and not pending:
            timeline.sleep_until(self._until)
        else:
            masked = pending and not exceptions.active
            soon = timeline.now + _MASKED_INSTRUCTIONS / timeline.hz
            timeline.allow_until(soon if masked else self._until)
            self._execute()
        timeline.run_due()

    def _execute(self) -> None:
        self._trap = None
        self._asleep = False
        try:
            self._asleep = self._processor.resume() and self._trap is None
        except UcError:
            # Unicorn may take the return from an exception for a jump to nowhere.
            place = self._processor.register(arm_const.UC_ARM_REG_PC)
            if not self._exceptions.active or place < _LOWEST_EXC_RETURN:
                raise
            self._exceptions.leave(place)
        if self._trap == _SUPERVISOR_CALL:
            self._exceptions.enter(SVC)
        elif self._trap == _EXCEPTION_RETURN:
            self._exceptions.leave(self._processor.register(arm_const.UC_ARM_REG_PC))
        elif self._trap is not None:
            self._failure = "the processor faulted"

    def _on_trap(self, engine: Any, number: int, _: Any) -> None:
        self._trap = number
        engine.emu_stop()

    def _change(self, offset: int, data: bytes) -> None:
        start = FLASH_START + offset - self._board.load_address
        if 0 <= start <= len(self.flash) - len(data):
            self._processor.flash[offset : offset + len(data)] = memoryview(data)
            self.flash[start : start + len(data)] = data
        else:
            self._failure = f"it wrote to flash at {FLASH_START + offset:#010x}, outside the image"

    def _on_jump(self, engine: Any, *_: Any) -> None:
        engine.emu_stop()
        left = {}
        for name, each in self._strict.peripherals.items():
            now = {n: self._registers[each.base + r.offset] for n, r in each.layout.items()}
            left[name] = {
                register: value
                for register, value in now.items()
                if value != each.registers[register] and _SETTINGS.fullmatch(f"{name} {register}")
            }
        core = {name: self._processor.register(number) for name, number in CORE_REGISTERS.items()}
        self.hand_over = self.hand_over or HandOver(
            {name: value for name, value in core.items() if value},
            sorted(self._exceptions.enabled),
            {name: values for name, values in left.items() if values},
        )
