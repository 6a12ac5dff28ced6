"""The library's calls whose work grows with their input, without the cost of importing them."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from pyulog import ULog

from tercel.bench import Figure
from tercel.bench.extras import absent_peer, installed
from tercel.bench.timing.cost import Cost, cost_of_call
from tercel.bench.timing.inputs import Inputs
from tercel.bench.timing.rotorpy_hover import hover
from tercel.bench.timing.sizes import NO_PEER, Measure, Peer, Sizes, figures
from tercel.doctor.capture import diagnose_file
from tercel.hil.emulator.attached.pixhawk import Pixhawk
from tercel.hil.emulator.board import EmulatedBoard
from tercel.hil.flight import fly
from tercel.hil.formation.flight import fly_formation
from tercel.hil.plant import Plant
from tercel.hil.rotorpy import TercelControl
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.hil.studies.sweep import sweep
from tercel.logs import open_log, read
from tercel.logs.ulog import FlightWriter, read_flight
from tercel.report import charts
from tercel.report.page import Page

Call = Callable[[], object]
Prepare = Callable[[Inputs, Any], Call]
"""Makes the input of a size, and returns the call to time. That runs in an empty folder."""


class Job(NamedTuple):
    name: str
    prepare: Prepare
    sizes: Sizes
    peer: str = ""
    prepare_peer: Prepare | None = None


def _step_plant(_: Inputs, steps: int) -> Call:
    plant = Plant(load_scenario("attitude"))

    def step() -> None:
        for _ in range(steps):
            plant.step(0)

    return step


def _update_controller(ours: bool, _: Inputs, steps: int) -> Call:
    from rotorpy.controllers.quadrotor_control import SE3Control
    from rotorpy.trajectories.hover_traj import HoverTraj
    from rotorpy.vehicles.hummingbird_params import quad_params
    from rotorpy.vehicles.multirotor import Multirotor

    controller = TercelControl(quad_params) if ours else SE3Control(quad_params)
    state = Multirotor(quad_params).initial_state
    goal = HoverTraj().update(0)
    return lambda: [controller.update(step / 500, state, goal) for step in range(steps)]


def _write_log(_: Inputs, seconds: float) -> Call:
    flight = simulate(duration=seconds)

    def write() -> None:
        with FlightWriter("flight.ulg") as log:
            log.append(flight)

    return write


def _read_in_chunks(inputs: Inputs, messages: int) -> Call:
    chunks = open_log(inputs.tlog(messages)).chunks()
    return lambda: deque(chunks, maxlen=0)


def _draw_page(_: Inputs, points: int) -> Call:
    line = charts.Line("noise", np.arange(points), np.random.default_rng(0).normal(size=points))

    def draw() -> None:
        page = Page("Timed")
        page.charts(charts.stacked([charts.Panel("Noise", [line])]))
        page.write("page.html")

    return draw


def _run_board(kind: type[EmulatedBoard], _: Inputs, seconds: float) -> Call:
    return lambda: kind("fmuv5").run(seconds)


_LOGGED = Sizes(0.1, 5, "s")
_MESSAGES = Sizes(100, 20_000, "messages")
_EMULATED = Sizes(0.1, 0.3, "s")

JOBS = [
    Job("simulate", lambda _, n: partial(simulate, duration=n), Sizes(0.01, 30, "s")),
    Job(
        "simulate with no record",
        lambda _, n: partial(simulate, duration=n, record=False),
        Sizes(0.01, 0.1, "s"),
        "RotorPy",
        lambda _, n: partial(hover, n),
    ),
    Job("fly", lambda _, n: partial(fly, target="host", duration=n), Sizes(0.01, 5, "s")),
    Job("Plant.step", _step_plant, Sizes(1, 1000, "steps")),
    Job(
        "TercelControl.update",
        partial(_update_controller, True),
        Sizes(1, 200, "steps"),
        "SE3Control",
        partial(_update_controller, False),
    ),
    Job("fly_formation", lambda _, n: partial(fly_formation, target="host", duration=n), _LOGGED),
    Job(
        "sweep",
        lambda inputs, n: partial(sweep, inputs.short_scenario(), out=Path("swept"), flights=n),
        Sizes(1, 20, "flights"),
    ),
    Job(
        "logs.read",
        lambda inputs, n: partial(read, inputs.flight(n)),
        _LOGGED,
        "pyulog",
        lambda inputs, n: partial(ULog, str(inputs.flight(n))),
    ),
    Job("logs.open_log", _read_in_chunks, _MESSAGES),
    Job("read_flight", lambda inputs, n: partial(read_flight, inputs.flight(n)), _LOGGED),
    Job("FlightWriter", _write_log, _LOGGED),
    Job("Page", _draw_page, Sizes(10, 100_000, "points")),
    Job("diagnose_file", lambda inputs, n: partial(diagnose_file, inputs.tlog(n)), _MESSAGES),
    Job("EmulatedBoard.run", partial(_run_board, EmulatedBoard), _EMULATED),
    Job("Pixhawk.run", partial(_run_board, Pixhawk), _EMULATED),
]


def run(quick: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        inputs = Inputs(folder)
        for job in JOBS:
            if job.peer == "SE3Control" and not installed("rotorpy"):  # Both sides fly its vehicle.
                continue
            ours = _warmed_up(inputs, job.prepare, job.sizes)
            yield from figures(job.name, job.sizes, quick, ours, _peer(inputs, job))


def _peer(inputs: Inputs, job: Job) -> Peer:
    if job.prepare_peer is None:
        return NO_PEER
    if job.peer == "RotorPy" and not installed("rotorpy"):
        return Peer(absent_peer("RotorPy", "rotorpy"))
    return Peer(job.peer, _warmed_up(inputs, job.prepare_peer, job.sizes))


def _warmed_up(inputs: Inputs, prepare: Prepare, sizes: Sizes) -> Measure:
    """Calls the job once, so that its imports and compiled code are loaded before it is timed."""

    def measure(size: float) -> Cost:
        return cost_of_call(partial(prepare, inputs, size), inputs.empty_folder())

    with chdir(inputs.empty_folder()):
        prepare(inputs, sizes.least)()
    return measure
