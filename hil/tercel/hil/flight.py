"""One flight on any target, with its log and report: the function behind `tercel fly`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from tercel.airframe import load_airframe
from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError
from tercel.core.progress import Progress
from tercel.core.table import PARAMETERS
from tercel.hil.gains import Gains, configure, require_gains_to_apply
from tercel.hil.rig.follow import read_setpoints
from tercel.hil.rig.preflight import fly_preflight
from tercel.hil.rig.result import FlightResult
from tercel.hil.rig.run import LINK_LOG, LOG, REPORT, RunFiles, checked_seed, run_files
from tercel.hil.rig.scored import ScoredFlight
from tercel.hil.rig.setpoints import Setpoints
from tercel.hil.scenario import (
    Flyable,
    Scenario,
    is_formation,
    load_scenario,
    refuse_for_formation,
    refuse_options,
    require_faults_to_happen,
)
from tercel.hil.simulation import fly_on_host, simulate
from tercel.hil.targets import HOST, STOCK, Target, default_target, hardware, open_target
from tercel.logs.ulog import FlightWriter

if TYPE_CHECKING:
    from tercel.hil.stock.flight import StockFlight

BASELINE = "cascade"
FEEDS = ("link", "pins")
_LATE_PERCENT = 10
CORE_LOG = "core.ulg"
"""Written where flight.ulg is not what the core saw, if the board is emulated."""
_FILES = (REPORT, LOG, LINK_LOG, CORE_LOG)


def fly(
    scenario: Flyable = "attitude",
    law: str | Path | None = None,
    target: str | Path | None = None,
    *,
    airframe: str | Path | None = None,
    commission: bool = False,
    gains: Gains = None,
    follow: str | Path | None = None,
    estimator: str | None = None,
    feed: str = "link",
    seed: int = 0,
    duration: float | None = None,
    out: str | Path | None = None,
    files: bool = True,
    free_running: bool = False,
    progress: Progress | None = None,
    stop: Event | None = None,
) -> FlightResult:
    """Flies a scenario or a formation on any target, and writes its log and a report.

    Args:
        scenario: A built-in name, the path of a scenario or formation file, or a loaded one.
            One with a `[sortie]` is flown from arming to landing, and fails if it is unsafe.
        law: A built-in law's name, or the path of your own .py or .c file. The default is
            `it2-lag`, or `formation` for a formation.
        target: `host`, a board to emulate, the port of a real one, `px4` or `ardupilot`. The
            default is `fmuv5`, or `host` for a law in Python.
        airframe: A built-in name or a path, to fly in place of the scenario's.
        commission: Whether each plant is first commissioned, in the same way for every law.
        gains: Parameters by name, or the path of a gain file. Others keep their defaults.
        follow: A CSV file or a PX4 log to take the setpoints from. Not for a formation.
        estimator: `external`, `onboard` or `mocap`, in place of the scenario's. Not for a
            formation.
        feed: `link` carries sensors and motors over MAVLink. With `pins`, an emulated Pixhawk
            reads models of its chips, and its pulses turn the rotors. Not for a formation.
        seed: Picks the plant, the setpoints and the noise: 0 to 2**32 - 1.
        duration: Seconds to fly, in place of the scenario's.
        out: The folder for the files. The default is a new one under runs/.
        files: If false, nothing is written or recorded, and only the figures are returned.
        free_running: Lets a board tick in real time, not in lockstep. Not for a formation.
        progress: Is called now and then with the share that has been flown, from 0 to 1.
        stop: Setting it, from another thread or a signal handler, ends the flight.

    Returns:
        The figures, the recorded ticks and the files. A flight that diverges, oscillates, is
        stopped or fills the disk keeps its files, and has a `failure`.

    Raises:
        InputError: A name, file or value cannot be used, or `out` holds an earlier run.
        TercelError: The board could not be reached or set up, so nothing flew.
    """
    target = default_target(law) if target is None else str(target)
    if is_formation(scenario):
        from tercel.hil.formation.flight import fly_formation  # One vehicle needs no radio.

        refuse_for_formation(
            follow=follow,
            estimator=estimator,
            commission=commission,
            free_running=free_running,
            feed=feed != "link",
        )
        return fly_formation(
            scenario,
            law,
            target,
            airframe=airframe,
            gains=gains,
            seed=seed,
            duration=duration,
            out=out,
            files=files,
            progress=progress,
            stop=stop,
        )

    if target in STOCK and (law or feed != "link" or free_running):
        raise InputError(
            f"{target} flies its own controller. Leave out law, feed and free running."
        )
    law = DEFAULT_LAW if law is None else str(law)
    stop = stop or Event()
    if (loaded := load_scenario(scenario)).sortie:
        from tercel.hil.campaign.run import fly_sortie, load_sortie  # Others need no operators.

        refuse_options(
            "a sortie",
            follow=follow,
            commission=commission,
            free_running=free_running,
            feed=feed != "link",
        )
        changes = {
            "airframe": airframe and load_airframe(airframe),
            "estimator": estimator,
            "duration": duration,
        }
        loaded = load_sortie(loaded, **{key: x for key, x in changes.items() if x is not None})
        seed = checked_seed(seed)
        return fly_sortie(loaded, law, target, gains, seed, out, files, progress, stop)[1]
    scenario, setpoints = _adapted(load_scenario(loaded, airframe, commission), estimator, follow)
    if feed not in FEEDS:
        raise InputError(f"There is no feed named {feed!r}. Use {' or '.join(FEEDS)}.")
    if target in STOCK:
        from tercel.hil.stock.flight import StockFlight  # Other flights need no MAVLink.

        stock = StockFlight(scenario, seed, duration, setpoints, files)
        with run_files(files, out, f"{scenario.name}-{target}", _FILES) as run:
            result = _fly_stock(stock, target, gains, setpoints, run, progress, stop)
        result.files = run.written
        return result
    take_off_time = 0.0
    if feed == "pins":
        from tercel.hil.targets import pins  # Other flights need no models of chips.

        scenario = pins.fit_scenario(scenario, target, estimator, free_running)
        take_off_time = pins.LEAD_IN_S
    configuration = configure(scenario, law, gains, checked_seed(seed))
    preflight = fly_preflight(scenario, seed, record=files) if scenario.commission else None
    if preflight:
        configuration = preflight.applied_to(configuration)
    parameters = configuration.parameters
    flight = ScoredFlight(scenario, seed, duration, setpoints, files, take_off_time, parameters)
    flight.before = preflight.info if preflight else {}
    require_faults_to_happen(scenario, flight.duration)
    require_gains_to_apply([configuration], gains, flight.tracks_position)
    bench = _Bench(law, target, feed, free_running)

    with run_files(files, out, f"{scenario.name}-{Path(law).name}", _FILES) as run:
        try:
            opened = bench.open(scenario, configuration, run.folder)
            _fly_and_log(flight, configuration, bench, opened, run, progress, stop)
        finally:
            result = FlightResult.of(flight.recording(configuration, run.info))
        if run.folder and law != BASELINE and feed == "link" and not stop.is_set():
            baseline = configure(scenario, BASELINE, _built_in_gains(configuration), seed)
            baseline = preflight.applied_to(baseline) if preflight else baseline
            again = ScoredFlight(scenario, seed, duration, setpoints, True, 0, baseline.parameters)
            result.baseline = fly_on_host(again, baseline, BASELINE)
        if run.folder and len(result):
            from tercel.report.flight import write_report  # Only a report needs Plotly.

            hover = preflight.recording if preflight else None
            write_report(run.folder / REPORT, result, result.baseline, hover)
    result.files = run.written
    return result


@dataclass(frozen=True)
class _Bench:
    """Where a flight runs, and how the plant reaches it."""

    law: str
    target: str
    feed: str
    free_running: bool

    @property
    def info(self) -> dict[str, Any]:
        where = {"target": self.target, "hardware": hardware(self.target), "feed": self.feed}
        return {"law": self.law} | where

    def open(
        self, scenario: Scenario, configuration: Configuration, folder: Path | None
    ) -> AbstractContextManager[Target]:
        tlog = core_log = None
        if folder and self.target != HOST:
            tlog = folder / LINK_LOG
        if folder and (self.feed == "pins" or self.free_running):
            core_log = folder / CORE_LOG
        if self.feed == "link":
            return open_target(self.target, configuration, tlog, self.free_running, core_log)
        from tercel.hil.targets.pins import open_pins_target

        return open_pins_target(self.target, scenario, configuration, tlog, core_log)


def _fly_and_log(
    flight: ScoredFlight,
    configuration: Configuration,
    bench: _Bench,
    opened: AbstractContextManager[Target],
    run: RunFiles,
    progress: Progress | None,
    stop: Event,
) -> None:
    """Leaves the figures in `run.info`."""
    opening = flight.info | bench.info
    del opening["output_digest"]  # A log that is cut short must not claim the digest of no ticks.
    if bench.free_running:
        opening["free_running"] = True  # Replay refuses such a flight.
    with ExitStack() as stack:
        target = stack.enter_context(opened)
        logs = [stack.enter_context(FlightWriter(run.folder / LOG))] if run.folder else []

        def logged_chunks() -> Iterator[None]:
            for tape in flight.fly(target):
                for log in logs:
                    log.append(flight.recording(configuration, opening, tape))
                yield

        flight.finish(logged_chunks(), logs, progress, stop)
        figures = target.figures()
        if flight.failure and not stop.is_set():
            flight.failure += _lateness(figures.get("host_late_pct", 0.0))
        run.info |= flight.info | bench.info | dict(figures)
        for log in logs:
            log.note(run.info)


def _fly_stock(
    flight: "StockFlight",
    target: str,
    gains: Gains,
    setpoints: Setpoints | None,
    run: RunFiles,
    progress: Progress | None,
    stop: Event,
) -> FlightResult:
    """Its report draws Tercel beside it, on the same plant."""
    from tercel.hil.stock.opening import stock_parameters

    scenario = flight.scenario
    require_faults_to_happen(scenario, flight.duration)
    given = Configuration(stock_parameters(gains))
    flight.stop = stop
    opened = flight.open(target, given.parameters, run.folder and run.folder / LINK_LOG)
    _fly_and_log(flight, given, _Bench(target, target, "link", False), opened, run, progress, stop)
    result = FlightResult.of(flight.recording(given, run.info))
    if run.folder and not stop.is_set():
        from tercel.report.flight import write_report

        result.baseline = simulate(
            scenario, seed=flight.seed, duration=flight.duration, setpoints=setpoints
        )
        write_report(run.folder / REPORT, result, result.baseline)
    return result


def _adapted(
    scenario: Scenario, estimator: str | None, follow: str | Path | None
) -> tuple[Scenario, Setpoints | None]:
    if estimator is not None:
        scenario = scenario.changed(estimator=estimator)
    return (scenario, None) if follow is None else read_setpoints(scenario, Path(follow))


def _built_in_gains(configuration: Configuration) -> dict[str, float]:
    """Without the choice of law, or the gains of a user's law, which the baseline lacks."""
    given = dict(configuration.given)
    given.pop("ATT_LAW", None)
    return {name: value for name, value in given.items() if name in PARAMETERS}


def _lateness(percent: float) -> str:
    if percent < _LATE_PERCENT:
        return ""
    return (
        f" But first note that this computer was late for {percent:.0f} % of the ticks, which "
        "alone can lose a flight. Close other programs, or fly in lockstep."
    )
