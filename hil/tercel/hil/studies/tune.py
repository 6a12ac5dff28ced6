"""Tunes a law's gains by CMA-ES. The optimiser, budget and limits are the same for every law."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from cmaes import CMA

from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import error_context
from tercel.core.flight import ParameterError
from tercel.core.own import declared
from tercel.files.numbers import Number
from tercel.files.writing import refuse_existing
from tercel.hil.gains import (
    Gains,
    configure,
    given_gains,
    write_gains,
)
from tercel.hil.rig.workers import cluster, study_key
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.studies.checkpoint import Checkpoint, Generation
from tercel.hil.studies.objective import UNFLYABLE, Limits, Objective, Verdict
from tercel.hil.studies.search_space import SearchSpace, law_gains, matching
from tercel.hil.studies.trials import in_parallel, stage_of

POPULATION = 12
MAX_BUDGET = 100_000
_FIRST_STEP = 0.2  # of the logarithm of a gain
_DEFAULT_LIMITS = Limits()


@dataclass(frozen=True)
class Tuning:
    gains: dict[str, float]
    """The tuned gains, over any that were given to start from."""
    before: Verdict
    after: Verdict
    candidates: int
    resumed: int
    """How many of the candidates an earlier, interrupted run had flown."""


def tune(
    scenario: Scenario | str | Path = "attitude",
    law: str = DEFAULT_LAW,
    *,
    airframe: str | Path | None = None,
    gains: Gains = None,
    only: Sequence[str] = (),
    limits: Limits = _DEFAULT_LIMITS,
    budget: int = 1200,
    plants: int = 16,
    seed: int = 0,
    out: Path | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Tuning:
    """Tries `budget` candidates, and writes the best to `out` if it keeps the limits.

    Until then, progress is kept beside `out`, and the same call carries on from there.
    """
    with error_context("The budget"):
        generations = Number(POPULATION, MAX_BUDGET, whole=True).parse(budget) // POPULATION
    refuse_existing(out)
    scenario = load_scenario(scenario, airframe)
    start = configure(scenario, law, gains)
    own = start.own
    given = given_gains(gains, declared(own))
    moving = matching(only, own) if only else law_gains(law, stage_of(scenario), own)
    space = SearchSpace(moving, start.parameters)
    objective = Objective(scenario, plants, seed, limits)
    key = study_key(start, scenario, space.names, limits, plants, seed, POPULATION)
    judge = partial(_judge, objective, start, space)
    with cluster(scheduler) if scheduler else nullcontext() as workers:
        checkpoint = Checkpoint(out and progress_file(out), key)
        resumed = POPULATION * len(checkpoint.generations)
        judge_all = partial(workers.map if workers else in_parallel, judge)
        _search(judge_all, space, checkpoint, generations, seed, progress)
    origin = [0.0] * len(space.bounds)
    before = judge(origin)
    tried = [candidate for generation in checkpoint.generations for candidate in generation]
    point, after = min([(origin, before), *tried], key=lambda candidate: candidate[1].rank)
    tuning = Tuning(given | space.gains(np.array(point)), before, after, len(tried), resumed)
    if out and not after.broken:
        comment = (
            f"{law}, tuned on {scenario.name} with {scenario.airframe.name} at "
            f"{scenario.loop_rate} Hz: {len(tried)} candidates, {plants} plants, seed {seed}.\n"
            f"Limits: {limits.activity_pct:g} % activity, {limits.delay_margin_ms:g} ms more delay."
        )
        write_gains(out, tuning.gains, comment)
        checkpoint.remove()
    return tuning


def progress_file(out: Path) -> Path:
    return out.with_name(f"{out.name}.progress.json")


def _judge(
    objective: Objective, start: Configuration, space: SearchSpace, point: list[float]
) -> Verdict:
    try:
        return objective(start.changed(space.gains(np.array(point))))
    except ParameterError as error:
        return Verdict(UNFLYABLE, [f"the range of {error.name}"], {})


def _search(
    judge_all: Callable[[list[list[float]]], Iterable[Verdict]],
    space: SearchSpace,
    checkpoint: Checkpoint,
    generations: int,
    seed: int,
    progress: Callable[[float], None],
) -> None:
    """The optimiser is seeded, so telling it the stored verdicts again restores its state."""
    bounds = space.bounds
    optimiser = CMA(
        np.zeros(len(bounds)), _FIRST_STEP, bounds, seed=seed, population_size=POPULATION
    )
    for index in range(generations):
        points = [optimiser.ask().tolist() for _ in range(POPULATION)]
        if index == len(checkpoint.generations):
            generation: Generation = list(zip(points, judge_all(points), strict=True))
            checkpoint.add(generation)
        optimiser.tell([(np.array(p), v.cost) for p, v in checkpoint.generations[index]])
        progress((index + 1) / generations)
        if optimiser.should_stop():
            return
