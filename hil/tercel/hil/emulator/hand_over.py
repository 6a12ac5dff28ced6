"""The state in which a bootloader leaves the chip when it jumps to the image."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from unicorn import arm_const

from tercel.hil.emulator.chip import Chip
from tercel.hil.emulator.stm32.rcc_h7 import PowerH7

CORE_REGISTERS = {
    name: getattr(arm_const, f"UC_ARM_REG_{name}")
    for name in ("PSP", "PRIMASK", "FAULTMASK", "BASEPRI", "CONTROL")
}


@dataclass(frozen=True)
class HandOver:
    """What differs from the state after a reset."""

    core: dict[str, int]
    interrupts: list[int]
    """Those that are still enabled."""
    registers: dict[str, dict[str, int]]
    """By peripheral and name."""

    def apply(self, chip: Chip) -> None:
        for name, values in self.registers.items():
            chip.peripherals[name].registers.update(values)
        if not chip.crystal_hz:  # The crystal cannot have been driving the core, then.
            chip.clocks.registers.update({n: chip.clocks.layout[n].initial for n in ("CR", "CFGR")})
        power = chip.peripherals["PWR"]
        if isinstance(power, PowerH7):
            power.supply_chosen = True
        for name, value in self.core.items():
            chip.processor.engine.reg_write(CORE_REGISTERS[name], value)
        chip.system.enabled.update(self.interrupts)
        if chip.processor.masked():  # Any of them may have come since they were masked.
            chip.system.interrupts.update(self.interrupts)
        chip.clocks.changed()
        chip.pins.changed()


@cache
def stock_hand_overs(family: str) -> dict[str, HandOver]:
    """By the bootloader's name, on the Pixhawk with that family's chip."""
    table = tomllib.loads(Path(__file__).with_name("hand_overs.toml").read_text("utf-8"))
    return {name: HandOver(**state) for name, state in table[family].items()}
