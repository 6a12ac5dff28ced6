"""Whole flights with no fault, on the soft gains and a file as wrong as a user's."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from tercel.bench import Figure
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.native import lib
from tercel.core.table import ENUMS
from tercel.hil.campaign.draw import draw_scenario, with_a_rough_file
from tercel.hil.campaign.sortie import FITTED, SortieFlight
from tercel.hil.gains import configure
from tercel.hil.plant.sortie import FlightEnd
from tercel.hil.rig.workers import in_parallel
from tercel.hil.scenario import Faults

FLIGHTS = 2000
FIRST_SEEDS = (24_000_000, 27_000_000)
"""The soft gains were chosen on seeds below 2,000. Never tune them on these two sets."""
_TROUBLES = ("lost", "oscillated", "false landing", "handed over", "softened")
_CLEAR_HEIGHT = 1.0  # m


def run(quick: bool) -> Iterator[Figure]:
    count = 2 if quick else FLIGHTS
    for first in FIRST_SEEDS:
        flights = list(in_parallel(troubles, range(first, first + count)))
        for trouble in _TROUBLES:
            airframes = Counter(airframe for airframe, found in flights if trouble in found)
            name = f"{trouble}, of {count:,} from seed {first:,}"
            yield Figure(name, airframes.total(), "flights", details=airframes)


def troubles(seed: int) -> tuple[str, set[str]]:
    """A campaign's flight without its faults: the airframe, and what went wrong."""
    scenario = draw_scenario(seed).changed(faults=Faults(), navigation={"faults": ()})
    scenario = with_a_rough_file(scenario)
    flight = SortieFlight(scenario, seed, configure(scenario, DEFAULT_LAW, FITTED, seed), True)
    outcome = flight.fly()
    recording = flight.recording({})
    outputs = recording.outputs
    flying = outputs["phase"] == lib.TC_PHASE_AIRBORNE
    landed_again = np.maximum.accumulate(flying) & ~flying
    aloft = recording.truth["position"][:, 2] < -_CLEAR_HEIGHT
    found = (
        outcome.end not in (FlightEnd.SAFE, FlightEnd.OSCILLATED),
        outcome.oscillation,
        (landed_again & aloft).any(),
        outputs["handover"].any(),
        (outputs["alarms"] & ENUMS["alarm"]["softened"]).any(),
    )
    return scenario.airframe.name, {name for name, x in zip(_TROUBLES, found, strict=True) if x}
