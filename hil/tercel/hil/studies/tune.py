"""Tunes a law's gains: the function behind `tercel tune`.

The optimiser, the budget and the limits are the same for every law, so that comparisons are fair.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from cmaes import CMA

from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError, error_context
from tercel.core.flight import ParameterError
from tercel.core.progress import Progress
from tercel.files.numbers import Number
from tercel.files.writing import refuse_existing
from tercel.hil.gains import Gains, configure, idle_gains, require_gains_to_apply, write_gains
from tercel.hil.rig.run import checked_seed
from tercel.hil.rig.scores import LABELS
from tercel.hil.rig.study import Table, brief, checked_plant_count, file_stem, wants_files
from tercel.hil.rig.workers import open_workers, study_key
from tercel.hil.scenario import Scenario, load_scenario, require_faults_to_happen
from tercel.hil.studies.checkpoint import Checkpoint, Generation
from tercel.hil.studies.objective import REFUSED_COST, Evaluation, Limits, Objective
from tercel.hil.studies.search_space import SearchSpace, law_gains, matching_gains
from tercel.hil.studies.swarm import LAW as SWARM_LAW
from tercel.hil.studies.swarm import Placement, place_nodes
from tercel.hil.studies.trials import Case, figure_text, stage_of

Optimiser = Literal["cma-es", "pso"]

POPULATION = 12
MAX_BUDGET = 100_000
MAX_RESTARTS = 100
_TRIAL_GENERATIONS = 8
_MOST_CHECKED = 60  # of the best candidates, until one keeps its margins at the real corners
_INITIAL_SIGMA = 0.2  # in the logarithm of a gain, so first steps are of about 20 %
_DEFAULT_LIMITS = Limits()


@dataclass(frozen=True, repr=False)
class Tuning:
    """The best gains that CMA-ES found.

    Attributes:
        law: What was tuned.
        plants: How many plants each candidate flew.
        gains: The tuned gains, over any that were given to start from.
        before: The starting gains' `cost`, mean `figures` and `broken` limits.
        after: The same for the tuned gains.
        candidates: How many sets of gains were tried.
        resumed: How many of those an earlier, interrupted run had flown.
        out: The gain file that was asked for. It is written only if `ok`.
    """

    law: str
    plants: int
    gains: dict[str, float]
    before: Evaluation
    after: Evaluation
    candidates: int
    resumed: int
    out: Path | None

    @property
    def ok(self) -> bool:
        """Whether the tuned gains keep every limit."""
        return not self.after.broken

    @property
    def file(self) -> Path | None:
        """The gain file, if it was written."""
        return self.out if self.ok else None

    @property
    def title(self) -> str:
        title = f"{self.law}: {self.candidates} candidates on {self.plants} plants"
        if self.resumed:
            title += f", {self.resumed} of them from the last run"
        return title

    def summary(self) -> dict[str, Any]:
        """What `tercel tune --json` prints."""
        return {
            "gains": self.gains,
            "before": asdict(self.before),
            "after": asdict(self.after),
            "candidates": self.candidates,
            "resumed": self.resumed,
            "ok": self.ok,
            "file": str(self.file) if self.file else None,
        }

    def table(self) -> Table:
        both = (self.before, self.after)
        rows = [
            [label, *(figure_text(key, each.figures.get(key)) for each in both)]
            for key, (label, _) in LABELS.items()
            if key in self.after.figures
        ]
        rows.append(["Limits broken", *(", ".join(each.broken) or "none" for each in both)])
        return ["", "Before", "After"], rows

    def __repr__(self) -> str:
        _, rows = self.table()
        lines = [f"{label}: {before} -> {after}" for label, before, after in rows]
        if self.file:
            lines.append(f"Gains in {self.file}")
        return brief(self.title, lines)


def tune(
    scenario: Scenario | str | Path = "attitude",
    law: str | Path | None = None,
    *,
    optimiser: Optimiser = "cma-es",
    airframe: str | Path | None = None,
    commission: bool = False,
    gains: Gains = None,
    only: str | Sequence[str] = (),
    limits: Limits = _DEFAULT_LIMITS,
    budget: int = 1200,
    plants: int = 16,
    restarts: int = 3,
    seed: int = 0,
    out: str | Path | None = None,
    files: bool | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Tuning | Placement:
    """Searches for the gains with the least error that keep limits on activity and margins.

    Until the gain file is written, the search is saved beside it, and the same call carries on
    from there.

    Args:
        scenario: A built-in name, the path of a scenario file, or a loaded one. Attitude steps tune
            the law's attitude gains, and any other mission its position gains.
        law: A built-in law's name, or the path of your own .py or .c file. The default is
            `it2-lag`, or `rbf-smc` with `pso`.
        optimiser: `cma-es` tunes gains. `pso` instead places the nodes of rbf-smc's network by
            particle swarm, and takes no limits, budget, plants, restarts or progress.
        airframe: A built-in name or a path, to fly in place of the scenario's.
        commission: Whether each plant is first commissioned, in the same way for every law.
        gains: Parameters by name, or the path of a gain file, to start from.
        only: The gains to move, as names or patterns such as `LAG_L*`. The default is all of the
            law's.
        limits: A `tercel.Limits`, with the most activity and the least margins. The default is
            6 dB each way, 35 degrees and 10 ms, at every corner.
        budget: How many candidates to try, 12 to 100,000, in whole generations of 12.
        plants: How many plants each candidate flies, 1 to 10,000.
        restarts: How many seeds the search starts from, 1 to 100. Each has 96 candidates, and the
            best then has the rest of the budget.
        seed: Picks the plants and the candidates.
        out: The gain file to write.
        files: Whether to write a gain file. By default one is written only if `out` is given.
            Without `out` it is LAW-SCENARIO-gains.toml, or LAW-SCENARIO-nodes.toml with `pso`.
        scheduler: The address of a Dask scheduler, to fly on its workers.
        progress: Is called after each generation with the share of the work done, from 0 to 1.

    Returns:
        A `Tuning`, or a `Placement` with `pso`. Both have the `gains`, which any function takes as
        they are, and the `file`. If no candidate kept every limit, `ok` is false and no gain file
        is written.

    Raises:
        InputError: A name, file or value cannot be used, the gain file exists, or the saved search
            had other settings.
        TercelError: A law of your own raised an error, the cluster failed, or the flight that
            `pso` samples diverged.
    """
    if optimiser == "pso":
        if law not in (None, SWARM_LAW) or only or scheduler or commission:
            raise InputError(
                "--pso places the nodes of rbf-smc alone. "
                "Leave out --law, --only, --commission and --scheduler."
            )
        out = _gain_file(out, files, f"{SWARM_LAW}-{file_stem(scenario)}-nodes.toml")
        return place_nodes(scenario, airframe=airframe, gains=gains, seed=seed, out=out)
    if optimiser != "cma-es":
        raise InputError(f"There is no optimiser named {optimiser!r}. Use cma-es or pso.")

    law = str(law or DEFAULT_LAW)
    out = _gain_file(out, files, f"{file_stem(law)}-{file_stem(scenario)}-gains.toml")
    with error_context("The budget"):
        generations = Number(POPULATION, MAX_BUDGET, whole=True).parse(budget) // POPULATION
    with error_context("The number of restarts"):
        restarts = Number(1, MAX_RESTARTS, whole=True).parse(restarts)
    plants = checked_plant_count(plants)
    seed = checked_seed(seed)
    refuse_existing(out)
    scenario = load_scenario(scenario, airframe, commission)
    require_faults_to_happen(scenario)
    start = configure(scenario, law, gains)
    tracks_position = stage_of(scenario) == "position"
    require_gains_to_apply([start], gains, tracks_position)
    if only:
        tunable = matching_gains([only] if isinstance(only, str) else only, start.own)
        idle = idle_gains(start, [row.name for row in tunable], tracks_position)
        if unflown := [name for name, owner in idle.items() if owner]:
            raise InputError(
                f"{law} does not use {unflown[0]} on {scenario.name}. Leave it out of --only."
            )
    else:
        tunable = law_gains(law, stage_of(scenario), start.own)
    space = SearchSpace(tunable, _usual_gains(scenario, start, seed))
    objective = Objective(scenario, start, plants, seed, limits)

    key = study_key(start, scenario, space.names, limits, plants, seed, restarts, POPULATION)
    seeds = np.random.SeedSequence(seed).generate_state(restarts).tolist()
    runs = [_Run(space, each) for each in seeds]
    with open_workers(None, scheduler) as workers:
        checkpoint = Checkpoint(progress_file(out) if out else None, key)
        resumed = POPULATION * len(checkpoint.generations)
        evaluate_all = partial(workers.map, partial(_evaluate, objective, start))
        _search(evaluate_all, space, runs, checkpoint, generations, progress)

    # A commissioned plant's default gains follow what was found, so no numbers stand for them.
    unmoved = {} if scenario.commission else space.gains(np.zeros(len(space.bounds)))
    before = _evaluate(objective, start, unmoved, measured=True)
    tried = [candidate for generation in checkpoint.generations for candidate in generation]
    checked = [(unmoved, before)]
    for point, predicted in sorted(tried, key=_rank)[:_MOST_CHECKED]:
        moved = space.gains(np.array(point))
        checked.append((moved, _evaluate(objective, start, moved, measured=True)))
        if predicted.broken or not checked[-1][1].broken:
            break
    best, after = min(checked, key=_rank)
    tuned = start.given | best
    if out and not after.broken:
        comment = (
            f"{law}, tuned on {scenario.name} with {scenario.airframe.name} at "
            f"{scenario.loop_rate} Hz: {len(tried)} candidates, {plants} plants, seed {seed}.\n"
            f"Limits: {limits} at every corner."
        )
        write_gains(out, tuned, comment)
        checkpoint.remove()
    return Tuning(law, plants, tuned, before, after, len(tried), resumed, out)


def progress_file(out: Path) -> Path:
    return out.with_name(f"{out.name}.progress.json")


def _usual_gains(scenario: Scenario, start: Configuration, seed: int) -> Mapping[str, float]:
    """Where the search begins: with commissioning, at the gains that the nominal vehicle earns."""
    if not scenario.commission:
        return start.parameters
    nominal = scenario.changed(spread={"inertia": 1, "motor_lag": 1})
    return Case(nominal, seed).told(start).parameters


def _rank(candidate: tuple[object, Evaluation]) -> tuple[bool, float]:
    return candidate[1].rank


def _gain_file(out: str | Path | None, files: bool | None, default: str) -> Path | None:
    return Path(out or default) if wants_files(out, files) else None


def _evaluate(
    objective: Objective, start: Configuration, gains: dict[str, float], measured: bool = False
) -> Evaluation:
    try:
        return objective(start.changed(gains), measured)
    except ParameterError as error:
        return Evaluation(REFUSED_COST, [f"the range of {error.name}"], {})


class _Run:
    """One run of CMA-ES, and the best that it has found."""

    def __init__(self, space: SearchSpace, seed: int) -> None:
        bounds = space.bounds
        start = np.zeros(len(bounds))
        self.optimiser = CMA(start, _INITIAL_SIGMA, bounds, seed=seed, population_size=POPULATION)
        self.best_cost = np.inf

    def tell(self, generation: Generation) -> None:
        self.optimiser.tell([(np.array(point), result.cost) for point, result in generation])
        self.best_cost = min(self.best_cost, *(result.cost for _, result in generation))


def _search(
    evaluate_all: Callable[[list[dict[str, float]]], Iterable[Evaluation]],
    space: SearchSpace,
    runs: list[_Run],
    checkpoint: Checkpoint,
    generations: int,
    progress: Progress | None,
) -> None:
    """Gives each run a short trial, and then the best one all that is left.

    Each new generation is added to the checkpoint. The runs are seeded, so telling them the saved
    generations again restores their state. The trial does not depend on the budget, so that a
    search can be carried on with a larger one.
    """
    trials = _TRIAL_GENERATIONS * len(runs)
    for index in range(generations):
        if index < trials:
            run = runs[index // _TRIAL_GENERATIONS]
        else:
            going = [each for each in runs if not each.optimiser.should_stop()]
            if not going:
                return
            run = min(going, key=lambda each: each.best_cost)
        points = [run.optimiser.ask().tolist() for _ in range(POPULATION)]
        if index == len(checkpoint.generations):
            results = evaluate_all([space.gains(np.array(point)) for point in points])
            checkpoint.add(list(zip(points, results, strict=True)))
        run.tell(checkpoint.generations[index])
        if progress:
            progress((index + 1) / generations)
