"""What each part of it2-lag contributes: its error with that part off, and nothing retuned."""

from collections.abc import Iterator, Mapping

import numpy as np

from tercel.bench import Figure
from tercel.core.table import find_parameters
from tercel.hil.gains import configure
from tercel.hil.rig.workers import in_parallel
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.studies.trials import cases, error_keys

PLANTS = 32
_ATTITUDE = load_scenario("attitude")
_OFF_CENTRE = _ATTITUDE.changed(
    name="calm, off-centre", torques={"steps": 0, "sine": 0, "turbulence": 0, "imbalance": 0.44}
)
_CIRCLE = load_scenario("gusty-circle")
# Each row has the scenario, the part, and the gains that switch that part off.
_PARTS: list[tuple[Scenario, str, Mapping[str, float]]] = [
    (_ATTITUDE, "learning inertia and lag", {"LAG_MEMORY": 20, "LAG_P1": 1, "LAG_P2": 1}),
    (_ATTITUDE, "the switching term", {"LAG_PHI": 0.001, "LAG_GK": 0}),
    (_ATTITUDE, "the network", {"LAG_NETWORK": 0}),
    (_OFF_CENTRE, "the network", {"LAG_NETWORK": 0}),
    (_ATTITUDE, "the governor", {"LAG_CALM": 1}),
    (_CIRCLE, "jerk feed-forward", {"LAGP_FF_JERK": 0}),
    (_CIRCLE, "a quick observer", {"LAGP_OBSERVER": 1}),
    (_CIRCLE, "the observer's lead", {"LAGP_LEAD": 0}),
]


def _error(scenario: Scenario, families: Mapping[str, float], plants: int) -> float:
    gains = {row.name: value for name, value in families.items() for row in find_parameters([name])}
    configuration = configure(scenario, gains=gains)
    key = error_keys(scenario)[0]
    flights = in_parallel(lambda case: case.fly(configuration)[key], cases(scenario, plants, 0))
    return float(np.mean(list(flights)))


def run(quick: bool) -> Iterator[Figure]:
    plants = 1 if quick else PLANTS
    for scenario, part, families in _PARTS:
        unit = error_keys(scenario)[0].rpartition("_")[2]
        whole = _error(scenario, {}, plants)
        without = _error(scenario, families, plants)
        yield Figure(scenario.name, whole, unit, f"without {part}", without)
