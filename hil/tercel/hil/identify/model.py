"""The response of the gyro to the torque commands, and its fit to a flight's spectra.

In closed loop the commands also answer disturbances, which biases plain regression. So both are
first correlated with an instrumental variable: a signal that moves the vehicle, and that no
disturbance moves.
"""

from math import pi
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from tercel.hil.identify.estimate import Estimate, Floats, jackknife
from tercel.hil.identify.spectra import Spectra, Windows

_MODEL_ERROR = 0.02  # No frequency is trusted more than this, however clean it is.
# Without a prior, aerodynamic damping could swap places with the motors' lag and with the yaw zero.
# Rotors that drag with 0.3 to 0.5 1/s of the vehicle's speed damp its yaw by 1 to 2 1/s.
# Roll and pitch are taken to be alike.
_USUAL_DAMPING = np.array([1.0, 1.0, 1.5])  # 1/s
_DAMPING_DEVIATION = np.array([1.0, 1.0, 0.75])
# A long lead lies below most of the excitation, and comes out short: by a tenth on the X500. So it
# and yaw's effectiveness are each in doubt by this share for every second of lead.
_SLOW_YAW_ERROR = 0.5
_FLEX_HZ = 60.0  # Flex is in units of what a soft mount at this frequency gives, as is its prior.
_STARTS = ((0.01, 0.002), (0.04, 0.005), (0.1, 0.02))  # lag and delay, in s
_TINY = 1e-300  # keeps a silent frequency from dividing by zero
_STEP = 1e-3  # 1/s, of the model's numerical derivative

# Where each unknown is in the vector that is fitted.
_EFFECTIVENESS = slice(0, 3)
_YAW = 2
_LAG = 3
_DELAY = 4
_SPIN_UP = 5  # Yaw's effectiveness times its lead, which the data gives better than either.
_DAMPING = slice(6, 9)
_FLEX = slice(9, 12)


class Fit(NamedTuple):
    """The unknowns, however wide their intervals are, and how well they fit each axis."""

    effectiveness: list[Estimate]
    lag: Estimate
    delay: Estimate
    yaw_lead: Estimate
    explained: Floats
    """The share of the response that the model explains, where noise does not hide it."""
    residuals: Spectra
    """By axis and frequency, over their standard deviations."""
    modelled: Spectra
    """The model's cross-spectrum of instrument and acceleration, on the same scale."""


