"""What the estimator does, and says, when a sensor lies or stops."""

import numpy as np
import pytest
from estimator.motion import FAULT, FRESH, VALID, Motion, hover, tour
from scipy.spatial.transform import Rotation

from tercel.core.estimator import Estimator, invalid_reason
from tercel.core.table import INPUT

EVERYTHING = sum(VALID.values())


def times(motion, flags):
    """The times in flight at which a flag is set."""
    return motion.time[(flags != 0) & motion.armed]


def lacking(errors, need):
    return ~errors.valid & VALID[need]


def largest_step(motion, errors):
    error = (errors.estimated_position - motion.position)[motion.armed]
    return np.linalg.norm(np.diff(error, axis=0), axis=1).max()


def shake(motion):
    motion.add("gyro", np.outer(0.1 * np.sin(4 * motion.time), [1, 0, 0]))


def overweight(motion):
    motion.add("accelerometer", [0, 0, -9.8])


def magnet(motion):
    motion.add("compass", [0, 0, 30])


def few_satellites(motion):
    motion.inputs["gps_satellites"] = 4


def no_fix(motion):
    motion.inputs["gps_fix"] = 1


@pytest.mark.parametrize(
    ("spoil", "need", "reason"),
    [
        (lambda motion: None, "position", None),
        (shake, "attitude", "aligning: keep the vehicle still"),
        (overweight, "attitude", "accelerometer does not read 1 g at rest"),
        (lambda motion: motion.silence("imu", 0), "attitude", "no data from the IMU"),
        (lambda motion: motion.silence("compass", 0), "position", "no data from the compass"),
        (magnet, "heading", "compass disturbed, or badly calibrated"),
        (few_satellites, "position", "the GPS fix is too poor"),
        (no_fix, "position", "no GPS fix"),
        (no_fix, "height", None),
    ],
)
def test_before_flight_each_objection_has_its_reason(spoil, need, reason):
    motion = Motion(hover, 3.9)
    spoil(motion)
    motion.estimate()
    assert invalid_reason(motion.last, need) == reason


def test_an_uncalibrated_compass_is_not_used():
    motion = Motion(hover, 3.9)
    motion.estimate(CAL_MAG_FIELD=0)
    assert invalid_reason(motion.last, "position") == "the compass is not calibrated"


@pytest.mark.parametrize("field", ["gyro", "accelerometer"])
def test_a_stuck_imu_is_caught_unless_it_is_a_simulators(field):
    motion = Motion(hover, 7)
    motion.inputs[field][motion.during(6)] = motion.inputs[field][motion.during(6)][0]
    errors = motion.estimate()
    assert times(motion, errors.faults & FAULT["imu_stuck"])[0] == pytest.approx(6.1, abs=0.01)
    assert errors.valid[-1] == 0
    motion.inputs["fresh"] |= FRESH["simulated"]
    assert motion.estimate().valid[-1] == EVERYTHING


def test_a_gap_in_the_imu_is_reported_and_the_estimate_recovers():
    motion = Motion(tour, 25)
    motion.silence("imu", 12, 12.3)
    errors = motion.estimate()
    assert times(motion, errors.valid == 0)[[0, -1]] == pytest.approx([12.1, 12.3], abs=0.01)
    assert errors.valid[-1] == EVERYTHING
    assert errors.tilt[-1] < 0.3


def test_a_clipping_accelerometer_does_not_send_the_height_away():
    motion = Motion(hover, 20)
    motion.add("accelerometer", [0, 0, 3], motion.during(10, 14))
    shaken = np.flatnonzero(motion.during(10, 14))[:1000].reshape(-1, 2)
    motion.add("accelerometer", [155, 0, 0], shaken[:, 0])
    motion.add("accelerometer", [-155, 0, 0], shaken[:, 1])
    errors = motion.estimate()
    assert times(motion, errors.faults & FAULT["imu_clipping"])[0] < 10.2
    assert errors.position[motion.armed].max() < 1.5
    assert errors.tilt.max() < 2


def test_a_gps_glitch_is_rejected():
    motion = Motion(tour, 25)
    motion.shift_gps(20, 12, 17)
    errors = motion.estimate()
    assert errors.position[motion.armed].max() < 0.5
    assert (errors.valid[motion.armed] == EVERYTHING).all()
    assert 12 < times(motion, errors.faults & FAULT["gps_rejected"])[0] < 13


def test_a_lasting_gps_shift_is_followed_without_a_jump():
    motion = Motion(hover, 50)
    motion.shift_gps(10, 10)
    errors = motion.estimate()
    assert errors.estimated_position[-1, 0] == pytest.approx(10, abs=0.3)
    assert largest_step(motion, errors) < 0.1


def test_lost_gps_is_bridged_for_five_seconds_and_taken_up_again():
    motion = Motion(tour, 40)
    motion.silence("gps", 15, 30)
    errors = motion.estimate()
    lost = times(motion, lacking(errors, "position"))
    assert lost[[0, -1]] == pytest.approx([20, 31.3], abs=0.4)
    assert errors.position[motion.during(15, lost[0] - 0.2)].max() < 1
    assert not lacking(errors, "height")[motion.armed].any()
    assert errors.tilt[motion.armed].max() < 1
    assert errors.position[-1] < 0.3


