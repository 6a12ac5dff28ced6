"""Several laws on the same seeded flights of a formation: `tercel compare` for several vehicles."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tercel.core.progress import Progress
from tercel.hil.formation.laws import law_names, plan
from tercel.hil.formation.scenario import Formation, load_formation
from tercel.hil.formation.scored import formation_figures
from tercel.hil.formation.scores import LABELS
from tercel.hil.gains import Gains
from tercel.hil.rig.run import checked_seed
from tercel.hil.rig.study import (
    Figures,
    Laws,
    Table,
    brief,
    checked_plant_count,
    fly_each_law,
    law_variants,
)
from tercel.hil.rig.workers import processes
from tercel.hil.scenario import Flyable

DEFAULT_PLANTS = 4
_AVERAGED = (
    "position_rms_m",
    "horizontal_rms_m",
    "height_rms_m",
    "itae",
    "itse",
    "attitude_rms_deg",
    "activity_pct",
)
_LABELS = LABELS | {"diverged": ("Flights lost", "{}")}


@dataclass(repr=False)
class FormationComparison:
    """How each law flew the same flights of a formation.

    Attributes:
        formation: What was flown.
        plants: How many flights each law flew.
        seed: The first flight's seed.
        laws: By label, the means over the flights that reached their end, the closest approach in
            any flight, and how many `diverged`.
        files: The page, if one was written.
    """

    formation: Formation
    plants: int
    seed: int
    laws: dict[str, Figures]
    files: list[Path] = field(default_factory=list)

    @property
    def title(self) -> str:
        return f"{self.formation.name}: means over {self.plants} flights from seed {self.seed}"

    def summary(self) -> dict[str, Any]:
        """The figures that `tercel compare --json` prints."""
        return {
            "scenario": self.formation.name,
            "plants": self.plants,
            "seed": self.seed,
            "laws": self.laws,
        }

    def table(self) -> Table:
        """A column for each law, and a row for each figure that any of them has."""
        rows = []
        for key, (label, form) in _LABELS.items():
            values = [figures.get(key) for figures in self.laws.values()]
            cells = ["" if value is None else form.format(value) for value in values]
            if any(cells):
                rows.append([label, *cells])
        return ["", *self.laws], rows

    def __repr__(self) -> str:
        lines = []
        for label, figures in self.laws.items():
            error = figures["position_rms_m"]
            text = "no score" if error is None else f"{error:.3g} m RMS from the slot"
            if figures["diverged"]:
                text += f", {figures['diverged']} diverged"
            lines.append(f"{label}: {text}")
        return brief(self.title, lines, self.files)


def compare_formation(
    formation: Flyable,
    laws: Laws = (),
    *,
    airframe: str | Path | None = None,
    gains: Gains = None,
    plants: int = DEFAULT_PLANTS,
    seed: int = 0,
    progress: Progress | None = None,
) -> FormationComparison:
    """What `tercel.compare` does with a formation: see there for the arguments and the errors.

    With no `laws`, it flies all that suit the formation's vehicles. It writes nothing.
    """
    formation = load_formation(formation, airframe)
    plants = checked_plant_count(plants)
    seed = checked_seed(seed)
    flyers = {
        label: partial(formation_figures, plan(formation, str(variant.law), variant.gains))
        for label, variant in law_variants(laws or law_names(formation), gains).items()
    }
    with processes() as workers:
        flights = fly_each_law(flyers, range(seed, seed + plants), workers.map, progress)
    statistics = {label: _statistics(flown) for label, flown in flights.items()}
    return FormationComparison(formation, plants, seed, statistics)


def _statistics(flights: list[Figures]) -> Figures:
    completed = [flight for flight in flights if "failure" not in flight]
    return {
        **{key: _reduce(np.mean, key, completed) for key in _AVERAGED},
        "position_peak_m": _reduce(max, "position_peak_m", completed),
        "closest_approach_m": _reduce(min, "closest_approach_m", flights),
        "delay_margin_ms": None,  # It is not measured, but every comparison has the key.
        "diverged": len(flights) - len(completed),
    }


def _reduce(how: Callable[[list[float]], Any], key: str, flights: list[Figures]) -> float | None:
    values = [flight[key] for flight in flights if flight[key] is not None]
    return float(how(values)) if values else None
