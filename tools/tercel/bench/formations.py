"""Variations on a formation, with which benchmarks and tests try its avoidance and its size."""

from collections.abc import Iterator
from math import isqrt

import numpy as np

from tercel.core.native import lib
from tercel.hil.formation.laws import plan
from tercel.hil.formation.scenario import Formation
from tercel.hil.formation.scored import formation_figures
from tercel.hil.plant.noise import generator

_SWAP_TIME = {"full": 12.0, "identified": 12.0, "wing": 45.0}
"""s: enough for the longest way between two slots of the built-in formations."""
_SETTLED = 2.0
"""s: the earliest that a swap begins."""


def grid(formation: Formation, count: int) -> Formation:
    """In rows. Each vehicle listens to those beside it, and every fifth to the leader."""
    width = isqrt(count - 1) + 1
    row, column = np.divmod(np.arange(count), width)
    beside = np.abs(row[:, None] - row) + np.abs(column[:, None] - column) == 1
    return formation.changed(
        slots=(2 * formation.separation * np.column_stack([row, column, 0 * row])).tolist(),
        starts=(),
        graph=beside.astype(int).tolist(),
        hears_leader=(column % 5 == 0).astype(int).tolist(),
    )


def crowd(formation: Formation) -> Formation:
    """The most work for a member: every neighbour and stranger that it can hold, all in its way."""
    count = lib.TC_COMPANIONS + 1
    ahead = (np.arange(count) - np.arange(count)[:, None]) % count
    return grid(formation, count).changed(
        graph=((ahead > 0) & (ahead <= lib.TC_MAX_NEIGHBOURS)).astype(int).tolist(),
        swaps=[{"at": 0.5, "vehicles": [n, count + 1 - n]} for n in range(1, count // 2 + 1)],
    )


def closest_in_swaps(formation: Formation, flights: int) -> Iterator[float]:
    """The closest approach of each flight. In each, two or more vehicles trade slots at once."""
    for seed in range(flights):
        random = generator(seed, "swap")
        shuffled = random.permutation(formation.count) + 1
        vehicles = shuffled[: random.integers(2, formation.count + 1)]
        at = _SETTLED * (1 + random.random())
        swapping = formation.changed(swaps=[{"at": at, "vehicles": vehicles.tolist()}])
        yield formation_figures(plan(swapping), seed, at + _SWAP_TIME[formation.plant])[
            "closest_approach_m"
        ]
