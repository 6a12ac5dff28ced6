"""Clocks and power of the F205, F427 and F765 (RM0033, RM0090, RM0410)."""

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

_HSI_HZ = 16 * MHZ
_MHZ_PER_WAIT_STATE = 30

# RCC_CR
_HSION = bits(0)
_HSIRDY = bits(1)
_HSEON = bits(16)
_HSERDY = bits(17)
_PLLON = bits(24)
_PLLRDY = bits(25)

# RCC_PLLCFGR
_PLLM = Field(0, 6)
_PLLN = Field(6, 9)
_PLLP = Field(16, 2)
_PLL_FROM_HSE = bits(22)
_PLLQ = Field(24, 4)

# RCC_CFGR
_SW = Field(0, 2)
_SWS = Field(2, 2)
_HPRE = Field(4, 4)
_PPRE1 = Field(10, 3)
_PPRE2 = Field(13, 3)

# PWR_CR and PWR_CSR
_DBP = bits(8)
_VOS = Field(14, 2)
_VOSRDY = bits(14)
_OVERDRIVE = bits(16, 17)


class _Limits(NamedTuple):
    """In MHz at 3.3 V. The core's go by voltage scale 3, 2 and 1."""

    core: tuple[int, int, int]
    apb1: int


# By family, and by whether over-drive is on.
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
        return bool(self.registers["CR"] & _DBP)

    def write_cr(self, value: int) -> None:
        moved = value ^ self.registers["CR"]
        pll_on = self.chip.clocks.registers["CR"] & _PLLON
        self.require(not (_VOS.of(moved) and pll_on), "the voltage scale needs the PLL off")
        self.require(
            moved & value & _OVERDRIVE != _OVERDRIVE, "over-drive must be ready before its switch"
        )
        self.registers["CR"] = value
        self.chip.clocks.changed()

    def read_csr(self) -> int:
        voltage_ready = _VOSRDY if self.chip.clocks.registers["CR"] & _PLLON else 0
        return voltage_ready | (self.registers["CR"] & _OVERDRIVE)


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
    FLAGS = "CSR"
    CLEAR_FLAGS = 1 << 24
    CAUSES: ClassVar = {
        "power": bits(25, 26, 27),
        "software": bits(26, 28),
        "watchdog": bits(26, 29),
    }

    def write_pllcfgr(self, value: int) -> None:
        self.require(not self.registers["CR"] & _PLLON, "PLLCFGR was written with the PLL on")
        self.registers["PLLCFGR"] = value

    def _hse_hz(self) -> float:
        return self.chip.crystal_hz if self.registers["CR"] & _HSEON else 0

    def _vco_hz(self) -> float:
        control = self.registers["CR"]
        pll = self.registers["PLLCFGR"]
        source = self._hse_hz() if pll & _PLL_FROM_HSE else _HSI_HZ
        if not control & _PLLON or not source:
            return 0
        self.require(_PLLM.of(pll) >= 2 and _PLLQ.of(pll) >= 2, "PLLM or PLLQ is below 2")
        reference = source / _PLLM.of(pll)
        self.within("the PLL's input", reference, 0.95, 2.1)
        vco = reference * _PLLN.of(pll)
        self.within("the PLL's oscillator", vco, 192 if self.chip.family == "f2" else 100, 432)
        return vco

    def settle(self) -> float:
        registers = self.registers
        control = registers["CR"]
        config = registers["CFGR"]
        hsi_hz = _HSI_HZ if control & _HSION else 0
        hse_hz = self._hse_hz()
        pll_hz = self._vco_hz() / (2 + 2 * _PLLP.of(registers["PLLCFGR"]))
        running = {_HSIRDY: hsi_hz, _HSERDY: hse_hz, _PLLRDY: pll_hz}
        registers["CR"] = with_ready_flags(control, running)
        switch = _SW.of(config)
        registers["CFGR"] = (config & ~_SWS.holding(3)) | _SWS.holding(switch)
        core = (hsi_hz, hse_hz, pll_hz, 0)[switch] / ahb_divider(_HPRE.of(config))
        self.require(core, "the core's clock source is not running")
        self.bus_hz = {
            "AHB1": core,
            "APB1": core / apb_divider(_PPRE1.of(config)),
            "APB2": core / apb_divider(_PPRE2.of(config)),
        }
        self._check_limits(core)
        return core

    def _check_limits(self, core: float) -> None:
        power = self.chip.peripherals["PWR"].registers["CR"]
        limits = _LIMITS[self.chip.family, power & _OVERDRIVE == _OVERDRIVE]
        self.within("the core's clock", core, 0, limits.core[max(_VOS.of(power) - 1, 0)])
        self.within("APB1", self.bus_hz["APB1"], 0, limits.apb1)
        self.within("APB2", self.bus_hz["APB2"], 0, 2 * limits.apb1)
        wait_states = self.wait_states
        self.within(
            f"flash with {wait_states} wait states",
            core,
            0,
            _MHZ_PER_WAIT_STATE * (wait_states + 1),
        )

    def kernel_hz(self, peripheral: Peripheral) -> float:
        if peripheral.name in ("OTG_FS", "SDMMC1"):
            return self._vco_hz() / _PLLQ.of(self.registers["PLLCFGR"])
        return self.bus_clock(peripheral)


class ClocksF7(ClocksF):
    REGISTERS: ClassVar = ClocksF.REGISTERS | {"DCKCFGR2": Register(0x90, 0, 0)}
