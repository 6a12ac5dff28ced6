"""The default law in closed loop: its lead, what it learns, and its known ways to go wrong."""

import numpy as np
import pytest

from tercel.core.table import ATTITUDE_LAWS
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate

ATTITUDE = load_scenario("attitude")
HOVER = ATTITUDE.changed(mission={"angle": [0, 0, 0], "thrust": 1})
AIRFRAMES = ["crazyflie-brushless", "hummingbird", "racer-5in", "quad-7in", "x500", "octo-10kg"]


def mean(key, scenario, law="it2-lag", plants=8, **options):
    flights = [
        simulate(scenario, law, seed=1000 + n, record=False, **options).info for n in range(plants)
    ]
    assert not any("failure" in flight or flight["saturations"] for flight in flights)
    return np.mean([flight[key] for flight in flights])


def learned(recording, name):
    signals = ATTITUDE_LAWS["it2-lag"].diagnostics
    raw = recording.outputs["diagnostics"].reshape(-1, 6, 3)[:, list(signals).index(name)]
    return signals[name].decode(raw)


@pytest.mark.parametrize(
    ("scenario", "key", "limits"),
    [
        ("attitude", "attitude_rms_deg", {"cascade": 0.65, "indi": 0.65}),
        ("gusty-circle", "position_rms_m", {"cascade": 0.65}),
    ],
)
def test_it_leads_the_baselines(scenario, key, limits):
    ours = mean(key, scenario, plants=16)
    for law, limit in limits.items():
        assert ours <= limit * mean(key, scenario, law, plants=16)


def test_it_has_less_peak_error_when_a_rotor_is_lost():
    """The median, because on a few plants no law has the authority left."""
    ours, theirs = (
        np.median(
            [
                simulate("rotor-loss", law, seed=1000 + n, record=False).info["position_peak_m"]
                for n in range(16)
            ]
        )
        for law in ("it2-lag", "cascade")
    )
    assert ours <= 0.75 * theirs


@pytest.mark.parametrize(("inertia", "lag"), [(0.8, 1.3), (1.3, 0.8)])
def test_it_learns_inertia_and_lag(inertia, lag):
    """On a vehicle that differs from its file in nothing else, so that the truth is known."""
    scenario = ATTITUDE.nominal().changed(spread={"inertia": inertia, "motor_lag": lag})
    recording = simulate(scenario, duration=120)
    # Yaw is left out: its lead changes with the lag, and the law cannot tell the two apart.
    inertias, lags = (learned(recording, name)[60_000:, :2] for name in ("inertia", "lag"))
    assert inertias.mean(axis=0) == pytest.approx(inertia, rel=0.1)
    assert lags.mean(axis=0) == pytest.approx(inertia * lag * 0.03, rel=0.1)


@pytest.mark.parametrize("fuzzy_type", [1, 2])
def test_the_network_learns_an_imbalance_within_seconds(fuzzy_type):
    calm = {"steps": 0, "sine": 0, "turbulence": 0, "imbalance": 0.44}
    scenario = HOVER.changed(
        mission={"thrust": [0.6, 1.4]}, torques=calm, duration=10, scoring={"start": 5}
    )
    without = mean("attitude_rms_deg", scenario, gains={"LAG_NETWORK": 0})
    assert mean("attitude_rms_deg", scenario, gains={"LAG_FUZZY_TYPE": fuzzy_type}) < 0.5 * without


def test_disturbances_alone_teach_it_nothing_about_the_motors():
    recording = simulate(HOVER, duration=60)
    assert np.ptp(learned(recording, "inertia"), axis=0).max() < 1e-3
    assert np.ptp(learned(recording, "lag"), axis=0).max() < 1e-4


def test_too_low_a_first_guess_does_not_ring_in_a_cold_hover():
    heavy = HOVER.changed(spread={"inertia": 1.3, "motor_lag": 4 / 3, "delay": 4 / 3})
    assert mean("attitude_rms_deg", heavy, plants=4) < mean("attitude_rms_deg", heavy, "cascade", 4)


