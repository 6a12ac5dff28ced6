"""One flight on any target, with its log and report: the function behind `tercel fly`."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any

from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError
from tercel.core.table import PARAMETERS
from tercel.files.run_folders import noting_write_errors, run_folder
from tercel.hil.gains import Gains, configure, given_gains
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.simulation import Digest, Simulation, simulate
from tercel.hil.simulation.follow import followed
from tercel.hil.simulation.setpoints import Setpoints
from tercel.hil.targets import HOST, default_target, hardware, open_target
from tercel.logs.recording import Recording
from tercel.logs.ulog import FlightWriter

BASELINE = "cascade"
FEEDS = ("link", "pins")
_LATE_PERCENT = 10
LOG, LINK_LOG, REPORT = "flight.ulg", "link.tlog", "report.html"
CORE_LOG = "core.ulg"
"""Written where flight.ulg is not what the core saw, if the board is emulated."""
_FILES = (REPORT, LOG, LINK_LOG, CORE_LOG)


@dataclass
class FlightResult:
    recording: Recording
    """It has no rows if no files were asked for."""
    baseline: Recording | None = None
    """The cascade on the host, with the same plant and noise, as the report draws it."""
    files: list[Path] = field(default_factory=list)

    @property
    def info(self) -> dict[str, Any]:
        return self.recording.info

    @property
    def failure(self) -> str | None:
        return self.info.get("failure")


def fly(
    scenario: Scenario | str | Path = "attitude",
    law: str = DEFAULT_LAW,
    target: str | None = None,
    *,
    airframe: str | Path | None = None,
    gains: Gains = None,
    follow: str | Path | None = None,
    estimator: str | None = None,
    feed: str = "link",
    seed: int = 0,
    duration: float | None = None,
    out: Path | None = None,
    files: bool = True,
    free_running: bool = False,
    progress: Callable[[float], None] = lambda share: None,
    stop: Event | None = None,
) -> FlightResult:
    """Flies until the end, until the flight diverges or until `stop` is set.

    A flight that ends early keeps its files, and its result has a `failure`.
    """
    target, stop = target or default_target(law), stop or Event()
    scenario, setpoints = _adapted(load_scenario(scenario, airframe), estimator, follow)
    if feed not in FEEDS:
        raise InputError(f"There is no feed named {feed!r}. Use {' or '.join(FEEDS)}.")
    if on_pins := feed == "pins":
        from tercel.hil.targets import pins  # Other flights need no models of chips.

        scenario = pins.fit_scenario(scenario, target, estimator, free_running)
    configuration = configure(scenario, law, gains)
    lead_in = pins.LEAD_IN_S if on_pins else 0.0
    simulation, digest = Simulation(scenario, seed, duration, setpoints, files, lead_in), Digest()
    about = {"law": law, "target": target, "hardware": hardware(target), "feed": feed}
    marks = {"free_running": True} if free_running else {}  # Replay refuses such a flight.

    info: dict[str, Any] = {}
    with noting_write_errors(info), ExitStack() as stack:
        folder = log = None
        if files:
            folder = stack.enter_context(
                run_folder(out, f"{scenario.name}-{Path(law).name}", _FILES)
            )
        tlog = folder / LINK_LOG if folder and target != HOST else None
        core = folder / CORE_LOG if folder and (on_pins or free_running) else None
        controller = stack.enter_context(
            pins.open_pins_target(target, scenario, configuration, tlog, core)
            if on_pins
            else open_target(target, configuration, tlog, free_running, core)
        )
        if folder:
            log = stack.enter_context(FlightWriter(folder / LOG))
        opening = simulation.info | about | marks
        for tape in simulation.fly(controller):
            digest.add(tape)
            if log:
                log.append(simulation.recording(configuration, opening, tape))
            progress(simulation.ticks / simulation.length)
            if log and log.failure:
                break
            if stop.is_set() and simulation.ticks < simulation.length:
                simulation.failure = f"The flight was interrupted at {simulation.plant.time:.2f} s."
        figures = controller.figures()
        if simulation.failure and not stop.is_set():
            simulation.failure += _lateness(figures.get("host_late_pct", 0.0))
        info |= simulation.info | about | {"output_digest": str(digest), **figures}
        if log:
            log.note(info)

    disk_full = info.get("failure") != simulation.failure
    result = FlightResult(simulation.recording(configuration, info))
    if folder is None:
        return result
    if law != BASELINE and not on_pins and not stop.is_set() and not disk_full:
        shared = _built_in_gains(gains, configuration)
        result.baseline = simulate(
            scenario, BASELINE, gains=shared, seed=seed, duration=duration, setpoints=setpoints
        )
    if not disk_full:
        with noting_write_errors(info):
            _write_report(folder / REPORT, result)
    result.files = [folder / name for name in _FILES if (folder / name).exists()]
    return result


def _adapted(
    scenario: Scenario, estimator: str | None, follow: str | Path | None
) -> tuple[Scenario, Setpoints | None]:
    if estimator is not None:
        scenario = scenario.changed(estimator=estimator)
    return (scenario, None) if follow is None else followed(scenario, Path(follow))


def _built_in_gains(gains: Gains, configuration: Configuration) -> dict[str, float]:
    """Without those of a user's law, which the baseline lacks."""
    given = given_gains(gains, configuration.declared)
    return {name: value for name, value in given.items() if name in PARAMETERS}


def _lateness(percent: float) -> str:
    if percent < _LATE_PERCENT:
        return ""
    return (
        f" But first note that this computer was late for {percent:.0f} % of the ticks, which "
        "alone can lose a flight. Close other programs, or fly in lockstep."
    )


def _write_report(path: Path, result: FlightResult) -> None:
    from tercel.report.flight import write_report  # Flights without files need no Plotly.

    if len(result.recording):
        write_report(path, result.recording, result.baseline)
