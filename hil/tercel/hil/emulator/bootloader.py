"""Models of PX4's and ArduPilot's bootloaders, byte by byte and in virtual time.

They follow PX4-Bootloader's bl.c and ArduPilot's bl_protocol.cpp, and share no code with
tercel.flash.bootloader, which they are there to test. Like the originals, a handler asks for
one byte at a time with a time limit: `yield seconds` gives the byte, or None if it came too late.
"""

import math
import struct
import zlib
from collections.abc import Callable, Generator
from enum import IntEnum
from typing import ClassVar, TypeVar

from tercel.core.boards import Board
from tercel.hil.emulator.hand_over import stock_hand_overs

T = TypeVar("T")
Reading = Generator[float, int | None, T]

ERASED = b"\xff" * 4
START_UP_SECONDS = 5.0
ERASE_SECONDS = 9.0
_OK = b"\x12\x10"
_FAILED = b"\x12\x11"
_INVALID = b"\x12\x13"
_END_OF_COMMAND = 0x20
_LINE = 32  # Bytes that the H7 programs together.


class _Command(IntEnum):
    GET_SYNC = 0x21
    GET_DEVICE = 0x22
    CHIP_ERASE = 0x23
    PROG_MULTI = 0x27
    GET_CRC = 0x29
    GET_OTP = 0x2A
    GET_SN = 0x2B
    GET_CHIP = 0x2C
    GET_CHIP_DES = 0x2E
    BOOT = 0x30


class _Item(IntEnum):
    """What GET_DEVICE can ask for."""

    PROTOCOL = 1
    BOARD_ID = 2
    BOARD_REVISION = 3
    FLASH_SIZE = 4
    SPARE_VECTORS = 5
    EXTERNAL_FLASH_SIZE = 6


_CHIPS = {
    "f4": (0x2001_6419, b"STM32F42x,3"),
    "f7": (0x1001_6451, b"STM32F7[6|7]x,Z"),
    "h7": (0x2003_6450, b"STM32H7[4|5]x,V"),
}


class _Invalid(Exception):
    pass


class _Failed(Exception):
    pass


def _read_bytes(count: int, seconds: float) -> Reading[bytes]:
    taken = bytearray()
    for _ in range(count):
        byte = yield seconds
        if byte is None:
            raise _Invalid
        taken.append(byte)
    return bytes(taken)


def _read_end_of_command(seconds: float = 0.002) -> Reading[None]:
    byte = yield seconds
    if byte != _END_OF_COMMAND:
        raise _Invalid


def _word(value: int) -> bytes:
    return struct.pack("<I", value)


