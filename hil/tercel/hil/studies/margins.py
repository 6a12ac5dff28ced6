"""How far a law is from instability: for small signals, and in the scenario itself.

The two differ for any law that adapts, switches or saturates. One may ring gently long before it
fails, or fail in a manoeuvre with margin to spare in hover.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.hil.gains import Gains, configure
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.studies.delay_margin import delay_margin_ms, gain_margin_db
from tercel.hil.studies.loop_gain import LoopGain, loop_gains
from tercel.hil.studies.trials import CORNERS, Case, Figures, cases, in_parallel

Grade = Literal["sound", "thin", "unstable"]

SOUND_DB, SOUND_DEG = 6.0, 30.0
"""The least gain and phase margins of a sound loop, on the vehicle as its file describes it."""
SOUND_SPREAD_DB, SOUND_SPREAD_DEG = 3.0, 15.0
"""The same at the corners of the scenario's spread."""

_WORST = {
    "delay_margin_ms": min,
    "phase_margin_deg": min,
    "gain_margin_db": min,
    "low_gain_margin_db": max,
    "peak_sensitivity_db": max,
}


@dataclass
class Measured:
    """The margins that a group of plants all have."""

    plants: list[Case]
    loops: list[dict[str, LoopGain] | None]
    """For each plant; None where the loop does not settle in hover."""
    survives: Figures
    """Each is None if the scenario is lost, or flown ringing, with nothing changed."""

    @cached_property
    def axes(self) -> dict[str, Figures] | None:
        """Small-signal margins by axis. None unless every plant settles."""
        settled = [loops for loops in self.loops if loops]
        if len(settled) < len(self.loops):
            return None
        if len(settled) == 1:
            return {axis: loop.margins() for axis, loop in settled[0].items()}
        return {axis: _worst([loops[axis].margins() for loops in settled]) for axis in settled[0]}

    @property
    def small_signal(self) -> Figures | None:
        return self.axes and _worst(list(self.axes.values()))

    @property
    def flies(self) -> bool:
        return None not in self.survives.values()

    def shortfalls(self, decibels: float, degrees: float) -> list[str]:
        if not self.flies:
            return ["it diverges or oscillates in the scenario"]
        if self.axes is None:
            return ["it flies, but rings or chatters in still air"]
        wanted = (
            ("phase_margin_deg", "phase margin", degrees, "deg"),
            ("gain_margin_db", "gain margin", decibels, "dB"),
            ("low_gain_margin_db", "margin for a fall in gain", decibels, "dB"),
        )
        found = []
        for key, name, least, unit in wanted:
            sizes = [(abs(f[key]), axis) for axis, f in self.axes.items() if f[key] is not None]
            if sizes and (worst := min(sizes))[0] < least:
                found.append(f"{worst[1]} has {worst[0]:.1f} {unit} of {name}, under {least:g}")
        return found

    def summary(self) -> Figures:
        return {"small_signal": self.small_signal, "axes": self.axes, "survives": self.survives}


@dataclass
class Margins:
    scenario: Scenario
    law: str
    nominal: Measured
    """On the vehicle that the airframe file describes."""
    corners: Measured | None
    """On each extreme of inertia, motor lag and delay."""

    @property
    def verdict(self) -> tuple[Grade, str]:
        found = {"On the nominal vehicle": self.nominal.shortfalls(SOUND_DB, SOUND_DEG)}
        if self.corners and self.nominal.flies:
            short = self.corners.shortfalls(SOUND_SPREAD_DB, SOUND_SPREAD_DEG)
            found["At a corner of the spread"] = short
        if text := " ".join(f"{where} {'; '.join(f)}." for where, f in found.items() if f):
            return "thin" if self.nominal.flies else "unstable", text
        spread = f", and {SOUND_SPREAD_DB:g} dB and {SOUND_SPREAD_DEG:g} deg at every corner"
        least = f"Every axis has at least {SOUND_DB:g} dB and {SOUND_DEG:g} deg"
        return "sound", f"{least}{spread if self.corners else ''}."

    def summary(self) -> dict[str, Any]:
        grade, reason = self.verdict
        return {
            "scenario": self.scenario.name,
            "airframe": self.scenario.airframe.name,
            "law": self.law,
            "ok": grade != "unstable",
            "verdict": grade,
            "reason": reason,
            "nominal": self.nominal.summary(),
            "corners": self.corners and self.corners.summary(),
        }


def margins(
    scenario: Scenario | str | Path = "attitude",
    law: str = DEFAULT_LAW,
    *,
    airframe: str | Path | None = None,
    gains: Gains = None,
    corners: bool = True,
    seed: int = 0,
    progress: Callable[[float], None] = lambda share: None,
) -> Margins:
    scenario = load_scenario(scenario, airframe)
    configuration = configure(scenario, law, gains)
    groups = [cases(scenario.nominal(), 1, seed)]
    if corners:
        groups.append(cases(scenario, 2 * CORNERS, seed)[:CORNERS])
    measured: list[Measured] = []
    total = sum(map(len, groups))
    for plants in groups:
        loops = []
        for plant in plants:
            loops.append(loop_gains(plant, configuration))
            progress((len(measured) + len(loops)) / (total + 1))
        measured.append(Measured(plants, loops, _survives(plants, configuration)))
    return Margins(scenario, law, measured[0], measured[1] if corners else None)


def _survives(plants: list[Case], configuration: Configuration) -> Figures:
    searches: dict[str, Callable[[], float | None]] = {
        "delay_margin_ms": lambda: delay_margin_ms(plants, configuration),
        "gain_margin_db": lambda: gain_margin_db(plants, configuration, 1),
        "low_gain_margin_db": lambda: gain_margin_db(plants, configuration, -1),
    }
    return dict(zip(searches, in_parallel(lambda key: searches[key](), searches), strict=True))


def _worst(rows: list[Figures]) -> Figures:
    return {
        key: pick((row[key] for row in rows if row[key] is not None), default=None)
        for key, pick in _WORST.items()
    }
