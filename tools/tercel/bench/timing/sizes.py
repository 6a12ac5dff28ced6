"""Times a job at several sizes of its input, to show its start-up and how it grows."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from tercel.bench import Figure
from tercel.bench.timing.cost import Cost

FACTOR = 10
"""The large input is so many times the small one."""
_REPEATED_BELOW_S = 0.3

Measure = Callable[[float], Cost]
"""Runs a job at a size."""


class Sizes(NamedTuple):
    least: float
    """So small that only starting counts."""
    small: float
    unit: str
    """A symbol such as "s", or a plural such as "flights"."""

    def label(self, size: float) -> str:
        unit = self.unit
        if size == 1 and len(unit) > 1:
            unit = unit.removesuffix("s")
        return f"{size:,.10g} {unit}"


class Peer(NamedTuple):
    name: str
    measure: Measure | None = None
    """None if the peer cannot be run here. Its name then says why."""


NO_PEER = Peer("")


def figures(
    name: str, sizes: Sizes, quick: bool, ours: Measure, peer: Peer = NO_PEER
) -> Iterator[Figure]:
    """A row each for the least, the small and the large input. A quick run has only the first."""
    steps = [sizes.least] if quick else sorted({sizes.least, sizes.small, FACTOR * sizes.small})
    previous = None
    for size in steps:
        cost = best_cost(ours, size, quick)
        theirs = best_cost(peer.measure, size, quick) if peer.measure else None
        label = f"{name}, {sizes.label(size)}"
        if size == sizes.least:
            label += " (start-up)"
        growth = cost.cpu_s / previous.cpu_s if previous and size > sizes.small else None
        yield cost_figure(label, cost, peer.name, theirs, growth)
        previous = cost


def cost_figure(
    name: str, cost: Cost, peer: str = "", theirs: Cost | None = None, growth: float | None = None
) -> Figure:
    """The figure is processor time, which other work on the machine disturbs least."""
    details = {"Wall (s)": cost.wall_s, "Peak (MB)": cost.peak_mb}
    if growth is not None:
        details["Growth"] = growth
    if theirs:
        details["Its wall (s)"] = theirs.wall_s
        details["Its peak (MB)"] = theirs.peak_mb
    peer_value = theirs.cpu_s if theirs else None
    return Figure(name, cost.cpu_s, "CPU s", peer, peer_value, details=details)


def best_cost(measure: Measure, size: float, quick: bool) -> Cost:
    """A short job is run twice, since one disturbance could be much of its time."""
    costs = [measure(size)]
    if not quick and costs[0].wall_s < _REPEATED_BELOW_S:
        costs.append(measure(size))
    return min(costs, key=lambda cost: cost.cpu_s)
