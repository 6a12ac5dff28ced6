"""Quaternions, vectors and filters against scipy."""

import numpy as np
import pytest
from scipy import signal
from scipy.spatial.transform import Rotation

from tercel.core.fixed import to_fixed
from tercel.core.native import ffi, lib

ROTATIONS = Rotation.concatenate(
    [Rotation.random(200, rng=1), Rotation.from_rotvec(np.pi * np.eye(3)), Rotation.identity()]
)


def fixed(values, q=30):
    return ffi.new("int32_t[]", to_fixed(values, q).tolist())


def quaternion(rotation):
    return fixed(rotation.as_quat(scalar_first=True))


def gap(result, rotation):
    return (Rotation.from_quat(list(result), scalar_first=True).inv() * rotation).magnitude()


def test_the_turn_between_two_attitudes_is_the_short_one():
    result = ffi.new("int32_t[4]")
    for start, end in zip(ROTATIONS, ROTATIONS[::-1], strict=True):
        lib.tc_quaternion_between(result, quaternion(start), quaternion(end))
        assert result[0] >= 0
        assert gap(result, start.inv() * end) < 1e-8


def test_matrices_and_euler_angles():
    matrix, angles, back = ffi.new("tc_rotation *"), ffi.new("int32_t[3]"), ffi.new("int32_t[4]")
    for rotation in ROTATIONS:
        lib.tc_rotation_from_quaternion(matrix, quaternion(rotation))
        rows = np.array([list(row) for row in matrix.rows]) / 2**30
        np.testing.assert_allclose(rows, rotation.as_matrix(), atol=1e-8)
        lib.tc_euler_from_rotation(angles, matrix)
        assert (
            Rotation.from_euler("xyz", np.array(list(angles)) / 2**29).inv() * rotation
        ).magnitude() < 1e-6
        lib.tc_quaternion_from_euler(back, angles)
        assert gap(back, rotation) < 1e-6


def test_many_small_turns_add_up_and_keep_unit_length():
    q, step = fixed([1, 0, 0, 0]), fixed([0.003, -0.002, 0.001])
    for _ in range(20_000):
        lib.tc_quaternion_turn(q, step)
    assert gap(q, Rotation.from_rotvec(np.array(list(step)) / 2**30 * 20_000)) < 2e-5
    assert np.linalg.norm(list(q)) / 2**30 == pytest.approx(1, abs=1e-8)


@pytest.mark.parametrize(
    ("length", "accepted"), [(0, False), (0.9, False), (0.96, True), (1.04, True), (3.9, False)]
)
def test_only_a_near_unit_quaternion_is_accepted(length, accepted):
    result = fixed([1, 0, 0, 0])
    assert lib.tc_quaternion_accept(result, fixed([length / 2] * 4)) == accepted
    expected = [0.5] * 4 if accepted else [1, 0, 0, 0]
    np.testing.assert_allclose(np.array(list(result)) / 2**30, expected, atol=1e-8)


@pytest.mark.parametrize(
    "vector", [(1, 2, -2), (3000, 0, 4000), (-(2**30), 2**30, 2**29), (-(2**31), 0, 5)]
)
def test_direction_is_exact_at_any_length(vector):
    direction = ffi.new("int32_t[3]")
    length = np.linalg.norm(vector)
    assert lib.tc_direction(direction, vector) == pytest.approx(length, rel=1e-8)
    np.testing.assert_allclose(np.array(list(direction)) / 2**30, vector / length, atol=1e-8)


@pytest.mark.parametrize("frequency", [0.01, 0.074, 0.4])
def test_biquads_match_scipy(frequency):
    def real(value):
        return lib.tc_real_from_wide(round(value * 2**40), 40)

    noise = np.random.default_rng(2).normal(size=500)
    for design, (b, a) in [
        (lib.tc_biquad_low_pass(real(frequency)), signal.butter(2, frequency, fs=1)),
        (
            lib.tc_biquad_notch(real(frequency), real(frequency / 2)),
            signal.iirnotch(frequency, 2, fs=1),
        ),
    ]:
        memory, saturations = ffi.new("int32_t[4]"), ffi.new("tc_saturations *")
        output = [lib.tc_biquad_step([design], memory, x, saturations) for x in fixed(noise, 25)]
        np.testing.assert_allclose(np.array(output) / 2**25, signal.lfilter(b, a, noise), atol=1e-5)
