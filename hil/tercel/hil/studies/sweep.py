"""Monte Carlo: many flights, each with another vehicle, wind, noise and perhaps a fault."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError, error_context
from tercel.files.numbers import Number
from tercel.files.sections import toml_text
from tercel.files.writing import write_file
from tercel.hil.gains import Gains, configure, gains_text, given_gains
from tercel.hil.rig.workers import open_workers, study_key
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.studies.ledger import SCORES, Ledger, Row, open_ledger
from tercel.hil.studies.trials import TUNING_SEEDS, Case, Parameters, error_keys
from tercel.hil.studies.variation import Variation

MAX_FLIGHTS = 100_000_000
LEDGER, TABLE = "sweep.sqlite", "flights.csv"
WORST = 5
_BATCH_TICKS = 200_000
_SAVE_SECONDS = 1.0
_BANDS = 10
_DEFAULT_VARIATION = Variation()


@dataclass(frozen=True)
class Sweep:
    scenario: str
    airframe: str
    law: str
    judged_on: str
    flights: int
    resumed: int
    """How many of the flights an earlier run had flown."""
    lost: int
    lost_share_at_most: float
    """The upper end of a one-sided 95 % interval, by Clopper and Pearson."""
    percentiles: dict[str, dict[int, float]]
    """Of each score, from 0 to 100, over the flights that were not lost."""
    trends: dict[str, list[Row]]
    """For each factor that varied, by band of its `value`: `flights`, `lost` and mean `error`."""
    faults: list[Row]
    """The same by `fault`."""
    worst: list[Row]
    """The soonest lost, then the largest errors. Each has the `command` that reflies it."""


def sweep(
    scenario: Scenario | str | Path = "gusty-circle",
    law: str = DEFAULT_LAW,
    *,
    out: Path,
    airframe: str | Path | None = None,
    gains: Gains = None,
    variation: Variation = _DEFAULT_VARIATION,
    flights: int = 1000,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Sweep:
    """Keeps every flight in the folder `out`. The same call carries on, or adds more flights."""
    with error_context("The number of flights"):
        flights = Number(1, MAX_FLIGHTS, whole=True).parse(flights)
    with error_context("The seed"):
        seed = Number(0, TUNING_SEEDS - MAX_FLIGHTS, whole=True).parse(seed)
    scenario = load_scenario(scenario, airframe)
    configuration = configure(scenario, law, gains)
    given = given_gains(gains, configuration.declared)
    _refuse_impossible(scenario, variation)
    if out.exists() and not (out / LEDGER).exists() and any(out.iterdir()):
        raise InputError(f"{out} holds other files. Give a new or empty folder as --out.")
    key = study_key(configuration, scenario, variation, seed)
    with open_workers(jobs, scheduler) as workers:
        out.mkdir(parents=True, exist_ok=True)
        with open_ledger(out / LEDGER, key, range(seed, seed + flights)) as ledger:
            left = ledger.remaining
            size = max(1, min(round(_BATCH_TICKS / scenario.loop_rate / scenario.duration), 32))
            batches = (left[first : first + size] for first in range(0, len(left), size))
            unsaved: list[Row] = []
            saved_at = monotonic()
            try:
                for rows in workers.map(partial(_fly, scenario, variation, configuration), batches):
                    unsaved += rows
                    progress((rows[-1]["seed"] + 1 - seed) / flights)
                    if monotonic() - saved_at > _SAVE_SECONDS:
                        ledger.add(unsaved)
                        unsaved, saved_at = [], monotonic()
            finally:
                ledger.add(unsaved)
            ledger.export(out / TABLE)
            found = _findings(ledger, scenario, variation)
    _add_commands(found["worst"], scenario, variation, law, given, out)
    return Sweep(scenario.name, scenario.airframe.name, law, resumed=flights - len(left), **found)


def _refuse_impossible(scenario: Scenario, variation: Variation) -> None:
    """Now, and not at the first flight that draws it."""
    widest = {name: span[1] for name, span in variation.ranges(scenario).items()}
    for seed in range(_BANDS):
        variation.changed(**widest, faults=float(variation.faults > 0)).draw(scenario, seed)


def _fly(
    scenario: Scenario, variation: Variation, configuration: Configuration, seeds: Sequence[int]
) -> list[Row]:
    rows = []
    for seed in seeds:
        drawn, varied = variation.draw(scenario, seed)
        figures = Case(varied, seed).fly(configuration)
        kept = {key: figures.get(key) for key in (*SCORES, "share_flown", "failure")}
        rows.append({"seed": seed} | drawn | kept)
    return rows


def _findings(ledger: Ledger, scenario: Scenario, variation: Variation) -> dict[str, Any]:
    from scipy.special import betaincinv

    key = error_keys(scenario)[0]
    tally = (
        "count(*) AS flights, count(failure) AS lost, "
        f"avg(CASE WHEN failure IS NULL THEN {key} END) AS error FROM swept"
    )
    trends = {}
    for name, (low, high) in variation.ranges(scenario).items():
        if low < high:
            band = f"min(CAST(({name} - {low}) * {_BANDS / (high - low)} AS INT), {_BANDS - 1})"
            trends[name] = ledger.rows(f"SELECT avg({name}) AS value, {tally} GROUP BY {band}")
    flights, lost, _ = ledger.rows(f"SELECT {tally}")[0].values()
    order = f"failure IS NULL, share_flown, {key} DESC, seed"
    return {
        "judged_on": key,
        "flights": flights,
        "lost": lost,
        "lost_share_at_most": float(betaincinv(lost + 1, flights - lost, 0.95))
        if lost < flights
        else 1.0,
        "percentiles": {
            score: values for score in SCORES if (values := ledger.percentiles(score, range(101)))
        },
        "trends": trends,
        "faults": ledger.rows(f"SELECT fault, {tally} GROUP BY fault"),
        "worst": ledger.rows(f"SELECT * FROM swept ORDER BY {order} LIMIT {WORST}"),
    }


def _add_commands(
    worst: list[Row],
    scenario: Scenario,
    variation: Variation,
    law: str,
    given: Parameters,
    out: Path,
) -> None:
    """Writes the files that the commands need. One that is there may have been edited: it stays."""

    def keep(path: Path, text: str) -> str:
        if not path.exists():
            write_file(path, text)
        return str(path)

    text = gains_text(given, "The gains of this sweep.")
    gains = ["--gains", keep(out / "gains.toml", text)] if given else []
    for row in worst:
        seed = row["seed"]
        text = toml_text(variation.draw(scenario, seed)[1], f"Flight {seed} of a sweep.")
        file = keep(out / f"flight-{seed}.toml", text)
        options = ["--law", law, *gains, "--seed", str(seed), "--target", "host"]
        row["command"] = shlex.join(["tercel", "fly", file, *options])
