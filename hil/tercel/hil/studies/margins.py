"""How far a law is from instability: for small signals, and in the scenario itself.

The two differ for any law that adapts, switches or saturates. One may ring gently long before it
fails, or fail in a manoeuvre with margin to spare in hover.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from math import inf
from pathlib import Path
from typing import Any, Literal

from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.progress import Progress
from tercel.hil.gains import Gains, configure, require_gains_to_apply
from tercel.hil.rig.study import Figures, Table, brief, file_stem, page_path
from tercel.hil.rig.workers import in_parallel
from tercel.hil.scenario import Scenario, load_scenario, require_faults_to_happen
from tercel.hil.studies.loop_gain import (
    SOUND_DB,
    SOUND_DEG,
    LoopGain,
    learning_times,
    loop_gains,
    loop_variants,
    worst_by_axis,
    worst_margins,
)
from tercel.hil.studies.margin_search import MAX_DB, MAX_MS, delay_margin_ms, gain_margin_db
from tercel.hil.studies.margins_page import write_margins
from tercel.hil.studies.push_response import SOUND_SWINGS, swings_after_a_push
from tercel.hil.studies.trials import Case, cases, commissioning_note, stage_of
from tercel.hil.studies.trials import corners as corners_of

Grade = Literal["sound", "thin", "unstable", "unproven"]

PAGE = "margins.html"

_COLUMNS = {
    "delay_margin_ms": ("Delay", "{:.1f} ms"),
    "gain_margin_db": ("Gain up", "{:+.1f} dB"),
    "low_gain_margin_db": ("Gain down", "{:+.1f} dB"),
    "phase_margin_deg": ("Phase", "{:.1f} deg"),
    "crossover_hz": ("Crossover", "{:.2f} Hz"),
}
_SEARCH_ENDS = {"delay_margin_ms": MAX_MS, "gain_margin_db": MAX_DB, "low_gain_margin_db": -MAX_DB}


@dataclass
class GroupMargins:
    """The margins that every plant of a group has."""

    plants: list[Case] = field(repr=False)
    loops: list[dict[str, LoopGain] | None] = field(repr=False)
    """Each plant's frequency response by axis, before and after the law has learned that plant.

    One is None if its loop does not settle in hover.
    """
    survives: Figures
    """The most delay and change of gain with which the scenario itself is flown.

    Each is None if the scenario diverges or oscillates with nothing changed.
    """
    push_swings: float
    """The most swings of the position loop after a small push. Infinite if they grow."""

    @cached_property
    def axes(self) -> dict[str, Figures] | None:
        """Small-signal margins by axis. None unless every plant settles."""
        settled = [loops for loops in self.loops if loops]
        return worst_by_axis(settled) if len(settled) == len(self.loops) else None

    @property
    def small_signal(self) -> Figures | None:
        """The worst of each margin over the axes."""
        return worst_margins(list(self.axes.values())) if self.axes else None

    @property
    def flies(self) -> bool:
        return None not in self.survives.values()

    @property
    def is_stable(self) -> bool:
        """A loop that rings is not, even if a governor or a limit keeps the ringing small."""
        return self.flies and self.axes is not None and self.push_swings < inf

    def shortfalls(self) -> list[str]:
        """A phrase for each margin that is less than a sound loop's."""
        if not self.flies:
            return ["it diverges or oscillates in the scenario"]
        if self.axes is None:
            return ["it flies, but rings or chatters in still air"]
        if self.push_swings == inf:
            return ["the position loop swings more and more after a small push"]
        wanted = (
            ("phase_margin_deg", "phase margin", SOUND_DEG, "deg"),
            ("gain_margin_db", "gain margin", SOUND_DB, "dB"),
            ("low_gain_margin_db", "margin for a fall in gain", SOUND_DB, "dB"),
        )
        found = []
        for key, name, least, unit in wanted:
            sizes = [
                (abs(figures[key]), axis)
                for axis, figures in self.axes.items()
                if figures[key] is not None
            ]
            if not sizes:
                continue
            size, axis = min(sizes)
            if size < least:
                found.append(f"{axis} has {size:.1f} {unit} of {name}, under {least:g}")
        if self.push_swings > SOUND_SWINGS:
            found.append(
                f"the position loop swings {self.push_swings} times after a small push, "
                f"over {SOUND_SWINGS}"
            )
        return found

    def summary(self) -> Figures:
        return {"small_signal": self.small_signal, "axes": self.axes, "survives": self.survives}


