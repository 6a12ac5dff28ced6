"""An hour of flight for every law: nothing that it learns may drift, and no Q format overflow."""

import numpy as np
import pytest

from tercel.core.table import ATTITUDE_LAWS, POSITION_LAWS
from tercel.hil.gains import configure
from tercel.hil.rig.scored import ScoredFlight
from tercel.hil.scenario import load_scenario
from tercel.hil.targets import HostTarget
from tercel.signals import error_degrees

HOUR, STRIDE = 3600, 64
FLIGHTS = [("attitude", law) for law in ATTITUDE_LAWS]
FLIGHTS += [("gusty-circle", law) for law in POSITION_LAWS]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "law"), FLIGHTS)
def test_the_last_twenty_minutes_are_like_the_twenty_before(name, law):
    scenario = load_scenario(name)
    configuration = configure(scenario, law)
    simulation, samples = ScoredFlight(scenario, seed=1, duration=HOUR), []
    for tape in simulation.fly(HostTarget(configuration)):
        thinned = type(tape)(*(rows[::STRIDE].copy() for rows in tape))
        samples.append(thinned)
    assert "failure" not in simulation.info
    assert simulation.info["saturations"] == 0

    tape = type(tape)(*map(np.concatenate, zip(*samples, strict=True)))
    flight = simulation.recording(configuration, {}, tape)
    signals = flight.diagnostics() | {
        "torque": flight.output("torque"),
        "error": error_degrees(flight.output("reference"), flight.truth["attitude"]),
    }
    if name == "gusty-circle":
        signals["position"] = flight.truth["position"] - flight.truth["position_setpoint"]
    for signal, values in signals.items():
        first, middle, last = (np.sqrt(np.mean(part**2)) for part in np.array_split(values, 3))
        assert last <= 1.25 * middle, signal
        assert last <= 1.5 * first, signal
