"""A board as a target: emulated or real, it flies in HIL over the same MAVLink."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tercel.built import dialect
from tercel.core.boards import BOARDS
from tercel.core.commands import Command, Event
from tercel.core.configuration import Configuration
from tercel.core.errors import TercelError
from tercel.core.interrupts import uninterrupted
from tercel.core.own import UserLaw
from tercel.hil.targets.station import GroundStation
from tercel.link.commands import arm, disarm
from tercel.link.connection import Connection, connect
from tercel.link.errors import LinkError
from tercel.link.free_running import FreeRunning
from tercel.link.hil import Lockstep, enter_hil
from tercel.link.identity import identify, is_in_hil
from tercel.link.parameters import REAL32, set_parameters
from tercel.link.reboot import leave_hil
from tercel.link.tlog import TlogWriter

if TYPE_CHECKING:
    from tercel.hil.emulator.board import EmulatedBoard


class LinkTarget:
    """A board in HIL. Only an emulated one has a `board`, which counts its instructions."""

    def __init__(self, session: Lockstep | FreeRunning, board: "EmulatedBoard | None") -> None:
        self._session = session
        self._board = board
        self.connection = session.connection
        self._station = GroundStation(session.connection)

    def send(self, command: Command) -> str | None:
        with self._noticing_a_restart():
            return self._station.send(command)

    def take_events(self) -> list[Event]:
        return self._station.take_events()

    def set_parameters(self, values: Mapping[str, float]) -> None:
        with self._noticing_a_restart():
            set_parameters(self.connection, values, dict.fromkeys(values, REAL32))

    def tick(self, record: np.void) -> np.void:
        return self._session.tick(record)

    def figures(self) -> dict[str, Any]:
        figures = self._session.figures()
        if self._board:
            figures["law_instructions_max"] = self._board.instructions.watched_max
            figures["tick_instructions_max"] = self._board.instructions.tick_max
        return figures

    @contextmanager
    def _noticing_a_restart(self) -> Iterator[None]:
        try:
            yield
        except LinkError:
            if is_in_hil(self.connection):
                raise
            raise LinkError("The board has restarted, and so left HIL. Check its power.") from None


@contextmanager
def open_link_target(
    name_or_port: str,
    configuration: Configuration,
    tlog: Path | None,
    image: Path | None = None,
    free_running: bool = False,
    core_ulg: Path | None = None,
    rig: bool = True,
) -> Iterator[LinkTarget]:
    """Yields the board in HIL, with its parameters loaded.

    On the `rig` it is armed in the air, and a real one is left in HIL with its motor pins dead.
    Otherwise it is disarmed and waits for commands, and a real one is rebooted at the end.
    """
    if name_or_port in BOARDS:
        image = image or configuration.image(name_or_port)
    with ExitStack() as stack:
        log = stack.enter_context(TlogWriter(tlog, buffered=True)) if tlog else None
        if not rig and name_or_port not in BOARDS:
            stack.push(partial(_leave_hil, name_or_port))
        try:
            connection, board = _connect(stack, name_or_port, log, image)
            if not board and configuration.own:
                require_flashed(connection, configuration.own)
            mode = dialect.TERCEL_HIL_FREE if free_running else dialect.TERCEL_HIL_LOCKSTEP
            enter_hil(connection, mode, configuration.parameters, rig, configuration.own, True)
            connection.ground_station = rig  # Otherwise a heartbeat is a command like any other.
            # Only now is it safe to force a disarm: outside HIL the vehicle may really be flying.
            stack.callback(_disarm, connection)
            if rig:
                arm(connection)
        except (TercelError, KeyboardInterrupt):
            if tlog:  # Nothing flew, and the file would stand in the way of the next try.
                stack.close()
                tlog.unlink()
            raise
        if board:
            board.watch("tc_attitude_step")
        if board and core_ulg:
            from tercel.hil.emulator.core_log import core_log

            stack.enter_context(core_log(core_ulg, board.chip, configuration, booting=False))
        session = FreeRunning(connection) if free_running else Lockstep(connection)
        yield LinkTarget(session, board)


def _disarm(connection: Connection) -> None:
    """Disarms however the flight ended. If the link is gone, HIL keeps the motor pins dead."""
    with uninterrupted(), suppress(TercelError):
        disarm(connection, force=True)


def _leave_hil(port: str, failure: type[BaseException] | None, *_: object) -> None:
    """If the flight has failed already, its own error is the one to tell."""
    with uninterrupted(), suppress(*[TercelError] if failure else []):
        leave_hil(port)


def require_flashed(connection: Connection, own: UserLaw) -> None:
    """Refuses a board that was flashed with another edit of the law, which would fly unnoticed."""
    from tercel.flash.build import stamped_id  # Built-in laws need no ELF reader.

    running = identify(connection)
    if not (running.build_id or "").strip("0"):  # It was never flashed, as in `tercel emulate`.
        return
    boards = (board for board in BOARDS.values() if (board.board_id or 0) == running.board_id)
    if all(running.build_id != stamped_id(board, own.image(board.name)) for board in boards):
        raise TercelError(
            f"The board does not run {own.law.name} as it is now. Write an image with "
            f"`tercel build --law {own.law.name}`, and flash it."
        )


def _connect(
    stack: ExitStack, name: str, log: TlogWriter | None, image: Path | None
) -> tuple[Connection, "EmulatedBoard | None"]:
    if name not in BOARDS:
        return stack.enter_context(connect(name, tlog=log)), None
    from tercel.hil.emulator.board import EmulatedBoard  # A real board needs no emulator.

    board = EmulatedBoard(name, image)
    connection = Connection(board.serial, log, lambda: board.now)
    connection.wait_for_vehicle()
    return connection, board