def test_an_upset_does_not_trap_what_it_learns():
    upset = ATTITUDE.changed(
        start={"upset": [3.0, 0, 0]},
        spread={"inertia": 1.3, "motor_lag": 4 / 3},
        scoring={"start": 10},
    )
    level = upset.changed(start={"upset": [0, 0, 0]})
    assert mean("attitude_rms_deg", upset, plants=4) < 1.1 * mean(
        "attitude_rms_deg", level, plants=4
    )


@pytest.mark.parametrize(
    "changes",
    [
        {"spread": {"inertia": 0.2}},
        {"faults": {"extra_delay": {"at": 10, "delay": 0.022}}, "spread": {"inertia": 0.7}},
    ],
)
def test_the_governor_bounds_ringing_that_would_otherwise_grow(changes):
    scenario = ATTITUDE.changed(scoring={"start": 15}, **changes)
    ungoverned = simulate(scenario, gains={f"LAG_CALM_{axis}": 1 for axis in "RPY"}).info
    assert "diverged" in ungoverned["failure"]
    governed = [simulate(scenario, seed=seed, record=False) for seed in range(4)]
    assert np.mean([flight.attitude_rms_deg for flight in governed]) < 3
    assert not any("diverged" in (flight.failure or "") for flight in governed)


def test_the_governor_does_not_take_a_rough_builds_vibration_for_ringing():
    rough = load_scenario("gusty-circle").changed(sensors={"gyro_vibration": 0.2})
    for seed in range(4):
        assert learned(simulate(rough, seed=seed, duration=10), "pace").min() > 0.8


def test_the_governor_does_not_take_identification_for_ringing():
    shake = {"EXCITE_ACCEL": 10, "EXCITE_AFTER": 0}
    flight = simulate(load_scenario("gusty-circle", "x500"), gains=shake, duration=20)
    assert flight.ok and learned(flight, "pace").min() >= 1


def test_notches_tame_a_frame_mode_and_slow_rotors():
    flexible = ATTITUDE.changed(airframe=ATTITUDE.airframe.changed(frame_mode={"gain": 0.6}))
    slow = ATTITUDE.changed(airframe=ATTITUDE.airframe.changed(motors={"speed_max": 450}))
    for scenario, notch in (
        (flexible, "NOTCH_FRAME"),
        (slow, "NOTCH_ROTOR"),
    ):
        without = [
            simulate(scenario, seed=1000 + n, gains={notch: 0}, record=False).info for n in range(8)
        ]
        assert mean("attitude_rms_deg", scenario) < 0.7 * np.mean(
            [flight["attitude_rms_deg"] for flight in without]
        )


def test_dropping_a_load_restarts_what_was_learned():
    recording = simulate("slung-load")
    inertia = learned(recording, "inertia")[:, 0]
    assert abs(inertia[29_400] - inertia[0]) > 0.01
    assert np.any(inertia[29_500:31_000] == inertia[0])


def test_it_damps_a_swinging_load():
    undamped = mean("swing_rms_deg", "slung-load", gains={"LAGP_SWING": 0})
    assert mean("swing_rms_deg", "slung-load") < 0.6 * undamped


@pytest.mark.parametrize("airframe", AIRFRAMES)
def test_default_gains_fly_every_airframe(airframe):
    breeze = load_scenario("gusty-circle", airframe).changed(wind={"speed": 2})
    assert mean("position_rms_m", breeze, plants=4) < 0.1
    assert mean("activity_pct", breeze, plants=4) < 8


@pytest.mark.parametrize("rate", [100, 250, 500, 2000])
def test_default_gains_fly_at_every_loop_rate(rate):
    for airframe in ("eight-rotor", "x500"):
        breeze = load_scenario("gusty-circle", airframe).changed(loop_rate=rate, wind={"speed": 3})
        assert mean("position_rms_m", breeze, plants=6) < 20 / min(rate, 400)
