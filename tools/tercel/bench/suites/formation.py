"""The formation laws' cost and safety, and how the rig grows with the number of vehicles."""

from collections.abc import Iterator
from time import process_time

import numpy as np

from tercel.bench import Figure
from tercel.bench.formations import closest_in_swaps, crowd, grid
from tercel.core.fixed import to_fixed
from tercel.hil.emulator.library import EmulatedLibrary
from tercel.hil.formation.flight import fly_formation
from tercel.hil.formation.scenario import load_formation
from tercel.reference.wing.paper import paper_table

_STEPS = (
    ("quad-formation", "formation"),
    ("quad-formation", "rbf-consensus"),
    ("wing-formation", "formation"),
    ("wing-formation", "gp-consensus"),
)
_SWAPS = 100
_SCALING_S = 5


def run(quick: bool) -> Iterator[Figure]:
    yield from _instructions(quick)

    swaps = 1 if quick else _SWAPS
    for name in "quad-formation", "wing-formation":
        closest = min(closest_in_swaps(load_formation(name), swaps))
        yield Figure(f"{name}: closest in {swaps} swaps", closest, "m", higher_is_better=True)

    flown = 0.1 if quick else _SCALING_S
    few = _seconds(20, flown)
    many = _seconds(200, flown)
    yield Figure("20 vehicles on the full plant", flown / few, "x real time", higher_is_better=True)
    yield Figure("time for 200 vehicles over that for 20", many / few, "times")


def _instructions(quick: bool) -> Iterator[Figure]:
    for name, law in _STEPS[: 1 if quick else None]:
        formation = load_formation(name)
        if formation.plant == "full":  # This way only the formation law is emulated.
            formation = formation.changed(plant="identified")
        cases = [(name, formation.changed(swaps=[{"at": 1, "vehicles": [1, 3]}]), 8)]
        if law == "formation":
            cases.append((f"{name}, 9 in a crowd", crowd(formation), 2))
        for label, case, seconds in cases:
            duration = 0.1 if quick else seconds
            info = fly_formation(case, law, "fmuv5", duration=duration, files=False).info
            yield Figure(f"{label}: a step of {law}", info["law_instructions_max"], "instructions")
    yield Figure("reading the fixed-wing model", model_instructions(), "instructions")


def model_instructions() -> int:
    """The most that looking up the fixed wing's model takes, over its speeds and headings."""
    chip = EmulatedLibrary("m4")
    rates = chip.put(8)  # room for the two results
    model = chip.put(paper_table("polynomial").packed())
    return max(
        chip.call("tc_wing_model_read", rates, model, speed, heading).instructions
        for speed in to_fixed([0, 8, 13.3, 20, 120], 16).tolist()
        for heading in to_fixed(np.linspace(-3.14, 3.14, 9), 29).tolist()
    )


def _seconds(count: int, duration: float) -> float:
    """The better of two whole flights, set-up included."""
    formation = grid(load_formation("quad-formation"), count)
    times = []
    for _ in range(2):
        start = process_time()
        fly_formation(formation, target="host", duration=duration, files=False)
        times.append(process_time() - start)
    return min(times)
