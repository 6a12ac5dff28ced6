"""Several laws on the same seeded flights of a formation: `tercel compare` for several vehicles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tercel.core.errors import error_context
from tercel.files.numbers import Number
from tercel.hil.formation.laws import law_names, plan
from tercel.hil.formation.scenario import Formation, load_formation
from tercel.hil.formation.scored import formation_figures
from tercel.hil.formation.scores import LABELS
from tercel.hil.gains import Gains
from tercel.hil.rig.workers import processes
from tercel.hil.studies.compare import entrants, refuse_empty

DEFAULT_PLANTS = 4
_MEANS = (
    *("position_rms_m", "horizontal_rms_m", "height_rms_m", "itae", "itse"),
    *("attitude_rms_deg", "activity_pct"),
)


@dataclass(frozen=True)
class FormationComparison:
    formation: Formation
    plants: int
    seed: int
    laws: dict[str, dict[str, Any]]
    """Means over the flights that lasted, the closest approach of all, and how many `diverged`."""

    def summary(self) -> dict[str, Any]:
        about = {"scenario": self.formation.name, "plants": self.plants, "seed": self.seed}
        return about | {"laws": self.laws}

    def table(self) -> tuple[list[str], list[list[str]]]:
        rows = [
            [
                label,
                *("" if law[key] is None else form.format(law[key]) for law in self.laws.values()),
            ]
            for key, (label, form) in (LABELS | {"diverged": ("Flights lost", "{}")}).items()
            if any(law.get(key) is not None for law in self.laws.values())
        ]
        return ["", *self.laws], rows


def compare_formation(
    formation: Formation | str | Path,
    laws: Sequence[str] = (),
    *,
    airframe: str | Path | None = None,
    gains: Gains = None,
    plants: int = DEFAULT_PLANTS,
    seed: int = 0,
    progress: Callable[[float], None] = lambda share: None,
) -> FormationComparison:
    """Each of `laws` is a name, or LAW=FILE for a law with its own gains. By default, all."""
    formation = load_formation(formation, airframe)
    with error_context("The number of plants"):
        plants = Number(1, 10_000, whole=True).parse(plants)
    field = entrants(laws or law_names(formation), gains)
    refuse_empty(field)
    plans = {name: plan(formation, entrant.law, entrant.gains) for name, entrant in field.items()}
    results = {}
    with processes() as workers:
        for done, (name, planned) in enumerate(plans.items()):
            flights = []
            for flight in workers.map(
                partial(formation_figures, planned), range(seed, seed + plants)
            ):
                flights.append(flight)
                progress((done + len(flights) / plants) / len(plans))
            results[name] = _summarise(flights)
    return FormationComparison(formation, plants, seed, results)


def _summarise(flights: list[dict[str, Any]]) -> dict[str, Any]:
    lasted = [flight for flight in flights if "failure" not in flight]

    def over(key: str, how: Callable[[list[float]], Any], among: list[dict[str, Any]]) -> Any:
        values = [flight[key] for flight in among if flight[key] is not None]
        return float(how(values)) if values else None

    return {key: over(key, np.mean, lasted) for key in _MEANS} | {
        "position_peak_m": over("position_peak_m", max, lasted),
        "closest_approach_m": over("closest_approach_m", min, flights),
        "delay_margin_ms": None,
        "diverged": len(flights) - len(lasted),
    }
