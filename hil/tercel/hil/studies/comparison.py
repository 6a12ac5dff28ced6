"""The result of comparing laws on one vehicle, and its statistics."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tercel.core.configuration import Configuration
from tercel.hil.flight import BASELINE
from tercel.hil.rig.scores import LABELS
from tercel.hil.rig.study import Figures, Table, brief
from tercel.hil.scenario import Scenario
from tercel.hil.studies.trials import Case, commissioning_note, error_keys, figure_text, stage_of

_AVERAGED = (
    "command_rms_deg",
    "attitude_rms_deg",
    "attitude_peak_deg",
    "position_rms_m",
    "position_peak_m",
    "heading_rms_deg",
    "swing_rms_deg",
    "activity_pct",
)
_BOOTSTRAP_RESAMPLES = 1000


class Ratio(NamedTuple):
    """A law's mean error over the baseline's, with its 95 % interval."""

    value: float
    low: float
    high: float


@dataclass
class LawResult:
    """One law's flights, in the order of the plants."""

    configuration: Configuration | None = field(repr=False)
    """None for a stock autopilot."""
    flights: list[Figures] = field(repr=False)
    delay_margin_ms: float | None

    @property
    def diverged(self) -> int:
        return sum("failure" in flight for flight in self.flights)

    def values(self, key: str) -> NDArray[np.float64]:
        """One for each plant; NaN where the flight diverged or has no such figure."""
        values = [None if "failure" in flight else flight[key] for flight in self.flights]
        return np.array(values, dtype=float)

    def mean(self, key: str) -> float | None:
        values = self.values(key)
        return None if np.isnan(values).all() else float(np.nanmean(values))


@dataclass(repr=False)
class Comparison:
    """How each law flew the same plants.

    Attributes:
        scenario: What was flown.
        plants: The variations of it that each law flew, with their seeds.
        results: Every flight's figures, by the law's label. `laws` has their statistics.
        files: The page, if one was written.
    """

    scenario: Scenario
    plants: list[Case]
    results: dict[str, LawResult]
    files: list[Path] = field(default_factory=list)

    @property
    def error_key(self) -> str:
        """The figure by which the laws are ranked."""
        return error_keys(self.scenario)[0]

    @property
    def baseline(self) -> str:
        """The law that the ratios refer to: `cascade` if it flew, or else the first."""
        return BASELINE if BASELINE in self.results else next(iter(self.results))

    @cached_property
    def laws(self) -> dict[str, Figures]:
        """By label: mean scores, delay margin, `worst_error`, `ratio` and how many `diverged`."""
        return {label: self._statistics(label) for label in self.results}

    @property
    def title(self) -> str:
        plants = f"{len(self.plants)} plants from seed {self.plants[0].seed}"
        plants += commissioning_note(self.plants)
        return f"{self.scenario.name}: {self.scenario.airframe.name}, means over {plants}"

    def ratio(self, label: str) -> Ratio | None:
        """The interval is from a paired bootstrap over the plants.

        There is none if either law diverged anywhere: leaving those plants out would flatter it.
        """
        errors = self.results[label].values(self.error_key)
        baseline = self.results[self.baseline].values(self.error_key)
        if not (np.isfinite(errors) & (baseline > 0)).all():
            return None
        random = np.random.default_rng(0)
        resampled = []
        for _ in range(_BOOTSTRAP_RESAMPLES):
            picks = random.integers(len(errors), size=len(errors))
            resampled.append(errors[picks].sum() / baseline[picks].sum())
        low, high = np.percentile(resampled, (2.5, 97.5))
        return Ratio(float(errors.sum() / baseline.sum()), float(low), float(high))

    def summary(self) -> dict[str, Any]:
        """The figures that `tercel compare --json` prints."""
        return {
            "scenario": self.scenario.name,
            "airframe": self.scenario.airframe.name,
            "plants": len(self.plants),
            "seed": self.plants[0].seed,
            "judged_on": self.error_key,
            "baseline": self.baseline,
            "laws": self.laws,
        }

    def table(self) -> Table:
        """A row for each law, with the best first."""
        main = self.error_key
        commanded = (
            "command_rms_deg" if stage_of(self.scenario) == "attitude" else "heading_rms_deg"
        )
        others = [commanded, *error_keys(self.scenario)[1:], "activity_pct", "delay_margin_ms"]
        counts = [
            key
            for key in ("diverged", "oscillated", "saturations")
            if any(figures[key] for figures in self.laws.values())
        ]
        headings = ["Law", LABELS[main][0], f"Over {self.baseline}", "Worst plant"]
        headings += [LABELS[key][0] for key in others]
        headings += [key.capitalize() for key in counts]
        rows = []
        for label, figures in self._ranked():
            row = [label, figure_text(main, figures[main]), self._ratio_text(label)]
            row.append(figure_text(main, figures["worst_error"]))
            row += [figure_text(key, figures[key]) for key in others]
            row += [f"{figures[key]:,}" for key in counts]
            rows.append(row)
        return headings, rows

    def __repr__(self) -> str:
        lines = []
        for label, figures in self._ranked():
            parts = [figure_text(self.error_key, figures[self.error_key])]
            if label != self.baseline and figures["ratio"] is not None:
                parts.append(f"{self._ratio_text(label)} times {self.baseline}'s")
            if figures["delay_margin_ms"] is not None:
                parts.append(f"{figures['delay_margin_ms']:g} ms of delay margin")
            if figures["diverged"]:
                parts.append(f"{figures['diverged']} diverged")
            lines.append(f"{label}: {', '.join(parts)}")
        return brief(f"{LABELS[self.error_key][0]}, on {self.title}", lines, self.files)

    def _statistics(self, label: str) -> Figures:
        result = self.results[label]
        ratio = self.ratio(label)
        errors = result.values(self.error_key)
        return {
            **{key: result.mean(key) for key in _AVERAGED},
            "delay_margin_ms": result.delay_margin_ms,
            "worst_error": float(errors.max()) if np.isfinite(errors).all() else None,
            "ratio": ratio.value if ratio else None,
            "ratio_interval": [ratio.low, ratio.high] if ratio and len(errors) > 1 else None,
            "diverged": result.diverged,
            "oscillated": sum(flight["oscillates"] for flight in result.flights),
            "saturations": sum(flight["saturations"] or 0 for flight in result.flights),
        }

    def _ranked(self) -> list[tuple[str, Figures]]:
        def rank(item: tuple[str, Figures]) -> tuple[int, float]:
            _, figures = item
            return figures["diverged"], figures[self.error_key] or 0

        return sorted(self.laws.items(), key=rank)

    def _ratio_text(self, label: str) -> str:
        figures = self.laws[label]
        if figures["ratio"] is None:
            return "-"
        text = f"{figures['ratio']:.2f}"
        if label != self.baseline and figures["ratio_interval"]:
            low, high = figures["ratio_interval"]
            text += f" ({low:.2f}-{high:.2f})"
        return text
