"""Clocks and power of the H743 (RM0433), within the limits that every silicon revision meets."""

from typing import ClassVar, NamedTuple

from tercel.hil.emulator.peripheral import Field, Peripheral, Register, bits
from tercel.hil.emulator.stm32.rcc import (
    MHZ,
    ClockTree,
    ahb_divider,
    apb_divider,
    gate_registers,
    with_ready_flags,
)

# By voltage scale 3, 2 and 1: the core's limit, and the AHB clock that each wait state allows.
_CORE_MHZ = (200, 300, 400)
_MHZ_PER_WAIT_STATE = (45, 55, 70)

# PWR
_CR1_PVDE = bits(4)
_CR1_PLS = Field(5, 3)
_CR1_DBP = bits(8)
_CSR1_PVDO = bits(4)
_CR3_SUPPLY = Field(0, 3)
_LDO = 2
_CR3_USB33DEN = bits(24)
_CR3_USB33RDY = bits(26)
_D3CR_VOSRDY = bits(13)
_D3CR_VOS = Field(14, 2)

# RCC
_CR_HSION = bits(0)
_CR_HSIRDY = bits(2)
_CR_HSIDIV = Field(3, 2)
_CR_HSEON = bits(16)
_CR_HSERDY = bits(17)
_CFGR_SW = Field(0, 2)
_CFGR_SWS = Field(3, 3)
_D1CFGR_HPRE = Field(0, 4)
_D1CFGR_CPRE = Field(8, 4)
_PPRE = Field(4, 3)  # APB3 in D1CFGR, APB1 in D2CFGR, and APB4 in D3CFGR.
_D2CFGR_PPRE2 = Field(8, 3)
_PLLCKSELR_SRC = Field(0, 2)
_DIVN = Field(0, 9)
_DIVIDERS = {"P": Field(9, 7), "Q": Field(16, 7)}
_D2CCIP2R_USBSEL = Field(20, 2)
_D3CCIPR_ADCSEL = Field(16, 2)
_ADC_FROM_HSI = 2
_AHB1LPENR_ULPI = bits(28)


class _Pll(NamedTuple):
    """Where one PLL has its bits in CR, PLLCKSELR and PLLCFGR."""

    on: int
    ready: int
    m: Field
    input_range: Field
    output_enables: dict[str, int]


