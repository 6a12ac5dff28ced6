"""How well the supervisor's watch tells an unstable law from a sound one."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from tercel.bench import Figure
from tercel.core.table import ENUMS, PARAMETERS
from tercel.hil.gains import configure
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.logs.recording import Recording
from tercel.signals import error_degrees

STURDY = ("eight-rotor", "px4-sih-quad", "x500", "octo-10kg")
LIGHT = ("crazyflie", "crazyflie-brushless", "hummingbird")
AIRFRAMES = STURDY + LIGHT
OVERPOWERED = (*(("gusty-circle", name) for name in LIGHT), ("attitude", "crazyflie"))
"""The wind or the torques upset these flights, watched or not, so they are counted apart."""
FAULTS = (("LAG_L1", 0.1), ("LAG_L2", 6.0), ("LAG_FILTER", 0.15))
"""Each factor, on that gain of roll and pitch, makes it2-lag unstable."""

_WATCHED = {"WATCH_RIG": 1.0}
_FRESH_SEEDS = 7_000_000
"""The watch's thresholds were chosen on seeds below 1,000. Never tune them on these."""
_RECOVERED_DEG = 5.0


def unstable_gains(airframe: str, seed: int) -> dict[str, float]:
    family, factor = FAULTS[seed % len(FAULTS)]
    defaults = configure(load_scenario("attitude", airframe)).parameters
    names = [f"{family}_{axis}" for axis in "RP"]
    return {name: min(factor * defaults[name], PARAMETERS[name].maximum) for name in names}


def was_caught(outputs: NDArray[np.void]) -> NDArray[np.bool_]:
    """At each tick, whether the watch has fallen back to the soft gains or to cascade."""
    return np.logical_or(outputs["handover"], outputs["alarms"] & ENUMS["alarm"]["softened"])


def run(quick: bool) -> Iterator[Figure]:
    yield from unstable_flights(3 if quick else 100)
    sound = 3 if quick else 1000
    name = f"sound law: false alarms in {sound:,} flights of 30 s"
    yield Figure(name, false_alarms(sound), "flights")
    yield from overpowered_flights(3 if quick else 120)


def unstable_flights(count: int, soften: bool = True) -> Iterator[Figure]:
    delays = []
    peaks = []
    recovered = 0
    for seed in range(_FRESH_SEEDS, _FRESH_SEEDS + count):
        airframe = AIRFRAMES[seed % len(AIRFRAMES)]
        fly = partial(simulate, "attitude", airframe=airframe, seed=seed, duration=6)
        flight = fly(gains=unstable_gains(airframe, seed) | _WATCHED | {"WATCH_SOFTEN": soften})
        caught = np.flatnonzero(was_caught(flight.outputs))
        if caught.size and not flight.failure:
            # Under these torques, even a sound law leaves a light vehicle far from its reference.
            apart = error_degrees(fly("cascade").truth["attitude"], flight.truth["attitude"])
            last = np.linalg.norm(apart[-2 * flight.rate_hz :], axis=1)
            recovered += bool(last.max() < _RECOVERED_DEG)
            delays.append(caught[0] / flight.rate_hz)
            peaks.append(_error_deg(flight).max())
    name = f"unstable law: caught and recovered, of {count}"
    yield Figure(name, recovered, "flights", higher_is_better=True)
    yield Figure("unstable law: time to catch it, median", float(np.median(delays)), "s")
    yield Figure("unstable law: time to catch it, most", max(delays), "s")
    yield Figure("unstable law: peak attitude error, median", float(np.median(peaks)), "deg")
    yield Figure("unstable law: peak attitude error, most", max(peaks), "deg")


def false_alarms(count: int) -> int:
    """Catches in flights that do not fail when they are left unwatched."""
    every = product(("attitude", "gusty-circle"), AIRFRAMES)
    cases = [case for case in every if case not in OVERPOWERED]
    alarms = 0
    for seed in range(_FRESH_SEEDS, _FRESH_SEEDS + count):
        scenario, airframe = cases[seed % len(cases)]
        fly = partial(simulate, scenario, airframe=airframe, seed=seed)
        alarms += bool(was_caught(fly(gains=_WATCHED).outputs).any() and fly(record=False).ok)
    return alarms


def overpowered_flights(count: int) -> Iterator[Figure]:
    """Flies each hand-over of a light vehicle again without the watch, to see if it was needed."""
    errors = []
    lost_watched = 0
    lost_unwatched = 0
    for seed in range(count):
        scenario, airframe = OVERPOWERED[seed % len(OVERPOWERED)]
        watched = simulate(scenario, airframe=airframe, gains=_WATCHED, seed=seed)
        if was_caught(watched.outputs).any():
            unwatched = simulate(scenario, airframe=airframe, seed=seed)
            errors.append(_error_deg(unwatched).max())
            lost_watched += "failure" in watched.info
            lost_unwatched += "failure" in unwatched.info
    yield Figure(f"overpowered light vehicles: catches in {count} flights", len(errors), "flights")
    yield Figure("those, unwatched: least peak attitude error", min(errors, default=0.0), "deg")
    yield Figure("those, unwatched: lost", lost_unwatched, "flights")
    yield Figure("those, watched: lost", lost_watched, "flights")


def _error_deg(flight: Recording) -> np.ndarray:
    """The angle between the true attitude and its reference, at each tick."""
    error = error_degrees(flight.output("reference"), flight.truth["attitude"])
    return np.asarray(np.linalg.norm(error, axis=1))
