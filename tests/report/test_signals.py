import numpy as np
import pytest
from scipy.signal import welch
from scipy.spatial.transform import Rotation

from tercel.report.charts import MOST_POINTS, extremes
from tercel.signals import error_degrees, euler_degrees, from_euler, spectrum


def test_angles_and_errors_agree_with_scipy():
    a, b = np.random.default_rng(0).normal(size=(2, 200, 4))
    first, second = (Rotation.from_quat(q, scalar_first=True) for q in (a, b))
    angles = first.as_euler("ZYX", degrees=True)[:, ::-1]
    assert euler_degrees(a) == pytest.approx(angles)
    assert error_degrees(a, b) == pytest.approx((first.inv() * second).as_rotvec(degrees=True))
    assert error_degrees(a, from_euler(np.radians(angles))) == pytest.approx(0, abs=1e-9)


def test_the_spectrum_agrees_with_scipy():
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
    assert len(kept) <= MOST_POINTS + 3
