"""Which gains tuning may move, and how. All of it comes from the parameter table."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError
from tercel.core.own import UserLaw, declared
from tercel.core.table import LAWS, PARAMETERS, Parameter, find_parameters
from tercel.hil.studies.trials import Parameters

_REACH = 100.0  # no gain moves by more than this factor


def law_gains(law: str, stage: str, own: UserLaw | None = None) -> list[Parameter]:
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


def matching(patterns: Sequence[str], own: UserLaw | None = None) -> list[Parameter]:
    """The gains that match names such as LAG_K_R or CAS_*."""
    found = find_parameters(patterns, declared(own))
    return [row for row in found if not row.whole and row.group != "airframe"]


class SearchSpace:
    """Each coordinate is the logarithm of a factor on a gain's starting value.

    Roll and pitch share a factor. A gain that starts at zero, such as a feed-forward that is
    switched off, stays there.
    """

    def __init__(self, gains: Sequence[Parameter], start: Parameters) -> None:
        knobs: dict[str, list[Parameter]] = {}
        for row in gains:
            if start[row.name] > 0:
                tilts = row.name in (f"{row.family}_R", f"{row.family}_P")
                knobs.setdefault(row.family if tilts else row.name, []).append(row)
        if len(knobs) < 2:
            raise InputError(
                "Tuning needs at least two gains that start above zero. Name more of them, "
                "or give starting values with --gains."
            )
        self._knobs, self._start = list(knobs.values()), start
        self.names = [row.name for rows in self._knobs for row in rows]

    @property
    def bounds(self) -> NDArray[np.float64]:
        """A row for each coordinate: least, most."""
        factors = [
            (
                min(row.minimum / self._start[row.name] for row in rows),
                max(row.maximum / self._start[row.name] for row in rows),
            )
            for rows in self._knobs
        ]
        # A little room past each end, so that a gain can start at one and can reach one.
        return np.log(np.clip(factors, 1 / _REACH, _REACH)) + np.array([-0.05, 0.05])

    def gains(self, point: NDArray[np.float64]) -> dict[str, float]:
        """Rounded to four digits, which is what the gain file will hold."""
        return {
            row.name: min(
                max(float(f"{self._start[row.name] * factor:.4g}"), row.minimum), row.maximum
            )
            for rows, factor in zip(self._knobs, np.exp(point), strict=True)
            for row in rows
        }
