"""The default law in closed loop: its lead, what it learns, and its known ways to go wrong."""

import numpy as np
import pytest

from tercel.core.table import ATTITUDE_LAWS
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate

ATTITUDE = load_scenario("attitude")
HOVER = ATTITUDE.changed(mission={"angle": [0, 0, 0], "thrust": 1})
AIRFRAMES = ["crazyflie", "crazyflie-brushless", "hummingbird", "px4-sih-quad", "x500", "octo-10kg"]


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
        ("attitude", "attitude_rms_deg", {"cascade": 0.4, "indi": 0.7}),
        ("gusty-circle", "position_rms_m", {"cascade": 0.5, "indi": 1}),
    ],
)
def test_it_leads_the_baselines(scenario, key, limits):
    ours = mean(key, scenario, plants=16)
    for law, limit in limits.items():
        assert ours <= limit * mean(key, scenario, law, plants=16)


def test_it_halves_the_peak_error_when_a_rotor_is_lost():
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
    assert ours <= 0.5 * theirs


@pytest.mark.parametrize(("inertia", "lag"), [(0.8, 1.3), (1.3, 0.8)])
def test_it_learns_inertia_and_lag(inertia, lag):
    recording = simulate(
        ATTITUDE.changed(spread={"inertia": inertia, "motor_lag": lag, "delay": 1}), duration=120
    )
    assert learned(recording, "inertia")[60_000:].mean(axis=0) == pytest.approx(inertia, rel=0.1)
    *tilt, yaw = learned(recording, "lag")[60_000:].mean(axis=0) / (inertia * lag * 0.03)
    assert tilt == pytest.approx([1, 1], abs=0.1)
    assert yaw == pytest.approx(1, abs=0.3)  # Its slow reference says little about the lag.


def test_disturbances_alone_teach_it_nothing_about_the_motors():
    recording = simulate(HOVER, duration=60)
    assert np.ptp(learned(recording, "inertia"), axis=0).max() < 1e-3
    assert np.ptp(learned(recording, "lag"), axis=0).max() < 1e-4


def test_too_low_a_first_guess_does_not_ring_in_a_cold_hover():
    heavy = HOVER.changed(spread={"inertia": 1.3, "motor_lag": 4 / 3, "delay": 4 / 3})
    assert mean("attitude_rms_deg", heavy, plants=4) < 0.4


def test_an_upset_does_not_trap_what_it_learns():
    upset = ATTITUDE.changed(
        start={"upset": [3.0, 0, 0]},
        spread={"inertia": 1.3, "motor_lag": 4 / 3},
        scoring={"start": 10},
    )
    assert mean("attitude_rms_deg", upset, plants=4) < 0.2


@pytest.mark.parametrize(
    "changes",
    [
        {"spread": {"inertia": 0.35}},
        {"faults": {"extra_delay": {"at": 10, "delay": 0.018}}, "spread": {"inertia": 0.7}},
    ],
)
def test_the_governor_stops_ringing_that_would_otherwise_grow(changes):
    scenario = ATTITUDE.changed(scoring={"start": 15}, **changes)
    ungoverned = simulate(scenario, gains={f"LAG_CALM_{axis}": 1 for axis in "RPY"}).info
    assert "failure" in ungoverned or ungoverned["activity_pct"] > 20
    assert simulate(scenario).info["activity_pct"] < 8


def test_the_governor_does_not_take_identification_for_ringing():
    shake = {"EXCITE_ACCEL": 10, "EXCITE_AFTER": 0}
    flight = simulate(load_scenario("gusty-circle", "x500"), gains=shake, duration=20, record=False)
    assert max(flight.info["attitude_rms_by_axis_deg"]) < 1.5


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
    assert mean("swing_rms_deg", "slung-load") < 0.5 * undamped


@pytest.mark.parametrize("airframe", AIRFRAMES)
def test_default_gains_fly_every_airframe(airframe):
    breeze = load_scenario("gusty-circle", airframe).changed(wind={"speed": 2})
    assert mean("position_rms_m", breeze, plants=4) < 0.05
    assert mean("activity_pct", breeze, plants=4) < 8


@pytest.mark.parametrize("rate", [100, 250, 500, 2000])
def test_default_gains_fly_at_every_loop_rate(rate):
    assert (
        mean("position_rms_m", load_scenario("gusty-circle").changed(loop_rate=rate), plants=2)
        < 0.15
    )