_PLLS = {
    1: _Pll(bits(24), bits(25), Field(4, 6), Field(2, 2), {"P": bits(16), "Q": bits(17)}),
    2: _Pll(bits(26), bits(27), Field(12, 6), Field(6, 2), {"P": bits(19), "Q": bits(20)}),
    3: _Pll(bits(28), bits(29), Field(20, 6), Field(10, 2), {"P": bits(22), "Q": bits(23)}),
}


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
        return bool(self.registers["CR1"] & _CR1_DBP)

    def lose_power(self) -> None:
        self.supply_chosen = False

    def write_cr3(self, value: int) -> None:
        self.require(
            _CR3_SUPPLY.of(value) == _LDO, "the core would lose its supply, which is the LDO"
        )
        if value & _CR3_USB33DEN:
            value |= _CR3_USB33RDY
        self.registers["CR3"] = value
        self.supply_chosen = True

    def read_csr1(self) -> int:
        control = self.registers["CR1"]
        status = self.read_d3cr()
        if control & _CR1_PVDE and self.supply_volts < self._DETECTED_VOLTS[_CR1_PLS.of(control)]:
            status |= _CSR1_PVDO
        return status

    def read_d3cr(self) -> int:
        return self.registers["D3CR"] | (_D3CR_VOSRDY if self.supply_chosen else 0)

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
        "PLL2DIVR": Register(0x38, 0x0101_0280),
        "PLL3DIVR": Register(0x40, 0x0101_0280),
        "D1CCIPR": Register(0x4C, 0, 0),
        "D2CCIP1R": Register(0x50, 0, 0),
        "D2CCIP2R": Register(0x54, 0, bits(20, 21)),
        "D3CCIPR": Register(0x58, 0, bits(16, 17)),
        "CIER": Register(0x60, 0, 0),
        "BDCR": Register(0x70, 0, bits(15)),
        "RSR": Register(0xD0),
        **gate_registers(
            {"AHB1": 0xD8, "AHB2": 0xDC, "AHB4": 0xE0, "APB1L": 0xE8, "APB2": 0xF0, "APB4": 0xF4},
            0x58,
            0x28,
        ),
    }
    FLAGS = "RSR"
    CLEAR_FLAGS = 1 << 16
    CAUSES: ClassVar = {
        "power": bits(17, range(19, 24)),
        "software": bits(17, 22, 24),
        "watchdog": bits(17, 22, 26),
    }

    def reset(self) -> None:
        super().reset()
        self._locked: dict[int, tuple[int, ...]] = {}
        """The settings with which each running PLL was started."""

    def _hsi_hz(self) -> float:
        control = self.registers["CR"]
        return (64 * MHZ) >> _CR_HSIDIV.of(control) if control & _CR_HSION else 0

    def _hse_hz(self) -> float:
        return self.chip.crystal_hz if self.registers["CR"] & _CR_HSEON else 0

    def _vco_hz(self, pll: int) -> float:
        registers = self.registers
        selection = registers["PLLCKSELR"]
        dividers = registers[f"PLL{pll}DIVR"]
        source = (self._hsi_hz(), 0, self._hse_hz(), 0)[_PLLCKSELR_SRC.of(selection)]
        m = _PLLS[pll].m.of(selection)
        if not (registers["CR"] & _PLLS[pll].on and source and m):
            self._locked.pop(pll, None)
            return 0
        settings = (selection, registers["PLLCFGR"], dividers)
        self.require(
            self._locked.setdefault(pll, settings) == settings, f"PLL{pll} changed while on"
        )
        lowest = 1 << _PLLS[pll].input_range.of(registers["PLLCFGR"])
        self.within(f"PLL{pll}'s input", source / m, max(lowest, 2), 2 * lowest)
        vco = source / m * (_DIVN.of(dividers) + 1)
        self.within(f"PLL{pll}'s oscillator", vco, 192, 836)
        return vco

    def _pll_hz(self, pll: int, output: str) -> float:
        divider = _DIVIDERS[output].of(self.registers[f"PLL{pll}DIVR"]) + 1
        self.require(
            pll != 1 or output != "P" or divider % 2 == 0, "DIVP1 must divide by an even number"
        )
        hz = self._vco_hz(pll) / divider
        return hz if self.registers["PLLCFGR"] & _PLLS[pll].output_enables[output] else 0

    def settle(self) -> float:
        registers = self.registers
        running = {_CR_HSIRDY: self._hsi_hz(), _CR_HSERDY: self._hse_hz()}
        running |= {pll.ready: self._vco_hz(number) for number, pll in _PLLS.items()}
        registers["CR"] = with_ready_flags(registers["CR"], running)
        switch = _CFGR_SW.of(registers["CFGR"])
        registers["CFGR"] = switch | _CFGR_SWS.holding(switch)
        source = (self._hsi_hz(), 0, self._hse_hz(), self._pll_hz(1, "P"))[switch]
        self.require(source, "the core's clock source is not running")
        core = source / ahb_divider(_D1CFGR_CPRE.of(registers["D1CFGR"]))
        ahb = core / ahb_divider(_D1CFGR_HPRE.of(registers["D1CFGR"]))
        self.bus_hz = {
            "AHB1": ahb,
            "APB1L": ahb / apb_divider(_PPRE.of(registers["D2CFGR"])),
            "APB2": ahb / apb_divider(_D2CFGR_PPRE2.of(registers["D2CFGR"])),
            "APB3": ahb / apb_divider(_PPRE.of(registers["D1CFGR"])),
            "APB4": ahb / apb_divider(_PPRE.of(registers["D3CFGR"])),
        }
        self._check_limits(core)
        return core

    def _check_limits(self, core: float) -> None:
        scale = max(_D3CR_VOS.of(self.chip.peripherals["PWR"].registers["D3CR"]) - 1, 0)
        self.within("the core's clock", core, 0, _CORE_MHZ[scale])
        for bus, hz in self.bus_hz.items():
            # The reset state, with 64 MHz on every bus, is allowed at any voltage.
            self.within(bus, hz, 0, max(_CORE_MHZ[scale] / (2 if bus == "AHB1" else 4), 64))
        wait_states = self.wait_states
        limit_mhz = _MHZ_PER_WAIT_STATE[scale] * (wait_states + 1)
        self.within(f"flash with {wait_states} wait states", self.bus_hz["AHB1"], 0, limit_mhz)

    def kernel_hz(self, peripheral: Peripheral) -> float:
        registers = self.registers
        if peripheral.name == "OTG_FS":
            self.require(
                not registers["AHB1LPENR"] & _AHB1LPENR_ULPI, "the ULPI clock stops USB in sleep"
            )
            powered = self.chip.peripherals["PWR"].registers["CR3"] & _CR3_USB33RDY
            self.require(powered, "USB's supply is not enabled")
            sources = (0, self._pll_hz(1, "Q"), self._pll_hz(3, "Q"), 0)
            return sources[_D2CCIP2R_USBSEL.of(registers["D2CCIP2R"])]
        if peripheral.name in ("SPI1", "SDMMC2"):
            return self._pll_hz(1, "Q")
        if peripheral.name == "ADC1":
            return (
                self._hsi_hz() if _D3CCIPR_ADCSEL.of(registers["D3CCIPR"]) == _ADC_FROM_HSI else 0
            )
        return self.bus_clock(peripheral)