def test_a_gps_with_a_wrong_velocity_is_not_flown_on():
    motion = Motion(hover, 30)
    motion.add("gps_velocity", [5000, 0, 0], motion.during(10, 16))
    errors = motion.estimate()
    assert errors.velocity[motion.armed & (lacking(errors, "position") == 0)].max() < 0.5
    assert errors.tilt.max() < 2
    assert errors.valid[-1] == EVERYTHING


@pytest.mark.parametrize("degrees", [90, 180])
def test_a_compass_that_is_far_wrong_costs_the_position_but_not_the_tilt(degrees):
    motion = Motion(tour, 30)
    errors = motion.estimate(EST_DECLINATION=np.radians(degrees))
    assert times(motion, lacking(errors, "position"))[0] < 8
    assert errors.tilt[motion.armed].max() < 3
    assert invalid_reason(motion.last, "position") == "compass disturbed, or badly calibrated"


@pytest.mark.parametrize("field", [[0, 25, 0], [40, 40, 40]])
def test_a_magnet_in_flight_turns_nothing(field):
    motion = Motion(tour, 30)
    motion.add("compass", field, motion.during(12, 25))
    errors = motion.estimate()
    assert errors.heading[motion.during(12)].max() < 2
    assert errors.tilt[motion.armed].max() < 0.6
    assert times(motion, errors.faults & FAULT["compass_disturbed"])[0] < 13


def test_a_step_in_pressure_does_not_move_the_height():
    motion = Motion(hover, 25, "barometer")
    motion.add("pressure", 200, motion.during(10))
    errors = motion.estimate()
    assert abs(errors.estimated_position[motion.armed, 2]).max() < 1
    assert times(motion, errors.faults & FAULT["barometer_rejected"]).size


def test_a_first_fix_in_flight_does_not_move_the_height():
    motion = Motion(hover, 20)
    motion.silence("gps", 0, 10)
    errors = motion.estimate(EST_ORIGIN_ALT=0)
    assert errors.valid[-1] == EVERYTHING
    assert abs(errors.estimated_position[:, 2]).max() < 0.5


def test_motion_capture_outliers_are_rejected_and_its_loss_is_reported():
    motion = Motion(tour, 20, "compass barometer gps mocap")
    motion.add("mocap_position", [1, 0, -1], motion.during(10, 10.3))
    motion.silence("mocap", 15)
    errors = motion.estimate()
    assert errors.position[motion.during(4, 15)].max() < 0.03
    assert times(motion, lacking(errors, "position"))[0] == pytest.approx(16, abs=0.2)
    assert invalid_reason(motion.last, "position") == "motion capture lost"
    assert invalid_reason(motion.last, "height") is None


def misdefine_rigid_body(motion, axis, degrees):
    poses = Rotation.from_quat(INPUT.decode(motion.inputs, "mocap_attitude"), scalar_first=True)
    poses *= Rotation.from_euler(axis, degrees, degrees=True)
    motion.inputs["mocap_attitude"] = INPUT.fields["mocap_attitude"].encode(
        poses.as_quat(scalar_first=True)
    )


def test_motion_capture_with_another_axis_up_is_refused_before_flight():
    motion = Motion(hover, 3.9, "barometer mocap")
    misdefine_rigid_body(motion, "x", 90)
    motion.estimate()
    assert invalid_reason(motion.last, "position") == "motion capture disagrees with the IMU"


@pytest.mark.parametrize("degrees", [90, 180])
def test_a_rigid_body_that_faces_the_wrong_way_cannot_overturn_the_estimate(degrees):
    motion = Motion(tour, 30, "barometer mocap")
    misdefine_rigid_body(motion, "z", degrees)
    errors = motion.estimate()
    assert errors.tilt[motion.armed].max() < 15
    assert times(motion, lacking(errors, "position"))[0] < 9


def test_motion_capture_without_attitude_takes_its_heading_from_the_compass():
    motion = Motion(tour, 15, "compass mocap")
    motion.inputs["mocap_attitude"] = 0
    errors = motion.estimate()
    assert errors.valid[-1] == EVERYTHING and errors.heading[-1] < 1 and errors.position[-1] < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_after_any_rubbish_in_flight_it_realigns_on_the_ground(seed):
    motion = Motion(hover, 40)
    random = np.random.default_rng(seed)
    motion.armed &= motion.time < 15
    words = motion.inputs.view(np.int32).reshape(len(motion.time), -1)
    rows = motion.during(5, 15)
    shape = words[rows].shape
    rubbish = random.integers(-(2**31), 2**31, shape) >> random.integers(0, 32, shape)
    words[rows] = np.where(random.random(rubbish.shape) < 0.2, rubbish, words[rows])
    errors = motion.estimate()
    assert errors.valid[-1] == EVERYTHING
    assert errors.tilt[-1] < 1.5
    assert errors.position[-1] < 1


def test_an_external_state_is_used_only_if_offered_before_arming_and_allowed():
    offered = np.zeros(2, INPUT.dtype)
    offered["attitude"] = INPUT.fields["attitude"].encode([0, 1, 0, 0])

    def takes_it(inputs, source):
        estimator = Estimator({"EST_SOURCE": source})
        estimator.run(inputs, armed=True)
        return estimator.estimate.attitude[1] == 2**30

    assert takes_it(offered, source=0)
    assert not takes_it(offered, source=1)
    offered["attitude"][0] = 0
    assert not takes_it(offered, source=0)
