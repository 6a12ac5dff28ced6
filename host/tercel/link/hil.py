"""Flies the firmware's own tick over a link, with its records carried as integers."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tercel.built import dialect
from tercel.core.native import lib
from tercel.core.own import UserLaw, declared
from tercel.core.table import OUTPUT
from tercel.link.commands import run_command
from tercel.link.connection import Connection
from tercel.link.errors import LinkError, RefusedError
from tercel.link.identity import is_in_hil, is_tercel
from tercel.link.parameters import REAL32, fetch_parameters, set_parameters

TICK_TIMEOUT_S = 10.0
"""A tick is given up after this long without an answer."""

_WORD_SIZE = 4
_TICK_WRAP = 2**32
_LEAST_WAIT_S = 0.02
_LONGEST_WAIT_S = 1.0
_WAIT_IN_ROUND_TRIPS = 3
_FLUSH = bytes(lib.TC_FRAME_MAX)
"""Completes any frame whose damaged length keeps the board waiting."""


class _Part(NamedTuple):
    """The bytes of a record that one message carries, after the tick's number."""

    kind: Any
    start: int
    size: int


def _parts(rows: Any) -> list[_Part]:
    parts = []
    for row in rows:
        kind = dialect.mavlink_map[row.row >> 8]  # The low byte is the message's CRC_EXTRA.
        parts.append(_Part(kind, _WORD_SIZE * row.first_word, _WORD_SIZE * row.words))
    return parts


_OUTPUT_DTYPE = OUTPUT.dtype
_INPUT_PARTS = _parts(lib.tc_input_parts)
_OUTPUT_PARTS = {part.kind.id: part for part in _parts(lib.tc_output_parts)}


def enter_hil(
    connection: Connection,
    mode: int,
    parameters: Mapping[str, float] | None,
    rig: bool = True,
    own: UserLaw | None = None,
    guarded: bool = False,
) -> None:
    """Starts a simulated flight in one of the TERCEL_HIL modes, disarmed.

    With `parameters`, the board holds exactly those and defaults for the rest, until it reboots.
    On the `rig` it arms in the air and flies the setpoint in each input, with no modes.
    With a user's `own` law, a board that lacks it is refused.
    If `guarded`, the connection speaks from now on as a sender that is heard only in HIL. Should
    the board restart, nothing meant for the simulation can then arm it or be stored.
    """
    if not is_tercel(connection):
        raise RefusedError("That autopilot does not run Tercel. Load it with `tercel flash`.")
    options = 0
    if parameters is not None:
        options |= dialect.TERCEL_HIL_OPTION_DEFAULTS
    if rig:
        options |= dialect.TERCEL_HIL_OPTION_RIG
    command = dialect.MAV_CMD_TERCEL_ENTER_HIL
    run_command(connection, command, mode, options, dialect.TERCEL_RECORD_LAYOUT)
    if guarded:
        connection.mav.srcComponent = lib.TC_HIL_COMPONENT
    if parameters is None:
        return
    held = fetch_parameters(connection)
    known = declared(own)
    if own and held.keys() != known.keys():
        raise RefusedError(f"The board lacks {own.law.name}. Flash a `tercel build --law` of it.")
    # A board that carries a user's law may fly a built-in one. That law's gains come last.
    leading = {name for name, value in held.items() if value.index < len(known)}
    if leading != known.keys():
        raise RefusedError("The board runs another version of Tercel. Flash this one.")
    wanted = {name: parameters.get(name, row.default) for name, row in known.items()}
    changes = {name: x for name, x in wanted.items() if np.float32(x) != held[name].number}
    set_parameters(connection, changes, dict.fromkeys(changes, REAL32))


def send_input(connection: Connection, tick: int, record: bytes) -> None:
    number = (tick % _TICK_WRAP).to_bytes(_WORD_SIZE, "little")
    for kind, start, size in _INPUT_PARTS:
        connection.send_payload(kind, number + record[start : start + size])


class OutputReader:
    """Puts output records together from their parts."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._tick = -1
        self._parts: dict[int, bytes] = {}

    def outputs(self, timeout: float) -> Iterator[tuple[int, np.void]]:
        """Yields each record that is completed within `timeout` s, after its tick's number."""
        for frame in self._connection.frames(timeout):
            part = _OUTPUT_PARTS.get(frame.id)
            if part is None:
                continue
            tick = int.from_bytes(frame.payload[:_WORD_SIZE], "little")
            if tick != self._tick:
                self._tick = tick
                self._parts = {}
            # MAVLink drops a payload's trailing zeros.
            self._parts[frame.id] = frame.payload[_WORD_SIZE:].ljust(part.size, b"\0")
            if len(self._parts) == len(_OUTPUT_PARTS):
                whole = b"".join(map(self._parts.pop, _OUTPUT_PARTS))
                yield tick, np.frombuffer(whole, _OUTPUT_DTYPE)[0]


class Lockstep:
    """Ticks a board once for each input, and resends what the link loses. Enter HIL first."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.ticks = 0
        self.retries = 0
        self._reader = OutputReader(connection)
        self._wait = _LONGEST_WAIT_S

    def tick(self, record: np.void) -> np.void:
        connection = self.connection
        data = record.tobytes()
        began = connection.clock()
        wait = self._wait
        while True:
            sent = connection.clock()
            send_input(connection, self.ticks, data)
            for tick, output in self._reader.outputs(wait):
                if tick == self.ticks % _TICK_WRAP:
                    self.ticks += 1
                    self._adapt_wait(connection.clock() - sent, wait)
                    return output
            if connection.clock() - began > TICK_TIMEOUT_S:
                raise LinkError(self._why_silent())
            self.retries += 1
            wait = min(2 * wait, _LONGEST_WAIT_S)
            connection.write_raw(_FLUSH)

    def figures(self) -> dict[str, float]:
        return {"link_retries": self.retries}

    def _adapt_wait(self, round_trip: float, wait: float) -> None:
        """Sets how long the next tick waits for its answer before it is sent again."""
        if wait > self._wait:
            # After a retry nothing tells which input was answered, so the longer wait is kept.
            self._wait = wait
        else:
            wanted = max(_WAIT_IN_ROUND_TRIPS * round_trip, _LEAST_WAIT_S)
            self._wait = 0.5 * (self._wait + wanted)

    def _why_silent(self) -> str:
        in_hil = is_in_hil(self.connection)
        cause = "Check the cable and the power" if in_hil else "It has restarted: check its power"
        return f"The board did not answer tick {self.ticks} for {TICK_TIMEOUT_S:g} s. {cause}."