def fit_model(windows: Windows, axes: tuple[bool, bool, bool] = (True, True, True)) -> Fit:
    """Weighted least squares on the cross-spectra with the instrument, of the chosen axes."""
    hertz, instrument, command, at_edges, rate, acceleration = windows
    s = 2j * pi * hertz
    crossed = instrument.conj() * np.array([command, at_edges, rate, acceleration])
    everything = np.ones(len(instrument), bool)
    chosen = np.array(axes)[:, None]

    def solve(
        start: Floats, weights: Floats, kept: NDArray[np.bool_], usual: Floats = _USUAL_DAMPING
    ) -> tuple[Floats, Spectra]:
        """The unknowns that fit the kept windows, and the weighted residuals."""
        *given, measured = crossed[:, kept].sum(axis=1) * weights

        def residuals(unknowns: Floats) -> Spectra:
            return measured - _predict(unknowns, s, *given)

        def with_priors(unknowns: Floats) -> Floats:
            misfit = residuals(unknowns).view(float).ravel()
            damping = (unknowns[_DAMPING] - usual) / _DAMPING_DEVIATION
            return np.concatenate([misfit, damping, unknowns[_FLEX]])

        best = least_squares(with_priors, start, x_scale="jac", ftol=1e-5, max_nfev=60).x
        return best, residuals(best)

    # The noise is not known yet, so the first fit weighs relative errors equally.
    coherent = windows.coherent() & chosen
    magnitude = np.abs(windows.cross(acceleration))
    weights = coherent / np.maximum(10 * _MODEL_ERROR * magnitude, _TINY)
    gain = magnitude / np.maximum(np.abs(windows.cross(command)), _TINY)
    lowest_gain = gain[range(len(gain)), coherent.argmax(axis=1)]
    starts = [np.array([*lowest_gain, lag, delay, *np.zeros(7)]) for lag, delay in _STARTS]
    fits = [solve(start, weights, everything) for start in starts]
    values, _ = min(fits, key=lambda fit: float(np.linalg.norm(fit[1])))

    # Then each frequency is weighted by the noise that the last fit left there. A chirp is at one
    # frequency in one window, so a window counts by its share of the instrument's power.
    power = np.abs(instrument) ** 2
    window_shares = power / np.maximum(power.sum(axis=0), _TINY)
    for _ in range(2):
        unexplained = np.abs(acceleration - _predict(values, s, command, at_edges, rate)) ** 2
        noise = (window_shares * unexplained).sum(axis=0)
        deviation = np.sqrt(noise * power.sum(axis=0) + (_MODEL_ERROR * magnitude) ** 2)
        weights = chosen / np.maximum(deviation, _TINY)
        values, residuals = solve(values, weights, everything)

    measured = windows.cross(acceleration) * weights
    explained = _explained(measured, residuals, coherent)
    estimates = jackknife(
        _reported(values), lambda kept: _reported(solve(values, weights, kept)[0]), len(instrument)
    )
    # The jackknife cannot see that the prior may be wrong too.
    shifted, _ = solve(values, weights, everything, _USUAL_DAMPING + _DAMPING_DEVIATION)
    deviations = np.hypot(_reported(shifted) - _reported(values), _MODEL_ERROR * _reported(values))
    slow_error = _SLOW_YAW_ERROR * _reported(values)[_SPIN_UP] * _reported(values)
    for unknown in _YAW, _SPIN_UP:
        deviations[unknown] = np.hypot(deviations[unknown], slow_error[unknown])
    *effectiveness, lag, delay, lead = map(Estimate.widened, estimates, deviations.tolist())
    return Fit(effectiveness, lag, delay, lead, explained, residuals, measured - residuals)


def _explained(measured: Spectra, residuals: Spectra, lines: NDArray[np.bool_]) -> Floats:
    """By axis, over these lines. Both spectra are in standard deviations of the noise."""
    # Noise alone leaves each line a squared residual of about 1, which is not the model's fault.
    # Their sum is allowed three of its standard deviations more.
    count = lines.sum(axis=1)
    by_chance = count + 3 * np.sqrt(2 * count)
    excess = np.maximum((np.abs(residuals * lines) ** 2).sum(axis=1) - by_chance, 0)
    return 1 - np.sqrt(excess) / np.maximum(np.linalg.norm(measured * lines, axis=1), _TINY)


def _reported(unknowns: Floats) -> Floats:
    return np.append(unknowns[:_SPIN_UP], unknowns[_SPIN_UP] / unknowns[_YAW])


def _predict(
    unknowns: Floats, s: Spectra, command: Spectra, at_edges: Spectra, rate: Spectra
) -> Spectra:
    """The acceleration's spectrum in a tapered window.

    The answer to a command comes later than the command, when the taper has changed. The second
    term allows for that. Without it, yaw's effectiveness would be biased.
    """
    response = _response(unknowns, s)
    slope = (_response(unknowns, s + _STEP) - response) / _STEP
    return response * command - slope * at_edges - unknowns[_DAMPING, None] * rate


def _response(unknowns: Floats, s: Spectra) -> Spectra:
    """From command to angular acceleration, by axis, without damping.

    Flex is how the modes of the frame and the mount, above the band, change the gain within it.
    Like aerodynamic damping, it is fitted only so that it does not bias the rest.
    """
    torque = unknowns[_EFFECTIVENESS, None] + np.array([[0], [0], [unknowns[_SPIN_UP]]]) * s
    flex = 1 - unknowns[_FLEX, None] * (s / (2 * pi * _FLEX_HZ)) ** 2
    return torque * flex * (np.exp(-unknowns[_DELAY] * s) / (1 + unknowns[_LAG] * s))
