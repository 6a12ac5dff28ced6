"""Clocks and power of the F205, F427 and F765 (RM0033, RM0090, RM0410)."""

from typing import ClassVar, NamedTuple

from tercel.hil.emulator.peripheral import Peripheral, Register, bits, field
from tercel.hil.emulator.stm32.rcc import MHZ, ClockTree, ahb_divider, apb_divider, gate_registers

_HSI_HZ = 16 * MHZ


class _Limits(NamedTuple):
    """In MHz at 3.3 V. The core's go by voltage scale 3, 2 and 1."""

    core: tuple[int, int, int]
    apb1: int


_LIMITS = {
    ("f2", False): _Limits((120, 120, 120), 30),
    ("f4", False): _Limits((120, 144, 168), 42),
    ("f4", True): _Limits((120, 168, 180), 45),
    ("f7", False): _Limits((144, 168, 180), 45),
    ("f7", True): _Limits((144, 180, 216), 54),
}


class PowerF(Peripheral):
    REGISTERS: ClassVar = {"CR": Register(0, 0xC000, bits(8, range(14, 18))), "CSR": Register(4)}

    @property
    def backup_writable(self) -> bool:
        return bool(field(self.registers["CR"], 8))

    def write_cr(self, value: int) -> None:
        moved = value ^ self.registers["CR"]
        pll_on = field(self.chip.clocks.registers["CR"], 24)
        self.require(not (field(moved, 14, 2) and pll_on), "the voltage scale needs the PLL off")
        self.require(field(moved & value, 16, 2) != 3, "over-drive must be ready before its switch")
        self.registers["CR"] = value
        self.chip.clocks.changed()

    def read_csr(self) -> int:
        return field(self.chip.clocks.registers["CR"], 24) << 14 | self.registers["CR"] & bits(
            16, 17
        )


class ClocksF(ClockTree):
    REGISTERS: ClassVar = {
        "CR": Register(0x00, 0x83, bits(range(18), 24, 25)),
        "PLLCFGR": Register(0x04, 0x2400_3010, bits(range(15), 16, 17, 22, range(24, 31))),
        "CFGR": Register(0x08, 0, bits(range(8), range(10, 16))),
        "CIR": Register(0x0C, 0, 0),
        **gate_registers({"AHB1": 0x30, "AHB2": 0x34, "APB1": 0x40, "APB2": 0x44}, 0x20, 0x20),
        "BDCR": Register(0x70, 0, bits(15)),
        "CSR": Register(0x74),
    }
    FLAGS, CLEAR_FLAGS = "CSR", 1 << 24
    CAUSES: ClassVar = {
        "power": bits(25, 26, 27),
        "software": bits(26, 28),
        "watchdog": bits(26, 29),
    }

    def write_pllcfgr(self, value: int) -> None:
        self.require(not field(self.registers["CR"], 24), "PLLCFGR was written with the PLL on")
        self.registers["PLLCFGR"] = value

    def _vco_hz(self) -> float:
        control, pll = self.registers["CR"], self.registers["PLLCFGR"]
        source = self.chip.crystal_hz * field(control, 16) if field(pll, 22) else _HSI_HZ
        if not field(control, 24) or not source:
            return 0
        self.require(field(pll, 0, 6) >= 2 and field(pll, 24, 4) >= 2, "PLLM or PLLQ is below 2")
        reference = source / field(pll, 0, 6)
        self.within("the PLL's input", reference, 0.95, 2.1)
        vco = reference * field(pll, 6, 9)
        self.within("the PLL's oscillator", vco, 192 if self.chip.family == "f2" else 100, 432)
        return vco

    def settle(self) -> float:
        registers = self.registers
        control, config = registers["CR"], registers["CFGR"]
        sources = (
            _HSI_HZ * field(control, 0),
            self.chip.crystal_hz * field(control, 16),
            self._vco_hz() / (2 + 2 * field(registers["PLLCFGR"], 16, 2)),
            0,
        )
        ready = bool(sources[0]) << 1 | bool(sources[1]) << 17 | bool(sources[2]) << 25
        registers["CR"] = control & ~bits(1, 17, 25) | ready
        registers["CFGR"] = config & ~bits(2, 3) | field(config, 0, 2) << 2
        core = sources[field(config, 0, 2)] / ahb_divider(field(config, 4, 4))
        self.require(core, "the core's clock source is not running")
        self.bus_hz = {
            "AHB1": core,
            "APB1": core / apb_divider(field(config, 10, 3)),
            "APB2": core / apb_divider(field(config, 13, 3)),
        }
        self._check_limits(core)
        return core

    def _check_limits(self, core: float) -> None:
        power = self.chip.peripherals["PWR"].registers["CR"]
        limits = _LIMITS[self.chip.family, field(power, 16, 2) == 3]
        self.within("the core's clock", core, 0, limits.core[max(field(power, 14, 2) - 1, 0)])
        self.within("APB1", self.bus_hz["APB1"], 0, limits.apb1)
        self.within("APB2", self.bus_hz["APB2"], 0, 2 * limits.apb1)
        wait_states = field(self.chip.peripherals["FLASH"].registers["ACR"], 0, 4)
        self.within(f"flash with {wait_states} wait states", core, 0, 30 * (wait_states + 1))

    def kernel_hz(self, peripheral: Peripheral) -> float:
        if peripheral.name == "OTG_FS":
            return self._vco_hz() / field(self.registers["PLLCFGR"], 24, 4)
        return self.bus_clock(peripheral)

    def hand_over(self, bootloader: str) -> None:
        seven = self.chip.family == "f7"
        self.chip.peripherals["FLASH"].registers["ACR"] = 7 if seven else 0x605
        self.chip.peripherals["PWR"].registers["CR"] |= bits(16, 17) * seven
        if bootloader == "ardupilot":
            self.forbid_in_sleep("APB1", "APB2")
        if bootloader == "ardupilot" and self.chip.crystal_hz:
            n, q = (432, 9) if seven else (336, 7)
            m = round(self.chip.crystal_hz / MHZ)
            self.registers["PLLCFGR"] = 0x2040_0000 | m | n << 6 | q << 24
            self.registers["CR"] |= bits(16, 24)
            self.registers["CFGR"] = 2 | 5 << 10 | 4 << 13
        self.changed()


class ClocksF7(ClocksF):
    REGISTERS: ClassVar = ClocksF.REGISTERS | {"DCKCFGR2": Register(0x90, 0, 0)}
