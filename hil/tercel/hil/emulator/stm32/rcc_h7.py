"""Clocks and power of the H743 (RM0433), within the limits that every silicon revision meets."""

from typing import ClassVar

from tercel.hil.emulator.peripheral import Peripheral, Register, bits, field
from tercel.hil.emulator.stm32.rcc import MHZ, ClockTree, ahb_divider, apb_divider, gate_registers

# By voltage scale 3, 2 and 1: the core's limit, and the AHB clock that each wait state allows.
_CORE_MHZ = (200, 300, 400)
_MHZ_PER_WAIT_STATE = (45, 55, 70)
_P, _Q = 0, 1
_LDO = 2


class PowerH7(Peripheral):
    REGISTERS: ClassVar = {
        "CR1": Register(0x00, 0xF000_C000, bits(range(4, 9), 14, 15, range(28, 32))),
        "CSR1": Register(0x04),
        "CR3": Register(0x0C, 0x6, bits(0, 1, 2, 24, 26)),
        "D3CR": Register(0x18, 0x4000, bits(13, 14, 15)),
    }
    _DETECTED_VOLTS = (1.95, 2.1, 2.25, 2.4, 2.55, 2.7, 2.85)
    supply_chosen = False
    supply_volts = 3.3

    @property
    def backup_writable(self) -> bool:
        return bool(field(self.registers["CR1"], 8))

    def lose_power(self) -> None:
        self.supply_chosen = False

    def write_cr3(self, value: int) -> None:
        self.require(field(value, 0, 3) == _LDO, "the core would lose its supply, which is the LDO")
        self.registers["CR3"] = value | field(value, 24) << 26
        self.supply_chosen = True

    def read_csr1(self) -> int:
        control = self.registers["CR1"]
        low = field(control, 4) and self.supply_volts < self._DETECTED_VOLTS[field(control, 5, 3)]
        return self.read_d3cr() | low << 4

    def read_d3cr(self) -> int:
        return self.registers["D3CR"] | self.supply_chosen << 13

    def changed(self) -> None:
        self.chip.clocks.changed()


