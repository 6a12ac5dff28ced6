"""Opens a stock autopilot on a plant."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from tercel.core.configuration import Configuration
from tercel.core.errors import InputError, error_context
from tercel.files.numbers import Number
from tercel.files.sections import read_toml
from tercel.hil.gains import Gains, given_gains
from tercel.hil.plant import DEFAULTS, Plant
from tercel.hil.plant.sortie import start_sortie
from tercel.hil.rig.autopilot import Setup
from tercel.hil.rig.loop import recording_of
from tercel.hil.scenario import Scenario
from tercel.hil.stock.arducopter import ArduCopter
from tercel.hil.stock.autopilot import StockAutopilot
from tercel.hil.stock.hitl import Px4Board
from tercel.hil.stock.joined import RATE
from tercel.hil.stock.px4 import Px4
from tercel.hil.stock.sandbox import program_in
from tercel.logs.ulog import FlightWriter

KINDS: dict[str, type[StockAutopilot]] = {"px4": Px4, "ardupilot": ArduCopter}
_UNUSED = ("position_setpoint",)
_ANY = Number(-(2**31), 2**31)


def wiring(scenario: Scenario) -> dict[str, float]:
    """The parameters that plug the plant's ESCs in as they would be for Tercel."""
    return DEFAULTS | scenario.escs.parameters


def stock_parameters(gains: Gains) -> dict[str, float]:
    """A mapping or a gain file, under the autopilot's own names."""
    given = read_toml(Path(gains)) if isinstance(gains, str | Path) else given_gains(gains)
    values = {}
    for name, value in given.items():
        with error_context(name):
            values[name.upper()] = _ANY.parse(value)
    return values


def require_flyable(target: str, scenario: Scenario) -> None:
    kind = KINDS.get(target, Px4Board)
    if scenario.estimator == "mocap":
        raise InputError(f"{kind.NAME} is given no motion capture. Use the onboard estimator.")
    if scenario.loop_rate != RATE:
        raise InputError(f"{kind.NAME} has loop rates of its own. Leave loop_rate at {RATE}.")
    if refusal := kind.cannot_inject(scenario):
        raise InputError(f"{refusal}. Take that fault out of the scenario.")


@contextmanager
def open_stock(
    setup: Setup, plant: Plant | None = None, tlog: Path | None = None, program: Path | None = None
) -> Iterator[StockAutopilot]:
    """`px4`, `ardupilot` or a port with PX4 in HITL, set up, on the ground and disarmed.

    A simulator build is started here if `program` or its variable names one. Otherwise it is
    the user's to start.
    """
    kind, scenario = KINDS.get(setup.target, Px4Board), setup.scenario
    if setup.law:
        raise InputError(f"{kind.NAME} flies its own controller. Leave the law out.")
    require_flyable(setup.target, scenario)
    given, program = stock_parameters(setup.gains), program or program_in(kind.VARIABLE)
    warming = plant is None
    if plant is None:
        plant = Plant(scenario, setup.seed, position=(0, 0, 0), parameters=wiring(scenario))
        plant.start_early(kind.WARM_UP_S * RATE)
        start_sortie(plant.world)
    with ExitStack() as stack:
        log = stack.enter_context(FlightWriter(setup.log)) if setup.log else None
        autopilot = kind(setup, plant, stack, tlog)
        autopilot.start(program, given)
        if warming and plant.time < 0:
            autopilot.advance(-plant.time)
        if log:
            _keep_log(autopilot, setup, given, log, stack)
        yield autopilot


def _keep_log(
    autopilot: StockAutopilot,
    setup: Setup,
    given: dict[str, float],
    log: FlightWriter,
    stack: ExitStack,
) -> None:
    """Of its sensors, its motors, its texts and the truth."""
    info = {
        "scenario": setup.scenario.name,
        "airframe": setup.scenario.airframe.name,
        "seed": setup.seed,
        "target": setup.target,
        "hardware": "stock",
    }

    def append() -> None:
        ticks = recording_of(autopilot.loop.latest, Configuration(given), RATE, info, _UNUSED)
        log.append(replace(ticks, laws={}))

    autopilot.on_advance = append
    stack.callback(log.note, {"texts": autopilot.station.texts})
