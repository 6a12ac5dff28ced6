"""A board as a flashing tool sees it: a bootloader, and whatever that starts, on one USB cable."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

from serial import SerialException

from tercel.core.boards import Board, find_board
from tercel.core.errors import TercelError
from tercel.hil.emulator.binary.bootloader import BinaryBootloader, read_bootloader
from tercel.hil.emulator.board import Bootloader, EmulatedBoard
from tercel.hil.emulator.bootloader import BOOTLOADERS, BootloaderModel
from tercel.hil.emulator.hand_over import HandOver

_STEP_SECONDS = 0.005
_ENUMERATION_SECONDS = 0.5
_GAP_BEFORE_DATA = b"\xff" * 4096
"""So much erased flash marks the end of the code. Stored parameters may follow it."""


class Application(Protocol):
    restart: int | None
    """RTC backup register 0, once the application has reset the chip."""

    def write(self, data: bytes) -> None: ...
    def run(self, seconds: float) -> bytes: ...


class ImageApplication:
    """Runs what is in flash on the emulated chip."""

    def __init__(self, name: str, hand_over: HandOver, flash: bytearray) -> None:
        self.restart: int | None = None
        code, _, _ = bytes(flash).partition(_GAP_BEFORE_DATA)
        self.board = EmulatedBoard(name, code, powered=False)
        self.board.hand_over = hand_over
        self.board.flash[len(code) :] = memoryview(flash)[len(code) :]
        self.board.power_cycle()
        self.board.on_reset = self._after_reset
        self._usb = self.board.attach_usb()

    def write(self, data: bytes) -> None:
        self._usb.write(data)

    def run(self, seconds: float) -> bytes:
        self.board.run(seconds)
        return self._usb.read(self._usb.in_waiting)

    def _after_reset(self) -> None:
        self.restart = self.board.chip.peripherals["RTC"].registers["BKP0R"]


class FlashableBoard:
    """Serves as both a `tercel.link.cable.Cable` and that cable's port, in virtual time.

    As on USB, each hand-over between bootloader and application kills the open port for a while.

    Args:
        name: The board, such as "fmuv5".
        bootloader: A model of PX4's or ArduPilot's, or the .bin file of a real one to run.
        image: What the flash holds at first.
        start: Makes the application from the flash's contents. The default is the emulator.

    Raises:
        InputError: The file is not a bootloader that fits this board.
    """

    has_baud = False

    def __init__(
        self,
        name: str,
        bootloader: Bootloader | Path = "px4",
        image: bytes = b"",
        start: Callable[[bytearray], Application] | None = None,
    ) -> None:
        self.name = f"emulated {name}"
        self.timeout: float | None = 1.0
        self._board = find_board(name)
        self._make: Callable[[Board, bytearray, int], BootloaderModel | BinaryBootloader]
        if isinstance(bootloader, Path):
            self._make = partial(BinaryBootloader, read_bootloader(bootloader, self._board))
        else:
            self._make = BOOTLOADERS[bootloader]
        self._start = start or self._start_image
        self.flash = bytearray(image.ljust(self._board.capacity, b"\xff"))
        self._now = 0.0
        self._received = bytearray()
        self.application: Application | None = None
        self.power_cycle()

    def _start_image(self, flash: bytearray) -> Application:
        assert self.bootloader.hand_over
        return ImageApplication(self._board.name, self.bootloader.hand_over, flash)

    def power_cycle(self, backup_register: int = 0) -> None:
        if isinstance(self.application, ImageApplication):
            self.flash[:] = self.application.board.flash.tobytes()
        self.bootloader = self._make(self._board, self.flash, backup_register)
        self.application = None
        self._leave_usb()

    def _leave_usb(self) -> None:
        self._is_open = False
        self._back_at = self._now + _ENUMERATION_SECONDS

    def send(self, data: bytes) -> None:
        (self.application or self.bootloader).write(data)

    def run(self, seconds: float) -> bytes:
        """Passes time, and returns what the board sent."""
        self._now += seconds
        if self.application:
            sent = self.application.run(seconds)
            if self.application.restart is not None:
                self.power_cycle(self.application.restart)
            return sent
        self.bootloader.advance(seconds)
        sent = bytes(self.bootloader.output)
        self.bootloader.output.clear()
        if self.bootloader.started_application:
            self.application = self._start(self.flash)
            self._leave_usb()
        return sent

    def port(self, baud: int) -> "FlashableBoard":
        if self._now < self._back_at:
            raise TercelError(f"{self.name} is not on USB.")
        self._is_open = True
        return self

    def close(self) -> None:
        self._is_open = False
        self._received.clear()

    def clock(self) -> float:
        return self._now

    def sleep(self, seconds: float) -> None:
        until = self._now + seconds
        while self._now < until:
            self._received += self.run(_STEP_SECONDS)

    def interference(self) -> str | None:
        if isinstance(self.bootloader, BinaryBootloader) and not self.application:
            return f"Check that the bootloader is for {self._board.name}, and listens on TELEM1."
        return None

    @property
    def in_waiting(self) -> int:
        return len(self._received)

    def write(self, data: bytes, /) -> int:
        self._require_open()
        self.send(data)
        self._received += self.run(0.0)
        return len(data)

    def read(self, size: int, /) -> bytes:
        deadline = self._now + (self.timeout or 0.0)
        while len(self._received) < size and self._now < deadline:
            self._require_open()
            self.sleep(_STEP_SECONDS)
        data = bytes(self._received[:size])
        del self._received[:size]
        return data

    def _require_open(self) -> None:
        if not self._is_open:
            raise SerialException("the device is gone")
