"""The IO coprocessor, after the sources of PX4's and ArduPilot's firmware for it."""

import math
import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar, NoReturn

from tercel.hil.emulator.attached.crsf import crc8
from tercel.hil.emulator.attached.part import Clock
from tercel.hil.emulator.errors import ChipError
from tercel.hil.emulator.line import Line

BAUD = 1_500_000
OUTPUTS = 8
CONFIG, STATUS, RC, SETUP, DIRECT, FAILSAFE, DISARMED = 0, 1, 4, 50, 54, 55, 109
_WRITE, _ERROR = 0x40, 0x80
_REBOOT, _REBOOT_MAGIC = 10, 14662
_MAGIC = 22027
_REBOOT_DELAY, _BOOT_SECONDS = 0.1, 0.2


@lru_cache(maxsize=64)
def _frame(code: int, page: int, offset: int, values: tuple[int, ...] = ()) -> bytes:
    frame = bytearray(
        struct.pack(f"<4B{len(values)}H", code | len(values), 0, page, offset, *values)
    )
    frame[1] = crc8(0x07, bytes(frame))
    return bytes(frame)


class Io:
    """What the firmwares share. A subclass is one of them."""

    MOST_REGISTERS: ClassVar[int]
    TIMEOUT: ClassVar[float]
    """Without new widths, in s."""

    def __init__(self, line: Line, clock: Clock) -> None:
        self._line, self._clock = line, clock
        self.present = True
        self.channels: Sequence[int] | None = None
        """From a receiver on the RC connector, in us; None without one."""
        self.receiver_failsafe = False
        """The receiver repeats its channels, but says that the transmitter is lost."""
        self.reboots = 0
        line.on_receive = self._receive
        self.restart()

    def restart(self) -> None:
        """As after power-up, or a brown-out."""
        self._ready_at = self._clock() + _BOOT_SECONDS
        self.safety_off, self.arming = False, 0
        self.direct, self.failsafe = [0] * OUTPUTS, [0] * OUTPUTS
        self.rates = [50] * OUTPUTS
        """Each output's pulses per second."""
        self._fast_rate, self._fast_outputs = 200, 0
        self._fed_at, self._reboot_at = -math.inf, math.inf
        self._mixes = self._initialised = False

    def leave_as_in_a_plane(self) -> None:
        """With a mixer that passes the sticks to the outputs whenever no widths arrive."""
        self._mixes = self._initialised = self.safety_off = True
        self.arming = 1

    def widths(self) -> list[int]:
        """On MAIN 1 to 8, in us; 0 is no pulses."""
        self._reboot_if_due()
        if self._mixes and self.safety_off and self.channels and not self._fed:
            return list(self.channels[:OUTPUTS])
        return self._widths()

    def _widths(self) -> list[int]:
        raise NotImplementedError

    def _reboot_if_due(self) -> None:
        if self._clock() >= (due := self._reboot_at):
            self.restart()
            self._ready_at = due + _BOOT_SECONDS
            self.reboots += 1

    def _ask_for_reboot(self, value: int) -> bool:
        if value == _REBOOT_MAGIC and not self.safety_off:
            self._reboot_at = self._clock() + _REBOOT_DELAY
        return True

    def hold_safety_switch(self) -> None:
        """As when it has been held for a second."""
        raise NotImplementedError

    def _page(self, page: int) -> Sequence[int] | None:
        raise NotImplementedError

    def _write(self, page: int, offset: int, values: Sequence[int]) -> bool:
        raise NotImplementedError

    def _read(self, page: int, offset: int, count: int) -> Sequence[int] | None:
        registers = self._page(page)
        return registers[offset : offset + count] or None if registers else None

    def _acknowledgement(self, code: int, page: int, offset: int) -> bytes:
        return _frame(code, page, offset)

    @property
    def _fed(self) -> bool:
        return self._clock() - self._fed_at <= self.TIMEOUT

    def _refuse(self, reason: str) -> NoReturn:
        raise ChipError(f"{type(self).__name__}: {reason}")

    def _force_safety(self, off: bool, value: int) -> bool:
        self.safety_off = off if value == _MAGIC else self.safety_off
        return value == _MAGIC

    def _apply_rates(self) -> None:
        self.rates = [
            self._fast_rate if self._fast_outputs >> n & 1 else 50 for n in range(OUTPUTS)
        ]

    def _receive(self, octets: bytes) -> None:
        self._reboot_if_due()
        if not self.present or self._clock() < self._ready_at:
            return
        count, code, page, offset = octets[0] & 0x3F, octets[0] & 0xC0, *octets[2:4]
        if count > self.MOST_REGISTERS or len(octets) != 4 + 2 * count:
            self._refuse("a frame is too long, or was not sent in one piece")
        values = struct.unpack_from(f"<{count}H", octets, 4)
        if octets != _frame(code, page, offset, values):
            self._refuse("a frame has a wrong CRC")
        if code != _WRITE:
            found = self._read(page, offset, count)
            failed = found is None
        elif (page, offset, count) == (SETUP, _REBOOT, 1):
            found, failed = None, not self._ask_for_reboot(values[0])
        elif page == DIRECT:
            self.direct[offset : offset + count], self._fed_at = values, self._clock()
            found, failed = None, False
        else:
            found, failed = None, not self._write(page, offset, values)
        if found is None:
            self._line.write(self._acknowledgement(_ERROR * failed, page, offset))
        else:
            self._line.write(_frame(0, page, offset, tuple(found)))


