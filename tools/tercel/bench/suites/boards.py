"""Each image's memory, and what a lockstep tick costs to emulate."""

import time
from collections.abc import Iterator
from typing import Any

from tercel.bench import Figure
from tercel.built import dialect
from tercel.core.boards import BOARDS
from tercel.hil.emulator.board import EmulatedBoard
from tercel.hil.emulator.footprint import footprint
from tercel.hil.gains import DEFAULT_LAW, flight_parameters
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.link.commands import arm
from tercel.link.connection import Connection
from tercel.link.hil import Lockstep, enter_hil


def run(quick: bool) -> Iterator[Figure]:
    for name, board in list(BOARDS.items())[: 1 if quick else None]:
        memory = footprint(board.image)
        yield Figure(f"{name}: flash", memory.flash / 1024, "KiB")
        yield Figure(f"{name}: RAM", memory.ram / 1024, "KiB")
        yield Figure(f"{name}: stack, at most", memory.stack_bound, "bytes")
        yield from _lockstep(name, 0.2 if quick else 3)


def _lockstep(name: str, duration: float) -> Iterator[Figure]:
    """Only the time inside the emulator counts, not the plant's or the host's end of the link."""
    board, scenario = EmulatedBoard(name), load_scenario("attitude")
    link = Connection(board.serial, clock=lambda: board.now)
    link.wait_for_vehicle()
    enter_hil(link, dialect.TERCEL_HIL_LOCKSTEP, flight_parameters(scenario, DEFAULT_LAW, None))
    arm(link)
    board.watch("tc_attitude_step")
    run_until, seconds = board.chip.run_until, []

    def timed(*arguments: Any) -> None:
        start = time.process_time()
        run_until(*arguments)
        seconds.append(time.process_time() - start)

    board.chip.run_until = timed  # type: ignore[method-assign, assignment]
    ticks = simulate(scenario, duration=duration, controller=Lockstep(link), record=False).info[
        "ticks"
    ]
    yield Figure(f"{name}: longest lockstep tick", board.instructions.tick_max, "instructions")
    yield Figure(f"{name}: CPU time to emulate a tick", 1e3 * sum(seconds) / ticks, "ms")
