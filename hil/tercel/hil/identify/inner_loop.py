"""Second-order models of the closed inner loops, as formation laws assume them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares
from scipy.signal import bilinear, lfilter

from tercel.hil.identify.errors import FitError
from tercel.hil.identify.estimate import Estimate, Floats, jackknife
from tercel.hil.identify.signals import Signals

_MIN_SECONDS = 8
_MAX_SECONDS = 300
_FIT_RATE_HZ = 125  # A faster log is averaged down to about this, to keep the fit quick.
_MIN_MOTION = 0.02  # rad or m, as a standard deviation of the setpoint
_MIN_FIT = 0.7
_MAX_HALF_WIDTH = 0.3  # of a coefficient
_START_FREQUENCIES = (0.3, 0.8, 2.0, 5.0, 12.0, 30.0)  # rad/s
_START_DAMPING = 0.8
_LOG_BOUNDS = np.log([[0.05, 0.01], [200.0, 10.0]])  # the least and the most (frequency, damping)


@dataclass(frozen=True)
class InnerLoop:
    """y'' = -a1 y' - a2 y + a3 setpoint, about the mean."""

    a1: Estimate
    a2: Estimate
    a3: Estimate
    fit: float
    """The share of the response that the model explains."""


def fit_inner_loops(signals: Signals) -> dict[str, InnerLoop | None]:
    """For roll, pitch, yaw and height. None where the log does not pin the model down."""
    loops = {name: _fit_longest_stretch(signals, pair) for name, pair in signals.loops.items()}
    if not any(loops.values()):
        raise FitError(
            "Too little excitation: no inner loop is pinned down. Fly steps of roll, pitch, yaw "
            f"and height for at least {_MIN_SECONDS} s."
        )
    return loops


def _fit_longest_stretch(signals: Signals, pair: Floats) -> InnerLoop | None:
    """`pair` has the setpoint and the response as its columns."""
    longest = max((pair[stretch] for stretch in signals.stretches(pair)), key=len, default=pair[:0])
    if len(longest) <= _MIN_SECONDS * signals.rate_hz:
        return None
    decimation = max(int(signals.rate_hz // _FIT_RATE_HZ), 1)
    count = min(len(longest), round(_MAX_SECONDS * signals.rate_hz)) // decimation
    setpoint, response = longest[: count * decimation].reshape(count, decimation, 2).mean(axis=1).T
    if setpoint.std() <= _MIN_MOTION:
        return None
    return fit_second_order(setpoint, response, signals.rate_hz / decimation)


def fit_second_order(setpoint: Floats, response: Floats, rate_hz: float) -> InnerLoop | None:
    """An output-error fit: the model is driven by the setpoint alone, so noise does not bias it.

    Only the natural frequency and the damping are searched for, as their logarithms. For each pair,
    a3, the initial state and an offset follow by linear least squares.
    """
    count = len(setpoint)
    impulses = np.eye(2, count) * rate_hz**2  # Their responses span every initial state.
    inputs = np.vstack([setpoint - setpoint.mean(), impulses])

    def solve(point: Floats, kept: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """The three coefficients, and the residuals."""
        frequency, damping = np.exp(point)
        a1 = 2 * damping * frequency
        a2 = frequency**2
        outputs = lfilter(*bilinear([1], [1, a1, a2], rate_hz), inputs)
        columns = np.vstack([outputs, np.ones(count)]).T[kept]
        weights = np.linalg.lstsq(columns, response[kept])[0]
        return np.array([a1, a2, weights[0]]), response[kept] - columns @ weights

    def search(start: Floats, kept: NDArray[np.bool_]) -> Floats:
        return least_squares(lambda x: solve(x, kept)[1], start, bounds=_LOG_BOUNDS, max_nfev=30).x

    everything = np.ones(count, bool)
    starts = [np.log([frequency, _START_DAMPING]) for frequency in _START_FREQUENCIES]
    start = min(starts, key=lambda point: float(np.linalg.norm(solve(point, everything)[1])))
    best = search(start, everything)
    values, residuals = solve(best, everything)
    if residuals.std() >= (1 - _MIN_FIT) * response.std():
        return None
    a1, a2, a3 = jackknife(values, lambda kept: solve(search(best, kept), kept)[0], count)
    at_a_bound = np.isclose(best, _LOG_BOUNDS, atol=0.01).any()
    if at_a_bound or any(a.half_width > _MAX_HALF_WIDTH * a.value for a in (a1, a2, a3)):
        return None
    return InnerLoop(a1, a2, a3, float(1 - residuals.std() / response.std()))
