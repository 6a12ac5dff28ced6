"""Tunes a commissioned vehicle on PWM and on rotor speeds by one small search.

Each plant flies the default gains for what its own commissioning found, times factors that all
plants share. The factors start on the line through the defaults of both protocols, so that neither
side owes anything to how well its defaults were fitted.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from tercel.core.configuration import Configuration
from tercel.core.errors import TercelError
from tercel.core.flight import ParameterError
from tercel.core.gains import default_gains
from tercel.core.table import ENUMS, PARAMETERS
from tercel.hil.gains import configure
from tercel.hil.rig.study import Figures
from tercel.hil.scenario import Scenario
from tercel.hil.studies.loop_gain import (
    SOUND_DB,
    SOUND_DEG,
    learning_times,
    loop_gains,
    loop_variants,
    worst_margins,
)
from tercel.hil.studies.objective import Limits
from tercel.hil.studies.search_space import law_gains
from tercel.hil.studies.trials import CORNERS, Case, cases, corners

Point = NDArray[np.float64]
"""How far along that line, and then the logarithm of each factor."""

_DURATION_S = 10
_STARTS = (1.5, 1.25, 1, 0.75, 0.5, 0.25, 0, -0.25, -0.5, -1)
_WIDENINGS = (0, 0.8)  # of the notch on the rotors, which is the first factor
_STEP = 0.2
_MOVED = 3  # coordinates in each candidate
_WORTHWHILE = 0.003  # the least share by which a step must lower the error
_SPEEDS = ENUMS["esc_protocol"]["bidirectional"]
_FILTERS = ("NOTCH_ROTOR_BAND", "NOTCH_FRAME_BAND", "NOTCH_SPEED_BAND", "ESC_LOOP")


class _Vehicle:
    """One plant, as it was commissioned."""

    def __init__(self, case: Case, law: str) -> None:
        self._told = case.told(configure(case.scenario, law))
        self.case = replace(case, scenario=case.scenario.changed(commission=False))
        self._defaults = [
            default_gains(self._told.parameters | {"ESC_PROTOCOL": _SPEEDS, "AF_PROTOCOL": earned})
            for earned in (0, _SPEEDS)
        ]

    def configuration(self, coordinates: Sequence[Sequence[str]], point: Point) -> Configuration:
        plain, heard = self._defaults
        gains = {name: self._told.parameters[name] for name in _FILTERS}
        gains |= {name: x * (heard[name] / x) ** point[0] for name, x in plain.items() if x}
        for names, logarithm in zip(coordinates, point[1:], strict=True):
            gains |= {name: gains[name] * np.exp(logarithm) for name in names}
        for name, value in gains.items():
            gains[name] = min(max(value, PARAMETERS[name].minimum), PARAMETERS[name].maximum)
        return self._told.changed(gains)


class Search:
    """A random walk that keeps each step that lowers the error and stays sound at every corner."""

    def __init__(self, scenario: Scenario, law: str, plants: int = CORNERS) -> None:
        self._law = law
        short = scenario.changed(duration=_DURATION_S)
        self._plants = [_Vehicle(case, law) for case in cases(short, plants, 0, tuning=True)]
        extremes = [_Vehicle(case, law) for case in corners(scenario)[:plants]]
        # Only gains that scale with the loop's pace move. Roll and pitch share their factors.
        families: dict[tuple[str, bool], list[str]] = {}
        for row in law_gains(law, "attitude"):
            if row.with_speeds:
                families.setdefault((row.family, row.name.endswith("_Y")), []).append(row.name)
        told = self._plants[0].configuration([], np.zeros(1)).parameters
        has_speeds = told["ESC_PROTOCOL"] == _SPEEDS
        used = (True, bool(told["NOTCH_FRAME"]), has_speeds, has_speeds)
        filters = [[name] for name, is_used in zip(_FILTERS, used, strict=True) if is_used]
        self._coordinates = [*filters, *families.values()]
        self._hovers = [
            (corner, variant, seconds)
            for corner in extremes
            for variant in range(1 + has_speeds)
            for seconds in learning_times(scenario)
        ]

    def best(self, candidates: int) -> tuple[Point, Figures]:
        """With its worst margins."""
        size = 1 + len(self._coordinates)
        starts = [np.pad(pair, (0, size - 2)) for pair in product(_STARTS, _WIDENINGS)]
        costs = [self._cost(point) for point in starts]
        for index in np.argsort(costs):
            least, best = costs[index], starts[index]
            if np.isfinite(least) and (margins := self._margins(best)):
                break
        else:
            raise TercelError(f"No gains of {self._law} were sound to start from.")
        random = np.random.default_rng(0)
        step = np.zeros(size)
        for _ in range(candidates):
            if not step.any():  # A step that helped is taken again.
                step[random.choice(size, _MOVED, replace=False)] = random.normal(0, _STEP, _MOVED)
            cost = self._cost(best + step)
            if cost < least * (1 - _WORTHWHILE) and (kept := self._margins(best + step)):
                least, best, margins = cost, best + step, kept
            else:
                step[:] = 0
        return best, margins

    def flights(self, point: Point, plants: Iterable[Case]) -> list[Figures]:
        return self._fly(point, [_Vehicle(case, self._law) for case in plants])

    def _fly(self, point: Point, plants: Iterable[_Vehicle]) -> list[Figures]:
        return [each.case.fly(each.configuration(self._coordinates, point)) for each in plants]

    def _cost(self, point: Point) -> float:
        try:
            flights = self._fly(point, self._plants)
        except ParameterError:
            return np.inf
        if any("failure" in flight for flight in flights):
            return np.inf
        if np.mean([flight["activity_pct"] for flight in flights]) > Limits().activity_pct:
            return np.inf
        return float(np.mean([flight["attitude_rms_deg"] for flight in flights]))

    def _margins(self, point: Point) -> Figures | None:
        """The worst of any corner, or None if one is unsound. That is tried first next time."""
        measured = []
        for hover in self._hovers:
            corner, variant, seconds = hover
            configuration = loop_variants(corner.configuration(self._coordinates, point))[variant]
            loops = loop_gains(corner.case, configuration, seconds)
            measured += [loop.margins() for loop in (loops or {}).values()]
            if not loops or not _is_sound(worst_margins(measured)):
                self._hovers.remove(hover)
                self._hovers.insert(0, hover)
                return None
        return worst_margins(measured)


def _is_sound(margins: Figures) -> bool:
    decibels = [margins[key] for key in ("gain_margin_db", "low_gain_margin_db")]
    degrees = margins["phase_margin_deg"]
    return all(x is None or abs(x) >= SOUND_DB for x in decibels) and degrees >= SOUND_DEG