class _Px4(Io):
    MOST_REGISTERS: ClassVar = 32
    TIMEOUT: ClassVar = 0.5
    PROTOCOL: ClassVar[int]
    SAFETY_OFF_BIT: ClassVar[int]
    INITIALISED_BIT: ClassVar[int]

    def restart(self) -> None:
        super().restart()
        self.disarmed = [0] * OUTPUTS

    def _flags(self) -> int:
        return self.safety_off << self.SAFETY_OFF_BIT | self._initialised << self.INITIALISED_BIT

    def _page(self, page: int) -> Sequence[int] | None:
        channels = list(self.channels or ())
        flags = 0x10 * bool(channels) | 0x02 * self.receiver_failsafe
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
        self._initialised |= page == DISARMED and self.PROTOCOL == 5
        return True

    def _set(self, register: int, value: int) -> bool:
        if register == 1:
            self.arming = value
        elif register == 2:
            self._fast_outputs = value
            self._apply_rates()
        elif register == 4:
            self._apply_rates()  # with the old rate, as the firmware does
            self._fast_rate = min(value, 400)
        elif register in (12, 14):
            return self._force_safety(register == 12, value)
        else:
            self._refuse(f"set-up register {register} is not modelled")
        return True

    def hold_safety_switch(self) -> None:
        self.safety_off |= bool(self.arming & 1)


class Px4V112(_Px4):
    """PX4 1.10 to 1.12."""

    PROTOCOL: ClassVar = 4
    SAFETY_OFF_BIT: ClassVar = 12
    INITIALISED_BIT: ClassVar = 10
    _NO_RC_HANDLING: ClassVar = 1 << 7

    def _set(self, register: int, value: int) -> bool:
        self._initialised |= register == 1 and bool(value & self._NO_RC_HANDLING)
        return super()._set(register, value)

    def _when_unfed(self) -> list[int]:
        return self.disarmed

    def _widths(self) -> list[int]:
        locked_down = self.arming & self._NO_RC_HANDLING << 1
        always = self.arming & self._NO_RC_HANDLING >> 1 and self._initialised and self._fed
        if self._initialised and self.safety_off and self._fed_at > 0 and not locked_down:
            return list(self.direct if self._fed else self._when_unfed())
        return list(self.disarmed) if locked_down or always else [0] * OUTPUTS


class Px4V19(Px4V112):
    """PX4 up to 1.9."""

    _NO_RC_HANDLING: ClassVar = 1 << 6

    def _when_unfed(self) -> list[int]:
        return self.failsafe


