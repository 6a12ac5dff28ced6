"""Every function and class that the manual names, once it has been imported and called before."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, chdir
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pyulog import ULog

from tercel.bench import Figure
from tercel.bench.timing.cost import Cost, cost_of_call
from tercel.bench.timing.inputs import Workshop
from tercel.bench.timing.rotorpy_hover import hover
from tercel.bench.timing.sizes import Sizes, figures
from tercel.built import dialect
from tercel.calibration.guide import calibrate
from tercel.core.interrupts import stop_on_interrupt
from tercel.doctor.capture import diagnose_file
from tercel.doctor.port import diagnose_port
from tercel.flash.build import build
from tercel.flash.procedure import flash
from tercel.hil import own
from tercel.hil.emulator.attached.pixhawk import Pixhawk
from tercel.hil.emulator.board import EmulatedBoard
from tercel.hil.emulator.flashable import FlashableBoard
from tercel.hil.emulator.library import EmulatedLibrary
from tercel.hil.endurance import endure
from tercel.hil.flight import fly
from tercel.hil.formation.companion import run_formation
from tercel.hil.formation.compare import compare_formation
from tercel.hil.formation.flight import fly_formation
from tercel.hil.gains import configure
from tercel.hil.identify import identify
from tercel.hil.plant import Plant
from tercel.hil.rotorpy import TercelControl
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.hil.studies.margins import margins
from tercel.hil.studies.sweep import sweep
from tercel.link.commands import arm, disarm
from tercel.link.connection import Connection, connect
from tercel.link.hardware import read_hardware, spin_motor
from tercel.link.hil import enter_hil
from tercel.link.parameters import read_parameter, set_parameters
from tercel.logs import open_log, read
from tercel.logs.ulog import FlightWriter, read_flight
from tercel.monitor.session import monitor
from tercel.params import vehicle
from tercel.report import charts
from tercel.report.page import Page

Call = Callable[[], object]
Prepare = Callable[[Workshop, Any], Call]
"""Makes the input of a size, and returns the call to time. That runs in an empty folder."""


class Entry(NamedTuple):
    subject: Callable[..., Any]
    prepare: Prepare
    sizes: Sizes | None = None
    peer: tuple[str, Prepare] | None = None
    needs: str = "numpy"
    """A module without which the entry is left out."""
    note: str = ""


def _often(count: int, call: Call) -> Call:
    return lambda: [call() for _ in range(count)]


def _entering(
    make: Callable[[], AbstractContextManager[Any]], use: Callable[[Any], object] = id
) -> Call:
    def call() -> None:
        with make() as made:
            use(made)

    return call


def _stepping(_: Workshop, steps: int) -> Call:
    return _often(steps, partial(Plant(load_scenario("attitude")).step, 0))


def _controlling(name: str, _: Workshop, steps: int) -> Call:
    from rotorpy.controllers.quadrotor_control import SE3Control
    from rotorpy.trajectories.hover_traj import HoverTraj
    from rotorpy.vehicles.hummingbird_params import quad_params
    from rotorpy.vehicles.multirotor import Multirotor

    control = {"TercelControl": TercelControl, "SE3Control": SE3Control}[name](quad_params)
    state, goal = Multirotor(quad_params).initial_state, HoverTraj().update(0)
    return lambda: [control.update(step / 500, state, goal) for step in range(steps)]


def _writing(_: Workshop, seconds: float) -> Call:
    flight = simulate(duration=seconds)
    return _entering(lambda: FlightWriter("flight.ulg"), lambda log: log.append(flight))


def _drawing(_: Workshop, points: int) -> Call:
    def draw() -> None:
        page = Page("Timed")
        page.charts(charts.stacked([charts.Panel("Noise", [charts.Line("noise", x, y)])]))
        page.write("page.html")

    x, y = np.arange(points), np.random.default_rng(0).normal(size=points)
    return draw


def _calling(_: Workshop, calls: int) -> Call:
    core = EmulatedLibrary("m4")
    return _often(calls, partial(core.call, "tc_flight_init", core.put(65536)))


def _on_a_desk(use: Callable[[Connection], object]) -> Prepare:
    """The board is emulated in this process, so its time counts too."""

    def prepare(_: Workshop, calls: int) -> Call:
        board = Pixhawk("fmuv5")
        link = Connection(board.serial, clock=lambda: board.now)
        link.wait_for_vehicle()
        set_parameters(link, load_scenario("attitude", "x500").airframe.parameters)
        board.run(0.7)
        board.io.hold_safety_switch()
        board.run(0.1)
        return _often(calls, lambda: use(link))

    return prepare


def _arming(_: Workshop, calls: int) -> Call:
    board = EmulatedBoard("fmuv5")
    link = Connection(board.serial, clock=lambda: board.now)
    link.wait_for_vehicle()
    enter_hil(link, dialect.TERCEL_HIL_LOCKSTEP, configure(load_scenario("attitude")).parameters)
    return _often(calls, lambda: (arm(link), disarm(link, force=True)))  # type: ignore[func-returns-value]


def _calibrate(link: Connection) -> object:
    return list(calibrate(link, _Bystander(), ["gyro"], dry_run=True))


class _Bystander:
    def tell(self, instruction: str) -> None:
        """The board lies still already."""

    def confirm(self, question: str) -> bool:
        return False


_CALLS = Sizes(1, 10, "calls")
_STEPS = Sizes(1, 1000, "steps")
_LOGGED = Sizes(0.1, 5, "s")
_MESSAGES = Sizes(100, 20_000, "messages")
_SECONDS = Sizes(0.1, 0.3, "s")

_OFF_LINE = [
    Entry(
        load_scenario, lambda _, n: _often(n, partial(load_scenario, "attitude", "x500")), _CALLS
    ),
    Entry(simulate, lambda _, n: partial(simulate, duration=n), Sizes(0.01, 30, "s")),
    Entry(
        simulate,
        lambda _, n: partial(simulate, duration=n, record=False),
        Sizes(0.01, 0.1, "s"),
        ("RotorPy", lambda _, n: partial(hover, n)),
        "rotorpy",
        " with no record",
    ),
    Entry(fly, lambda _, n: partial(fly, target="host", duration=n), Sizes(0.01, 5, "s")),
    Entry(Plant, _stepping, _STEPS),
    Entry(
        TercelControl,
        partial(_controlling, "TercelControl"),
        Sizes(1, 200, "steps"),
        ("SE3Control", partial(_controlling, "SE3Control")),
        "rotorpy",
    ),
    Entry(fly_formation, lambda _, n: partial(fly_formation, target="host", duration=n), _LOGGED),
    Entry(
        compare_formation,
        lambda shop, n: partial(compare_formation, "wing-formation", ["formation"], plants=n),
        Sizes(1, 1, "plants"),
    ),
    Entry(
        margins, lambda shop, n: partial(margins, shop.scenario(n), corners=False), Sizes(2, 2, "s")
    ),
    Entry(
        sweep,
        lambda shop, n: partial(sweep, shop.brief(), out=Path("swept"), flights=n),
        Sizes(1, 20, "flights"),
    ),
    Entry(endure, lambda _, n: partial(endure, hours=n), Sizes(0.02, 0.02, "h")),
    Entry(identify, lambda shop, n: partial(identify, shop.shaken_flight(n)), Sizes(15, 15, "s")),
    Entry(own.load, lambda shop, _: partial(own.load, shop.law())),
    Entry(
        read,
        lambda shop, n: partial(read, shop.flight(n)),
        _LOGGED,
        ("pyulog", lambda shop, n: partial(ULog, str(shop.flight(n)))),
    ),
    Entry(open_log, lambda shop, n: partial(deque, open_log(shop.tlog(n)).chunks(), 0), _MESSAGES),
    Entry(read_flight, lambda shop, n: partial(read_flight, shop.flight(n)), _LOGGED),
    Entry(FlightWriter, _writing, _LOGGED),
    Entry(Page, _drawing, Sizes(10, 100_000, "points")),
    Entry(diagnose_file, lambda shop, n: partial(diagnose_file, shop.tlog(n)), _MESSAGES),
    Entry(stop_on_interrupt, lambda _, n: _often(n, _entering(stop_on_interrupt)), _STEPS),
    Entry(build, lambda *_: build),
    Entry(flash, lambda shop, _: partial(flash, shop.firmware(), FlashableBoard("fmuv5"))),
    Entry(EmulatedBoard, lambda _, n: lambda: EmulatedBoard("fmuv5").run(n), _SECONDS),
    Entry(Pixhawk, lambda _, n: lambda: Pixhawk("fmuv5").run(n), _SECONDS),
    Entry(EmulatedLibrary, _calling, _CALLS),
    Entry(Connection, _on_a_desk(lambda link: link.poll()), _CALLS),
    Entry(read_parameter, _on_a_desk(lambda link: read_parameter(link, "AF_MASS")), _CALLS),
    Entry(set_parameters, _on_a_desk(lambda link: set_parameters(link, {"NAV_SPEED": 3})), _CALLS),
    Entry(vehicle.change, _on_a_desk(lambda link: vehicle.change(link, {"NAV_SPEED": 3})), _CALLS),
    Entry(vehicle.save, _on_a_desk(lambda link: vehicle.save(link, "saved.params"))),
    Entry(read_hardware, _on_a_desk(read_hardware), _CALLS),
    Entry(spin_motor, _on_a_desk(lambda link: spin_motor(link, 1, 5, 0.1, propellers_off=True))),
    Entry(calibrate, _on_a_desk(_calibrate)),
    Entry(arm, _arming, _CALLS),
]
_ON_A_PORT = [
    Entry(connect, lambda shop, _: _entering(partial(connect, f"{shop.port()}@1"))),
    Entry(monitor, lambda shop, n: partial(monitor, str(shop.port()), duration=n), _SECONDS),
    Entry(
        diagnose_port, lambda shop, n: partial(diagnose_port, str(shop.port()), seconds=n), _SECONDS
    ),
]
_IN_THE_AIR = [
    Entry(
        run_formation,
        lambda shop, n: partial(
            run_formation, shop.pair(), [f"{shop.leader()}@1", f"{shop.follower()}@1"], duration=n
        ),
        _SECONDS,
    )
]
GROUPS = _OFF_LINE, _ON_A_PORT, _IN_THE_AIR


def run(quick: bool) -> Iterator[Figure]:
    for group in GROUPS:
        with Workshop() as shop:
            for entry in (entry for entry in group if find_spec(entry.needs)):
                yield from _figures(shop, entry, quick)


def _figures(shop: Workshop, entry: Entry, quick: bool) -> Iterator[Figure]:
    def cost(prepare: Prepare, size: float) -> Cost:
        return cost_of_call(partial(prepare, shop, size), shop.empty_folder())

    def warm(prepare: Prepare) -> Callable[[float], Cost]:
        if not quick:
            with chdir(shop.empty_folder()):
                prepare(shop, entry.sizes.least if entry.sizes else 1)()
        return partial(cost, prepare)

    peer = entry.peer and (entry.peer[0], warm(entry.peer[1]))
    name = f"{entry.subject.__module__.removeprefix('tercel.')}.{entry.subject.__name__}"
    yield from figures(name + entry.note, entry.sizes, quick, warm(entry.prepare), peer)
