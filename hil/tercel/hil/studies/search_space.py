"""Which gains tuning may move, and how. All of it comes from the parameter table."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError
from tercel.core.own import UserLaw, declared
from tercel.core.table import LAWS, PARAMETERS, Parameter, find_parameters
from tercel.hil.studies.trials import Parameters

_MAX_FACTOR = 100.0  # No gain is multiplied or divided by more.
_USUAL_SHARE = 0.1  # of its range: the usual size of a gain whose default is zero too
_BOUND_SLACK = 0.05  # The bounds are this much wider, so that a gain can start at one or reach one.


def law_gains(law: str, stage: str, own: UserLaw | None = None) -> list[Parameter]:
    """The continuous gains of a law's attitude or position stage."""
    if own and stage == own.law.stage:
        return list(own.parameters.values())
    named = [row for row in LAWS if (row.name, row.stage) == (law, stage)]
    if not named:
        raise InputError(
            f"{law} has no {stage} gains of its own: it flies under the cascade's. "
            "Tune it on attitude, or name the gains with --only."
        )
    groups = {group for row in named for group in (row.symbol, *row.shares)}
    return [row for row in PARAMETERS.values() if row.group in groups and not row.whole]


def matching_gains(patterns: Sequence[str], own: UserLaw | None = None) -> list[Parameter]:
    """The gains that match names such as LAG_K_R or CAS_*."""
    found = find_parameters(patterns, declared(own))
    return [row for row in found if not row.whole and row.group != "airframe"]


class SearchSpace:
    """Each coordinate is the logarithm of a factor on a gain's starting value.

    Roll and pitch share a factor. No factor can move a gain that starts at zero, such as a
    feed-forward that is switched off, so that one grows by multiples of its usual size.
    """

    def __init__(self, gains: Sequence[Parameter], start: Parameters) -> None:
        coordinates: dict[str, list[Parameter]] = {}
        for row in gains:
            is_roll_or_pitch = row.name in (f"{row.family}_R", f"{row.family}_P")
            coordinates.setdefault(row.family if is_roll_or_pitch else row.name, []).append(row)
        if len(coordinates) < 2:
            raise InputError("Tuning needs at least two gains. Name more of them.")
        self._coordinates = list(coordinates.values())
        self._start = start
        self.names = [row.name for rows in self._coordinates for row in rows]

    @property
    def bounds(self) -> NDArray[np.float64]:
        """A row for each coordinate: least, most."""
        factors = [
            (
                min(self._factor_for(row, row.minimum) for row in rows),
                max(self._factor_for(row, row.maximum) for row in rows),
            )
            for rows in self._coordinates
        ]
        logarithms = np.log(np.clip(factors, 1 / _MAX_FACTOR, _MAX_FACTOR))
        return logarithms + np.array([-_BOUND_SLACK, _BOUND_SLACK])

    def gains(self, point: NDArray[np.float64]) -> dict[str, float]:
        """The gains at a point, rounded to four digits so that they fly as the gain file will."""
        gains = {}
        for rows, factor in zip(self._coordinates, np.exp(point), strict=True):
            for row in rows:
                value = float(f"{self._start[row.name] + self._size(row) * (factor - 1):.4g}")
                gains[row.name] = min(max(value, row.minimum), row.maximum)
        return gains

    def _size(self, row: Parameter) -> float:
        """What a factor of 2 adds to the gain."""
        return abs(self._start[row.name] or row.default or _USUAL_SHARE * row.maximum or 1)

    def _factor_for(self, row: Parameter, value: float) -> float:
        return 1 + (value - self._start[row.name]) / self._size(row)
