"""The watch on the attitude law, and the hand-over to cascade."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.operator import CALM, Operator, channels

from tercel.bench.suites.supervisor import (
    AIRFRAMES,
    STURDY,
    false_alarms,
    unstable_flights,
    unstable_gains,
    was_caught,
)
from tercel.core.native import lib
from tercel.core.table import ENUMS, name_of
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate

BREEZE = {"wind": {"speed": (0, 5)}}


def survives_an_unstable_law(seed, soften=True):
    """Takes off on cascade, is switched to the unstable law at 5 m, and must recover and land."""
    airframe = AIRFRAMES[seed % len(AIRFRAMES)]
    gains = unstable_gains(airframe, seed) | {"WATCH_SOFTEN": soften}
    vehicle = Operator(gains, airframe=airframe, law="cascade", seed=seed, **BREEZE).take_off(5)
    vehicle.flight.set("ATT_LAW", lib.TC_LAW_IT2_LAG)
    recovered = was_caught(vehicle.fly(8).tape.outputs)[-1]
    recovered &= np.linalg.norm(vehicle.position - [0, 0, -5]) < 0.5
    vehicle.enter("land")
    vehicle.until(lambda: not vehicle.armed)
    return recovered and "Landed" in vehicle.events and not vehicle.plant.world["ground"]["crashed"]


@pytest.mark.parametrize("seed", range(7))
def test_an_unstable_law_is_caught_in_flight(seed):
    assert survives_an_unstable_law(seed)


def test_an_unstable_law_is_caught_at_take_off():
    vehicle = Operator(unstable_gains("eight-rotor", 1) | {"WATCH_SOFTEN": 0}, **CALM).take_off(3)
    assert "The law oscillated: cascade takes over" in vehicle.events
    assert vehicle.position == pytest.approx([0, 0, -3], abs=0.3) and vehicle.tilt.max() < 0.3


def test_the_vibration_of_a_rough_build_is_no_alarm_unless_it_is_watched_unsmoothed():
    rough = load_scenario("gusty-circle").changed(sensors={"gyro_vibration": 0.35})

    def hands_over(**gains):
        flight = simulate(rough, gains={"WATCH_RIG": 1} | gains, duration=10)
        return was_caught(flight.outputs).any()

    assert hands_over(WATCH_LAG=0) and not hands_over()


def test_a_vehicle_thrown_from_its_reference_is_a_divergence():
    scenario = load_scenario("attitude").changed(faults={"kicks": [{"at": 1, "torque": [3, 0, 0]}]})
    outputs = simulate(scenario, gains={"WATCH_RIG": 1}, duration=2).outputs
    assert not outputs["handover"][:1000].any()
    assert name_of("handover", outputs["handover"][1150]) == "diverged"


@pytest.mark.parametrize(
    ("uncertainty", "gains", "limit"), [(1.3, {}, 20), (2, {}, 31), (2, {"LAG_K_R": 30}, 20)]
)
def test_only_soft_default_gains_may_give_way_further(uncertainty, gains, limit):
    scenario = load_scenario("attitude").undisturbed()
    scenario = scenario.changed(
        airframe=scenario.airframe.changed(uncertainty=uncertainty),
        faults={"kicks": [{"at": 1, "lasts": 1, "torque": [1.15, 0, 0]}]},
    )
    flight = simulate(scenario, gains={"WATCH_RIG": 1, "WATCH_RATE": 60} | gains, duration=2)
    at = flight.outputs["handover"].argmax()
    flown, wanted = (
        Rotation.from_quat(q[at], scalar_first=True).apply([0, 0, 1])
        for q in (flight.truth["attitude"], flight.output("reference"))
    )
    assert np.degrees(np.arccos(flown @ wanted)) == pytest.approx(limit, abs=2)


def test_the_rig_leaves_a_law_alone_unless_asked():
    flight = simulate(gains=unstable_gains("eight-rotor", 1), duration=2)
    assert (flight.outputs["law"] == lib.TC_LAW_IT2_LAG).all()
    assert flight.info["activity_pct"] > 30


@pytest.mark.parametrize("airframe", ["eight-rotor", "x500"])
def test_the_fallback_settles_after_a_push(airframe):
    """Gains that track well can still lock into a swing against the reference's rate limit."""
    for seed, push in enumerate((1, 2, 3, 5)):
        vehicle = Operator(law="cascade", airframe=airframe, seed=seed, **CALM).take_off(2)
        vehicle.plant.world["body"]["velocity"] = 0.3 * push, push, 0
        assert vehicle.fly(9).tilt[-2000:].max() < 0.2


def test_a_cascade_that_oscillates_lands():
    late = {"extra_delay": {"at": 8, "delay": 0.06}}
    vehicle = Operator(law="cascade", faults=late, **CALM).take_off()
    vehicle.until(lambda: vehicle.mode == "land", 8)
    assert "Failsafe: cascade oscillates" in vehicle.events
    assert vehicle.events.count("Cascade diverges or oscillates: land") == 1


