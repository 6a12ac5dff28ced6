"""What tuning minimises. It is the same for every law."""

from dataclasses import dataclass
from math import log

import numpy as np

from tercel.core.configuration import Configuration
from tercel.core.errors import error_context
from tercel.files.numbers import Number
from tercel.hil.rig.study import Figures
from tercel.hil.scenario import Scenario
from tercel.hil.studies.corner_margins import CornerMargins
from tercel.hil.studies.loop_gain import SOUND_DB, SOUND_DEG, worst_margins
from tercel.hil.studies.margin_search import MAX_DB, MAX_MS
from tercel.hil.studies.trials import (
    CORNERS,
    OSCILLATING_PCT,
    Case,
    cases,
    error_keys,
    stage_of,
)

REFUSED_COST = 1000.0
"""The cost of gains that the firmware refuses. Any flight costs less."""

NO_RINGING = "no ringing"
"""The limit that a law breaks if it has no small-signal margins to measure."""

_DIVERGED_COST = 100.0
_PENALTY = 4.0  # A limit that is missed by 1 % costs as much as 4 % more error.
_TINY_MARGIN = 0.1
_PREDICTION_ERROR = 1.01  # A predicted margin must be this many times the least.
_RECOVERED_DEG = 2.0  # The attitude error that may remain after a kick.
_RETURNED_M = 0.2  # The position error that may remain after a push.
_DIVERGED_FIGURES = {"attitude_peak_deg": 180, "position_peak_m": 25}
"""What a stressed flight is taken to score if it diverges at its very end."""


@dataclass(frozen=True)
class Limits:
    """What tuned gains must keep to, besides recovering from a kick and never saturating.

    The margins are small-signal, and must hold at every corner of the scenario's spread. With all
    three at 0 they are not measured, which suits a law that chatters.

    Attributes:
        activity_pct: The most mean actuator activity, 0.1 to 16 % of the torque limit.
        delay_margin_ms: The least delay margin, 0 to 100 ms.
        gain_margin_db: The least margin for a rise and for a fall in gain, 0 to 24 dB.
        phase_margin_deg: The least phase margin, 0 to 80 degrees.
    """

    activity_pct: float = 4.0
    delay_margin_ms: float = 10.0
    gain_margin_db: float = SOUND_DB
    phase_margin_deg: float = SOUND_DEG

    def __post_init__(self) -> None:
        with error_context("The activity limit"):
            Number(0.1, OSCILLATING_PCT, "%").parse(self.activity_pct)
        with error_context("The delay margin"):
            Number(0, MAX_MS, "ms").parse(self.delay_margin_ms)
        with error_context("The gain margin"):
            Number(0, MAX_DB, "dB").parse(self.gain_margin_db)
        with error_context("The phase margin"):
            Number(0, 80, "deg").parse(self.phase_margin_deg)

    def __str__(self) -> str:
        margins = f"{self.gain_margin_db:g} dB each way, {self.phase_margin_deg:g} deg"
        return f"{self.activity_pct:g} % activity; {margins} and {self.delay_margin_ms:g} ms"

    @property
    def margins(self) -> dict[str, tuple[str, float]]:
        """By the key of each margin that is demanded: its name, and its least size."""
        every = {
            "delay_margin_ms": ("delay margin", self.delay_margin_ms),
            "gain_margin_db": ("gain margin", self.gain_margin_db),
            "low_gain_margin_db": ("low gain margin", self.gain_margin_db),
            "phase_margin_deg": ("phase margin", self.phase_margin_deg),
        }
        return {key: (name, least) for key, (name, least) in every.items() if least}


@dataclass(frozen=True)
class Evaluation:
    """How one set of gains flew."""

    cost: float
    broken: list[str]
    """The limits that were not kept."""
    figures: Figures
    """The mean errors and activity, and the worst margins. There are none if a flight diverged."""

    @property
    def rank(self) -> tuple[bool, float]:
        """Any gains that keep the limits beat all that do not."""
        return bool(self.broken), self.cost


class Objective:
    """The logarithm of the mean error over some plants, plus penalties for broken limits."""

    def __init__(
        self, scenario: Scenario, start: Configuration, plants: int, seed: int, limits: Limits
    ) -> None:
        self._error_keys = error_keys(scenario)
        self._limits = limits
        self._ordinary = cases(scenario, plants, seed, tuning=True)
        self._corners = CornerMargins(scenario, start) if limits.margins else None
        stressed = self._ordinary[:CORNERS]
        self._kicked = [plant.kicked(axis=index % 3) for index, plant in enumerate(stressed)]
        self._pushed = []
        if stage_of(scenario) == "position":
            self._pushed = [plant.pushed(bearing=index) for index, plant in enumerate(stressed)]

    def __call__(self, configuration: Configuration, measured: bool = False) -> Evaluation:
        """The corners' margins are predicted, unless they are to be `measured`."""
        worst: Figures = {}
        if self._corners:
            find = self._corners.measure if measured else self._corners.predict
            axes = find(configuration)
            if axes is None:
                return Evaluation(4 * _DIVERGED_COST, [NO_RINGING], {})
            worst = worst_margins(list(axes.values()))
        flights: list[Figures] = []
        for case in self._ordinary:
            flight = case.fly(configuration)
            if "failure" in flight:
                # Diverging later costs less, which gives the optimiser a slope to follow.
                share_flown = (len(flights) + flight["share_flown"]) / len(self._ordinary)
                return Evaluation(_DIVERGED_COST * (3 - share_flown), ["no divergence"], {})
            flights.append(flight)
        figures = {
            key: float(np.mean([flight[key] for flight in flights]))
            for key in (*self._error_keys, "activity_pct")
            if all(flight[key] for flight in flights)
        }
        log_errors = [log(figures[key]) for key in self._error_keys if key in figures]
        error_cost = np.mean(log_errors) if log_errors else 0.0
        shares = self._shares_of_limits(configuration, flights)
        for key, (name, least) in self._limits.margins.items():
            if worst[key] is not None:
                figures[key] = worst[key]
                wanted = least if measured else _PREDICTION_ERROR * least
                shares[name] = wanted / max(abs(worst[key]), _TINY_MARGIN)
        excess = {name: log(share) for name, share in shares.items() if share > 1}
        cost = float(error_cost + _PENALTY * sum(excess.values()))
        return Evaluation(cost, list(excess), figures)

    def _shares_of_limits(
        self, configuration: Configuration, flights: list[Figures]
    ) -> dict[str, float]:
        """How much of each limit is used. A share over 1 breaks it."""
        error_after_kick = _worst(self._kicked, configuration, "attitude_peak_deg")
        error_after_push = _worst(self._pushed, configuration, "position_peak_m")
        # A scenario may be so rough that no law stays within two degrees even without a kick.
        recovered = max(_RECOVERED_DEG, *(flight["attitude_peak_deg"] for flight in flights))
        activity = float(np.mean([flight["activity_pct"] for flight in flights]))
        saturations = sum(flight["saturations"] for flight in flights)
        return {
            "activity": activity / self._limits.activity_pct,
            "recovery": error_after_kick / recovered,
            "return": error_after_push / _RETURNED_M,
            "no saturation": 1 + 0.1 * log(1 + saturations),
        }


def _worst(stressed: list[Case], configuration: Configuration, key: str) -> float:
    """The largest of a figure over these cases. The sooner one diverges, the worse it scores."""
    worst = 0.0
    for case in stressed:
        flight = case.fly(configuration)
        if "failure" in flight:
            worst = max(worst, _DIVERGED_FIGURES[key] * (2 - flight["share_flown"]))
        else:
            worst = max(worst, flight[key])
    return worst
