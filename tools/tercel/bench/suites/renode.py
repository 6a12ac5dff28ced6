"""The emulated board beside Renode, on the same image and with the same traffic.

Each side is charged the wall time for which its board runs, and not the plant's or the host's
end of the link. Renode is spared its bridge too, and with it the delivery of bytes to the UART.
On a busy machine the CPU time is less than that, and is taken instead; Renode's then includes
its bridge. Each figure is the best of three rounds. Without `renode` on PATH, ours stand alone.
"""

import shutil
from collections.abc import Iterator
from time import perf_counter
from typing import Any, NamedTuple

from tercel.bench import Figure
from tercel.bench.renode import RenodeBoard, renode_board
from tercel.bench.timed_board import TimedBoard
from tercel.built import dialect
from tercel.core.errors import TercelError
from tercel.hil.gains import configure
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.link.commands import arm, disarm
from tercel.link.connection import Connection
from tercel.link.hil import Lockstep, enter_hil, send_input

_BOARD = "fmuv5"
_ROUNDS = 3


class _Cost(NamedTuple):
    """The mean cost of one tick."""

    microseconds: float
    instructions: float


def _cost(board: TimedBoard | RenodeBoard, mode: int, duration: float) -> _Cost:
    """A board that runs free flies on one input, with no traffic from the host."""
    scenario = load_scenario("attitude")
    link = Connection(board.serial, clock=lambda: board.now)
    expected = simulate(scenario, duration=duration)
    link.wait_for_vehicle()
    enter_hil(link, mode, configure(scenario).parameters)
    arm(link)
    if mode == dialect.TERCEL_HIL_FREE:
        send_input(link, 0, expected.inputs[0].tobytes())
        link.receive("TERCEL_OUTPUT")
    wall = board.seconds
    cpu = board.cpu_seconds
    instructions = board.instructions
    if mode == dialect.TERCEL_HIL_FREE:
        board.run(duration)
    else:
        flown = simulate(scenario, duration=duration, controller=Lockstep(link), record=False)
        if flown.info["output_digest"] != expected.info["output_digest"]:
            raise TercelError("The board did not fly the host's outputs, so it was not timed.")
    ticks = expected.info["ticks"]
    seconds = min(board.seconds - wall, board.cpu_seconds - cpu)
    cost = _Cost(1e6 * seconds / ticks, (board.instructions - instructions) / ticks)
    disarm(link, force=True)
    return cost


def _measure(board: TimedBoard | RenodeBoard, began: float, quick: bool) -> list[float]:
    """The values of the table's rows, in order."""
    Connection(board.serial, clock=lambda: board.now).wait_for_vehicle()
    figures = [min(perf_counter() - began, board.cpu_seconds)]
    for mode in (dialect.TERCEL_HIL_LOCKSTEP, dialect.TERCEL_HIL_FREE):
        rounds = [0.05] if quick else [2.0] * _ROUNDS
        figures += min(_cost(board, mode, duration) for duration in rounds)
    return figures


def run(quick: bool) -> Iterator[Figure]:
    began = perf_counter()
    ours = _measure(TimedBoard(_BOARD), began, quick)
    theirs: list[Any] = [None] * len(ours)
    program = None if quick else shutil.which("renode")
    if program:
        began = perf_counter()
        with renode_board(program, _BOARD) as board:
            theirs = _measure(board, began, quick)
    rows = (
        ("From nothing to the first heartbeat; ours without Python's start", "s"),
        ("A tick in lockstep", "us"),
        ("Work in it, which should be alike", "instructions"),
        ("A tick of a board that runs free", "us"),
        ("Work in that, which should be alike", "instructions"),
    )
    for (name, unit), value, peer in zip(rows, ours, theirs, strict=True):
        yield Figure(name, value, unit, "Renode" if program else "", peer)
