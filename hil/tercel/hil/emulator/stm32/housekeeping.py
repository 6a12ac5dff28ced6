"""The watchdog, the backup registers and the chip's identity."""

import math
from typing import TYPE_CHECKING, Any, ClassVar

from tercel.hil.emulator.peripheral import Peripheral, Register

if TYPE_CHECKING:
    from tercel.hil.emulator.chip import Chip

_START = 0xCCCC
_UNLOCK = 0x5555
_FEED = 0xAAAA
_LSI_HZ = 32_000


class Watchdog(Peripheral):
    REGISTERS: ClassVar = {
        "KR": Register(0x00, 0, 0xFFFF),
        "PR": Register(0x04, 0, 0x7),
        "RLR": Register(0x08, 0xFFF, 0xFFF),
        "SR": Register(0x0C, 0, 0),
    }

    def reset(self) -> None:
        super().reset()
        self._unlocked = False
        self._running = False
        self._expiry = math.inf
        self._next_check = math.inf

    def changed(self) -> None:
        self.require(self._unlocked, "PR or RLR was written without the key")

    def write_kr(self, key: int) -> None:
        self._unlocked = key == _UNLOCK
        if key == _START:
            self._running = True
        if self._running and key in (_START, _FEED):
            prescaler = 4 << min(self.registers["PR"], 6)
            counts = (self.registers["RLR"] + 1) * prescaler
            self._expiry = self.chip.timeline.now + counts / _LSI_HZ
            if self._expiry < self._next_check:
                self._check_at_expiry()

    def _check_at_expiry(self) -> None:
        self._next_check = self._expiry
        self.chip.timeline.at(self._expiry, self._check)

    def _check(self) -> None:
        now = self.chip.timeline.now
        if now >= self._expiry:
            if self.chip.strict:
                raise self.chip.explained("The watchdog ran out")
            self.chip.request_reset("watchdog")
        elif now >= self._next_check:
            self._check_at_expiry()


class Backup(Peripheral):
    """The RTC's backup registers, which only a loss of power clears."""

    REGISTERS: ClassVar = {f"BKP{i}R": Register(0x50 + 4 * i) for i in range(20)}
    IN_BACKUP_DOMAIN = True

    def reset(self) -> None:
        pass

    def lose_power(self) -> None:
        super().reset()

    def changed(self) -> None:
        power: Any = self.chip.peripherals["PWR"]
        self.require(power.backup_writable, "a backup register was written without DBP")
        self.require(self.chip.clocks.registers["BDCR"], "the RTC is not enabled")


class Words(Peripheral):
    """A few plain words at one address, such as the chip's identity. A reset keeps them."""

    def __init__(self, chip: "Chip", name: str, base: int, *words: int) -> None:
        super().__init__(chip, name, base)
        self.registers = {f"WORD{i}": word for i, word in enumerate(words)}
        self.layout = {name: Register(4 * i) for i, name in enumerate(self.registers)}

    def reset(self) -> None:
        pass