class ClocksH7(ClockTree):
    REGISTERS: ClassVar = {
        "CR": Register(0x00, 0x25, bits(0, range(2, 6), range(14, 18), range(24, 30))),
        "CFGR": Register(0x10, 0, bits(range(6))),
        "D1CFGR": Register(0x18, 0, bits(range(7), range(8, 12))),
        "D2CFGR": Register(0x1C, 0, bits(range(4, 7), range(8, 11))),
        "D3CFGR": Register(0x20, 0, bits(range(4, 7))),
        "PLLCKSELR": Register(0x28, 0x0202_0200),
        "PLLCFGR": Register(0x2C, 0x01FF_0000, bits(2, 3, 10, 11, range(16, 25))),
        "PLL1DIVR": Register(0x30, 0x0101_0280),
        "PLL3DIVR": Register(0x40, 0x0101_0280),
        "D1CCIPR": Register(0x4C, 0, 0),
        "D2CCIP1R": Register(0x50, 0, 0),
        "D2CCIP2R": Register(0x54, 0, bits(20, 21)),
        "D3CCIPR": Register(0x58, 0, bits(16, 17)),
        "CIER": Register(0x60, 0, 0),
        "BDCR": Register(0x70, 0, bits(15)),
        "RSR": Register(0xD0),
        **gate_registers(
            {"AHB1": 0xD8, "AHB4": 0xE0, "APB1L": 0xE8, "APB2": 0xF0, "APB4": 0xF4}, 0x58, 0x28
        ),
    }
    FLAGS, CLEAR_FLAGS = "RSR", 1 << 16
    CAUSES: ClassVar = {
        "power": bits(17, range(19, 24)),
        "software": bits(17, 22, 24),
        "watchdog": bits(17, 22, 26),
    }

    def reset(self) -> None:
        super().reset()
        self._locked: dict[int, tuple[int, ...]] = {}

    def _hsi_hz(self) -> float:
        control = self.registers["CR"]
        return (64 * MHZ >> field(control, 3, 2)) * field(control, 0)

    def _hse_hz(self) -> float:
        return self.chip.crystal_hz * field(self.registers["CR"], 16)

    def _vco_hz(self, pll: int) -> float:
        registers = self.registers
        selection, dividers = registers["PLLCKSELR"], registers[f"PLL{pll}DIVR"]
        source = (self._hsi_hz(), 0, self._hse_hz(), 0)[field(selection, 0, 2)]
        m = field(selection, 8 * pll - 4, 6)
        if not (field(registers["CR"], 22 + 2 * pll) and source and m):
            self._locked.pop(pll, None)
            return 0
        settings = (selection, registers["PLLCFGR"], dividers)
        self.require(
            self._locked.setdefault(pll, settings) == settings, f"PLL{pll} changed while on"
        )
        lowest = 1 << field(registers["PLLCFGR"], 4 * pll - 2, 2)
        self.within(f"PLL{pll}'s input", source / m, max(lowest, 2), 2 * lowest)
        vco = source / m * (field(dividers, 0, 9) + 1)
        self.within(f"PLL{pll}'s oscillator", vco, 192, 836)
        return vco

    def _pll_hz(self, pll: int, output: int) -> float:
        divider = field(self.registers[f"PLL{pll}DIVR"], 9 + 7 * output, 7) + 1
        self.require(
            (pll, output) != (1, _P) or divider % 2 == 0, "DIVP1 must divide by an even number"
        )
        return self._vco_hz(pll) / divider * field(self.registers["PLLCFGR"], 13 + 3 * pll + output)

    def settle(self) -> float:
        registers = self.registers
        running = {2: self._hsi_hz(), 17: self._hse_hz(), 25: self._vco_hz(1), 29: self._vco_hz(3)}
        registers["CR"] &= ~bits(*running)
        registers["CR"] |= bits(*(bit for bit, hz in running.items() if hz))
        switch = field(registers["CFGR"], 0, 2)
        registers["CFGR"] = switch | switch << 3
        source = (self._hsi_hz(), 0, self._hse_hz(), self._pll_hz(1, _P))[switch]
        self.require(source, "the core's clock source is not running")
        core = source / ahb_divider(field(registers["D1CFGR"], 8, 4))
        ahb = core / ahb_divider(field(registers["D1CFGR"], 0, 4))
        self.bus_hz = {
            "AHB1": ahb,
            "APB1L": ahb / apb_divider(field(registers["D2CFGR"], 4, 3)),
            "APB2": ahb / apb_divider(field(registers["D2CFGR"], 8, 3)),
            "APB3": ahb / apb_divider(field(registers["D1CFGR"], 4, 3)),
            "APB4": ahb / apb_divider(field(registers["D3CFGR"], 4, 3)),
        }
        self._check_limits(core)
        return core

    def _check_limits(self, core: float) -> None:
        scale = max(field(self.chip.peripherals["PWR"].registers["D3CR"], 14, 2) - 1, 0)
        self.within("the core's clock", core, 0, _CORE_MHZ[scale])
        for bus, hz in self.bus_hz.items():
            # The reset state, with 64 MHz on every bus, is allowed at any voltage.
            self.within(bus, hz, 0, max(_CORE_MHZ[scale] / (2 if bus == "AHB1" else 4), 64))
        wait_states = field(self.chip.peripherals["FLASH"].registers["ACR"], 0, 4)
        most = _MHZ_PER_WAIT_STATE[scale] * (wait_states + 1)
        self.within(f"flash with {wait_states} wait states", self.bus_hz["AHB1"], 0, most)

    def kernel_hz(self, peripheral: Peripheral) -> float:
        registers = self.registers
        if peripheral.name == "OTG_FS":
            self.require(not field(registers["AHB1LPENR"], 28), "the ULPI clock stops USB in sleep")
            powered = field(self.chip.peripherals["PWR"].registers["CR3"], 26)
            self.require(powered, "USB's supply is not enabled")
            sources = (0, self._pll_hz(1, _Q), self._pll_hz(3, _Q), 0)
            return sources[field(registers["D2CCIP2R"], 20, 2)]
        if peripheral.name == "SPI1":
            return self._pll_hz(1, _Q)
        if peripheral.name == "ADC1":
            return self._hsi_hz() if field(registers["D3CCIPR"], 16, 2) == 2 else 0
        return self.bus_clock(peripheral)

    def hand_over(self, bootloader: str) -> None:
        """PX4's stops the PLLs but keeps their settings, the dividers and the voltage."""
        power = self.chip.find("PWR", PowerH7)
        power.write_cr3(_LDO)
        power.registers["D3CR"] = 0xC000
        self.chip.peripherals["FLASH"].registers["ACR"] = 0x22
        self.registers.update(
            D1CFGR=0x48, D2CFGR=0x440, D3CFGR=0x40, D2CCIP1R=1 << 12, D2CCIP2R=3 << 20
        )
        self.registers.update(PLLCKSELR=0x0040_0022, PLLCFGR=0x01FF_0008, PLL1DIVR=0x0107_0263)
        if bootloader == "ardupilot":
            self.forbid_in_sleep("APB1L", "APB2")
        if bootloader == "ardupilot" and self.chip.crystal_hz:
            self.registers["CR"] |= bits(16, 24)
            self.registers["CFGR"] = 3
        self.changed()
