"""Finds by bisection how much more delay, or how great a change of gain, a law still flies with."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from tercel.core.configuration import Configuration
from tercel.hil.rig.workers import in_parallel
from tercel.hil.studies.loop_gain import small_signal_margins
from tercel.hil.studies.trials import OSCILLATING_PCT, Case

MAX_MS = 100.0
MAX_DB = 24.0
_STEP_MS = 0.5
_STEP_DB = 0.25


def true_delay_margin_ms(plants: Sequence[Case], configuration: Configuration) -> float | None:
    """The less of the small-signal margin and of what the scenario survives, on the worst plant.

    A governor may survive far more delay than its loop is stable with, and that is no margin.
    """
    limit = MAX_MS
    for margins in in_parallel(lambda plant: small_signal_margins(plant, configuration), plants):
        if margins is None:
            return None
        limit = min(limit, margins["delay_margin_ms"] or MAX_MS)
    return delay_margin_ms(plants, configuration, limit // _STEP_MS * _STEP_MS)


def delay_margin_ms(
    plants: Iterable[Case], configuration: Configuration, limit: float = MAX_MS
) -> float | None:
    """The most added delay that every plant flies calmly with. None if one fails without any."""

    def delayed(plant: Case, milliseconds: float) -> Iterable[Case]:
        return plant.delayed(milliseconds / 1000)

    return _largest_stable(plants, configuration, delayed, _STEP_MS, limit)


def gain_margin_db(plants: Iterable[Case], configuration: Configuration, sign: int) -> float | None:
    """Likewise for a rise (`sign` 1) or a fall (-1) in the torque that the rotors make."""

    def scaled(plant: Case, decibels: float) -> Iterable[Case]:
        return [replace(plant, gain=10 ** (sign * decibels / 20))]

    margin = _largest_stable(plants, configuration, scaled, _STEP_DB, MAX_DB)
    return sign * margin if margin else margin


def _largest_stable(
    plants: Iterable[Case],
    configuration: Configuration,
    stressed: Callable[[Case, float], Iterable[Case]],
    step: float,
    limit: float,
) -> float | None:
    """The largest multiple of `step`, up to `limit`, by which every plant can be `stressed`."""

    def is_stable(plant: Case, steps: int) -> bool:
        for case in stressed(plant, steps * step):
            flight = case.fly(configuration)
            if "failure" in flight or flight["activity_pct"] >= OSCILLATING_PCT:
                return False
        return True

    margin = round(limit / step)
    for plant in plants:
        # Only a plant that fails at the margin so far needs a search.
        if is_stable(plant, margin):
            continue
        stable = -1  # Even no stress at all may prove unstable.
        unstable = margin
        while unstable - stable > 1:
            middle = (stable + unstable) // 2
            if is_stable(plant, middle):
                stable = middle
            else:
                unstable = middle
        if stable < 0:
            return None
        margin = stable
    return margin * step
