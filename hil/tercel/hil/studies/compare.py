"""Flies several laws on the same plants, which tuning never sees."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError
from tercel.core.own import declared
from tercel.hil.gains import Gains, configure, given_gains
from tercel.hil.own import load
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.studies.delay_margin import delay_margin_ms
from tercel.hil.studies.trials import Case, Figures, cases, error_keys, in_parallel

BASELINE = "cascade"
AVERAGED = (
    "attitude_rms_deg",
    "attitude_peak_deg",
    "position_rms_m",
    "position_peak_m",
    "swing_rms_deg",
    "activity_pct",
)
_RESAMPLES = 1000


@dataclass(frozen=True)
class Entrant:
    law: str
    gains: Gains = None


@dataclass
class Standing:
    """One entrant's flights, in the order of the plants."""

    configuration: Configuration
    flights: list[Figures]
    delay_margin_ms: float | None

    @property
    def diverged(self) -> int:
        return sum("failure" in flight for flight in self.flights)

    def values(self, key: str) -> NDArray[np.float64]:
        """One for each plant; NaN where the flight diverged or has no such figure."""
        return np.array([None if "failure" in f else f[key] for f in self.flights], dtype=float)

    def mean(self, key: str) -> float | None:
        values = self.values(key)
        return None if np.isnan(values).all() else float(np.nanmean(values))


@dataclass
class Comparison:
    scenario: Scenario
    plants: list[Case]
    standings: dict[str, Standing]

    @property
    def error_key(self) -> str:
        return error_keys(self.scenario)[0]

    @property
    def baseline(self) -> str:
        return BASELINE if BASELINE in self.standings else next(iter(self.standings))

    def ratio(self, name: str) -> tuple[float, float, float] | None:
        """Mean error over the baseline's, with its 95 % interval by a paired bootstrap.

        There is none if either diverged anywhere: leaving those plants out would flatter it.
        """
        own, base = (self.standings[n].values(self.error_key) for n in (name, self.baseline))
        if not (np.isfinite(own) & (base > 0)).all():
            return None
        random = np.random.default_rng(0)
        picks = (random.integers(len(own), size=len(own)) for _ in range(_RESAMPLES))
        low, high = np.percentile([own[p].sum() / base[p].sum() for p in picks], (2.5, 97.5))
        return float(own.sum() / base.sum()), float(low), float(high)

    def summary(self) -> dict[str, Any]:
        return {
            "scenario": self.scenario.name,
            "airframe": self.scenario.airframe.name,
            "plants": len(self.plants),
            "seed": self.plants[0].seed,
            "judged_on": self.error_key,
            "baseline": self.baseline,
            "laws": {name: self._summary_of(name) for name in self.standings},
        }

    def _summary_of(self, name: str) -> Figures:
        standing, ratio = self.standings[name], self.ratio(name)
        errors = standing.values(self.error_key)
        return {
            **{key: standing.mean(key) for key in AVERAGED},
            "delay_margin_ms": standing.delay_margin_ms,
            "worst_error": float(errors.max()) if np.isfinite(errors).all() else None,
            "ratio": ratio[0] if ratio else None,
            "ratio_interval": list(ratio[1:]) if ratio and len(errors) > 1 else None,
            "diverged": standing.diverged,
            "saturations": sum(flight["saturations"] for flight in standing.flights),
        }


def entrants(laws: Sequence[str], gains: Gains = None) -> dict[str, Entrant]:
    """Each of `laws` is a name, or LAW=FILE for gains of its own in place of `gains`."""
    parts = [tuple(map(str.strip, text.partition("="))) for text in laws if text.strip()]
    names = [law for law, _, _ in parts]
    named = {}
    for law, _, file in parts:
        name = f"{law} ({Path(file).stem})" if file and names.count(law) > 1 else law
        if name in named:
            raise InputError(f"{name} is listed twice. Give one of them other gains: LAW=FILE.")
        named[name] = Entrant(law, file or gains)
    return named


def refuse_empty(field: Mapping[str, Entrant]) -> None:
    if not field:
        raise InputError("There is nothing to compare. Name at least one law.")


def _settings(scenario: Scenario, field: Mapping[str, Entrant]) -> dict[str, Configuration]:
    """A gain file that several laws share may hold gains that only a user's law has."""
    owns = {name: load(entrant.law) for name, entrant in field.items()}
    known = {name: row for own in owns.values() for name, row in declared(own).items()}
    settings = {}
    for name, entrant in field.items():
        gains = entrant.gains
        if others := known.keys() - declared(owns[name]).keys():
            gains = {n: x for n, x in given_gains(gains, known).items() if n not in others}
        settings[name] = configure(scenario, entrant.law, gains)
    return settings


def compare(
    scenario: Scenario | str | Path = "attitude",
    laws: Sequence[str] | Mapping[str, Entrant] = (DEFAULT_LAW, BASELINE),
    *,
    airframe: str | Path | None = None,
    gains: Gains = None,
    plants: int = 64,
    seed: int = 0,
    margins: bool = True,
    progress: Callable[[float], None] = lambda share: None,
) -> Comparison:
    scenario = load_scenario(scenario, airframe)
    field = laws if isinstance(laws, Mapping) else entrants(laws, gains)
    refuse_empty(field)
    drawn = cases(scenario, plants, seed)
    settings = _settings(scenario, field)
    done: list[Case] = []

    def counted() -> Iterator[Case]:
        for plant in drawn:
            yield plant
            done.append(plant)
            progress(len(done) / (len(drawn) * len(field) * (1 + margins)))

    standings = {}
    for name, configuration in settings.items():
        flights = in_parallel(partial(Case.fly, configuration=configuration), drawn)
        flown = [flight for _, flight in zip(counted(), flights, strict=True)]
        margin = delay_margin_ms(counted(), configuration) if margins else None
        standings[name] = Standing(configuration, flown, margin)
    return Comparison(scenario, drawn, standings)
