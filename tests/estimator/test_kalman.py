"""The integer covariance against the textbook's equations in float64."""

import numpy as np
import pytest

from tercel.core.native import ffi, lib

COUNT = lib.TC_ERROR_COUNT
UNIT = 2.0**lib.TC_Q_KALMAN


class Pair:
    """The firmware's filter and a float64 one, which take each step together."""

    def __init__(self, deviations):
        self.fixed = ffi.new("tc_kalman *")
        lib.tc_kalman_start(self.fixed, [round(x * UNIT) for x in deviations])
        self.covariance = self.fixed_covariance
        self.error = np.zeros(COUNT)

    @property
    def fixed_covariance(self):
        scale = 2.0 ** np.array(list(self.fixed.exponent)) / UNIT
        return np.array([list(row) for row in self.fixed.mantissa]) * np.outer(scale, scale)

    def _row(self, errors, weights, deviation):
        """One row as the C takes it, then in full, and its noise, all rounded alike."""
        weights = np.rint(np.multiply(weights, UNIT))
        noise = round(deviation * UNIT) ** 2
        row = np.zeros(COUNT)
        np.add.at(row, errors, weights / UNIT)
        sparse = ffi.new(
            "tc_kalman_row *", (list(map(int, errors)), list(map(int, weights)), noise)
        )
        return sparse, row, noise / UNIT**2

    def predict(self, errors, weights, deviation):
        sparse, row, noise = self._row(errors, weights, deviation)
        lib.tc_kalman_predict_row(self.fixed, int(errors[0]), sparse)
        transition = np.eye(COUNT)
        transition[errors[0]] = row
        self.covariance = transition @ self.covariance @ transition.T
        self.covariance[errors[0], errors[0]] += noise

    def measure(self, errors, weights, deviation, normalised_innovation, frozen=0):
        sparse, row, noise = self._row(errors, weights, deviation)
        variance = row @ self.covariance @ row + noise
        residual = round((row @ self.error + normalised_innovation * variance**0.5) * UNIT)
        lib.tc_kalman_update_errors(self.fixed, sparse, residual, frozen)
        lib.tc_kalman_update_covariance(self.fixed, frozen)
        gain = self.covariance @ row / variance
        gain[:frozen] = 0
        self.error += gain * (residual / UNIT - row @ self.error)
        joseph = np.eye(COUNT) - np.outer(gain, row)
        self.covariance = joseph @ self.covariance @ joseph.T + noise * np.outer(gain, gain)

    @property
    def deviations(self):
        return np.sqrt(np.diag(self.covariance))


@pytest.mark.parametrize("seed", range(4))
def test_it_follows_float64_across_five_decades_of_deviation(seed):
    random = np.random.default_rng(seed)
    pair = Pair(np.geomspace(2e-5, 2, COUNT))
    for step in range(30 * COUNT):
        errors = [step % COUNT, *random.choice(COUNT, 3)]
        size = pair.deviations[errors]
        weights = np.clip(0.1 * size[0] / size * random.normal(size=4), -20, 20)
        pair.predict(errors, [1, *weights[1:]], 0.1 * size[0])
        noise = pair.deviations[errors[0]] * random.uniform(1, 8)
        frozen = random.choice([0, 3, 8])
        pair.measure(errors[:2], [1, weights[1]], noise, random.normal(), int(frozen))

    scale = pair.deviations
    assert abs((pair.fixed_covariance - pair.covariance) / np.outer(scale, scale)).max() < 2e-3
    assert abs((np.array(list(pair.fixed.error)) / UNIT - pair.error) / scale).max() < 0.05


def test_exact_measurements_of_a_vague_state_leave_it_positive_definite():
    pair = Pair(np.full(COUNT, 20.0))
    for _ in range(100):
        for error in range(3):
            pair.predict([error, error + 1, error, error], [1, 0.02, 0, 0], 0)
        pair.predict([3, 3, 3, 3], [1, 0, 0, 0], 1e-3)
        pair.measure([0, 0], [1, 0], 1e-3, 0)
        deviations = np.sqrt(np.diag(pair.fixed_covariance))
        assert (
            np.linalg.eigvalsh(pair.fixed_covariance / np.outer(deviations, deviations)).min() > 0
        )
    assert deviations[:4] == pytest.approx(pair.deviations[:4], rel=0.05)
