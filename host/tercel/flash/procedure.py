"""Flashes a board, from finding it to confirming what it runs afterwards."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from tercel.built import dialect
from tercel.core.defaults import DEFAULT_BAUD
from tercel.core.errors import InputError, TercelError
from tercel.core.table import upgrade_values
from tercel.flash import stamp
from tercel.flash.boards import describe_board
from tercel.flash.bootloader import BAUD, Bootloader, BootloaderError, Identity, flash_crc
from tercel.flash.firmware import Firmware, read_firmware
from tercel.flash.search import Search
from tercel.link import parameters as protocol
from tercel.link.cable import Cable, HostCable
from tercel.link.commands import refusal_reason
from tercel.link.connection import Connection
from tercel.link.errors import LinkError, RefusedError
from tercel.link.identity import identify, is_armed, is_in_hil
from tercel.link.key_setup import require_key, set_key, signing_status
from tercel.link.keys import Key, chosen_key
from tercel.link.missions import LISTS, download_list, upload_list
from tercel.link.ports import is_network, split_baud
from tercel.params import vehicle
from tercel.params.values import Value

_FIRST_PROTOCOL_WITH_CRC = 3
_FIRST_PROTOCOL_THAT_CHECKS_SILICON = 5
_PIXHAWK1 = 9  # its board id
_SAFE_ON_EVERY_PIXHAWK1 = 1_032_192  # the first megabyte, less the 16 kB bootloader
_REBOOT = dialect.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN
_STAY_IN_BOOTLOADER = 3
_REBOOT_SECONDS = 3.0
_STOCK_BOOT_SECONDS = 12.0
_STORING_SECONDS = 0.5
_JUMP_SECONDS = 0.2
"""A bootloader jumps 100 ms after it has answered BOOT."""


@dataclass
class Flashing:
    """The state of a flash: what is known when `confirm` is asked, and at the end the result."""

    firmware: str
    image_size: int
    port: str = ""
    board: str = ""
    capacity: int = 0
    previous: str | None = None
    """The autopilot that was running, if one answered."""
    backup: Path | None = None
    flashed: bool = False
    running: str | None = None
    """The autopilot that answered afterwards."""
    restored: int = 0
    """How many parameters were set back to their earlier values."""
    notes: list[str] = field(default_factory=list)


def flash(
    file: str | Path,
    port: str | Path | Cable | None = None,
    *,
    baud: int = DEFAULT_BAUD,
    timeout: float = 30.0,
    dry_run: bool = False,
    backup_folder: str | Path | None = ".",
    confirm: Callable[[Flashing], bool] = lambda _: True,
    progress: Callable[[str, float], None] = lambda stage, share: None,
) -> Flashing:
    """Puts Tercel, PX4 or ArduPilot on a board, and checks that it runs.

    Nothing is erased until the file fits the board and `confirm` agrees. From Tercel to Tercel, the
    parameters, the mission and the fence are restored afterwards.

    Args:
        file: A .px4 or .apj file, or any file that `tercel build` wrote.
        port: A serial device, or an emulated board. The default is the only autopilot on USB.
        baud: The running autopilot's rate, in bits per second. USB ignores it.
        timeout: Seconds for each wait for the board.
        dry_run: Whether only to check the file against the board.
        backup_folder: Where the running autopilot's parameters are saved. With None they are
            neither saved nor restored.
        confirm: Asked just before erasing. False leaves the board as it was.
        progress: Called with the name of the stage, and the fraction of it that is done.

    Returns:
        What was done. `flashed` is False after a dry run, or if `confirm` declined.

    Raises:
        InputError: The file is damaged or does not fit the board, or the board's signing key would
            be lost. Nothing was erased.
        TercelError: The board is armed or did not answer, or a stage failed. The text says how to
            recover.
    """
    firmware = read_firmware(file)
    if isinstance(port, str | Path):
        port = str(port)
        if is_network(port):
            raise InputError(f"A bootloader cannot be reached at {port}. Use USB or TELEM1.")
        port, baud = split_baud(port, baud)
    if not timeout >= 0:  # Written this way to refuse NaN too.
        raise InputError(f"{timeout} is not a time limit. Give a number of seconds.")
    cable = HostCable(port) if port is None or isinstance(port, str) else port
    folder = None if dry_run else backup_folder
    with closing(cable):
        job = _Job(firmware, cable, Search(cable, baud), timeout, folder, progress)
        job.run(lambda flashing: not dry_run and confirm(flashing))
    return job.result


def incompatibility(firmware: Firmware, board: Identity) -> str | None:
    """Why this board must not be given this firmware, or None if it may."""
    size = len(firmware.image)
    if firmware.board_id != board.board_id:
        return (
            f"The file is for {describe_board(firmware.board_id)}, but this board is "
            f"{describe_board(board.board_id)}. Use the file for this board."
        )
    if size > board.capacity:
        return (
            f"The image is too large: {size:,} bytes, and the board has room for "
            f"{board.capacity:,}. Use a smaller build."
        )
    if board.protocol < _FIRST_PROTOCOL_WITH_CRC:
        return f"Revision {board.protocol} of the bootloader has no CRC check. Update it first."
    unchecked = board.protocol < _FIRST_PROTOCOL_THAT_CHECKS_SILICON
    if board.board_id == _PIXHAWK1 and unchecked and size > _SAFE_ON_EVERY_PIXHAWK1:
        return (
            "Early Pixhawk 1 chips corrupt their second megabyte, and this bootloader is too old "
            "to say whether this is one. Update the bootloader, or use a 1 MB build."
        )
    return None


class _Job:
    def __init__(
        self,
        firmware: Firmware,
        cable: Cable,
        search: Search,
        timeout: float,
        backup_folder: str | Path | None,
        progress: Callable[[str, float], None],
    ) -> None:
        self.result = Flashing(firmware.description, len(firmware.image))
        self._firmware = firmware
        self._cable = cable
        self._search = search
        self._timeout = timeout
        self._backup_folder = backup_folder
        self._progress = progress
        self._tercel_values: dict[str, Value] = {}
        self._lists: dict[str, list[Any]] = {}
        self._key: Key | None = None
        self._rebooted = False
        self._booted_tercel = False

    @property
    def _bootloader(self) -> Bootloader:
        return Bootloader(self._cable.port(BAUD))

    def run(self, go_ahead: Callable[[Flashing], bool]) -> None:
        board = self._reach_bootloader()
        self.result.port = self._cable.name
        self.result.capacity = board.capacity
        self.result.board = describe_board(board.board_id)
        if reason := incompatibility(self._firmware, board):
            raise InputError(f"{reason} Nothing was erased. {self._leave_unchanged()}")
        if not go_ahead(self.result):
            self.result.notes.append(self._leave_unchanged())
            return
        if self._search.wait(self._search.bootloader, _REBOOT_SECONDS) != board:
            raise TercelError("The board went away, and nothing was erased. Run this again.")
        try:
            self._write(board)
            self._check_what_runs()
        except (TercelError, KeyboardInterrupt) as error:
            raise TercelError(f"{str(error) or 'Interrupted.'}{self._recovery_advice()}") from error
        if not self._firmware.build_id:  # Tercel restarts the IO chip itself
            self.result.notes.append(
                "Unplug the board, and its battery, before you use any motor: until it loses "
                "power, its IO chip may keep the old firmware's settings."
            )

    def _reach_bootloader(self) -> Identity:
        self._progress("Looking for the board", 0)
        found = self._search.wait(self._search.either, self._timeout)
        # A board may go back and forth a few times, to have its parameters saved first.
        for _ in range(4):
            if isinstance(found, Connection):
                self._reboot(found)
                found = self._search.wait(self._search.bootloader, _REBOOT_SECONDS)
            elif found and self._boot_installed_tercel():
                found = None
            else:
                break
            found = found or self._search.wait(self._search.either, self._timeout)
        if isinstance(found, Connection):
            raise TercelError(
                "The autopilot keeps restarting without stopping in its bootloader, and nothing "
                "was erased. Connect by USB: bootloaders listen only there and on TELEM1."
            )
        if found is None:
            raise TercelError(self._timeout_message())
        return found

    def _timeout_message(self) -> str:
        if self._rebooted:
            who = "No bootloader"
            cure = "Bootloaders listen only on USB and TELEM1."
        elif self._booted_tercel:
            who = "The Tercel image that is on the board never"
            cure = "To replace it and lose its parameters, add --no-backup and replug the board."
        else:
            who = "Neither a bootloader nor an autopilot"
            cure = "Run this again, and replug the board while it waits, with no battery on it."
        return (
            f"{who} answered on {self._cable.name} before the timeout of {self._timeout:g} s, and "
            f"nothing was erased. {self._search.likely_cause(cure)}"
        )

    def _boot_installed_tercel(self) -> bool:
        """Starts a Tercel image that was found in its bootloader, to save its parameters.

        They are erased with the image. Returns whether the search for the board must begin again.
        """
        if self._backup_folder is None or self.result.backup or self._booted_tercel:
            return False
        try:
            bootloader = self._bootloader
            is_tercel = bootloader.reserved_vectors().startswith(stamp.MAGIC)
            if not is_tercel or bootloader.is_mid_upload():
                return False
            self._booted_tercel = True
            self._rebooted = False
            bootloader.boot()
        except (OSError, BootloaderError):
            self._cable.close()
        self._cable.sleep(_JUMP_SECONDS)
        return True

    def _reboot(self, link: Connection) -> None:
        """Saves the running autopilot's parameters and key, and sends it to its bootloader."""
        if self._cable.has_baud:
            link.require_only_vehicle()
        self._refuse_if_armed(link)
        autopilot = identify(link)
        self.result.previous = autopilot.description
        # In HIL, Tercel's parameters are not the stored ones. Those are saved after the reboot.
        stored = not (autopilot.build_id and is_in_hil(link))
        if autopilot.build_id and stored:
            self._keep_key(link)
        if self._backup_folder is not None and stored and not self.result.backup:
            try:
                values = vehicle.fetch(link, partial(self._progress, "Saving parameters"))
                lists = {name: download_list(link, name) for name in LISTS if autopilot.build_id}
            except LinkError as error:
                raise TercelError(f"{error} Nothing was erased; --no-backup skips this.") from error
            self.result.backup = vehicle.back_up(link, values, self._backup_folder)
            self.result.notes += values.notes
            self._lists = {name: items for name, items in lists.items() if items}
            self._tercel_values = values if autopilot.build_id else {}
        self._refuse_if_armed(link)
        self._progress("Rebooting into the bootloader", 0)
        self._rebooted = True
        link.texts.clear()
        with suppress(LinkError):  # USB may drop before the answer arrives.
            link.mav.command_long_send(*link.target, _REBOOT, 0, _STAY_IN_BOOTLOADER, *[0] * 6)
            answer = link.receive("COMMAND_ACK", 0.5, lambda ack: ack.command == _REBOOT)
            if answer and answer.result != dialect.MAV_RESULT_ACCEPTED:
                reason = refusal_reason(link) or "it gave no reason"
                raise TercelError(
                    f"The autopilot refused to reboot: {reason}. Nothing was erased. "
                    "Unplug it, run this again, and plug it in while this waits."
                )

    def _keep_key(self, link: Connection) -> None:
        """Arranges to set the signing key again. Losing it would open the radio to everyone."""
        status = signing_status(link)
        if not status.signing:
            return
        if self._backup_folder is None or not self._firmware.build_id:
            self.result.notes.append("Flashing erases the board's signing key. Set one again.")
            return
        key = chosen_key() if status.trusted else None
        if key is None:
            raise InputError(
                "Flashing would erase the board's signing key, so nothing was erased. Use USB and "
                "`tercel --key FILE flash`, which sets it again, or run `tercel key clear` first."
            )
        require_key(link, key)
        self._key = key

    @staticmethod
    def _refuse_if_armed(link: Connection) -> None:
        if is_armed(link):
            raise TercelError("The vehicle is armed. Disarm it and take its propellers off first.")

    def _leave_unchanged(self) -> str:
        # A bootloader that we did not start may hold half an upload, which BOOT would run.
        if self._rebooted:
            with suppress(OSError, TercelError):
                self._bootloader.boot()
                return "The board is starting its old firmware again."
        return "The board stays in its bootloader until its power is cycled."

    def _write(self, board: Identity) -> None:
        image = self._firmware.image
        stage = "Erasing"
        try:
            bootloader = self._bootloader
            self._progress(stage, 0)
            bootloader.erase()
            stage = "Writing"
            bootloader.program(image, partial(self._progress, stage))
            stage = "Verifying"
            self._progress(stage, 0)
            if bootloader.crc() != flash_crc(image, board.capacity):
                raise BootloaderError("the CRC of the board's flash is not the file's")
            stage = "Starting"
            self._progress(stage, 0)
            bootloader.boot()
        except (OSError, BootloaderError) as error:
            cause = "the port was lost" if isinstance(error, OSError) else error
            hint = self._cable.interference() or "Check the cable."
            raise TercelError(
                f"{stage} failed: {cause}. {hint} The bootloader is unharmed: flash again."
            ) from error
        self.result.flashed = True
        if self._backup_folder is not None and not self.result.backup:
            self.result.notes.append("No parameters were saved, as no autopilot was running.")

    def _check_what_runs(self) -> None:
        build_id = self._firmware.build_id
        seconds = self._timeout if build_id else min(self._timeout, _STOCK_BOOT_SECONDS)
        self._cable.sleep(_JUMP_SECONDS)
        link = self._search.wait(self._search.autopilot, seconds)
        silent = f"The image is written and verified, but sent no heartbeat in {seconds:g} s."
        if build_id is None:
            with suppress(LinkError):
                self.result.running = identify(link).description if link else None
            if not self.result.running:
                self.result.notes.append(f"{silent} Stock firmware can need longer, or setting up.")
            return
        if link is None:
            cure = "Tercel talks on USB, on TELEM1 at 57600 baud and on TELEM2 at 921600."
            raise TercelError(f"{silent} {self._search.likely_cause(cure)}")
        running = identify(link)
        self.result.running = running.description
        if running.build_id != build_id:
            raise TercelError(f"The board runs {running.description}, not {build_id}. Flash again.")
        # The key goes first, because once the parameters are back the vehicle can be armed.
        if self._key:
            set_key(link, self._key)
        if self._tercel_values:
            self._restore(link)
        for name, items in self._lists.items():
            try:
                upload_list(link, name, items)
            except RefusedError as error:
                self.result.notes.append(f"{error} Upload it again before you fly.")
            self._cable.sleep(_STORING_SECONDS)

    def _restore(self, link: Connection) -> None:
        """Sets what the new build accepts, and names the rest."""
        old = self._tercel_values
        new = vehicle.fetch(link, partial(self._progress, "Restoring parameters"))
        changed = {n: old[n].number for n in old if n in new and not old[n].matches(new[n])}
        changed |= {n: value for n, value in upgrade_values(old).items() if n in new}
        held = protocol.write_parameters(link, changed, dict.fromkeys(changed, protocol.REAL32))
        refused = [name for name in changed if held[name].number != changed[name]]
        self._cable.sleep(_STORING_SECONDS)
        self.result.restored = len(changed) - len(refused)
        if refused:
            names = ", ".join(sorted(refused))
            self.result.notes.append(f"The new build refuses the old value of {names}.")
        if removed := old.keys() - new.keys():
            self.result.notes.append(f"The new build lacks {', '.join(sorted(removed))}.")

    def _recovery_advice(self) -> str:
        if not self._tercel_values:
            return ""
        also = " and `tercel key set`" if self._key else ""
        also += f", and upload the {' and the '.join(self._lists)} again" if self._lists else ""
        return (
            f" Afterwards, run `tercel params load {self._cable.name} {self.result.backup}`{also}."
        )