class BootloaderModel:
    """One run of a bootloader, from reset until it starts the application.

    Give it bytes with `write`, let time pass with `advance`, and take its replies from `output`.

    Args:
        board: The board that it reports.
        flash: The flash from the load address on, which it changes in place.
        backup_register: RTC backup register 0, as the application left it.
    """

    NAME: ClassVar[str]
    HOLD: ClassVar[int]
    """The value in RTC backup register 0 that keeps it from starting the application."""
    WITHHELD: ClassVar[int]
    """Bytes at the start of an upload that stay in RAM until BOOT."""

    def __init__(self, board: Board, flash: bytearray, backup_register: int = 0) -> None:
        self.flash = flash
        self.output = bytearray()
        self.protocol = 5
        self.stuck_at: int | None = None
        """The offset of a worn byte that cannot be programmed."""
        self.started_application = False
        self.hand_over = stock_hand_overs(board.family)[self.NAME]
        self._board = board
        self._now = 0.0
        self._busy_until = 0.0
        self._boot_timeout = math.inf if backup_register == self.HOLD else START_UP_SECONDS
        self._boot_at = self._boot_timeout
        self._input = bytearray()
        self._pending_reply = b""
        self._restart()

    def write(self, data: bytes) -> None:
        self._input += data
        self.advance(0.0)

    def advance(self, seconds: float) -> None:
        self._now += seconds
        while self._now >= self._busy_until and not self.started_application:
            self.output += self._pending_reply
            self._pending_reply = b""
            if self._idle and self._now >= self._boot_at:
                self._try_to_boot()
            elif self._input:
                self._resume(self._input.pop(0))
            elif self._now > self._byte_deadline:
                self._resume(None)
            else:
                break

    def _restart(self) -> None:
        self._seen: set[str] = set()
        """The steps that the host has taken, on which later commands depend."""
        self._address = len(self.flash)
        self._withheld = b""
        self._handlers = self._commands()
        self._loop = self._serve()
        self._resume(None)

    def _resume(self, byte: int | None) -> None:
        self._byte_deadline = self._now + self._loop.send(byte)

    def _try_to_boot(self) -> None:
        entry = int.from_bytes(self.flash[4:8], "little") - self._board.load_address
        whole = all(self.flash[at : at + 4] != ERASED for at in range(0, self.WITHHELD, 4))
        self.started_application = whole and 0 <= entry < len(self.flash)
        self._boot_timeout = math.inf
        self._boot_at = math.inf
        self._restart()

    def _serve(self) -> Reading[None]:
        while True:
            self._idle = True
            opcode = yield math.inf
            if opcode not in self._handlers:
                continue
            self._idle = False
            try:
                reply = yield from self._handlers[opcode]()
                self._pending_reply = reply + _OK
            except _Invalid:
                self._pending_reply = _INVALID
                self._after_invalid()
            except _Failed:
                self._pending_reply = _FAILED
            else:
                if opcode == _Command.BOOT:
                    self.output += self._pending_reply
                    self._pending_reply = b""
                    self._busy_until = self._now + 0.1
                    self._boot_at = self._busy_until
                elif self._host_has_connected():
                    self._boot_at = math.inf

    def _commands(self) -> dict[int | None, Callable[[], Reading[bytes]]]:
        return {
            _Command.GET_SYNC: self._sync,
            _Command.GET_DEVICE: self._device,
            _Command.CHIP_ERASE: self._erase,
            _Command.PROG_MULTI: self._program,
            _Command.GET_CRC: self._crc,
            _Command.GET_OTP: self._blank_word,
            _Command.GET_SN: self._blank_word,
            _Command.GET_CHIP: self._chip,
            _Command.GET_CHIP_DES: self._chip_description,
            _Command.BOOT: self._boot,
        }

    def _items(self) -> dict[int, bytes]:
        return {
            _Item.PROTOCOL: _word(self.protocol),
            _Item.BOARD_ID: _word(self._board.board_id or 0),
            _Item.BOARD_REVISION: _word(0),
            _Item.FLASH_SIZE: _word(len(self.flash)),
            _Item.SPARE_VECTORS: bytes(self.flash[28:44]),
        }

    def _host_has_connected(self) -> bool:
        raise NotImplementedError

    def _after_invalid(self) -> None:
        raise NotImplementedError

    def _allows(self, step: str) -> bool:
        raise NotImplementedError

    def _require(self, step: str) -> None:
        if not self._allows(step):
            raise _Invalid

    def _store(self, address: int, data: bytes) -> None:
        """Programming only clears bits, and every word is read back."""
        for at, byte in enumerate(data, address):
            if at != self.stuck_at:
                self.flash[at] &= byte
        if self.flash[address : address + len(data)] != data:
            raise _Failed

    def _write(self, address: int, data: bytes) -> None:
        self._store(address, data)

    def _flush(self) -> None:
        """Stores what `_write` has kept back."""

    def _sync(self) -> Reading[bytes]:
        yield from _read_end_of_command()
        self._seen.add("sync")
        return b""

    def _device(self) -> Reading[bytes]:
        (item,) = yield from _read_bytes(1, 1.0)
        yield from _read_end_of_command()
        if item not in self._items():
            raise _Invalid
        self._seen |= {"device", _Item(item).name}
        return self._items()[item]

    def _erase(self) -> Reading[bytes]:
        yield from _read_end_of_command()
        self._require("erase")
        self.flash[:] = b"\xff" * len(self.flash)
        self._address = 0
        self._boot_timeout = math.inf
        self._busy_until = self._now + ERASE_SECONDS
        return b""

    def _program(self) -> Reading[bytes]:
        self._require("program")
        (length,) = yield from _read_bytes(1, 0.05)
        if length % 4 or self._address + length > len(self.flash):
            raise _Invalid
        data = yield from _read_bytes(length, 1.0)
        yield from _read_end_of_command(0.2)
        held = data[: max(0, self.WITHHELD - self._address)]
        if held:
            self._withheld = self._withheld[: self._address] + held
        self._write(self._address + len(held), data[len(held) :])
        self._address += length
        self._seen.add("program")
        return b""

    def _crc(self) -> Reading[bytes]:
        yield from _read_end_of_command()
        self._flush()
        self._seen.add("crc")
        contents = self._withheld + self.flash[len(self._withheld) :]
        return _word(~zlib.crc32(contents, 0xFFFF_FFFF) & 0xFFFF_FFFF)

    def _blank_word(self) -> Reading[bytes]:
        """One-time memory and serial number."""
        yield from _read_bytes(4, 0.1)
        yield from _read_end_of_command()
        return ERASED

    def _chip(self) -> Reading[bytes]:
        yield from _read_end_of_command()
        return _word(_CHIPS[self._board.family][0])

    def _chip_description(self) -> Reading[bytes]:
        yield from _read_end_of_command()
        text = _CHIPS[self._board.family][1]
        return _word(len(text)) + text

    def _boot(self) -> Reading[bytes]:
        yield from _read_end_of_command(1.0)
        self._flush()
        if self._withheld:
            self._require("boot")
            self._store(0, self._withheld)
            self._withheld = b""
        return b""


