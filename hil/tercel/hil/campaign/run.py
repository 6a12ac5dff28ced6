"""Flies many seeds, or one with its files: the functions behind `tercel campaign`."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError, error_context
from tercel.files.numbers import Number
from tercel.files.run_folders import run_folder
from tercel.files.sections import toml_text
from tercel.files.writing import write_file
from tercel.hil.campaign.causes import explain
from tercel.hil.campaign.draw import TIME_LIMIT, WINDS, calm_scenario, draw_scenario
from tercel.hil.campaign.sortie import FITTED, Outcome, SortieFlight
from tercel.hil.gains import configure
from tercel.hil.rig.run import LOG, REPORT, SEEDS, Progress, checked_seed
from tercel.hil.rig.scored import MAX_RECORDED_TICKS
from tercel.hil.rig.workers import open_workers
from tercel.hil.scenario import Scenario, load_scenario
from tercel.logs.ulog import write_flight

MAX_FLIGHTS = 1_000_000
SCENARIO = "scenario.toml"
UNEXPLAINED = "unexplained"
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
        """What `tercel campaign --json` prints. It is `ok` if every loss is explained."""
        lost = self.lost_by_fault
        return {
            "ok": not self.causes[UNEXPLAINED],
            "flights": self.flights,
            "grounded": self.grounded,
            "lost": len(self.losses),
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


def _verdict(scenario: Scenario, seed: int, outcome: Outcome) -> Verdict:
    cause = None
    if outcome.end:
        found = explain(scenario, outcome)
        cause = found.name if found else UNEXPLAINED
    return Verdict(
        seed,
        scenario.airframe.name,
        outcome.faults,
        outcome.end.name.lower().replace("_", " "),
        cause,
        outcome.flew,
        outcome.time,
        [f"{time:.1f} s: {text}" for time, text in outcome.events],
    )


def _load(scenario: Scenario | str | Path) -> Scenario:
    loaded = load_scenario(scenario)
    if not loaded.sortie:
        raise InputError(f"{loaded.name} has no [sortie]. Add one, or fly it with `tercel fly`.")
    if loaded.navigation.faults and loaded.estimator == "external":
        raise InputError(
            f'{loaded.name}: on an external state, no sensor can fail. Add estimator = "onboard".'
        )
    return loaded if "duration" in loaded.model_fields_set else loaded.changed(duration=TIME_LIMIT)


def _fly_batch(
    given: Scenario | None, configurations: Mapping[str, Configuration], seeds: range
) -> list[Verdict]:
    verdicts = []
    for seed in seeds:
        scenario = given or draw_scenario(seed)
        outcome = SortieFlight(scenario, seed, configurations[scenario.airframe.name]).fly()
        verdicts.append(_verdict(scenario, seed, outcome))
    return verdicts


def campaign(
    scenario: Scenario | str | Path | None = None,
    law: str | Path = DEFAULT_LAW,
    *,
    flights: int = 1000,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Campaign:
    """Flies whole flights with random faults on the host, and finds the cause of each loss.

    Args:
        scenario: The path of a scenario with a `[sortie]`, or a loaded one. Each seed then draws
            only its plant and noise. By default it also draws the airframe, wind and faults.
        law: A built-in law's name, or the path of your own .py or .c file.
        flights: How many consecutive seeds to fly: 1 to 1,000,000.
        seed: The first flight's seed.
        jobs: How many flights run at once. The default is one for each processor.
        scheduler: The address of a Dask scheduler, to fly on its workers instead.
        progress: Is called now and then with the share that has been flown, from 0 to 1.

    Returns:
        The counts and the losses. Its `summary()` is what `tercel campaign --json` prints.

    Raises:
        InputError: A name, file or number cannot be used, or the scenario has no `[sortie]`.
        TercelError: The workers could not be started or reached.
    """
    with error_context("The number of flights"):
        flights = Number(1, MAX_FLIGHTS, whole=True).parse(flights)
    with error_context("The seed"):
        seed = Number(0, SEEDS.high - flights + 1, whole=True).parse(seed)
    given = None if scenario is None else _load(scenario)
    kinds = [given] if given else [calm_scenario(name) for name in WINDS]
    configurations = {kind.airframe.name: configure(kind, law, FITTED) for kind in kinds}
    seeds = range(seed, seed + flights)
    batches = (
        seeds[first : first + _SEEDS_PER_TASK] for first in range(0, flights, _SEEDS_PER_TASK)
    )
    result = Campaign()
    with open_workers(jobs, scheduler) as workers:
        for verdicts in workers.map(partial(_fly_batch, given, configurations), batches):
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
    out: str | Path | None = None,
) -> tuple[Verdict, list[Path]]:
    """Repeats one flight of a campaign bit for bit, and writes its files.

    Args:
        seed: The flight's seed, as the campaign's losses give it.
        scenario: The scenario that the campaign was given, if any.
        law: The law that the campaign flew: a built-in name, or the path of your own file.
        out: The folder for the files. The default is a new one under runs/.

    Returns:
        How the flight ended, and the paths of its report, its log and its scenario file.

    Raises:
        InputError: A name, file or number cannot be used, the flight is too long to record, or
            `out` holds an earlier run.
        WriteError: A file could not be written.
    """
    from tercel.report.flight import write_report  # A campaign needs no Plotly.

    seed = checked_seed(seed)
    flown = draw_scenario(seed) if scenario is None else _load(scenario)
    if flown.duration * flown.loop_rate > MAX_RECORDED_TICKS:
        longest = MAX_RECORDED_TICKS / flown.loop_rate
        raise InputError(f"A recorded flight can last {longest:g} s. Give a shorter duration.")
    flight = SortieFlight(flown, seed, configure(flown, law, FITTED), record=True)
    with run_folder(None if out is None else Path(out), flown.name, _FILES) as folder:
        verdict = _verdict(flown, seed, flight.fly())
        info = {
            "scenario": flown.name,
            "airframe": verdict.airframe,
            "seed": seed,
            "law": str(law),
            "hardware": "host",
            "estimator": flown.estimator,
            "fate": verdict.fate,
        }
        if verdict.cause:
            info["failure"] = f"Lost at {verdict.time_s:.2f} s: {verdict.fate} ({verdict.cause})."
        recording = flight.recording(info)
        write_file(folder / SCENARIO, toml_text(flown, f"Fly it with --refly {seed}."))
        write_flight(folder / LOG, recording)
        write_report(folder / REPORT, recording)
    return verdict, [folder / name for name in _FILES]
