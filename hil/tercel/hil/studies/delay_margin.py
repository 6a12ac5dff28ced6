"""How much more delay a law can take, found by flying."""

from collections.abc import Iterable

from tercel.hil.studies.trials import OSCILLATING_PCT, Case, Parameters

MAX_MS = 100.0
_STEP_MS = 0.5


def delay_margin_ms(plants: Iterable[Case], parameters: Parameters) -> float | None:
    """The most added delay that leaves every plant calm. None if one is not calm without any."""
    least = round(MAX_MS / _STEP_MS)
    for plant in plants:
        # Only a plant that fails at the least margin so far needs a search.
        if _is_calm(plant, parameters, least):
            continue
        calm, unstable = -1, least
        while unstable - calm > 1:
            middle = (calm + unstable) // 2
            if _is_calm(plant, parameters, middle):
                calm = middle
            else:
                unstable = middle
        if calm < 0:
            return None
        least = calm
    return least * _STEP_MS


def _is_calm(plant: Case, parameters: Parameters, steps: int) -> bool:
    flights = (case.fly(parameters) for case in plant.delayed(steps * _STEP_MS / 1000))
    return all("failure" not in f and f["activity_pct"] < OSCILLATING_PCT for f in flights)
