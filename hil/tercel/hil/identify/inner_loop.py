"""Second-order models of the closed inner loops, as formation laws assume them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares
from scipy.signal import bilinear, lfilter

from tercel.hil.identify.estimate import Estimate, Floats, jackknife
from tercel.hil.identify.response import ExcitationError
from tercel.hil.identify.signals import Signals

_LEAST_SECONDS, _MOST_SECONDS = 8, 300
_ENOUGH_HZ = 125
_LEAST_MOTION = 0.02  # rad or m, as a standard deviation of the setpoint
_LEAST_FIT = 0.7
_MOST_DOUBT = 0.3
_STARTS = (0.3, 0.8, 2.0, 5.0, 12.0, 30.0)  # rad/s
_WIDEST = np.log([[0.05, 0.01], [200.0, 10.0]])  # frequency and damping


@dataclass(frozen=True)
class InnerLoop:
    """y'' = -a1 y' - a2 y + a3 setpoint, about the mean."""

    a1: Estimate
    a2: Estimate
    a3: Estimate
    fit: float


def fit_inner_loops(signals: Signals) -> dict[str, InnerLoop | None]:
    """For roll, pitch, yaw and height. None where the log does not pin the model down."""
    loops: dict[str, InnerLoop | None] = dict.fromkeys(signals.loops)
    for name, pair in signals.loops.items():
        longest = max((pair[s] for s in signals.stretches(pair)), key=len, default=pair[:0])
        if len(longest) > _LEAST_SECONDS * signals.rate_hz:
            block = max(int(signals.rate_hz // _ENOUGH_HZ), 1)
            blocks = min(len(longest), round(_MOST_SECONDS * signals.rate_hz)) // block
            goal, response = longest[: blocks * block].reshape(blocks, block, 2).mean(axis=1).T
            if goal.std() > _LEAST_MOTION:
                loops[name] = fit_second_order(goal, response, signals.rate_hz / block)
    if not any(loops.values()):
        raise ExcitationError(
            "Too little excitation: no inner loop is pinned down. Fly steps of roll, pitch, yaw "
            f"and height for at least {_LEAST_SECONDS} s."
        )
    return loops


def fit_second_order(goal: Floats, response: Floats, rate_hz: float) -> InnerLoop | None:
    """By output error: the model is flown on the setpoints alone, so noise does not bias it."""
    impulses = np.eye(2, len(goal)) * rate_hz**2
    drives = np.vstack([goal - goal.mean(), impulses])  # The impulses stand for the first state.

    def solve(x: Floats, kept: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        frequency, damping = np.exp(x)
        a1, a2 = 2 * damping * frequency, frequency**2
        flown = lfilter(*bilinear([1], [1, a1, a2], rate_hz), drives)
        columns = np.vstack([flown, np.ones(len(goal))]).T[kept]
        weights = np.linalg.lstsq(columns, response[kept])[0]
        return np.array([a1, a2, weights[0]]), response[kept] - columns @ weights

    def search(start: Floats, kept: NDArray[np.bool_]) -> Floats:
        return least_squares(lambda x: solve(x, kept)[1], start, bounds=_WIDEST, max_nfev=30).x

    everything = np.ones(len(goal), bool)
    start = min(
        (np.log([frequency, 0.8]) for frequency in _STARTS),
        key=lambda x: float(np.linalg.norm(solve(x, everything)[1])),
    )
    best = search(start, everything)
    values, misfit = solve(best, everything)
    if misfit.std() >= (1 - _LEAST_FIT) * response.std():
        return None
    a1, a2, a3 = jackknife(values, lambda kept: solve(search(best, kept), kept)[0], len(goal))
    at_a_bound = np.isclose(best, _WIDEST, atol=0.01).any()
    if at_a_bound or any(a.doubt > _MOST_DOUBT * a.value for a in (a1, a2, a3)):
        return None
    return InnerLoop(a1, a2, a3, float(1 - misfit.std() / response.std()))