class Px4V113(_Px4):
    PROTOCOL: ClassVar = 5
    SAFETY_OFF_BIT: ClassVar = 10
    INITIALISED_BIT: ClassVar = 8
    _GROUPS: ClassVar = {19: (0, 1), 20: (2, 3), 21: (4, 5, 6, 7)}

    def _set(self, register: int, value: int) -> bool:
        if register == 1 and value & ~0b11:
            self._refuse("only the first two arming bits are modelled")
        for output in self._GROUPS.get(register, ()):
            self.rates[output] = min(value, 400)
        return register in self._GROUPS or (register != 15 and super()._set(register, value))

    def _widths(self) -> list[int]:
        if not self._initialised:
            return [0] * OUTPUTS
        return list(self.direct if self._fed and self.safety_off else self.disarmed)


class Px4V114(Px4V113):
    """From PX4 1.14 on. The safety switch only reports a press: it no longer holds the outputs."""

    def restart(self) -> None:
        super().restart()
        self._pressed = False

    def _flags(self) -> int:
        return super()._flags() | self._pressed << 14

    def _set(self, register: int, value: int) -> bool:
        if register == 14:
            self._pressed = False
        elif register == 15:
            self.safety_off = bool(value)
        else:
            return register != 12 and super()._set(register, value)
        return True

    def _ask_for_reboot(self, value: int) -> bool:
        self.safety_off &= value != _REBOOT_MAGIC
        return super()._ask_for_reboot(value)

    def hold_safety_switch(self) -> None:
        self._pressed = True

    def _widths(self) -> list[int]:
        if not self._initialised:
            return [0] * OUTPUTS
        pairs = zip(self.direct, self.disarmed, strict=True)
        return [width if self._fed or not width else rest for width, rest in pairs]


class ArduPilot(Io):
    MOST_REGISTERS: ClassVar = 22
    TIMEOUT: ClassVar = 0.2
    _STATUS_LAYOUT: ClassVar = "<32xB11x"
    _RC_LAYOUT: ClassVar = "<BB2x16H2x"
    _STARTS_ENABLED: ClassVar = 0

    def restart(self) -> None:
        super().restart()
        self._outputs, self._protocols = self._STARTS_ENABLED, self._STARTS_ENABLED

    def _page(self, page: int) -> Sequence[int] | None:
        channels = list(self.channels or ()) if self._protocols & 1 else []
        flags = 2 * bool(channels) | self.receiver_failsafe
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
        return _frame(code, 0, 0)

    def _ask_for_reboot(self, value: int) -> bool:
        return value == _REBOOT_MAGIC and not self.safety_off and super()._ask_for_reboot(value)

    def _write(self, page: int, offset: int, values: Sequence[int]) -> bool:
        if page == FAILSAFE:
            self.failsafe = list(values[:OUTPUTS]) if len(values) == 16 else self.failsafe
            return len(values) == 16
        if page != SETUP or offset not in (1, 2, 4, 12, 14, 23, 27):
            self._refuse(f"register {offset} of page {page} is not modelled")
        value = values[0]  # it takes one setting from a frame, whatever the count
        if offset in (12, 14):
            return self._force_safety(offset == 12, value)
        if offset == 1:
            self.arming = value
        elif offset == 2:
            self._fast_outputs = value
        elif offset == 4:
            self._fast_rate = value
        elif offset == 27:
            self._outputs = value
        elif len(values) == 2:
            self._protocols = value
        self._apply_rates()
        return True

    def hold_safety_switch(self) -> None:
        if not self.arming & 1 << (11 if self.safety_off else 12):
            self.safety_off = not self.safety_off

    def _widths(self) -> list[int]:
        widths = self.direct if self._fed else self.failsafe
        return [
            w if self.safety_off and self._outputs >> n & 1 else 0 for n, w in enumerate(widths)
        ]


class OldArduPilot(ArduPilot):
    """Before its status page grew."""

    _STATUS_LAYOUT: ClassVar = "<20xB7x"
    _STARTS_ENABLED: ClassVar = 0xFF


FIRMWARES: dict[str, type[Io]] = {
    "px4-1.9": Px4V19,
    "px4-1.12": Px4V112,
    "px4-1.13": Px4V113,
    "px4-1.14": Px4V114,
    "ardupilot-old": OldArduPilot,
    "ardupilot": ArduPilot,
}
