"""SysTick, the NVIC and the system control block (ARMv7-M Architecture Reference Manual, B3)."""

from collections.abc import Callable
from functools import cache, partial
from typing import ClassVar

from tercel.hil.emulator.peripheral import Peripheral, Register, bits, field

HARD_FAULT = 3
SYSTICK = 15
_PENDSTCLR = 1 << 25
_PENDSTSET = 1 << 26
NVIC_WORDS = 5
_LONGEST_SPIN = 8  # instructions
FIRST_INTERRUPT = 16  # The exception number of external interrupt 0.
_CSR_ENABLE = bits(0)
_CSR_TICKINT = bits(1)
_CSR_CORE_CLOCK = bits(2)
_AIRCR_SYSRESETREQ = 0x05FA_0004


@cache
def interrupt_numbers(first: int, mask: int) -> frozenset[int]:
    return frozenset(first + bit for bit in range(32) if mask >> bit & 1)


class SystemControl(Peripheral):
    REGISTERS: ClassVar = {
        "CSR": Register(0x010, 0, bits(0, 1, 2)),
        "RVR": Register(0x014, 0, bits(range(24))),
        "CVR": Register(0x018),
        "ISER0": Register(0x100),
        **{f"ICER{i}": Register(0x180 + 4 * i) for i in range(NVIC_WORDS)},
        **{f"ICPR{i}": Register(0x280 + 4 * i) for i in range(NVIC_WORDS)},
        **{f"IPR{i}": Register(0x400 + 4 * i) for i in range(8 * NVIC_WORDS)},
        "ICSR": Register(0xD04, 0, bits(25, 27)),
        "VTOR": Register(0xD08, 0, bits(range(9, 32))),
        "AIRCR": Register(0xD0C),
        "SCR": Register(0xD10, 0, 0),
        "CCR": Register(0xD14, 0x200, bits(8, 9, 17)),
        "SHPR3": Register(0xD20),
        "MPU_CTRL": Register(0xD94, 0, 0),
        "ICIALLU": Register(0xF50),
    }

    def reset(self) -> None:
        super().reset()
        self.tick_pending = False
        self._polled = 0, 0
        """The block that last found no tick pending, and the count of instructions then."""
        self.interrupts: set[int] = set()
        """External interrupts that are enabled and pending."""
        self.enabled: set[int] = set()
        self._run = object()
        """Replaced at each write to CSR, so that wraps scheduled before it are ignored."""

    def exception_above(self, basepri: int) -> int | None:
        """The pending exception that BASEPRI lets through."""
        for number in sorted(self.interrupts):
            priority = field(self.registers[f"IPR{number // 4}"], number % 4 * 8, 8)
            if not basepri or priority < basepri:
                return FIRST_INTERRUPT + number
        if self.tick_pending and (not basepri or self.registers["SHPR3"] >> 24 < basepri):
            return SYSTICK
        return None

    def write_csr(self, value: int) -> None:
        self.registers["CSR"] = value
        self._run = object()
        if value & _CSR_ENABLE:
            usual = _CSR_ENABLE | _CSR_TICKINT | _CSR_CORE_CLOCK
            self.require(
                value == usual, "SysTick must run on the core's clock and pend its exception"
            )
            self._schedule(self._run, self.chip.timeline.now)

    def _schedule(self, run: object, start: float) -> None:
        end = start + (self.registers["RVR"] + 1) / self.chip.timeline.hz
        self.chip.timeline.at(end, partial(self._wrap, run, end))

    def _wrap(self, run: object, time: float) -> None:
        if run is self._run:
            self.tick_pending = True
            self._schedule(run, time)

    def read_cvr(self) -> int:
        self.refuse("SysTick's count is not modelled")

    def read_icsr(self) -> int:
        if self.tick_pending:
            return _PENDSTSET
        counter = self.chip.processor.counter
        # A block that polls twice with nothing between is a loop that waits for the tick.
        block, total = self._polled
        self._polled = counter.block, counter.total
        if counter.block == block and counter.total - total <= _LONGEST_SPIN:
            self.chip.spin()
        return 0

    def write_icsr(self, value: int) -> None:
        if value & _PENDSTCLR:
            self.tick_pending = False

    def write_aircr(self, value: int) -> None:
        self.require(value == _AIRCR_SYSRESETREQ, "AIRCR models only a system reset request")
        self.chip.request_reset("software")

    def writer(self, name: str) -> Callable[[int], None]:
        if name[:-1] in ("ISER", "ICER", "ICPR"):
            return partial(self._write_nvic, name[:-1], 32 * int(name[-1]))
        return super().writer(name)

    def _write_nvic(self, name: str, first: int, value: int) -> None:
        numbers = interrupt_numbers(first, value)
        if name == "ISER":
            self.enabled |= numbers
            return
        self.interrupts -= numbers
        if name == "ICER":
            self.enabled -= numbers

    def raise_interrupt(self, number: int) -> None:
        if number in self.enabled:
            self.interrupts.add(number)
