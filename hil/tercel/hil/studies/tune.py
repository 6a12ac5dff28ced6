"""Tunes a law's gains: the function behind `tercel tune`.

The optimiser, the budget and the limits are the same for every law, so that comparisons are fair.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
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
from tercel.files.numbers import Number
from tercel.files.writing import refuse_existing
from tercel.hil.gains import Gains, configure, given_gains, write_gains
from tercel.hil.rig.run import Progress, checked_seed
from tercel.hil.rig.scores import LABELS
from tercel.hil.rig.study import Table, brief, checked_plant_count, file_stem, wants_files
from tercel.hil.rig.workers import cluster, in_parallel, study_key
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.studies.checkpoint import Checkpoint
from tercel.hil.studies.objective import REFUSED_COST, Evaluation, Limits, Objective
from tercel.hil.studies.search_space import SearchSpace, law_gains, matching_gains
from tercel.hil.studies.swarm import LAW as SWARM_LAW
from tercel.hil.studies.swarm import Placement, place_nodes
from tercel.hil.studies.trials import figure_text, stage_of

Optimiser = Literal["cma-es", "pso"]

POPULATION = 12
MAX_BUDGET = 100_000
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
    gains: Gains = None,
    only: str | Sequence[str] = (),
    limits: Limits = _DEFAULT_LIMITS,
    budget: int = 1200,
    plants: int = 16,
    seed: int = 0,
    out: str | Path | None = None,
    files: bool | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Tuning | Placement:
    """Searches for the gains with the least error that keep limits on activity and delay margin.

    Until the gain file is written, the search is saved beside it, and the same call carries on
    from there.

    Args:
        scenario: A built-in name, the path of a scenario file, or a loaded one. Attitude steps tune
            the law's attitude gains, and any other mission its position gains.
        law: A built-in law's name, or the path of your own .py or .c file. The default is
            `it2-lag`, or `rbf-smc` with `pso`.
        optimiser: `cma-es` tunes gains. `pso` instead places the nodes of rbf-smc's network by
            particle swarm, and has no use for `limits`, `budget`, `plants` or `progress`.
        airframe: A built-in name or a path, to fly in place of the scenario's.
        gains: Parameters by name, or the path of a gain file, to start from.
        only: The gains to move, as names or patterns such as `LAG_L*`. The default is all of the
            law's.
        limits: A `tercel.Limits`, with the most activity in percent and the least delay margin in
            milliseconds.
        budget: How many candidates to try, 12 to 100,000, in whole generations of 12.
        plants: How many plants each candidate flies, 1 to 10,000.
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
        if law not in (None, SWARM_LAW) or only or scheduler:
            raise InputError(
                "--pso places the nodes of rbf-smc alone. Leave out --law, --only and --scheduler."
            )
        out = _gain_file(out, files, f"{SWARM_LAW}-{file_stem(scenario)}-nodes.toml")
        return place_nodes(scenario, airframe=airframe, gains=gains, seed=seed, out=out)
    if optimiser != "cma-es":
        raise InputError(f"There is no optimiser named {optimiser!r}. Use cma-es or pso.")

    law = str(law or DEFAULT_LAW)
    out = _gain_file(out, files, f"{file_stem(law)}-{file_stem(scenario)}-gains.toml")
    with error_context("The budget"):
        generations = Number(POPULATION, MAX_BUDGET, whole=True).parse(budget) // POPULATION
    plants = checked_plant_count(plants)
    seed = checked_seed(seed)
    refuse_existing(out)
    scenario = load_scenario(scenario, airframe)
    start = configure(scenario, law, gains)
    given = given_gains(gains, start.declared)
    if only:
        tunable = matching_gains([only] if isinstance(only, str) else only, start.own)
    else:
        tunable = law_gains(law, stage_of(scenario), start.own)
    space = SearchSpace(tunable, start.parameters)
    evaluate = partial(_evaluate, Objective(scenario, plants, seed, limits), start, space)

    key = study_key(start, scenario, space.names, limits, plants, seed, POPULATION)
    with cluster(scheduler) if scheduler else nullcontext() as workers:
        checkpoint = Checkpoint(progress_file(out) if out else None, key)
        resumed = POPULATION * len(checkpoint.generations)
        evaluate_all = partial(workers.map if workers else in_parallel, evaluate)
        _search(evaluate_all, space, checkpoint, generations, seed, progress)

    origin = [0.0] * len(space.bounds)
    before = evaluate(origin)
    tried = [candidate for generation in checkpoint.generations for candidate in generation]
    best, after = min([(origin, before), *tried], key=lambda candidate: candidate[1].rank)
    tuned = given | space.gains(np.array(best))
    if out and not after.broken:
        comment = (
            f"{law}, tuned on {scenario.name} with {scenario.airframe.name} at "
            f"{scenario.loop_rate} Hz: {len(tried)} candidates, {plants} plants, seed {seed}.\n"
            f"Limits: {limits.activity_pct:g} % activity, {limits.delay_margin_ms:g} ms more delay."
        )
        write_gains(out, tuned, comment)
        checkpoint.remove()
    return Tuning(law, plants, tuned, before, after, len(tried), resumed, out)


def progress_file(out: Path) -> Path:
    return out.with_name(f"{out.name}.progress.json")


def _gain_file(out: str | Path | None, files: bool | None, default: str) -> Path | None:
    return Path(out or default) if wants_files(out, files) else None


def _evaluate(
    objective: Objective, start: Configuration, space: SearchSpace, point: list[float]
) -> Evaluation:
    try:
        return objective(start.changed(space.gains(np.array(point))))
    except ParameterError as error:
        return Evaluation(REFUSED_COST, [f"the range of {error.name}"], {})


def _search(
    evaluate_all: Callable[[list[list[float]]], Iterable[Evaluation]],
    space: SearchSpace,
    checkpoint: Checkpoint,
    generations: int,
    seed: int,
    progress: Progress | None,
) -> None:
    """Runs CMA-ES, and adds each new generation to the checkpoint.

    The optimiser is seeded, so telling it the saved generations again restores its state.
    """
    bounds = space.bounds
    optimiser = CMA(
        np.zeros(len(bounds)), _INITIAL_SIGMA, bounds, seed=seed, population_size=POPULATION
    )
    for index in range(generations):
        points = [optimiser.ask().tolist() for _ in range(POPULATION)]
        if index == len(checkpoint.generations):
            checkpoint.add(list(zip(points, evaluate_all(points), strict=True)))
        generation = checkpoint.generations[index]
        optimiser.tell([(np.array(point), evaluation.cost) for point, evaluation in generation])
        if progress:
            progress((index + 1) / generations)
        if optimiser.should_stop():
            return
