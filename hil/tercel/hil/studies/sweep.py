"""Monte Carlo flights, each with another vehicle, wind and noise: behind `tercel sweep`."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from time import monotonic

from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError, error_context
from tercel.core.progress import Progress
from tercel.files.numbers import Number
from tercel.files.sections import toml_text
from tercel.files.writing import write_file
from tercel.hil.gains import Gains, configure, gains_text, reconfigure, require_gains_to_apply
from tercel.hil.rig.study import file_stem
from tercel.hil.rig.workers import open_workers, study_key
from tercel.hil.scenario import Scenario, load_scenario, require_faults_to_happen
from tercel.hil.studies.flight_store import SCORES, FlightStore, Row, open_store
from tercel.hil.studies.sweep_page import write_sweep
from tercel.hil.studies.sweep_result import Sweep
from tercel.hil.studies.trials import FIRST_TUNING_SEED, Case, Parameters, stage_of
from tercel.hil.studies.variation import Variation

MAX_FLIGHTS = 100_000_000
DATABASE = "sweep.sqlite"
TABLE = "flights.csv"
PAGE = "sweep.html"

# A worker gets several short flights at once, so that sending them costs little beside flying.
_BATCH_TICKS = 200_000
_MAX_BATCH_FLIGHTS = 32
_SAVE_INTERVAL_S = 1.0
_TRIAL_DRAWS = 10
_DEFAULT_VARIATION = Variation()


def sweep(
    scenario: Scenario | str | Path = "gusty-circle",
    law: str | Path = DEFAULT_LAW,
    *,
    out: str | Path | None = None,
    airframe: str | Path | None = None,
    commission: bool = False,
    gains: Gains = None,
    variation: Variation = _DEFAULT_VARIATION,
    flights: int = 1000,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Flies many varied vehicles, winds, noise levels and faults, and finds the worst flights.

    Each flight's firmware is told an airframe file as wrong as a user's, unless `variation` says
    otherwise. Flights are saved as they end. The same call carries on after an interruption, and
    one with more `flights` adds to them.

    Args:
        scenario: A built-in name, the path of a scenario file, or a loaded one.
        law: A built-in law's name, or the path of your own .py or .c file.
        out: The sweep's folder, by default LAW-SCENARIO-sweep. It gets sweep.html, flights.csv,
            the database, and a scenario file for each of the worst flights.
        airframe: A built-in name or a path, to fly in place of the scenario's.
        commission: Whether each plant is first commissioned, in the same way for every law.
        gains: Parameters by name, or the path of a gain file. Others keep their defaults.
        variation: A `tercel.Variation`, with the ranges to draw from.
        flights: How many flights in all, 1 to 100 million.
        seed: The first flight's seed. The others follow it.
        jobs: How many processes fly. The default is one for each core.
        scheduler: The address of a Dask scheduler, to fly on its workers. Not with `jobs`.
        progress: Is called now and then with the share that has been flown, from 0 to 1.

    Returns:
        How many flights were lost, percentiles of the scores, and the worst flights with the
        commands that fly them again. It does not depend on `jobs` or `scheduler`.

    Raises:
        InputError: A name, file or value cannot be used, or `out` holds other files or a sweep
            with other settings.
        TercelError: A worker was killed, the disk filled, or a law of your own raised an error.
            The flights so far are kept.
    """
    with error_context("The number of flights"):
        flights = Number(1, MAX_FLIGHTS, whole=True).parse(flights)
    with error_context("The seed"):
        seed = Number(0, FIRST_TUNING_SEED - MAX_FLIGHTS, whole=True).parse(seed)
    law = str(law)
    out = Path(out or f"{file_stem(law)}-{file_stem(scenario)}-sweep")
    scenario = load_scenario(scenario, airframe, commission)
    configuration = configure(scenario, law, gains)
    require_gains_to_apply([configuration], gains, stage_of(scenario) == "position")
    require_faults_to_happen(scenario)
    _check_ranges(scenario, variation)
    if out.exists() and not (out / DATABASE).exists() and any(out.iterdir()):
        raise InputError(f"{out} holds other files. Give a new or empty folder as --out.")

    key = study_key(configuration, scenario, variation, seed)
    seeds = range(seed, seed + flights)
    fly = partial(_fly, scenario, variation, configuration)
    with open_workers(jobs, scheduler) as workers:
        out.mkdir(parents=True, exist_ok=True)
        with open_store(out / DATABASE, key, seeds) as store:
            remaining = store.remaining
            with closing(workers.map(fly, _batches(remaining, scenario))) as flown:
                _save(flown, store, seeds, progress)
            store.export(out / TABLE)
            result = Sweep.of(store, scenario, law, variation, resumed=flights - len(remaining))
    _add_commands(result.worst, scenario, variation, law, configuration.given, out)
    write_sweep(out / PAGE, result)
    result.files = [out / PAGE, out / TABLE]
    return result


