"""The fixed-wing paper's other models: a cubic polynomial, and a network of five neurons."""

import numpy as np
from numpy.polynomial.polynomial import polyvander2d
from scipy.optimize import least_squares

from tercel.reference.wing.table import Floats, Model

_NEURONS = 5
_INNER_WEIGHTS = 3 * _NEURONS
"""A network's weights are those from its three inputs, then those to its output, then a bias."""
_STARTS = 3
_SAMPLES_SEARCHED = 500
"""The starts are compared on so many samples, and only the best is trained on all of them."""


def _scaled(speeds: tuple[float, float], speed: Floats, heading: Floats) -> Floats:
    """Columns of airspeed and heading, each scaled to lie within +-1, and a column of ones."""
    slowest, fastest = speeds
    middle = (fastest + slowest) / 2
    half = (fastest - slowest) / 2
    return np.column_stack([(speed - middle) / half, heading / np.pi, np.ones(len(speed))])


def fit_polynomial(
    speeds: tuple[float, float], speed: Floats, heading: Floats, rates: Floats
) -> Model:
    """By least squares, on the ten terms whose degree is at most 3."""
    cubic = np.add.outer(range(4), range(4)).ravel() <= 3

    def terms(speed: Floats, heading: Floats) -> Floats:
        x = _scaled(speeds, speed, heading)
        return np.asarray(polyvander2d(x[:, 0], x[:, 1], [3, 3]), float)[:, cubic]

    weights = np.linalg.lstsq(terms(speed, heading), rates)[0]
    return lambda speed, heading: terms(speed, heading) @ weights


def _hidden(weights: Floats, x: Floats) -> Floats:
    return np.tanh(x @ weights[:_INNER_WEIGHTS].reshape(3, _NEURONS))


def _network(weights: Floats, x: Floats) -> Floats:
    return _hidden(weights, x) @ weights[_INNER_WEIGHTS:-1] + weights[-1]


def _jacobian(weights: Floats, x: Floats) -> Floats:
    hidden = _hidden(weights, x)
    slopes = (1 - hidden**2) * weights[_INNER_WEIGHTS:-1]
    by_inner = (x[:, :, None] * slopes[:, None]).reshape(len(x), -1)
    by_bias = np.ones((len(x), 1))
    return np.hstack([by_inner, hidden, by_bias])


def _train(weights: Floats, x: Floats, y: Floats, steps: int) -> tuple[float, Floats]:
    """The cost and the weights that Levenberg and Marquardt's method reaches from `weights`."""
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
    """One network for each rate: the best of a few random starts."""
    x = _scaled(speeds, speed, heading)
    random = np.random.default_rng(0)
    some = random.permutation(len(x))[:_SAMPLES_SEARCHED]
    deviations = np.repeat([2.0, 4.0, 2.0, 0.1, 0.1], [_NEURONS] * 4 + [1])
    networks = []
    for y in rates.T:
        starts = [random.normal(0, deviations) for _ in range(_STARTS)]
        tries = [_train(start, x[some], y[some], steps=150) for start in starts]
        _, best = min(tries, key=lambda found: found[0])
        _, weights = _train(best, x, y, steps=60)
        networks.append(weights)

    def model(speed: Floats, heading: Floats) -> Floats:
        x = _scaled(speeds, speed, heading)
        return np.column_stack([_network(weights, x) for weights in networks])

    return model