@pytest.mark.parametrize("airframe", ["eight-rotor", "racer-5in", "octo-10kg"])
def test_a_pilot_who_thrashes_the_sticks_is_no_alarm(airframe):
    vehicle = Operator(airframe=airframe, **CALM).take_off(20).take_sticks("stabilized")
    for half_period in (0.4, 0.24, 0.16, 0.1, 0.06):
        for side in (1, -1) * 6:
            vehicle.receiver = channels(0.54, forward=side, right=side, turn=side)
            vehicle.fly(half_period)
    assert vehicle.phase == "airborne" and not was_caught(vehicle.tape.outputs).any()


@pytest.mark.parametrize(("old", "new"), [("it2-lag", "cascade"), ("cascade", "it2-lag")])
def test_a_change_of_law_makes_no_bump(old, new):
    """Against the same flight with no change. The wind and the imbalance give a trim to hold, and
    are steady, as the two laws answer a gust differently."""
    steady = {"wind": {"turbulence": 0}, "torques": {"steps": 0, "sine": 0, "turbulence": 0}}
    steps, tilts, moves = [], [], []
    for seed in range(5):
        changed, kept = (Operator(law=old, seed=seed, **steady).take_off().fly(2) for _ in range(2))
        at = changed.ticks
        changed.flight.set("ATT_LAW", getattr(lib, f"TC_LAW_{new.replace('-', '_').upper()}"))
        outputs = changed.fly(1).tape.outputs
        assert outputs["law"][at] != outputs["law"][at - 1]
        steps.append(np.abs(outputs["torque"][at] - outputs["applied"][at - 1]).max() / 2**27)
        tilts.append(np.degrees(np.abs(changed.tilt - kept.fly(1).tilt).max()))
        moves.append(np.abs(changed.tape.truth["position"] - kept.tape.truth["position"]).max())
    print(f"{old} to {new}: step {max(steps):g}, {max(tilts):.1f} deg, {max(moves):.3f} m")
    assert max(steps) == 0 and max(tilts) < 2 and max(moves) < 0.07


@pytest.mark.slow
@pytest.mark.parametrize(("soften", "least"), [(False, 99), (True, 98)])
def test_nearly_all_of_100_unstable_flights_recover(soften, least):
    """After softening, a hand-over gets a soft cascade, which holds a Crazyflie loosely."""
    assert next(unstable_flights(100, soften)).value >= least
    assert sum(survives_an_unstable_law(seed, soften) for seed in range(100)) >= least


@pytest.mark.slow
def test_no_false_alarm_in_1000_sound_flights():
    assert false_alarms(1000) == 0


@pytest.mark.slow
def test_no_false_alarm_in_the_air_in_100_whole_flights():
    """On the onboard estimate, in winds up to 6 m/s. The ground may still fool it at touchdown."""
    aloft, at_touchdown, speeds = 0, 0, []
    for seed in range(100):
        airframe = STURDY[seed % len(STURDY)]
        vehicle = Operator(
            airframe=airframe, estimator="onboard", seed=seed, wind={"speed": (0, 6)}
        )
        vehicle.take_off(3).go(6, 3, -3).enter("land")
        tape = vehicle.lands().tape
        last_aloft = np.flatnonzero(tape.truth["position"][:, 2] < -0.15)[-1]
        aloft += bool(was_caught(tape.outputs)[last_aloft])
        at_touchdown += bool(tape.outputs["handover"][-1])
        speeds.append(tape.truth["velocity"][last_aloft, 2])
    print(f"{at_touchdown} hand-overs at touchdown, at up to {max(speeds):.2f} m/s")
    assert aloft == 0 and at_touchdown <= 5


SOFTENED = "Oscillation: the soft gains take over"


@pytest.mark.parametrize(
    "gains",
    [{"LAG_L2_R": 90_000}, {"LAGP_VELOCITY_H": 30}, {"LAGP_I_H": 40}],
    ids=["attitude", "quick position", "slow position"],
)
def test_an_oscillation_is_first_answered_with_the_soft_gains_for_one_flight(gains):
    vehicle = Operator(gains, **CALM).take_off(5)
    given = vehicle.flight.parameters
    vehicle.until(lambda: SOFTENED in vehicle.events, 30).fly(12)
    assert vehicle.tilt[-2000:].max() < 0.1 and not vehicle.tape.outputs["handover"].any()
    assert vehicle.tape.outputs["alarms"][-1] == ENUMS["alarm"]["softened"]
    vehicle.enter("land")
    assert {name: vehicle.lands().flight.parameters[name] for name in gains} == {
        name: given[name] for name in gains
    }
    vehicle.take_off(5).until(lambda: vehicle.events.count(SOFTENED) == 2, 30)


@pytest.mark.parametrize("seed", [0, 1, 8, 10])
def test_a_light_vehicle_that_torques_rock_keeps_its_gains(seed):
    assert SOFTENED not in Operator(airframe="crazyflie", seed=seed, **CALM).take_off(15).events


def test_gusts_and_a_swinging_load_are_no_oscillation_of_the_position_loop():
    for changes in (
        {"wind": {"speed": 8}},
        CALM | {"load": {"mass_share": 0.2, "swing": 0.6, "pick_up": 8}},
    ):
        vehicle = Operator(**changes).take_off(5).fly(60)
        assert not vehicle.tape.outputs["alarms"].any()
