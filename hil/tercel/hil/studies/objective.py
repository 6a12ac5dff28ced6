"""What tuning minimises. It is the same for every law."""

from dataclasses import dataclass
from math import log

import numpy as np

from tercel.core.configuration import Configuration
from tercel.core.errors import error_context
from tercel.files.numbers import Number
from tercel.hil.scenario import Scenario
from tercel.hil.studies.delay_margin import MAX_MS
from tercel.hil.studies.trials import (
    CORNERS,
    OSCILLATING_PCT,
    Figures,
    cases,
    error_keys,
    stage_of,
)

UNFLYABLE = 1000.0
"""The cost of gains that the firmware refuses. Any flight costs less."""

_DIVERGED = 100.0
_PENALTY = 10.0  # a limit missed by 1 % costs as much as 10 % more error
_RECOVERED_DEG, _RETURNED_M = 2.0, 0.2


@dataclass(frozen=True)
class Limits:
    activity_pct: float = 4.0
    delay_margin_ms: float = 10.0

    def __post_init__(self) -> None:
        with error_context("The activity limit"):
            Number(0.1, OSCILLATING_PCT, "%").parse(self.activity_pct)
        with error_context("The delay margin"):
            Number(0, MAX_MS, "ms").parse(self.delay_margin_ms)

    @property
    def delayed_activity_pct(self) -> float:
        """Stricter than a comparison's test, so that the margin holds on other plants."""
        return min(2 * self.activity_pct, OSCILLATING_PCT)


@dataclass(frozen=True)
class Verdict:
    cost: float
    broken: list[str]
    """The limits that were not kept."""
    figures: Figures

    @property
    def rank(self) -> tuple[bool, float]:
        """Any gains that keep the limits beat all that do not."""
        return bool(self.broken), self.cost


class Objective:
    """The logarithm of the mean error over some plants, plus penalties for broken limits."""

    def __init__(self, scenario: Scenario, plants: int, seed: int, limits: Limits) -> None:
        self._keys, self._limits = error_keys(scenario), limits
        self._nominal = cases(scenario, plants, seed, tuning=True)
        stressed = self._nominal[:CORNERS]
        delay = limits.delay_margin_ms / 1000
        self._delayed = [case for plant in stressed for case in plant.delayed(delay)]
        self._kicked = [plant.kicked(axis=index % 3) for index, plant in enumerate(stressed)]
        pushed = stressed if stage_of(scenario) == "position" else []
        self._pushed = [plant.pushed(bearing=index) for index, plant in enumerate(pushed)]

    def __call__(self, configuration: Configuration) -> Verdict:
        nominal = []
        for case in self._nominal:
            nominal.append(flight := case.fly(configuration))
            if "failure" in flight:
                flown = (len(nominal) - 1 + flight["share_flown"]) / len(self._nominal)
                return Verdict(_DIVERGED * (3 - flown), ["no divergence"], {})
        figures = {
            key: float(np.mean([flight[key] for flight in nominal]))
            for key in (*self._keys, "activity_pct")
            if all(flight[key] for flight in nominal)
        }
        ratios = self._shares_of_limits(configuration, nominal)
        excess = {name: log(ratio) for name, ratio in ratios.items() if ratio > 1}
        error = np.mean([log(figures[key]) for key in self._keys if key in figures] or [0])
        return Verdict(float(error + _PENALTY * sum(excess.values())), list(excess), figures)

    def _shares_of_limits(
        self, configuration: Configuration, nominal: list[Figures]
    ) -> dict[str, float]:
        def worst(flight: Figures, key: str, ceiling: float) -> float:
            return ceiling * (2 - flight["share_flown"]) if "failure" in flight else flight[key]

        limits = self._limits
        delayed = [worst(case.fly(configuration), "activity_pct", 100) for case in self._delayed]
        kicked = [worst(case.fly(configuration), "attitude_peak_deg", 180) for case in self._kicked]
        pushed = [worst(case.fly(configuration), "position_peak_m", 25) for case in self._pushed]
        # A scenario may be so rough that no law stays within two degrees even without a kick.
        recovered = max(_RECOVERED_DEG, *(flight["attitude_peak_deg"] for flight in nominal))
        activity = float(np.mean([flight["activity_pct"] for flight in nominal]))
        return {
            "activity": activity / limits.activity_pct,
            "delay margin": max(delayed) / limits.delayed_activity_pct,
            "recovery": max(kicked) / recovered,
            "return": max(pushed, default=0) / _RETURNED_M,
            "no saturation": 1 + 0.1 * log(1 + sum(flight["saturations"] for flight in nominal)),
        }
