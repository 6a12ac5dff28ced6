"""As much of an STM32 as a bootloader waits on: ready flags, pins, a timer and the flash."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from unicorn import UC_HOOK_MEM_WRITE_PROT

from tercel.hil.emulator.binary.exceptions import Exceptions
from tercel.hil.emulator.binary.memory import Registers
from tercel.hil.emulator.counter import FLASH_SIZE, FLASH_START
from tercel.hil.emulator.peripheral import bits, field
from tercel.hil.emulator.processor import Processor
from tercel.hil.emulator.stm32.flash import SECTORS
from tercel.hil.emulator.stm32.gpio import OUTPUT
from tercel.hil.emulator.timeline import Timeline

# By peripheral and offset: each flag's bit, and the bit beside it in the same register that it
# follows. None is a flag that is always set.
_Flags = dict[tuple[str, int], dict[int, int | None]]
_F_FLAGS: _Flags = {
    ("RCC", 0x00): {1: 0, 17: 16, 25: 24, 27: 26, 29: 28},
    ("RCC", 0x08): {2: 0, 3: 1},
    ("RCC", 0x70): {1: 0},
    ("RCC", 0x74): {1: 0},
    ("PWR", 0x04): {3: 9, 14: None, 16: None, 17: None},
}
_H7_FLAGS: _Flags = {
    ("RCC", 0x00): {2: 0, 5: None, 8: 7, 13: 12, 17: 16, 25: 24, 27: 26, 29: 28},
    ("RCC", 0x10): {3: 0, 4: 1},
    ("RCC", 0x70): {1: 0},
    ("RCC", 0x74): {1: 0},
    ("PWR", 0x04): {13: None},
    ("PWR", 0x08): {16: 0},
    ("PWR", 0x0C): {26: 24},
    ("PWR", 0x18): {13: None},
}
_FLASH_SIZE_WORD = {"f4": (0x1FFF_7A20, 16), "f7": (0x1FF0_F440, 16), "h7": (0x1FF1_E880, 0)}
_TIMER_INTERRUPTS = {"TIM2": 28, "TIM5": 50}


def add_flags(registers: Registers, family: str, bases: dict[str, int]) -> None:
    """Makes every oscillator, supply and reset ready as soon as it is asked for."""

    def store(address: int, flags: dict[int, int | None], value: int) -> None:
        for flag, cause in flags.items():
            value = value & ~bits(flag) | (1 if cause is None else field(value, cause)) << flag
        registers[address] = value

    for (name, offset), flags in (_H7_FLAGS if family == "h7" else _F_FLAGS).items():
        address = bases[name] + offset
        registers.writers[address] = partial(store, address, flags)
        store(address, flags, registers[address])
    registers.readers[bases["OTG_FS"] + 0x10] = lambda: bits(31)  # GRSTCTL: idle


def add_port(registers: Registers, base: int, high: Collection[int]) -> None:
    """A GPIO port, of which the pins numbered in `high` are held high from outside."""
    moder, pupdr, idr, odr, bsrr = (base + offset for offset in (0x00, 0x0C, 0x10, 0x14, 0x18))

    def level(pin: int) -> int:
        if field(registers[moder], 2 * pin, 2) == OUTPUT:
            return field(registers[odr], pin)
        return pin in high or field(registers[pupdr], 2 * pin, 2) == 1

    def set_and_clear(value: int) -> None:
        registers[odr] = registers[odr] & ~(value >> 16) | value & 0xFFFF

    registers.readers[idr] = lambda: sum(level(pin) << pin for pin in range(16))
    registers.writers[bsrr] = set_and_clear


def add_timers(
    registers: Registers, exceptions: Exceptions, timeline: Timeline, bases: dict[str, int], hz: int
) -> None:
    """The 32-bit timers, with the one comparison on which ChibiOS keeps time."""

    def add(base: int, interrupt: int) -> None:
        dier, sr, cnt, psc, ccr1 = (base + offset for offset in (0x0C, 0x10, 0x24, 0x28, 0x34))

        def count() -> int:
            return int(timeline.now * hz / (registers[psc] + 1)) % 2**32

        def compare(value: int) -> None:
            registers[ccr1] = value
            seconds = (value - count()) % 2**32 * (registers[psc] + 1) / hz
            timeline.at(timeline.now + seconds, partial(match, value))

        def match(value: int) -> None:
            if value == registers[ccr1]:
                registers[sr] |= bits(1)

        registers.readers[cnt] = count
        registers.writers[ccr1] = compare
        registers.writers[sr] = lambda kept: registers.update({sr: registers[sr] & kept})
        exceptions.requests[interrupt] = lambda: registers[sr] & registers[dier]

    for name, interrupt in _TIMER_INTERRUPTS.items():
        add(bases[name], interrupt)


def add_flash(
    registers: Registers,
    processor: Processor,
    family: str,
    base: int,
    change: Callable[[int, bytes], None],
) -> None:
    """Erases and programs at once, through `change`, which takes an offset and its new bytes."""
    address, shift = _FLASH_SIZE_WORD[family]
    registers[address] = FLASH_SIZE >> 10 << shift
    sizes = [kib << 10 for kib in SECTORS[family]]
    is_h7 = family == "h7"
    lock, program, start = (bits(n) for n in ((0, 1, 7) if is_h7 else (31, 0, 16)))
    controls = [base + 0x0C, base + 0x10C] if is_h7 else [base + 0x10]

    def write_control(bank: int, value: int) -> None:
        registers[controls[bank]] = value & ~start
        if value & start:
            # The F4 has the second bank's sectors from number 16 on.
            second, sector = divmod(field(value, 8, 3) if is_h7 else field(value, 3, 5), 16)
            offset = (bank + second) * sum(sizes) + sum(sizes[:sector])
            change(offset, b"\xff" * sum(sizes[sector : sector + 1]))

    def unlock(control: int, _: int) -> None:
        registers[control] &= ~lock

    def store(_: Any, access: int, address: int, size: int, value: int, key: Any) -> bool:
        offset = address - FLASH_START
        old = int.from_bytes(processor.flash[offset : offset + size].tobytes(), "little")
        if any(registers[control] & program for control in controls):
            change(offset, (old & value).to_bytes(size, "little"))
        return True

    for bank, control in enumerate(controls):
        registers[control] = registers[controls[0]]
        registers.writers[control] = partial(write_control, bank)
        registers.writers[base + 0x100 * bank + 0x04] = partial(unlock, control)
        registers.readers[control + 4 if is_h7 else control - 4] = lambda: 0  # never busy
    end = FLASH_START + FLASH_SIZE - 1
    processor.engine.hook_add(UC_HOOK_MEM_WRITE_PROT, store, None, FLASH_START, end)
