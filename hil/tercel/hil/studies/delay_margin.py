"""How much more delay, or how great a change of gain, a law can take, found by flying."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from tercel.core.configuration import Configuration
from tercel.hil.studies.trials import OSCILLATING_PCT, Case

MAX_MS = 100.0
MAX_DB = 24.0
_STEP_MS = 0.5
_STEP_DB = 0.25


def delay_margin_ms(plants: Iterable[Case], configuration: Configuration) -> float | None:
    """The most added delay that leaves every plant calm. None if one is not calm without any."""
    return _most(
        plants, configuration, lambda plant, ms: plant.delayed(ms / 1000), _STEP_MS, MAX_MS
    )


def gain_margin_db(plants: Iterable[Case], configuration: Configuration, sign: int) -> float | None:
    """Likewise for a rise (`sign` 1) or a fall (-1) in the torque that the rotors make."""

    def changed(plant: Case, decibels: float) -> list[Case]:
        return [replace(plant, gain=10 ** (sign * decibels / 20))]

    most = _most(plants, configuration, changed, _STEP_DB, MAX_DB)
    return most and sign * most


def _most(
    plants: Iterable[Case],
    configuration: Configuration,
    stressed: Callable[[Case, float], Iterable[Case]],
    step: float,
    limit: float,
) -> float | None:
    def is_calm(plant: Case, steps: int) -> bool:
        flights = (case.fly(configuration) for case in stressed(plant, steps * step))
        return all("failure" not in f and f["activity_pct"] < OSCILLATING_PCT for f in flights)

    least = round(limit / step)
    for plant in plants:
        # Only a plant that fails at the least margin so far needs a search.
        if is_calm(plant, least):
            continue
        calm, unstable = -1, least
        while unstable - calm > 1:
            middle = (calm + unstable) // 2
            if is_calm(plant, middle):
                calm = middle
            else:
                unstable = middle
        if calm < 0:
            return None
        least = calm
    return least * step
