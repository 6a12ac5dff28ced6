"""The sizes at which a job is timed, and its rows of figures."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from tercel.bench import Figure
from tercel.bench.timing.cost import Cost

FACTOR = 10
_REPEATED_BELOW_S = 0.3

Measure = Callable[[float], Cost]


class Sizes(NamedTuple):
    least: float
    """So small that only starting counts."""
    small: float
    unit: str

    def label(self, size: float) -> str:
        singular = size == 1 and len(self.unit) > 1
        return f"{size:,.10g} {self.unit[:-1] if singular else self.unit}"


def figures(
    name: str,
    sizes: Sizes | None,
    quick: bool,
    ours: Measure,
    peer: tuple[str, Measure] | None = None,
) -> Iterator[Figure]:
    """One row for each size. A job whose input has no size gets one row, and so does a quick run.

    The figure is processor time, which other work on the machine disturbs least.
    """
    steps = sorted({sizes.least, sizes.small, FACTOR * sizes.small}) if sizes else [1]
    costs: list[Cost] = []
    for size in steps[: 1 if quick else None]:
        cost, theirs = _best(ours, size, quick), peer and _best(peer[1], size, quick)
        costs.append(cost)
        details = {"Wall (s)": cost.wall_s, "Peak (MB)": cost.peak_mb}
        if sizes and size > sizes.small:
            details["Growth"] = cost.cpu_s / costs[-2].cpu_s
        if theirs:
            details |= {"Its wall (s)": theirs.wall_s, "Its peak (MB)": theirs.peak_mb}
        label = f"{name}, {sizes.label(size)}" if sizes else name
        yield Figure(
            label + " (start-up)" * bool(sizes and len(costs) == 1),
            cost.cpu_s,
            "CPU s",
            peer[0] if peer else "",
            theirs.cpu_s if theirs else None,
            details=details,
        )


def _best(measure: Measure, size: float, quick: bool) -> Cost:
    costs = [measure(size)]
    if not quick and costs[0].wall_s < _REPEATED_BELOW_S:
        costs.append(measure(size))
    return min(costs, key=lambda cost: cost.cpu_s)
