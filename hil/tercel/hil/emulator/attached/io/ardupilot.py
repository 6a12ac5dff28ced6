"""ArduPilot's firmware for the IO coprocessor."""

import struct
from collections.abc import Sequence
from typing import ClassVar

from tercel.hil.emulator.attached.io.protocol import (
    ARMING,
    CONFIG,
    FAILSAFE,
    FORCE_SAFETY_OFF,
    FORCE_SAFETY_ON,
    OUTPUTS,
    PWM_ALTRATE,
    PWM_RATES,
    RC,
    REBOOT_MAGIC,
    SETUP,
    STATUS,
    Io,
    frame,
)


class ArduPilot(Io):
    MAX_REGISTERS: ClassVar = 22
    TIMEOUT: ClassVar = 0.2
    _STATUS_LAYOUT: ClassVar = "<32xB11x"
    _RC_LAYOUT: ClassVar = "<BB2x16H2x"
    _STARTS_ENABLED: ClassVar = 0
    _RC_FAILSAFE = 1 << 0
    _RC_OK = 1 << 1
    _RC_PROTOCOLS = 23
    _CHANNEL_MASK = 27
    _SAFETY_DISABLE_ON = 1 << 11
    _SAFETY_DISABLE_OFF = 1 << 12

    def restart(self) -> None:
        super().restart()
        self._outputs = self._STARTS_ENABLED
        self._protocols = self._STARTS_ENABLED

    def _page(self, page: int) -> Sequence[int] | None:
        channels = list(self.channels or ()) if self._protocols & 1 else []
        flags = self._RC_OK if channels else 0
        if self.receiver_failsafe:
            flags |= self._RC_FAILSAFE
        if page == STATUS:
            packed = struct.pack(self._STATUS_LAYOUT, self.safety_off)
        elif page == RC:
            packed = struct.pack(self._RC_LAYOUT, len(channels), flags, *(channels + [0] * 16)[:16])
        else:
            return {CONFIG: [4, 10], SETUP: [0, self.arming]}.get(page)
        return memoryview(packed).cast("H").tolist()

    def _read(self, page: int, offset: int, count: int) -> Sequence[int] | None:
        found = super()._read(page, offset, count)
        return found if found and len(found) == count else None

    def _acknowledgement(self, code: int, page: int, offset: int) -> bytes:
        return frame(code, 0, 0)

    def _ask_for_reboot(self, value: int) -> bool:
        return value == REBOOT_MAGIC and not self.safety_off and super()._ask_for_reboot(value)

    def _write(self, page: int, offset: int, values: Sequence[int]) -> bool:
        if page == FAILSAFE:
            if len(values) != 16:
                return False
            self.failsafe = list(values[:OUTPUTS])
            return True
        if page != SETUP:
            self._refuse(f"register {offset} of page {page} is not modelled")
        value = values[0]  # It takes one setting from a frame, whatever the count.
        if offset in (FORCE_SAFETY_OFF, FORCE_SAFETY_ON):
            return self._force_safety(offset == FORCE_SAFETY_OFF, value)
        if offset == ARMING:
            self.arming = value
        elif offset == PWM_RATES:
            self._fast_outputs = value
        elif offset == PWM_ALTRATE:
            self._fast_rate = value
        elif offset == self._CHANNEL_MASK:
            self._outputs = value
        elif offset != self._RC_PROTOCOLS:
            self._refuse(f"register {offset} of page {page} is not modelled")
        elif len(values) == 2:  # This setting takes two registers.
            self._protocols = value
        self._apply_rates()
        return True

    def hold_safety_switch(self) -> None:
        disabled = self._SAFETY_DISABLE_ON if self.safety_off else self._SAFETY_DISABLE_OFF
        if not self.arming & disabled:
            self.safety_off = not self.safety_off

    def _widths(self) -> list[int]:
        widths = self.direct if self._widths_are_fresh else self.failsafe
        return [
            w if self.safety_off and self._outputs >> n & 1 else 0 for n, w in enumerate(widths)
        ]


class OldArduPilot(ArduPilot):
    """ArduPilot's firmware from before its status page grew."""

    _STATUS_LAYOUT: ClassVar = "<20xB7x"
    _STARTS_ENABLED: ClassVar = 0xFF
