"""The estimate against scripted motions, and against PX4's on real sensors."""

import json

import numpy as np
import pytest
from estimator.motion import HOME, VALID, Motion, circle, dash, hover, rms, tour
from scipy.spatial.transform import Rotation

from tercel.core.native import ffi, lib


@pytest.mark.parametrize("rate", [100, 333, 2000])
@pytest.mark.parametrize(
    ("sensors", "position", "velocity"),
    [("compass barometer gps", 0.15, 0.08), ("mocap", 0.015, 0.025)],
)
def test_a_tour_is_tracked_at_any_loop_rate(rate, sensors, position, velocity):
    motion = Motion(tour, 25, sensors, rate)
    errors = motion.estimate()
    settled = motion.during(12)
    assert (errors.valid[motion.armed] == sum(VALID.values())).all()
    assert rms(errors.tilt[settled]) < 0.2
    assert rms(errors.heading[settled]) < 0.5
    assert rms(errors.position[settled]) < position
    assert rms(errors.velocity[settled]) < velocity


@pytest.mark.parametrize(
    ("sensors", "parameter"), [("compass gps", "EST_GPS_DELAY"), ("mocap", "EST_MOCAP_DELAY")]
)
def test_delay_is_compensated(sensors, parameter):
    motion = Motion(tour, 25, sensors)
    compensated = motion.estimate().position
    uncompensated = motion.estimate(**{parameter: 0}).position
    assert rms(compensated[motion.armed]) < 0.25 * rms(uncompensated[motion.armed])


@pytest.mark.parametrize("sensors", ["compass barometer gps", "compass barometer", ""])
def test_two_minutes_in_a_27_degree_bank_do_not_become_level(sensors):
    motion = Motion(circle(radius=20, speed=10), 120, sensors)
    assert motion.estimate().tilt[motion.armed].max() < 1.2


def test_without_gps_a_long_dash_costs_a_few_degrees():
    motion = Motion(dash(10), 120, "compass barometer")
    assert motion.estimate().tilt[motion.armed].max() < 4


@pytest.mark.parametrize("sensors", ["compass barometer gps", "compass barometer"])
def test_a_gyro_bias_that_appears_in_flight_is_learned(sensors):
    motion = Motion(hover, 150, sensors)
    motion.add("gyro", np.outer(np.clip(motion.time - 5, 0, 60) / 60, [0.003, -0.003, 0.003]))
    errors = motion.estimate()
    learned = np.array(list(motion.estimator.state.inertial.gyro_bias)) / 2**lib.TC_Q_RATE
    assert learned[:2] == pytest.approx([0.023, -0.033], abs=6e-4)
    assert learned[2] == pytest.approx(0.013, abs=1.5e-3)  # the compass sees the tilt settle too
    assert errors.tilt[-1] < 1


def test_a_wrong_declination_is_learned_from_gps():
    motion = Motion(tour, 40)
    heading = motion.estimate(EST_DECLINATION=np.radians(20)).heading
    assert heading[motion.armed][0] > 18
    assert heading[-1] < 1


@pytest.mark.parametrize("angles", [(180, 0, 0), (0, 90, 0), (100, -40, 170)])
def test_it_aligns_in_any_attitude(angles):
    errors = Motion(hover, 3.5, mount=Rotation.from_euler("xyz", angles, degrees=True)).estimate()
    assert errors.valid[-1] == sum(VALID.values())
    assert errors.tilt[-1] < 1.5
    assert errors.heading[-1] < 3


def test_the_first_fix_is_the_origin_unless_one_is_given():
    motion = Motion(dash(10), 30)
    errors = motion.estimate(EST_ORIGIN_LAT=0, EST_ORIGIN_LON=0)
    assert errors.position[motion.armed].max() < 1
    location = lib.tc_origin_to_global(
        ffi.addressof(motion.estimator.state, "origin"), motion.estimator.estimate.position
    )
    assert location.latitude / 1e7 == pytest.approx(
        HOME[0] + motion.position[-1, 0] / 111_132, abs=3e-6
    )
    assert location.altitude / 1e3 == pytest.approx(HOME[2], abs=1)


@pytest.mark.parametrize(
    ("latitude", "longitude", "metres_per_degree"),
    [
        (0, 179.9999, (110_574, 111_320)),
        (-60, -179.9999, (111_412, 55_800)),
        (75, 8, (111_618, 28_902)),
    ],
)
def test_the_map_has_wgs_84_scales_and_crosses_the_date_line(
    latitude, longitude, metres_per_degree
):
    origin = ffi.new("tc_origin *")
    position = ffi.new("int32_t[3]")
    assert lib.tc_origin_set(origin, [[round(latitude * 1e7), round(longitude * 1e7), 0]])
    for step in (0.01, -0.01):
        there = [
            round((latitude + step) * 1e7),
            round(((longitude + step + 180) % 360 - 180) * 1e7),
            5000,
        ]
        assert lib.tc_origin_to_local(origin, [there], position)
        expected = [*np.multiply(metres_per_degree, step), -5]
        assert np.array(list(position)) / 2**lib.TC_Q_POSITION == pytest.approx(expected, rel=1e-4)
        back = lib.tc_origin_to_global(origin, position)
        assert [back.latitude, back.longitude, back.altitude] == there
    assert not lib.tc_origin_to_local(origin, [[round((latitude + 1) * 1e7), 0, 0]], position)


def test_it_agrees_with_px4_on_real_sensors(tercel, sample_data, tmp_path):
    result = tercel("estimate", sample_data("px4_sample.ulg"), "--json", "--out", "page.html")
    figures = json.loads(result.stdout)
    assert figures["compared_from_s"] < 2  # the vehicle is shaken from 2.2 s on
    assert max(figures["roll_rms_deg"], figures["pitch_rms_deg"], figures["yaw_rms_deg"]) < 1
    assert figures["tilt_peak_deg"] < 2
    assert (tmp_path / "page.html").exists()


def test_a_log_that_is_not_px4s_is_refused(tercel, sample_data):
    result = tercel("estimate", sample_data("ardupilot_sub.bin"))
    assert result.returncode == 2
    assert "Give a PX4 log" in result.stderr
