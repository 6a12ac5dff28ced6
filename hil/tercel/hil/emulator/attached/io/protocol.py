"""The serial protocol and the behaviour that every firmware of the IO coprocessor shares."""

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

# The pages of registers.
CONFIG = 0
STATUS = 1
RC = 4
SETUP = 50
DIRECT = 54
FAILSAFE = 55
DISARMED = 109

# A frame's first byte holds a code and a count of registers.
_CODE_BITS = 0xC0
_COUNT_BITS = 0x3F
_SUCCESS = 0x00
_WRITE = 0x40
_ERROR = 0x80
_CRC_POLYNOMIAL = 0x07

# The registers of the SETUP page that every firmware has.
ARMING = 1
PWM_RATES = 2
PWM_ALTRATE = 4
REBOOT = 10
FORCE_SAFETY_OFF = 12
FORCE_SAFETY_ON = 14

IO_ARM_OK = 1 << 0
FMU_ARMED = 1 << 1
REBOOT_MAGIC = 14662
SAFETY_MAGIC = 22027
DEFAULT_RATE_HZ = 50
MAX_RATE_HZ = 400
_REBOOT_DELAY = 0.1
_BOOT_SECONDS = 0.2


@lru_cache(maxsize=64)
def frame(code: int, page: int, offset: int, values: tuple[int, ...] = ()) -> bytes:
    packed = bytearray(
        struct.pack(f"<4B{len(values)}H", code | len(values), 0, page, offset, *values)
    )
    packed[1] = crc8(_CRC_POLYNOMIAL, bytes(packed))
    return bytes(packed)


class Io:
    """What the firmwares share. A subclass is one of them."""

    MAX_REGISTERS: ClassVar[int]
    TIMEOUT: ClassVar[float]
    """Seconds without new widths, after which it takes the processor for dead."""

    def __init__(self, line: Line, clock: Clock) -> None:
        self._line = line
        self._clock = clock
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
        self.safety_off = False
        self.arming = 0
        self.direct = [0] * OUTPUTS
        self.failsafe = [0] * OUTPUTS
        self.rates = [DEFAULT_RATE_HZ] * OUTPUTS
        """Each output's pulses per second."""
        self._fast_rate = 200
        self._fast_outputs = 0
        self._widths_at = -math.inf
        self._reboot_at = math.inf
        self._mixes = False
        self._initialised = False

    def leave_as_in_a_plane(self) -> None:
        """Leaves a plane's mixer, which passes the sticks to the outputs when no widths arrive."""
        self._mixes = True
        self._initialised = True
        self.safety_off = True
        self.arming = IO_ARM_OK

    def widths(self) -> list[int]:
        """On MAIN 1 to 8, in us; 0 is no pulses."""
        self._reboot_if_due()
        if self._mixes and self.safety_off and self.channels and not self._widths_are_fresh:
            return list(self.channels[:OUTPUTS])
        return self._widths()

    def _widths(self) -> list[int]:
        raise NotImplementedError

    def _reboot_if_due(self) -> None:
        due = self._reboot_at
        if self._clock() >= due:
            self.restart()
            self._ready_at = due + _BOOT_SECONDS
            self.reboots += 1

    def _ask_for_reboot(self, value: int) -> bool:
        if value == REBOOT_MAGIC and not self.safety_off:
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
        if not registers:
            return None
        return registers[offset : offset + count] or None

    def _acknowledgement(self, code: int, page: int, offset: int) -> bytes:
        return frame(code, page, offset)

    @property
    def _widths_are_fresh(self) -> bool:
        return self._clock() - self._widths_at <= self.TIMEOUT

    def _refuse(self, reason: str) -> NoReturn:
        raise ChipError(f"{type(self).__name__}: {reason}")

    def _force_safety(self, off: bool, value: int) -> bool:
        if value != SAFETY_MAGIC:
            return False
        self.safety_off = off
        return True

    def _apply_rates(self) -> None:
        self.rates = [
            self._fast_rate if self._fast_outputs >> n & 1 else DEFAULT_RATE_HZ
            for n in range(OUTPUTS)
        ]

    def _receive(self, data: bytes) -> None:
        self._reboot_if_due()
        if not self.present or self._clock() < self._ready_at:
            return
        count = data[0] & _COUNT_BITS
        code = data[0] & _CODE_BITS
        page, offset = data[2:4]
        if count > self.MAX_REGISTERS or len(data) != 4 + 2 * count:
            self._refuse("a frame is too long, or was not sent in one piece")
        values = struct.unpack_from(f"<{count}H", data, 4)
        if data != frame(code, page, offset, values):
            self._refuse("a frame has a wrong CRC")
        if code == _WRITE:
            status = _SUCCESS if self._accept_write(page, offset, values) else _ERROR
            self._line.write(self._acknowledgement(status, page, offset))
            return
        found = self._read(page, offset, count)
        if found is None:
            self._line.write(self._acknowledgement(_ERROR, page, offset))
        else:
            self._line.write(frame(_SUCCESS, page, offset, tuple(found)))

    def _accept_write(self, page: int, offset: int, values: Sequence[int]) -> bool:
        if page == SETUP and offset == REBOOT and len(values) == 1:
            return self._ask_for_reboot(values[0])
        if page == DIRECT:
            self.direct[offset : offset + len(values)] = values
            self._widths_at = self._clock()
            return True
        return self._write(page, offset, values)
