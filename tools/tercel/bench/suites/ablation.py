"""What each part of it2-lag contributes: its error with that part off, and nothing retuned.

The network is also flown on several airframes, against none and against type-1 sets.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tercel.bench import Figure
from tercel.bench.suites.commissioning import AIRFRAMES, FRESH_SEEDS
from tercel.core.table import find_parameters
from tercel.hil.gains import configure
from tercel.hil.rig.study import Figures
from tercel.hil.rig.workers import in_parallel
from tercel.hil.scenario import Scenario, load_scenario
from tercel.hil.scenario.belief import ROUGH
from tercel.hil.studies.trials import Case, cases, error_keys

PLANTS = 32
_ATTITUDE = load_scenario("attitude")
_NO_RANDOM_TORQUES = {"steps": 0, "sine": 0, "turbulence": 0}
_OFF_CENTRE = _ATTITUDE.changed(
    name="calm, off-centre", torques=_NO_RANDOM_TORQUES | {"imbalance": 0.44}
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
# Each row has a scenario, and how the firmware knows the vehicle.
_NETWORK_FLIGHTS: list[tuple[str, str, Mapping[str, object]]] = [
    ("attitude", "rough file", {"belief": ROUGH}),
    ("attitude", "commissioned", {"commission": True}),
    ("gusty-circle", "commissioned", {"commission": True}),
]
_NETWORK_PEERS = {"no network": {"LAG_NETWORK": 0}, "type-1 sets": {"LAG_FUZZY_TYPE": 1}}


def run(quick: bool) -> Iterator[Figure]:
    plants = 1 if quick else PLANTS
    yield from _parts(plants)
    yield from _network(AIRFRAMES[: 1 if quick else None], plants)


def _fly(plants: Sequence[Case], families: Mapping[str, float]) -> list[Figures]:
    gains = {row.name: value for name, value in families.items() for row in find_parameters([name])}
    configuration = configure(plants[0].scenario, gains=gains)
    return list(in_parallel(lambda case: case.fly(configuration), plants))


def _parts(count: int) -> Iterator[Figure]:
    for scenario, part, families in _PARTS:
        key = error_keys(scenario)[0]
        plants = cases(scenario, count, 0)
        whole, without = (
            float(np.mean([flight[key] for flight in _fly(plants, gains)]))
            for gains in ({}, families)
        )
        yield Figure(scenario.name, whole, key.rpartition("_")[2], f"without {part}", without)


def _network(airframes: Sequence[str], count: int) -> Iterator[Figure]:
    """No function of the vehicle's state foretells the random torques, so it flies without too."""
    for name, knowledge, changes in _NETWORK_FLIGHTS:
        scenarios = [load_scenario(name, airframe).changed(**changes) for airframe in airframes]
        usual = [cases(scenario, count, FRESH_SEEDS) for scenario in scenarios]
        steady = [
            [case.within(case.scenario.changed(torques=_NO_RANDOM_TORQUES)) for case in plants]
            for plants in usual
        ]
        for fleet, suffix in ((usual, ""), (steady, ", no random torques")):
            ours, failed = _attitude_error(fleet, {})
            for peer, gains in _NETWORK_PEERS.items():
                theirs, peer_failed = _attitude_error(fleet, gains)
                details = {"Failed": failed, "Peer failed": peer_failed}
                label = f"{name}, {knowledge}{suffix}"
                yield Figure(label, ours, "deg", peer, theirs, details=details)


def _attitude_error(
    fleet: Sequence[Sequence[Case]], gains: Mapping[str, float]
) -> tuple[float, int]:
    """The geometric mean of each airframe's mean error, and the failed flights that it omits."""
    means = []
    failed = 0
    for plants in fleet:
        flights = _fly(plants, gains)
        errors = [flight["attitude_rms_deg"] for flight in flights if "failure" not in flight]
        means.append(np.mean(errors))
        failed += len(flights) - len(errors)
    return float(np.exp(np.mean(np.log(means)))), failed
