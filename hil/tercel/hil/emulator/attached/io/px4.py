"""The releases of PX4's firmware for the IO coprocessor, which differ in how they arm and fail."""

from collections.abc import Sequence
from typing import ClassVar

from tercel.hil.emulator.attached.io.protocol import (
    ARMING,
    CONFIG,
    DISARMED,
    FAILSAFE,
    FMU_ARMED,
    FORCE_SAFETY_OFF,
    FORCE_SAFETY_ON,
    IO_ARM_OK,
    MAX_RATE_HZ,
    OUTPUTS,
    PWM_ALTRATE,
    PWM_RATES,
    RC,
    REBOOT_MAGIC,
    SETUP,
    STATUS,
    Io,
)


class _Px4(Io):
    MAX_REGISTERS: ClassVar = 32
    TIMEOUT: ClassVar = 0.5
    PROTOCOL: ClassVar[int]
    SAFETY_OFF_BIT: ClassVar[int]
    INITIALISED_BIT: ClassVar[int]
    _RC_FAILSAFE = 1 << 1
    _RC_OK = 1 << 4

    def restart(self) -> None:
        super().restart()
        self.disarmed = [0] * OUTPUTS

    def _flags(self) -> int:
        return self.safety_off << self.SAFETY_OFF_BIT | self._initialised << self.INITIALISED_BIT

    def _page(self, page: int) -> Sequence[int] | None:
        channels = list(self.channels or ())
        flags = self._RC_OK if channels else 0
        if self.receiver_failsafe:
            flags |= self._RC_FAILSAFE
        return {
            CONFIG: [self.PROTOCOL, 2, 3, 64, 8, 8, 18, 2],
            STATUS: [0, 0, self._flags(), 0, 0, 0, 5000, 0],
            RC: [len(channels), flags, 0, 0, 0, 0, *channels, *[0] * (19 - len(channels))],
            SETUP: [0, self.arming],
        }.get(page)

    def _write(self, page: int, offset: int, values: Sequence[int]) -> bool:
        if page == SETUP:
            return all(self._set(offset + n, value) for n, value in enumerate(values))
        if page not in (FAILSAFE, DISARMED):
            self._refuse(f"page {page} is not modelled")
        for n, value in enumerate(values[: OUTPUTS - offset], offset):
            if page == DISARMED:
                self.disarmed[n] = value
            elif value:
                self.failsafe[n] = value
        if page == DISARMED and self.PROTOCOL == 5:
            self._initialised = True
        return True

    def _set(self, register: int, value: int) -> bool:
        if register == ARMING:
            self.arming = value
        elif register == PWM_RATES:
            self._fast_outputs = value
            self._apply_rates()
        elif register == PWM_ALTRATE:
            self._apply_rates()  # The firmware applies the old rate here, too.
            self._fast_rate = min(value, MAX_RATE_HZ)
        elif register in (FORCE_SAFETY_OFF, FORCE_SAFETY_ON):
            return self._force_safety(register == FORCE_SAFETY_OFF, value)
        else:
            self._refuse(f"set-up register {register} is not modelled")
        return True

    def hold_safety_switch(self) -> None:
        self.safety_off |= bool(self.arming & IO_ARM_OK)


class Px4V112(_Px4):
    """PX4 1.10 to 1.12."""

    PROTOCOL: ClassVar = 4
    SAFETY_OFF_BIT: ClassVar = 12
    INITIALISED_BIT: ClassVar = 10
    _ALWAYS_PWM: ClassVar = 1 << 6
    _NO_RC_HANDLING: ClassVar = 1 << 7
    _LOCKDOWN: ClassVar = 1 << 8

    def _set(self, register: int, value: int) -> bool:
        if register == ARMING and value & self._NO_RC_HANDLING:
            self._initialised = True
        return super()._set(register, value)

    def _after_timeout(self) -> list[int]:
        return self.disarmed

    def _widths(self) -> list[int]:
        locked_down = self.arming & self._LOCKDOWN
        always = self.arming & self._ALWAYS_PWM and self._initialised and self._widths_are_fresh
        if self._initialised and self.safety_off and self._widths_at > 0 and not locked_down:
            return list(self.direct if self._widths_are_fresh else self._after_timeout())
        return list(self.disarmed) if locked_down or always else [0] * OUTPUTS


class Px4V19(Px4V112):
    """PX4 up to 1.9."""

    _ALWAYS_PWM: ClassVar = 1 << 5
    _NO_RC_HANDLING: ClassVar = 1 << 6
    _LOCKDOWN: ClassVar = 1 << 7

    def _after_timeout(self) -> list[int]:
        return self.failsafe


class Px4V113(_Px4):
    PROTOCOL: ClassVar = 5
    SAFETY_OFF_BIT: ClassVar = 10
    INITIALISED_BIT: ClassVar = 8
    _GROUPS: ClassVar = {19: (0, 1), 20: (2, 3), 21: (4, 5, 6, 7)}
    """The registers that set a rate, each with its outputs."""
    _SAFETY_OFF = 15
    """A register that only PX4 1.14 and later accept."""

    def _set(self, register: int, value: int) -> bool:
        if register == ARMING and value & ~(IO_ARM_OK | FMU_ARMED):
            self._refuse("only the first two arming bits are modelled")
        if register in self._GROUPS:
            for output in self._GROUPS[register]:
                self.rates[output] = min(value, MAX_RATE_HZ)
            return True
        return register != self._SAFETY_OFF and super()._set(register, value)

    def _widths(self) -> list[int]:
        if not self._initialised:
            return [0] * OUTPUTS
        return list(self.direct if self._widths_are_fresh and self.safety_off else self.disarmed)


class Px4V114(Px4V113):
    """From PX4 1.14 on. The safety switch only reports a press: it no longer holds the outputs."""

    _BUTTON_EVENT_BIT = 14
    _BUTTON_ACK = 14
    """This register was FORCE_SAFETY_ON."""

    def restart(self) -> None:
        super().restart()
        self._pressed = False

    def _flags(self) -> int:
        return super()._flags() | self._pressed << self._BUTTON_EVENT_BIT

    def _set(self, register: int, value: int) -> bool:
        if register == self._BUTTON_ACK:
            self._pressed = False
        elif register == self._SAFETY_OFF:
            self.safety_off = bool(value)
        else:
            return register != FORCE_SAFETY_OFF and super()._set(register, value)
        return True

    def _ask_for_reboot(self, value: int) -> bool:
        if value == REBOOT_MAGIC:
            self.safety_off = False
        return super()._ask_for_reboot(value)

    def hold_safety_switch(self) -> None:
        self._pressed = True

    def _widths(self) -> list[int]:
        if not self._initialised:
            return [0] * OUTPUTS
        pairs = zip(self.direct, self.disarmed, strict=True)
        return [width if self._widths_are_fresh or not width else rest for width, rest in pairs]
