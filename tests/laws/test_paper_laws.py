"""What the papers' laws learn, and that the repairs keep it bounded."""

import numpy as np
import pytest
from support.rig import ideal

from tercel.hil.gains import configure
from tercel.hil.papers._measures import per_axis
from tercel.hil.parity import parity
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.hil.studies.trials import cases
from tercel.reference.law import Biquad

PAPER_LAWS = ("adaptive-smc", "t1-smc", "it2-smc", "rbf-smc", "backstepping")
STILL = {"angle": [0, 0, 0], "thrust": 1}


def test_with_no_learning_the_networks_add_nothing_to_adaptive_smc():
    gains = per_axis(SMC_GF=0, SMC_GB=0)
    plain = simulate(law="adaptive-smc", duration=3)
    for flight in (simulate(law=law, gains=gains, duration=3) for law in ("t1-smc", "it2-smc")):
        assert (flight.outputs["motors"] == plain.outputs["motors"]).all()


def test_rules_are_generated_only_where_the_vehicle_goes():
    def rules(scenario, **gains):
        return simulate(scenario, "it2-smc", gains=gains, duration=20).diagnostics()["rules"]

    lively = rules(load_scenario("attitude"))[:, 0]
    assert (lively[0], np.diff(lively).min()) == (1, 0)
    assert 2 <= lively[-1] <= 9
    assert rules(ideal(mission=STILL)).max() == 1
    assert rules(ideal(mission=STILL), SMC_GROW=0).min() == 9


def test_adapting_means_and_widths_fits_a_state_dependent_torque_better():
    damped = ideal(spread={"rate_damping": 10, "drag": 0}, duration=100, scoring={"start": 50})

    def error(rate):
        gains = per_axis(SMC_GF=30, SMC_GP=rate, SMC_K0=0)
        return simulate(damped, "it2-smc", gains=gains, record=False).info["attitude_rms_deg"]

    assert error(30) < 0.95 * error(0)


@pytest.mark.parametrize("law", ["rbf-smc", "backstepping"])
def test_the_network_learns_a_steady_torque(law):
    kick = {"at": 0, "lasts": 20, "torque": [0.2, 0, 0]}
    quick = per_axis(RBF_G=200, BS_ETA1=30)  # the leak keeps a slow learner well short
    flight = simulate(ideal(mission=STILL, faults={"kicks": [kick]}, duration=15), law, gains=quick)
    learned = flight.diagnostics()
    total = learned["network"] + learned.get("compensator", 0)
    assert total[-1] == pytest.approx([0.2, 0, 0], abs=0.015)


@pytest.mark.parametrize("law", PAPER_LAWS)
def test_an_overload_winds_nothing_up(law):
    kick = {"at": 1, "lasts": 0.3, "torque": [1.1, 0, 0]}
    scenario = ideal(mission=STILL, faults={"kicks": [kick]}, duration=5, scoring={"start": 4})
    info = simulate(scenario, law, record=False).info
    assert "failure" not in info
    assert info["attitude_peak_deg"] < 2
    assert info["activity_pct"] < 1
    assert info["saturations"] == 0


@pytest.mark.parametrize("law", ["rbf-smc", "backstepping"])
def test_the_position_channels_carry_an_unknown_mass_in_wind(law):
    scenario = load_scenario("gusty-circle").undisturbed()
    scenario = scenario.changed(
        mission={"amplitude": [0, 0, 0]},
        spread={"mass": 1.2},
        wind={"speed": 5, "turbulence": 0},
        duration=20,
        scoring={"start": 15},
    )
    assert simulate(scenario, law, record=False).info["position_peak_m"] < 0.02


@pytest.mark.parametrize("law", ["it2-smc", "rbf-smc", "backstepping"])
def test_the_default_gains_bring_a_pushed_vehicle_back(law):
    scenario = load_scenario("gusty-circle")
    configuration = configure(scenario, law)
    for plant in cases(scenario, 3, 0):
        assert plant.pushed(bearing=plant.seed).fly(configuration)["position_peak_m"] < 0.2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("law", "gains", "closed_loop"),
    [
        ("it2-smc", per_axis(SMC_GP=30), "attitude, deg"),
        ("it2-smc", per_axis(SMC_GP=30) | {"SMC_GROW": 0, "SMC_EXACT": 0}, "attitude, deg"),
        # With the default switching gain it rocks, and the C's own figures scatter by a tenth.
        ("adaptive-smc", per_axis(SMC_PHI=0.001, SMC_K0=0.08), "activity, %"),
    ],
)
def test_parity_holds_with_the_other_settings(law, gains, closed_loop):
    # Statistics need the whole flight.
    result = parity([law], gains=gains, seed=1, duration=30 if closed_loop == "activity, %" else 10)
    assert result.ok
    assert closed_loop in [check.name for check in result.laws[law]["attitude, closed loop"]]


@pytest.mark.parametrize("cutoff", [0.001, 0.035, 0.45])
def test_the_references_low_pass_is_3_db_down_and_a_quarter_turn_late_at_its_cutoff(cutoff):
    low_pass = Biquad.butterworth(cutoff)
    memory = np.zeros(4)
    phases = 2 * np.pi * cutoff * np.arange(8000)
    output = [low_pass.step(memory, x) for x in np.cos(phases)]
    assert output[-1000:] == pytest.approx(np.sin(phases[-1000:]) / 2**0.5, abs=1e-10)
