"""The result of a sweep: statistics of its stored flights."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from tercel.hil.rig.scores import LABELS
from tercel.hil.rig.study import Table, brief
from tercel.hil.scenario import Scenario
from tercel.hil.studies.flight_store import SCORES, FlightStore, Row
from tercel.hil.studies.trials import error_keys, figure_text
from tercel.hil.studies.variation import FACTORS, Variation

WORST_FLIGHTS = 5
_BINS = 10
_SHOWN_PERCENTILES = {50: "Median", 95: "95 %", 99: "99 %", 100: "Most"}


@dataclass(repr=False)
class Sweep:
    """What a sweep found.

    Attributes:
        scenario: The scenario's name.
        airframe: The airframe's name.
        law: What flew.
        judged_on: The score that is called `error` below.
        flights: How many were flown.
        resumed: How many of those an earlier run had flown.
        lost: How many diverged or oscillated.
        lost_share_at_most: The upper end of a one-sided 95 % Clopper-Pearson interval for the
            probability of losing a flight.
        percentiles: Of each score, from 0 to 100, over the flights that were not lost.
        trends: For each factor that varied, ten bins of its `value`, each with its `flights`, how
            many were `lost`, and the mean `error`.
        faults: The same for each kind of `fault`.
        worst: The flights that were lost soonest, then those with the largest errors. Each has
            the `command` that flies it again.
        files: The page, and the table of all flights.
    """

    scenario: str
    airframe: str
    law: str
    judged_on: str
    flights: int
    resumed: int
    lost: int
    lost_share_at_most: float
    percentiles: dict[str, dict[int, float]]
    trends: dict[str, list[Row]]
    faults: list[Row]
    worst: list[Row]
    files: list[Path] = field(default_factory=list, compare=False)

    @classmethod
    def of(
        cls, store: FlightStore, scenario: Scenario, law: str, variation: Variation, resumed: int
    ) -> Self:
        """SQLite does the sums and the sorting, so that memory does not grow with the flights."""
        key = error_keys(scenario)[0]
        totals = (
            "count(*) AS flights, count(failure) AS lost, "
            f"avg(CASE WHEN failure IS NULL THEN {key} END) AS error FROM swept"
        )
        trends = {}
        for name, (low, high) in variation.ranges(scenario).items():
            if low < high:
                bin_of = f"min(CAST(({name} - {low}) * {_BINS / (high - low)} AS INT), {_BINS - 1})"
                trends[name] = store.rows(
                    f"SELECT avg({name}) AS value, {totals} GROUP BY {bin_of}"
                )
        overall = store.rows(f"SELECT {totals}")[0]
        percentiles = {score: store.percentiles(score, range(101)) for score in SCORES}
        worst_first = f"failure IS NULL, share_flown, {key} DESC, seed"
        return cls(
            scenario=scenario.name,
            airframe=scenario.airframe.name,
            law=law,
            judged_on=key,
            flights=overall["flights"],
            resumed=resumed,
            lost=overall["lost"],
            lost_share_at_most=_clopper_pearson_bound(overall["lost"], overall["flights"]),
            percentiles={score: values for score, values in percentiles.items() if values},
            trends=trends,
            faults=store.rows(f"SELECT fault, {totals} GROUP BY fault"),
            worst=store.rows(f"SELECT * FROM swept ORDER BY {worst_first} LIMIT {WORST_FLIGHTS}"),
        )

    @property
    def ok(self) -> bool:
        """Whether every flight reached its end, with no sustained oscillation."""
        return not self.lost

    @property
    def title(self) -> str:
        title = f"{self.law} on {self.scenario}: {self.airframe}"
        if self.resumed:
            title += f", {self.resumed:,} flights from an earlier run"
        return title

    @property
    def outcome(self) -> str:
        return (
            f"{self.lost:,} of {self.flights:,} flights were lost or oscillated. "
            f"With 95 % confidence, the true share is under {100 * self.lost_share_at_most:.3g} %."
        )

    def summary(self) -> dict[str, Any]:
        """What `tercel sweep --json` prints."""
        figures = asdict(self)
        files = [str(path) for path in figures.pop("files")]
        return figures | {"ok": self.ok, "files": files}

    def table(self) -> Table:
        """A row of percentiles for each score."""
        rows = [
            [LABELS[key][0], *(figure_text(key, values[percent]) for percent in _SHOWN_PERCENTILES)]
            for key, values in self.percentiles.items()
        ]
        return ["", *_SHOWN_PERCENTILES.values()], rows

    def worst_table(self) -> Table:
        rows = []
        for flight in self.worst:
            error = figure_text(self.judged_on, flight[self.judged_on])
            if flight["failure"]:
                error = "oscillated" if flight["share_flown"] == 1 else "lost"
            drawn = [f"{flight[name]:.2f}" for name in FACTORS]
            rows.append([str(flight["seed"]), error, *drawn, flight["fault"] or "-"])
        return [
            "Seed",
            "Error",
            *(name.capitalize().replace("_", " ") for name in FACTORS),
            "Fault",
        ], rows

    def __repr__(self) -> str:
        lines = [self.outcome]
        if errors := self.percentiles.get(self.judged_on):
            median = figure_text(self.judged_on, errors[50])
            most = figure_text(self.judged_on, errors[100])
            lines.append(f"{LABELS[self.judged_on][0]}: median {median}, at most {most}")
        return brief(self.title, lines, self.files)


def _clopper_pearson_bound(lost: int, flights: int) -> float:
    from scipy.special import betaincinv

    if lost == flights:
        return 1.0
    return float(betaincinv(lost + 1, flights - lost, 0.95))
