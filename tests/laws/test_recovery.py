"""High gains over a rate-limited reference can lock into a slow limit cycle. Defaults must not."""

import pytest

from tercel.hil.gains import configure
from tercel.hil.rig.scored import ScoredFlight
from tercel.hil.scenario import load_scenario
from tercel.hil.targets import HostTarget


@pytest.mark.parametrize("law", ["it2-lag", "cascade", "indi"])
@pytest.mark.parametrize("airframe", ["eight-rotor", "crazyflie", "x500", "octo-10kg"])
def test_a_hovering_vehicle_settles_after_a_hard_push(law, airframe):
    hover = load_scenario("gusty-circle", airframe).changed(
        duration=14, wind={"speed": 0}, mission={"amplitude": [0, 0, 0]}, scoring={"start": 11}
    )
    for seed, velocity in enumerate([(0, 3, 0), (5, -4, 1), (5, -4, 1)]):
        simulation = ScoredFlight(hover, seed)
        for chunk, _ in enumerate(simulation.fly(HostTarget(configure(hover, law)))):
            if chunk == 0:
                simulation.plant.world["body"]["velocity"] = velocity
        assert not simulation.failure
        # The scenario's torques alone keep a Crazyflie 0.2 m astir.
        assert simulation.info["position_peak_m"] < (0.3 if airframe == "crazyflie" else 0.15)
