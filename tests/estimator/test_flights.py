"""Closed-loop flights on the onboard estimate, and what it costs."""

import json

import numpy as np
import pytest
from estimator.motion import FAULT, FRESH, VALID
from pymavlink import mavextra
from scipy.spatial.transform import Rotation

from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate


def circle(estimator="onboard", **changes):
    return load_scenario("gusty-circle").changed(estimator=estimator, **changes)


@pytest.mark.parametrize("law", ["it2-lag", "cascade"])
def test_gusty_circle_flies_as_well_as_its_gps_allows(tercel, law):
    options = ["--estimator", "onboard", "--target", "host", "--no-files", "--json"]
    figures = json.loads(tercel("fly", "gusty-circle", "--law", law, *options).stdout)
    assert figures["ok"]
    assert figures["ticks"] == 30_000
    assert figures["position_rms_m"] < figures["estimate_position_rms_m"] + 0.05 < 1
    assert figures["estimate_tilt_rms_deg"] < 0.5
    assert figures["estimate_velocity_rms_m_s"] < 0.06


@pytest.mark.parametrize("estimator", ["onboard", "mocap"])
@pytest.mark.parametrize("seed", range(4))
def test_healthy_flights_raise_no_fault_and_never_see_the_truth(estimator, seed):
    flight = simulate(circle(estimator, loop_rate=500), seed=seed)
    flown = flight.outputs[flight.time >= 0]
    assert (flown["estimate_valid"] == sum(VALID.values())).all()
    assert not flown["estimate_faults"].any()
    assert not any(flight.inputs[name].any() for name in ("attitude", "velocity", "position"))
    assert not flight.outputs["motors"][flight.time < 0].any()
    assert estimator == "onboard" or flight.info["position_rms_m"] < 0.09


def test_heavy_vibration_and_a_large_gyro_bias_are_flown_through():
    flight = simulate(circle(sensors={"accelerometer_vibration": 15, "gyro_bias": 0.15}))
    assert "failure" not in flight.info
    assert flight.info["estimate_tilt_rms_deg"] < 1


@pytest.mark.parametrize("vibration", [0.3, 0.5])
def test_the_peaks_of_a_gyros_vibration_are_not_taken_for_spikes(vibration):
    flight = simulate(circle(sensors={"gyro_vibration": vibration}), duration=15)
    assert "failure" not in flight.info
    assert flight.info["estimate_tilt_rms_deg"] < 0.6


def test_a_glitch_and_an_outage_of_gps_leave_the_circle_alone():
    faults = [
        {"sensor": "gps", "at": 8, "lasts": 4, "offset": [30, 0, 0]},
        {"sensor": "gps", "at": 18, "lasts": 4},
    ]
    healthy = simulate(circle())
    faulty = simulate(circle(navigation={"faults": faults}))
    assert np.linalg.norm(faulty.truth["position"] - healthy.truth["position"], axis=1).max() < 0.7
    seen = np.bitwise_or.reduce(faulty.outputs["estimate_faults"][faulty.time > 0])
    assert seen == FAULT["gps_lost"] | FAULT["gps_rejected"]


def test_a_vehicle_whose_estimator_is_not_ready_is_not_released():
    flight = simulate(circle(navigation={"compass": {"rate": 0}}))
    assert "no data from the compass" in flight.info["failure"]
    assert flight.info["ticks"] == 0


def test_the_plants_sensors_agree_with_outside_formulas():
    exact = {"noise": 0, "delay": 0}
    navigation = {
        "gps": exact | {"drift": 0, "velocity_noise": 0},
        "compass": exact | {"bias": 0, "motors": 0, "hard_iron": [0, 0, 0]},
        "barometer": exact | {"drift": 0, "airflow": 0},
    }
    scenario = circle(
        navigation=navigation, mission={"amplitude": [2, 2, 1], "frequency": [0.2] * 3}
    )
    flight = simulate(scenario, duration=5)
    rows = (flight.inputs["fresh"] & FRESH["gps"] != 0) & (flight.time > 0)
    position = flight.truth["position"][rows]

    places = [
        mavextra.gps_offset(47.375, 8.5, float(east), float(north)) for north, east, _ in position
    ]
    assert flight.input("gps_coordinates")[rows] / 1e7 == pytest.approx(np.array(places), abs=3e-7)
    attitude = Rotation.from_quat(flight.truth["attitude"][rows], scalar_first=True)
    assert abs(attitude.apply(flight.input("compass")[rows]) - [21.5, 1.2, 43]).max() < 1e-3
    pascals_per_metre = np.polyfit(position[:, 2], flight.input("pressure")[rows], 1)[0]
    assert pascals_per_metre == pytest.approx(1.1673 * 9.80665, rel=0.015)  # the air at 500 m


@pytest.mark.slow
def test_a_flight_outlasts_the_wrap_of_the_estimators_clock():
    # In an hour of the scenario's own wind, some gust needs more than a drained battery gives.
    flight = simulate(
        circle("mocap", loop_rate=500, wind={"speed": 3}), duration=4200, record=False
    )
    assert "failure" not in flight.info
    assert flight.info["position_peak_m"] < 0.3
