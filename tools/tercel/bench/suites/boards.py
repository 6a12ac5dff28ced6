"""Each image's memory, and what a lockstep tick costs to emulate."""

import time
from collections.abc import Iterator

from tercel.bench import Figure
from tercel.bench.footprint import footprint
from tercel.bench.timed_board import TimedBoard
from tercel.built import dialect
from tercel.core.boards import BOARDS
from tercel.core.defaults import DEFAULT_LAW
from tercel.hil.emulator.attached.pixhawk import PIXHAWKS
from tercel.hil.flight import fly
from tercel.hil.gains import configure
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.hil.targets.pins import LEAD_IN_S
from tercel.link.commands import arm
from tercel.link.connection import Connection
from tercel.link.hil import Lockstep, enter_hil

_PINS_S = 3


def run(quick: bool) -> Iterator[Figure]:
    for name, board in list(BOARDS.items())[: 1 if quick else None]:
        memory = footprint(board.image)
        yield Figure(f"{name}: flash", memory.flash / 1024, "KiB")
        yield Figure(f"{name}: RAM", memory.ram / 1024, "KiB")
        yield Figure(f"{name}: stack, at most", memory.stack_bound, "bytes")
        yield from _lockstep(name, 0.2 if quick else 3)
        if name in PIXHAWKS and not quick:
            yield _on_pins(name)


def _lockstep(name: str, duration: float) -> Iterator[Figure]:
    """Only the time inside the emulator counts, not the plant's or the host's end of the link."""
    timed = TimedBoard(name)
    scenario = load_scenario("attitude")
    link = Connection(timed.serial, clock=lambda: timed.now)
    link.wait_for_vehicle()
    enter_hil(link, dialect.TERCEL_HIL_LOCKSTEP, configure(scenario, DEFAULT_LAW, None).parameters)
    arm(link)
    timed.board.watch("tc_attitude_step")
    began = timed.cpu_seconds
    flown = simulate(scenario, duration=duration, controller=Lockstep(link), record=False)
    seconds_a_tick = (timed.cpu_seconds - began) / flown.info["ticks"]
    yield Figure(
        f"{name}: longest lockstep tick", timed.board.instructions.tick_max, "instructions"
    )
    yield Figure(f"{name}: CPU time to emulate a tick", 1e3 * seconds_a_tick, "ms")


def _on_pins(name: str) -> Figure:
    began = time.process_time()
    fly("gusty-circle", target=name, feed="pins", duration=_PINS_S, files=False)
    # At 1 kHz, seconds for each second flown are also milliseconds for each tick.
    cost = (time.process_time() - began) / (LEAD_IN_S + _PINS_S)
    return Figure(f"{name}: CPU time for a tick on the pins, with plant and start-up", cost, "ms")
