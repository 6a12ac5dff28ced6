"""The fixed-wing paper's other models: a cubic polynomial, and a network of five neurons."""

import numpy as np
from numpy.polynomial.polynomial import polyvander2d
from scipy.optimize import least_squares

from tercel.reference.wing.table import Floats, Model

_NEURONS = 5
_STARTS = 3
_SAMPLES_SEARCHED = 500


def _scaled(speeds: tuple[float, float], speed: Floats, heading: Floats) -> Floats:
    """Both within 1, and a constant."""
    middle, half = (speeds[1] + speeds[0]) / 2, (speeds[1] - speeds[0]) / 2
    return np.column_stack([(speed - middle) / half, heading / np.pi, np.ones(len(speed))])


def fit_polynomial(
    speeds: tuple[float, float], speed: Floats, heading: Floats, rates: Floats
) -> Model:
    cubic = np.add.outer(range(4), range(4)).ravel() <= 3

    def terms(speed: Floats, heading: Floats) -> Floats:
        x = _scaled(speeds, speed, heading)
        return np.asarray(polyvander2d(x[:, 0], x[:, 1], [3, 3]), float)[:, cubic]

    weights = np.linalg.lstsq(terms(speed, heading), rates)[0]
    return lambda speed, heading: terms(speed, heading) @ weights


def _network(weights: Floats, x: Floats) -> Floats:
    inner, outer = weights[: 3 * _NEURONS].reshape(3, _NEURONS), weights[3 * _NEURONS :]
    return np.tanh(x @ inner) @ outer[:-1] + outer[-1]


def _jacobian(weights: Floats, x: Floats) -> Floats:
    hidden = np.tanh(x @ weights[: 3 * _NEURONS].reshape(3, _NEURONS))
    slopes = (1 - hidden**2) * weights[3 * _NEURONS : -1]
    return np.hstack([(x[:, :, None] * slopes[:, None]).reshape(len(x), -1), hidden, x[:, 2:]])


def _train(weights: Floats, x: Floats, y: Floats, steps: int) -> tuple[float, Floats]:
    found = least_squares(
        lambda w: _network(w, x) - y,
        weights,
        lambda w: _jacobian(w, x),
        method="lm",
        max_nfev=steps,
    )
    return found.cost, found.x


def fit_network(
    speeds: tuple[float, float], speed: Floats, heading: Floats, rates: Floats
) -> Model:
    """One network for each rate, by Levenberg and Marquardt: the best of a few starts."""
    x, random = _scaled(speeds, speed, heading), np.random.default_rng(0)
    some = random.permutation(len(x))[:_SAMPLES_SEARCHED]
    networks = []
    for y in rates.T:
        sizes = np.repeat([2.0, 4.0, 2.0, 0.1, 0.1], [_NEURONS] * 4 + [1])
        tries = [_train(random.normal(0, sizes), x[some], y[some], 150) for _ in range(_STARTS)]
        networks.append(_train(min(tries, key=lambda found: found[0])[1], x, y, 60)[1])
    return lambda speed, heading: np.column_stack(
        [_network(weights, _scaled(speeds, speed, heading)) for weights in networks]
    )
