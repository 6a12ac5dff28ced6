"""Tercel beside stock PX4 and ArduCopter, each on its own estimator and told the same rough file.

A stock autopilot's flights take minutes, so each plant's figures are kept in runs/bench-stock as
they come, and a second run flies only what is missing. Tercel's are flown afresh every time.
"""

from collections.abc import Iterator
from math import nan

import numpy as np

from tercel.bench import Figure
from tercel.bench.stock_flights import (
    AIRFRAMES,
    COLUMNS,
    SEEDS,
    Scores,
    fly_stock,
    fly_tercel,
    outings,
)

OURS = "Tercel, commissioned"


def run(quick: bool) -> Iterator[Figure]:
    seeds = SEEDS[: 1 if quick else None]
    for airframe in AIRFRAMES[: 1 if quick else None]:
        rows = {
            name: [fly_tercel(airframe, seed, name == OURS) for seed in seeds]
            for name in (OURS, "Tercel, soft")
        }
        for seed in () if quick else seeds:
            for outing in outings(airframe, seed):
                for name, scores in fly_stock(outing, airframe, seed).items():
                    rows.setdefault(name, []).append(scores)
        means = {name: _means(flights) for name, flights in rows.items()}
        for name, mean in means.items():
            lost = sum(bool(flight.get("failure")) for flight in rows[name])
            untuned = sum("untuned" in flight for flight in rows[name])
            details = {COLUMNS[key]: x for key, x in mean.items() if np.isfinite(x)}
            details |= {"Plants lost": lost, "Tuning failed": untuned}
            yield Figure(f"{airframe}: {name}", len(seeds), "plants", details=details)
        for key, heading in COLUMNS.items():
            peers = {name: mean[key] for name, mean in means.items() if "Tercel" not in name}
            peers = {name: x for name, x in peers.items() if np.isfinite(x)}
            if peers and np.isfinite(means[OURS][key]):
                best = min(peers, key=peers.__getitem__)
                yield Figure(f"{airframe}: {heading}", means[OURS][key], "", best, peers[best])


def _means(flights: list[Scores]) -> dict[str, float]:
    """Over the plants that have the figure. That flatters a row that lost the hardest ones."""
    columns = {key: [flight[key] for flight in flights if key in flight] for key in COLUMNS}
    return {key: float(np.mean(values)) if values else nan for key, values in columns.items()}