@dataclass(repr=False)
class Margins:
    """A law's stability margins.

    Attributes:
        scenario: What was flown.
        law: What flew it.
        nominal: The margins on the vehicle that the airframe file describes.
        corners: The worst over the extremes of inertia, motor lag and delay, if they were measured.
        files: The page, if one was written.
    """

    scenario: Scenario
    law: str
    nominal: GroupMargins
    corners: GroupMargins | None
    files: list[Path] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether the law is stable on every plant that was measured."""
        return self.nominal.is_stable and (self.corners is None or self.corners.is_stable)

    @property
    def verdict(self) -> tuple[Grade, str]:
        """The grade, and the reason for it in a sentence or two."""
        shortfalls = {"On the nominal vehicle": self.nominal.shortfalls()}
        if self.corners and self.nominal.is_stable:
            shortfalls["At a corner of the spread"] = self.corners.shortfalls()
        sentences = [f"{where} {'; '.join(found)}." for where, found in shortfalls.items() if found]
        if sentences:
            grade: Grade = "thin" if self.ok else "unstable"
            return grade, " ".join(sentences)
        reason = f"Every axis has at least {SOUND_DB:g} dB each way and {SOUND_DEG:g} deg"
        if self.corners:
            return "sound", f"{reason}, at every corner."
        return "unproven", f"{reason} on the nominal vehicle, but no corner was measured."

    @property
    def title(self) -> str:
        plants = self.nominal.plants + (self.corners.plants if self.corners else [])
        vehicle = self.scenario.airframe.name + commissioning_note(plants)
        return f"{self.law} on {self.scenario.name}: {vehicle}"

    def table(self) -> Table:
        if self.nominal.axes:
            axes = self.nominal.axes.items()
            rows = [_row(f"Small signal, {axis}", figures) for axis, figures in axes]
        else:
            rows = [_word_row("Small signal", "rings")]
        if self.corners:
            name = "Small signal, worst corner"
            worst = self.corners.small_signal
            rows.append(_row(name, worst) if worst else _word_row(name, "rings"))
        rows.append(_survival_row("Survives", self.nominal))
        if self.corners:
            rows.append(_survival_row("Survives, worst corner", self.corners))
        return ["", *(heading for heading, _ in _COLUMNS.values())], rows

    def __repr__(self) -> str:
        grade, reason = self.verdict
        lines = [f"{grade.capitalize()}. {reason}"]
        if worst := self.nominal.small_signal:
            parts = [
                f"{heading.lower()} {form.format(worst[key])}"
                for key, (heading, form) in _COLUMNS.items()
                if worst.get(key) is not None
            ]
            lines.append(f"Nominal small-signal margins: {', '.join(parts)}")
        return brief(self.title, lines, self.files)

    def summary(self) -> dict[str, Any]:
        """The figures that `tercel margins --json` prints."""
        grade, reason = self.verdict
        return {
            "scenario": self.scenario.name,
            "airframe": self.scenario.airframe.name,
            "law": self.law,
            "ok": self.ok,
            "verdict": grade,
            "reason": reason,
            "nominal": self.nominal.summary(),
            "corners": self.corners.summary() if self.corners else None,
        }


def margins(
    scenario: Scenario | str | Path = "attitude",
    law: str | Path = DEFAULT_LAW,
    *,
    airframe: str | Path | None = None,
    commission: bool = False,
    gains: Gains = None,
    corners: bool = True,
    seed: int = 0,
    out: str | Path | None = None,
    files: bool | None = None,
    progress: Progress | None = None,
) -> Margins:
    """Measures a law's delay, gain and phase margins on the fixed-point firmware.

    Small-signal margins come from the loop's frequency response in hover. The scenario itself is
    also flown with more delay, or another gain, until it diverges or oscillates.

    Args:
        scenario: A built-in name, the path of a scenario file, or a loaded one. One that tracks a
            position closes the position loop too, and adds the thrust axis.
        law: A built-in law's name, or the path of your own .py or .c file.
        airframe: A built-in name or a path, to fly in place of the scenario's.
        commission: Whether each plant is first commissioned, in the same way for every law.
        gains: Parameters by name, or the path of a gain file. Others keep their defaults.
        corners: Whether also to measure the eight extremes of inertia, motor lag and delay.
        seed: Picks the setpoints and the noise.
        out: The folder for margins.html, which has Bode and Nyquist plots of each axis.
        files: Whether to write that page. By default it is written only if `out` is given. Without
            `out` it goes to a new folder under runs/.
        progress: Is called now and then with the share of the work done, from 0 to 1.

    Returns:
        The margins in ms, dB and degrees, with a `verdict`, a `table()` to read, and a `summary()`
        as in `--json`. The verdict is `sound` only with 6 dB each way and 35 degrees at every
        corner, and else `thin` or `unstable`; without the corners it is `unproven` at best. An
        unstable law is not an error.

    Raises:
        InputError: A name, file or value cannot be used, or `out` holds an earlier page.
        TercelError: A law of your own raised an error or did not return.
    """
    with page_path(PAGE, f"margins-{file_stem(law)}", out, files) as page:
        scenario = load_scenario(scenario, airframe, commission)
        require_faults_to_happen(scenario)
        configuration = configure(scenario, str(law), gains)
        require_gains_to_apply([configuration], gains, stage_of(scenario) == "position")
        plants = cases(scenario.nominal(), 1, seed)
        if corners:
            plants += corners_of(scenario, seed)
        hovers = list(product(plants, loop_variants(configuration), learning_times(scenario)))
        loops = []
        for measured in in_parallel(lambda hover: loop_gains(*hover), hovers):
            loops.append(measured)
            if progress:
                progress(len(loops) / (len(hovers) + 1))  # The searches are still to come.

        each = len(hovers) // len(plants)
        nominal = _group(plants[:1], loops[:each], configuration)
        result = Margins(scenario, str(law), nominal, None)
        if corners:
            result.corners = _group(plants[1:], loops[each:], configuration)
        if page:
            write_margins(page, result)
            result.files = [page]
    return result


def _group(
    plants: list[Case], loops: list[dict[str, LoopGain] | None], configuration: Configuration
) -> GroupMargins:
    pushed = plants if stage_of(plants[0].scenario) == "position" else []
    swings = in_parallel(lambda plant: swings_after_a_push(plant, configuration), pushed)
    return GroupMargins(plants, loops, _survives(plants, configuration), max(swings, default=0))


def _survives(plants: list[Case], configuration: Configuration) -> Figures:
    searches: dict[str, Callable[[], float | None]] = {
        "delay_margin_ms": lambda: delay_margin_ms(plants, configuration),
        "gain_margin_db": lambda: gain_margin_db(plants, configuration, 1),
        "low_gain_margin_db": lambda: gain_margin_db(plants, configuration, -1),
    }
    found = in_parallel(lambda search: search(), searches.values())
    return dict(zip(searches, found, strict=True))


def _row(name: str, figures: Figures) -> list[str]:
    row = [name]
    for key, (_, form) in _COLUMNS.items():
        value = figures.get(key)
        row.append("-" if value is None else form.format(value))
    return row


def _word_row(name: str, word: str) -> list[str]:
    return [name, word] + [""] * (len(_COLUMNS) - 1)


def _survival_row(name: str, group: GroupMargins) -> list[str]:
    if not group.flies:
        return _word_row(name, "unstable")
    row = _row(name, group.survives)
    for column, key in enumerate(_COLUMNS, start=1):
        if key in _SEARCH_ENDS and group.survives[key] == _SEARCH_ENDS[key]:
            row[column] = f"past {row[column]}"
    return row
