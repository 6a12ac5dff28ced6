import numpy as np
import pytest
from scipy.signal import welch

from tercel.report.charts import MAX_POINTS, extremes
from tercel.signals import error_degrees, euler_degrees, from_euler, spectrum


def test_angles_are_yaw_then_pitch_then_roll():
    # Facing east and then rolled right by a quarter turn, x points east and y down.
    quaternion = np.array([[0.5, 0.5, 0.5, 0.5]])
    assert from_euler(np.radians([[90, 0, 90]])) == pytest.approx(quaternion)
    assert euler_degrees(-3 * quaternion) == pytest.approx(np.array([[90, 0, 90]]))


def test_the_error_is_the_shortest_turn_in_the_body_frame():
    reference = from_euler(np.radians([[0, 0, 170]]))
    actual = from_euler(np.radians([[0, 0, -170], [10, 0, 170]]))
    assert error_degrees(reference, actual) == pytest.approx(np.array([[0, 0, 20], [10, 0, 0]]))


@pytest.mark.filterwarnings("error")
def test_bad_rows_give_nan_and_spare_the_rest_of_a_long_log():
    angles = np.random.default_rng(0).uniform(-1.5, 1.5, size=(20_000, 3))
    angles[:9000, 1] = np.nan
    quaternions = from_euler(angles)
    quaternions[10_000] = 0
    quaternions[19_999, 2] = np.inf
    expected = np.degrees(angles)
    expected[[*range(9000), 10_000, 19_999]] = np.nan
    np.testing.assert_allclose(euler_degrees(quaternions), expected, atol=1e-9)
    np.testing.assert_allclose(error_degrees(quaternions, quaternions), 0 * expected, atol=1e-9)
    assert euler_degrees(quaternions[:0]).shape == (0, 3)
    assert euler_degrees(from_euler(np.radians([[0, 90, 0]])))[0, 1] == pytest.approx(90)


def test_the_spectrum_in_blocks_is_that_of_the_whole():
    samples = np.random.default_rng(0).normal(size=(70_000, 3))
    frequencies, density = welch(samples, 1000, nperseg=512, axis=0)
    ours = spectrum(samples, 1000)
    assert ours[0] == pytest.approx(frequencies[1:-1])
    assert ours[1] == pytest.approx(np.sqrt(density[1:-1]))


def test_thinning_keeps_single_sample_peaks_and_gaps():
    values = np.random.default_rng(0).normal(size=1_000_003)
    marks = {5: 50, 400_000: -50, 700_000: np.nan, 700_001: 60, 700_002: -60, 1_000_001: 70}
    values[list(marks)] = list(marks.values())
    kept = extremes(values)
    assert set(marks) <= set(kept)
    assert len(kept) <= MAX_POINTS + 3