def _check_ranges(scenario: Scenario, variation: Variation) -> None:
    """Raises now if the top of a range makes an invalid scenario, and not hours into the sweep."""
    highest = {name: high for name, (_, high) in variation.ranges(scenario).items()}
    extreme = variation.changed(**highest, faults=float(variation.faults > 0), exact_file=False)
    for seed in range(_TRIAL_DRAWS):
        extreme.draw(scenario, seed)


def _batches(seeds: range, scenario: Scenario) -> Iterator[range]:
    size = round(_BATCH_TICKS / scenario.loop_rate / scenario.duration)
    size = max(1, min(size, _MAX_BATCH_FLIGHTS))
    for first in range(0, len(seeds), size):
        yield seeds[first : first + size]


def _fly(
    scenario: Scenario, variation: Variation, configuration: Configuration, seeds: Sequence[int]
) -> list[Row]:
    rows = []
    for seed in seeds:
        drawn, varied = variation.draw(scenario, seed)
        figures = Case(varied, seed).fly(reconfigure(configuration, varied, seed))
        kept = {key: figures.get(key) for key in (*SCORES, "share_flown", "failure")}
        rows.append({"seed": seed} | drawn | kept)
    return rows


def _save(
    batches: Iterator[list[Row]], store: FlightStore, seeds: range, progress: Progress | None
) -> None:
    """Stores flights as they arrive. A commit waits for the disk, so there is one a second."""
    unsaved: list[Row] = []
    saved_at = monotonic()
    try:
        for rows in batches:
            unsaved += rows
            if progress:
                progress((rows[-1]["seed"] + 1 - seeds.start) / len(seeds))
            if monotonic() - saved_at > _SAVE_INTERVAL_S:
                store.add(unsaved)
                unsaved = []
                saved_at = monotonic()
    finally:
        store.add(unsaved)


def _add_commands(
    worst: list[Row],
    scenario: Scenario,
    variation: Variation,
    law: str,
    given: Parameters,
    out: Path,
) -> None:
    """Gives each flight the `command` that flies it again, and writes the files that it names."""
    options = ["--law", law]
    if given:
        gain_file = out / "gains.toml"
        _write_once(gain_file, gains_text(given, "The gains of this sweep."))
        options += ["--gains", str(gain_file)]
    for row in worst:
        seed = row["seed"]
        _, varied = variation.draw(scenario, seed)
        scenario_file = out / f"flight-{seed}.toml"
        _write_once(scenario_file, toml_text(varied, f"Flight {seed} of a sweep."))
        words = ["tercel", "fly", str(scenario_file), *options, "--seed", str(seed)]
        row["command"] = shlex.join([*words, "--target", "host"])


def _write_once(path: Path, text: str) -> None:
    """A file from an earlier run stays as it is, because the user may have edited it."""
    if not path.exists():
        write_file(path, text)