class Px4Bootloader(BootloaderModel):
    NAME = "px4"
    HOLD = 0xB007_B007
    WITHHELD = 4
    _NEEDS: ClassVar = {
        "erase": {"sync", "device"},
        "program": set(),
        "boot": {"sync", "device", "program", "crc"},
    }

    def _host_has_connected(self) -> bool:
        # F4 and F7 builds stay after any valid request. This is the H7's stricter rule.
        return self._allows("erase")

    def _after_invalid(self) -> None:
        self._seen.clear()

    def _allows(self, step: str) -> bool:
        return self._NEEDS[step] <= self._seen


class ArduPilotBootloader(BootloaderModel):
    NAME = "ardupilot"
    HOLD = 0xB007_0001
    WITHHELD = 32
    _line = b""
    """It writes whole lines, and not even an erase drops an unfinished one."""
    _line_at = 0

    def _write(self, address: int, data: bytes) -> None:
        if address != self._line_at + len(self._line):
            self._flush()
            self._line_at = address
        while data:
            room = _LINE - len(self._line)
            self._line += data[:room]
            data = data[room:]
            if len(self._line) == _LINE:
                self._flush()

    def _flush(self) -> None:
        at = self._line_at
        line = self._line.ljust(_LINE, b"\xff")
        if not self._line:
            return
        self._line = b""
        self._line_at = at + _LINE
        if self._board.family == "h7" and self.flash[at : at + _LINE] not in (line, ERASED * 8):
            raise _Failed
        self._store(at, line)

    def _items(self) -> dict[int, bytes]:
        return super()._items() | {_Item.EXTERNAL_FLASH_SIZE: _word(0)}

    def _host_has_connected(self) -> bool:
        return {"sync", "PROTOCOL", "BOARD_ID", "FLASH_SIZE"} <= self._seen

    def _after_invalid(self) -> None:
        """Until it has erased, it takes a bad request for noise and resumes its count-down."""
        self._boot_at = self._boot_timeout

    def _allows(self, step: str) -> bool:
        return step == "boot" or self._host_has_connected()


BOOTLOADERS = {model.NAME: model for model in (Px4Bootloader, ArduPilotBootloader)}
