"""Flies many seeds, or one with its files: the functions behind `tercel campaign`."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError, error_context
from tercel.core.progress import Progress
from tercel.files.numbers import Number
from tercel.files.sections import toml_text
from tercel.files.writing import write_file
from tercel.hil.campaign.causes import explain
from tercel.hil.campaign.draw import (
    TIME_LIMIT,
    WINDS,
    calm_scenario,
    draw_scenario,
    with_a_rough_file,
)
from tercel.hil.campaign.sortie import FITTED, Outcome, SortieFlight
from tercel.hil.gains import Gains, configure, reconfigure, require_gains_to_apply
from tercel.hil.rig.result import FlightResult
from tercel.hil.rig.run import LOG, REPORT, SEEDS, checked_seed, run_files
from tercel.hil.rig.scored import MAX_RECORDED_TICKS
from tercel.hil.rig.workers import open_workers
from tercel.hil.scenario import Scenario, load_scenario, require_faults_to_happen
from tercel.hil.scenario.belief import Belief
from tercel.hil.scenario.fault_check import named_faults
from tercel.hil.targets import HOST, hardware, open_commandable, require_known
from tercel.logs.ulog import write_flight

MAX_FLIGHTS = 1_000_000
SCENARIO = "scenario.toml"
UNEXPLAINED = "unexplained"
WRONG_FILE = "wrong airframe file"
FIRMWARE_FAULTS = {
    WRONG_FILE: "It is safe when the firmware is told the vehicle's own file.",
    UNEXPLAINED: "No rule fits.",
}
"""The causes that are no limit of the hardware, and so fail a campaign, with their evidence."""
_FILES = (REPORT, LOG, SCENARIO)
_SEEDS_PER_TASK = 16


@dataclass(frozen=True)
class Verdict:
    """How one flight ended, and why."""

    seed: int
    airframe: str
    faults: list[str]
    fate: str
    """The way that the flight ended, in words."""
    cause: str | None
    """None unless the vehicle was lost."""
    flew: bool
    time_s: float
    events: list[str]
    oscillation: str | None
    """What oscillated, in words, if anything did."""

    @property
    def failure(self) -> str | None:
        """How the flight was unsafe, if it was."""
        if not self.cause:
            return None
        ending = f"Unsafe at {self.time_s:.2f} s: {self.fate} ({self.cause})."
        return f"{ending} {self.oscillation}" if self.oscillation else ending

    @property
    def ok(self) -> bool:
        """Whether the flight was safe, or was lost to a limit of the hardware."""
        return self.cause not in FIRMWARE_FAULTS


@dataclass
class Campaign:
    """The counts of a campaign, and the verdict on each flight that lost its vehicle."""

    flights: int = 0
    grounded: int = 0
    """Flights that a fault kept on the ground. They are not lost."""
    losses: list[Verdict] = field(default_factory=list)
    flown_by_fault: Counter[str] = field(default_factory=Counter)

    @property
    def causes(self) -> Counter[str]:
        return Counter(loss.cause for loss in self.losses if loss.cause)

    @property
    def lost_by_fault(self) -> Counter[str]:
        return Counter(_group(loss) for loss in self.losses)

    def add(self, verdict: Verdict) -> None:
        self.flights += 1
        if not verdict.flew and not verdict.cause:
            self.grounded += 1
        self.flown_by_fault[_group(verdict)] += 1
        if verdict.cause:
            self.losses.append(verdict)

    def summary(self) -> dict[str, Any]:
        """What `tercel campaign --json` prints. It is `ok` if hardware explains every loss."""
        lost = self.lost_by_fault
        return {
            "ok": all(loss.ok for loss in self.losses),
            "flights": self.flights,
            "grounded": self.grounded,
            "lost": len(self.losses),
            "oscillated": sum(bool(loss.oscillation) for loss in self.losses),
            "causes": dict(self.causes.most_common()),
            "faults": {
                name: {"flights": flown, "lost": lost[name]}
                for name, flown in sorted(self.flown_by_fault.items())
            },
            "losses": [vars(loss) for loss in self.losses],
        }


def _group(verdict: Verdict) -> str:
    """The row of the table of faults that a flight counts in."""
    if len(verdict.faults) > 1:
        return "several"
    return verdict.faults[0] if verdict.faults else "none"


def _fly(scenario: Scenario, seed: int, configuration: Configuration, target: str) -> Outcome:
    told = reconfigure(configuration, scenario, seed)
    with open_commandable(target, told) as core:
        return SortieFlight(scenario, seed, told, core=core).fly()


def _cause(
    scenario: Scenario, seed: int, configuration: Configuration, outcome: Outcome
) -> str | None:
    if not outcome.end:
        return None
    if found := explain(scenario, outcome):
        return found.name
    if scenario.belief != Belief():
        told_the_truth = scenario.changed(belief=Belief())
        if not _fly(told_the_truth, seed, configuration, HOST).end:
            return WRONG_FILE
    return UNEXPLAINED


def _verdict(
    scenario: Scenario, seed: int, configuration: Configuration, outcome: Outcome
) -> Verdict:
    return Verdict(
        seed,
        scenario.airframe.name,
        outcome.faults,
        outcome.end.words,
        _cause(scenario, seed, configuration, outcome),
        outcome.flew,
        outcome.time,
        [f"{time:.1f} s: {text}" for time, text in outcome.events],
        outcome.oscillation,
    )


def load_sortie(scenario: Scenario | str | Path, **changes: Any) -> Scenario:
    loaded = load_scenario(scenario)
    if not loaded.sortie:
        raise InputError(f"{loaded.name} has no [sortie]. Add one, or fly it with `tercel fly`.")
    if "duration" not in loaded.model_fields_set:
        loaded = loaded.changed(duration=TIME_LIMIT)
    loaded = loaded.changed(**changes)
    require_faults_to_happen(loaded)
    _require_a_fault_in_flight(loaded)
    return loaded


def _require_a_fault_in_flight(scenario: Scenario) -> None:
    """A sortie ends when it has landed, and only flying it tells when that is."""
    starts = [fault.at for fault in named_faults(scenario).values()]
    if not starts:
        return
    flight = SortieFlight(scenario, 0, configure(scenario, DEFAULT_LAW, FITTED))
    if not flight.fly().end and flight.last_armed < min(starts):
        raise InputError(
            f"{scenario.name}: a fault at {min(starts):g} s cannot happen, since the vehicle has "
            f"landed by {flight.last_armed:.0f} s. Make it earlier, or add places to the sortie."
        )


def _scenario_of(seed: int, given: Scenario | None, exact_file: bool) -> Scenario:
    scenario = given or draw_scenario(seed)
    return scenario if exact_file else with_a_rough_file(scenario)


def _fly_batch(
    given: Scenario | None,
    exact_file: bool,
    configuration: Configuration,
    target: str,
    seeds: range,
) -> list[Verdict]:
    verdicts = []
    for seed in seeds:
        scenario = _scenario_of(seed, given, exact_file)
        outcome = _fly(scenario, seed, configuration, target)
        verdicts.append(_verdict(scenario, seed, configuration, outcome))
    return verdicts


def campaign(
    scenario: Scenario | str | Path | None = None,
    law: str | Path = DEFAULT_LAW,
    *,
    target: str | Path = HOST,
    flights: int = 1000,
    exact_file: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Campaign:
    """Flies whole flights with random faults, and finds the cause of each loss.

    A flight with a sustained oscillation counts as lost, even if it then lands.

    Args:
        scenario: The path of a scenario with a `[sortie]`, or a loaded one. Each seed then draws
            only its plant and noise. By default it also draws the airframe, wind and faults.
        law: A built-in law's name, or the path of your own .py or .c file.
        target: `host`, a board to emulate, or the port of a real one. A board flies in HIL with
            each flight's own parameters, and gives the host's bits.
        flights: How many consecutive seeds to fly: 1 to 1,000,000.
        exact_file: Tells the firmware the airframe's own file. By default each seed draws one as
            wrong as a user's, unless the scenario has a `[belief]` or a `[spread]` of its own.
        seed: The first flight's seed.
        jobs: How many flights run at once. The default is one for each processor.
        scheduler: The address of a Dask scheduler, to fly on its workers instead.
        progress: Is called now and then with the share that has been flown, from 0 to 1.

    Returns:
        The counts and the losses. Its `summary()` is what `tercel campaign --json` prints.

    Raises:
        InputError: A name, file or number cannot be used, or the scenario has no `[sortie]`.
        TercelError: The workers or the board could not be started or reached.
    """
    with error_context("The number of flights"):
        flights = Number(1, MAX_FLIGHTS, whole=True).parse(flights)
    with error_context("The seed"):
        seed = Number(0, SEEDS.high - flights + 1, whole=True).parse(seed)
    target = str(target)
    require_known(target)
    if hardware(target) == "real":
        if scheduler or jobs not in (None, 1):
            raise InputError(
                "A board flies one flight at a time. Leave out --jobs and --scheduler."
            )
        jobs = 1
    given = None if scenario is None else load_sortie(scenario)
    configuration = configure(given or calm_scenario(next(iter(WINDS))), law, FITTED)
    seeds = range(seed, seed + flights)
    size = _SEEDS_PER_TASK if target == HOST else 1
    batches = (seeds[first : first + size] for first in range(0, flights, size))
    result = Campaign()
    with open_workers(jobs, scheduler) as workers:
        for verdicts in workers.map(
            partial(_fly_batch, given, exact_file, configuration, target), batches
        ):
            for verdict in verdicts:
                result.add(verdict)
            if progress:
                progress(result.flights / flights)
    return result


def refly(
    seed: int,
    scenario: Scenario | str | Path | None = None,
    law: str | Path = DEFAULT_LAW,
    *,
    target: str | Path = HOST,
    exact_file: bool = False,
    out: str | Path | None = None,
) -> tuple[Verdict, list[Path]]:
    """Repeats one flight of a campaign bit for bit, and writes its files.

    Args:
        seed: The flight's seed, as the campaign's losses give it.
        scenario: The scenario that the campaign was given, if any.
        law: The law that the campaign flew: a built-in name, or the path of your own file.
        target: As for `campaign`.
        exact_file: As the campaign had it.
        out: The folder for the files. The default is a new one under runs/.

    Returns:
        How the flight ended, and the paths of its report, its log and its scenario file.

    Raises:
        InputError: A name, file or number cannot be used, the flight is too long to record, or
            `out` holds an earlier run.
        WriteError: A file could not be written.
    """
    seed = checked_seed(seed)
    flown = _scenario_of(seed, None if scenario is None else load_sortie(scenario), exact_file)
    verdict, result = fly_sortie(flown, law, str(target), None, seed, out, files=True)
    return verdict, result.files


def fly_sortie(
    scenario: Scenario,
    law: str | Path,
    target: str,
    gains: Gains,
    seed: int,
    out: str | Path | None,
    files: bool,
    progress: Progress | None = None,
    stop: Event | None = None,
) -> tuple[Verdict, FlightResult]:
    """One flight with its ticks, for `refly` and `tercel.fly`. Any loss is its `failure`."""
    if scenario.duration * scenario.loop_rate > MAX_RECORDED_TICKS:
        longest = MAX_RECORDED_TICKS / scenario.loop_rate
        raise InputError(f"A recorded flight can last {longest:g} s. Give a shorter duration.")
    configuration = configure(scenario, law, gains, seed)
    require_gains_to_apply([configuration], gains)
    configuration = configuration.changed(FITTED | configuration.given)
    with run_files(files, out, scenario.name, _FILES) as run:
        with open_commandable(target, configuration) as core:
            flight = SortieFlight(scenario, seed, configuration, record=True, core=core)
            outcome = flight.fly(progress, stop)
        stopped = stop and stop.is_set()
        verdict = _verdict(scenario, seed, configuration, outcome)
        failure = (
            f"The flight was interrupted at {flight.time:.2f} s." if stopped else verdict.failure
        )
        info = {
            "scenario": scenario.name,
            "airframe": verdict.airframe,
            "seed": seed,
            "law": str(law),
            "target": target,
            "hardware": hardware(target),
            "estimator": scenario.estimator,
            "fate": "interrupted" if stopped else verdict.fate,
            "oscillates": bool(verdict.oscillation),
        } | ({"failure": failure} if failure else {})
        result = FlightResult.of(flight.recording(info))
        if run.folder:
            from tercel.report.flight import write_report  # A campaign needs no Plotly.

            comment = f"Fly it with `tercel fly FILE --seed {seed}`."
            write_file(run.folder / SCENARIO, toml_text(scenario, comment))
            write_flight(run.folder / LOG, result)
            write_report(run.folder / REPORT, result)
    result.files = run.written
    return verdict, result
