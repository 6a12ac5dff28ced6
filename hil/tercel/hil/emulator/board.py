"""A board that runs its flashable image from the bootloader's jump onwards."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from tercel.core.boards import find_board
from tercel.core.errors import InputError
from tercel.hil.emulator.bootloader import BOOTLOADERS
from tercel.hil.emulator.chip import Chip
from tercel.hil.emulator.counter import FLASH_START
from tercel.hil.emulator.hand_over import stock_hand_overs
from tercel.hil.emulator.image import Image, read_image
from tercel.hil.emulator.line import Line
from tercel.hil.emulator.pin_tables import find_pin_table
from tercel.hil.emulator.stm32.otg import Otg
from tercel.hil.emulator.stm32.timer import Timer
from tercel.hil.emulator.stm32.uart import Uart
from tercel.hil.emulator.usb_host import UsbHost
from tercel.hil.emulator.usbip import UsbIpServer

Bootloader = Literal["px4", "ardupilot"]

_MAX_BOOT_SECONDS = 10.0
_POWER_UP_RAM_BYTE = 0xA5  # Not zero, so that firmware that relies on cleared RAM fails.
_HIL_BAUD = 921_600
_RADIO_BAUD = 57_600


@dataclass
class Instructions:
    """The most instructions in any one tick, which is counted from one sleep to the next."""

    tick_max: int = 0
    watched_max: int = 0
    """Inside the watched function, callees included."""


class EmulatedBoard:
    """A board's processor, with nothing attached but a host on its HIL port, `serial`.

    Time is virtual, and passes only in `run` and while a line is being read.

    Args:
        name: The board, such as "fmuv5".
        image: An ELF file, or flat bytes for the load address. The default is the built image.
        bootloader: The bootloader whose leftover state the image starts from.
        powered: If false, the board waits for `power_cycle`, so that devices can be attached first.

    Raises:
        InputError: There is no such board, or the image is unreadable or for another board.
        ChipError: The firmware did something that the chip forbids. Running can raise this too.
    """

    def __init__(
        self,
        name: str,
        image: Path | bytes | None = None,
        *,
        bootloader: Bootloader = "px4",
        powered: bool = True,
    ) -> None:
        self.facts = find_board(name)
        self._pin_table = find_pin_table(name)
        self.bootloader = bootloader
        has_bootloader = self.facts.board_id is not None
        self.hand_over = stock_hand_overs(self.facts.family)[bootloader] if has_bootloader else None
        """The state that `boot` starts from."""
        self.aux_pins = list(self._pin_table.aux)
        self.resets: list[str] = []
        """Each reset's cause since the board was made: "software" or "watchdog"."""
        self.on_reset: Callable[[], None] = self._boot_unless_held
        """Stands in for the bootloader. A replacement calls `boot` when it sees fit."""
        self.instructions = Instructions()
        self._total_at_sleep = 0
        self._watched_at_sleep = 0

        self.chip = Chip(self.facts, self._pin_table.crystal_hz)
        self.chip.on_reset = self._after_reset
        self.chip.on_sleep = self._count_tick
        self.chip.reset("power")
        self.load(self.facts.image if image is None else image)
        self.serial = self.attach_uart(*self._pin_table.hil_port, baudrate=_HIL_BAUD, paced=False)
        """TELEM2, or the DSP profile's RS-232 port."""
        if powered:
            self.power_cycle()

    def load(self, image: Path | bytes) -> None:
        """Writes an image to flash, and erases nothing else."""
        address = self.facts.load_address
        loaded = Image(address, image) if isinstance(image, bytes) else read_image(image)
        if loaded.address != address:
            raise InputError(
                f"The image is not linked for {self.facts.name}: build it for that board."
            )
        self.chip.processor.load(loaded)
        self.chip.image = loaded

    @property
    def flash(self) -> np.ndarray:
        """Flash from the load address on, as a writable view. Change code only through `load`."""
        return self.chip.processor.flash[self.facts.load_address - FLASH_START :]

    def power_cycle(self) -> None:
        """Cuts and restores power, and runs until the firmware first sleeps."""
        self.chip.reset("power")
        self.chip.processor.ram[:] = bytes([_POWER_UP_RAM_BYTE]) * self.facts.ram_size
        self.boot()
        self.chip.run_until(self.now + _MAX_BOOT_SECONDS, lambda: self.chip.asleep)
        self.instructions = Instructions()

    def boot(self) -> None:
        """Jumps to the image, and leaves the chip as the bootloader does."""
        self.chip.start(self.facts.load_address)
        if self.hand_over:
            self.hand_over.apply(self.chip)

    @property
    def held_in_bootloader(self) -> bool:
        """Whether the first backup register asks this board's bootloader to stay."""
        return self.chip.peripherals["RTC"].registers["BKP0R"] == BOOTLOADERS[self.bootloader].HOLD

    def _after_reset(self, cause: str) -> None:
        self.resets.append(cause)
        self.on_reset()

    def _boot_unless_held(self) -> None:
        if not self.held_in_bootloader:
            self.boot()

    @property
    def now(self) -> float:
        """Virtual seconds."""
        return self.chip.timeline.now

    def run(self, seconds: float) -> None:
        self.chip.run_until(self.now + seconds, lambda: False)

    def watch(self, function: str) -> None:
        """Starts `instructions` afresh, and counts those of one function that is not inlined."""
        self.chip.processor.counter.watch(self.chip.image.symbol(function))
        self.instructions = Instructions()

    def _count_tick(self) -> None:
        counter = self.chip.processor.counter
        total = counter.total
        watched = counter.watched
        most = self.instructions
        most.tick_max = max(most.tick_max, total - self._total_at_sleep)
        most.watched_max = max(most.watched_max, watched - self._watched_at_sleep)
        self._total_at_sleep = total
        self._watched_at_sleep = watched

    def attach_uart(self, uart: str, tx: str, rx: str, baudrate: int, paced: bool = True) -> Line:
        """Wires a serial line to two of the processor's pins, and returns its far end."""
        line = self.chip.find(uart, Uart).line = Line(self.chip, tx, rx, baudrate, paced)
        return line

    def attach_telem1(self) -> Line:
        """A radio on TELEM1, at its real speed."""
        if self._pin_table.telem1 is None:
            raise InputError(f"{self.facts.name} has no TELEM1: use its only serial port.")
        return self.attach_uart(*self._pin_table.telem1, baudrate=_RADIO_BAUD)

    def attach_usb(self) -> UsbHost:
        """Plugs in the cable. The port opens about 0.2 s after the board starts."""
        return UsbHost(self.chip.find("OTG_FS", Otg))

    def serve_usb(self, address: str) -> UsbIpServer:
        """Offers the cable to Linux's `usbip attach`, on a TCP port, while the board runs."""
        return UsbIpServer(self.chip.find("OTG_FS", Otg), address)

    def level(self, pin: str) -> bool | None:
        """What the pin drives as a plain output, or None if it does not."""
        return self.chip.pins.level(pin)

    def set_voltage(self, pin: str, volts: float) -> None:
        self.chip.pins.voltages[pin] = volts

    def pulse_width(self, pin: str) -> float:
        """Seconds that a timer holds the pin high in each period, or 0."""
        return self.waveform(pin)[0]

    def waveform(self, pin: str) -> tuple[float, float]:
        """The pulse's width and its period, in seconds. Both are 0 if no timer has the pin."""
        pins = self.chip.pins
        for signal, options in pins.functions.items():
            if pin in options and signal.startswith("TIM") and pins.carries(pin, signal):
                name, channel = signal.split("_CH")
                timer = self.chip.find(name, Timer)
                return timer.pulse_width(int(channel)), timer.period
        return 0.0, 0.0
