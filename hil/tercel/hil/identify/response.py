"""Fits effectiveness, motor lag and delay to the response of the gyro to the torque commands.

In closed loop the commands also answer disturbances, which biases plain regression. So both are
first correlated with an instrumental variable: a signal that moves the vehicle, and that no
disturbance moves.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.optimize import least_squares

from tercel.core.errors import TercelError
from tercel.hil.identify.estimate import BLOCKS, Estimate, Floats, jackknife
from tercel.hil.identify.signals import AXES, Signals

Spectra = NDArray[np.complexfloating]

# A log is refused if half of an interval is wider than these.
_MAX_EFFECTIVENESS_ERROR = 0.1  # of the value
_MAX_LAG_ERROR = 0.25  # of the value
_MAX_DELAY_ERROR = 0.003  # s

_MIN_RATE_HZ = 90
_WINDOW_SECONDS = 2.0  # Windows overlap by half.
_LOWEST_HZ = 1.0
_MIN_COHERENCE = 0.3
_MIN_COHERENT_LINES = 6
_MIN_FIT = 0.9
_MODEL_ERROR = 0.02  # No frequency is trusted more than this, however clean it is.
_DAMPING_PRIOR = 3.0  # 1/s; without a loose prior, damping could swap places with the motors' lag
_STARTS = ((0.01, 0.002), (0.04, 0.005), (0.1, 0.02))  # lag and delay, in s
_TINY = 1e-300  # keeps a silent frequency from dividing by zero

# Where each unknown is in the vector that is fitted.
_EFFECTIVENESS = slice(0, 3)
_LAG = 3
_DELAY = 4
_DAMPING = slice(5, 8)
_YAW_LEAD = 8

_CURE = {
    "Tercel": "Fly again with EXCITE_ACCEL = 10, or more if it was set, in calm air.",
    "PX4": "Fly again in Stabilized, with sharp stick moves about every axis for 30 s.",
    "ArduPilot": "Fly again in SystemID mode, with a chirp about each axis in the same log.",
}


class ExcitationError(TercelError):
    """The log does not pin the model down."""


@dataclass(frozen=True)
class Response:
    """Angular acceleration = effectiveness x command x exp(-delay s) / (1 + lag s)."""

    effectiveness: dict[str, Estimate]
    """By axis, in rad/s^2 per unit of the autopilot's command."""
    lag_s: Estimate
    delay_s: Estimate
    seconds: float
    """How much of the flight was used."""
    fit: float
    """The share of the measured response that the model explains, on the worst axis."""


class _Windows(NamedTuple):
    """Spectra of overlapping windows, each shaped (window, axis, frequency)."""

    hertz: Floats
    instrument: Spectra
    command: Spectra
    acceleration: Spectra


def fit_response(signals: Signals, band_hz: float) -> Response:
    """Raises ExcitationError, with what to fly instead, if the log does not pin the model down."""
    cure = _CURE[signals.autopilot]

    def refuse(reason: str) -> ExcitationError:
        return ExcitationError(f"Too little excitation: {reason}. {cure}")

    if signals.rate_hz < _MIN_RATE_HZ:
        raise ExcitationError(
            f"The commands were logged at {signals.rate_hz:.0f} Hz, and {_MIN_RATE_HZ} are "
            "needed. Set SDLOG_PROFILE to 25 on PX4, or log fast attitude on ArduPilot."
        )
    windows = _windows(signals, band_hz)
    count = len(windows.instrument)
    if count < BLOCKS:
        raise refuse(f"the log has under {BLOCKS + 1} s of commanded motion in the air")
    coherent = _coherent_lines(windows)
    lines = coherent.sum(axis=1)
    still = [axis for axis, n in zip(AXES, lines, strict=True) if n < _MIN_COHERENT_LINES]
    if still:
        raise refuse(f"{' and '.join(still)} hardly moved on command")

    fitted, fit = _fit(windows, coherent)
    estimates = [estimate.widened(_MODEL_ERROR) for estimate in fitted]
    effectiveness = dict(zip(AXES, estimates[_EFFECTIVENESS], strict=True))
    lag = estimates[_LAG]
    delay = estimates[_DELAY]
    if uncertain := _uncertain(effectiveness, lag, delay):
        raise refuse(f"the log does not pin down {', '.join(uncertain)}")
    if fit.min() < _MIN_FIT:
        raise ExcitationError(
            f"The model explains only {fit.min():.0%} of the response in {AXES[fit.argmin()]}. "
            f"If the frame bends, give a --band well below its mode. {cure}"
        )
    seconds = count * _WINDOW_SECONDS / 2
    return Response(effectiveness, lag, delay.not_negative(), seconds, float(fit.min()))


def _coherent_lines(windows: _Windows) -> NDArray[np.bool_]:
    """By axis and frequency, whether the instrument explains enough of the command."""
    _, instrument, command, _ = windows
    cross_power = np.abs((instrument.conj() * command).sum(axis=0)) ** 2
    power = (np.abs(instrument) ** 2).sum(axis=0) * (np.abs(command) ** 2).sum(axis=0)
    return cross_power > _MIN_COHERENCE * power


def _fit(windows: _Windows, coherent: NDArray[np.bool_]) -> tuple[list[Estimate], Floats]:
    """Weighted least squares on the cross-spectra with the instrument.

    Returns the unknowns, and for each axis the share of its response that they explain.
    """
    hertz, instrument, command, acceleration = windows
    s = 2j * np.pi * hertz
    cross_command = instrument.conj() * command
    cross_acceleration = instrument.conj() * acceleration
    everything = np.ones(len(instrument), bool)

    def solve(start: Floats, weights: Floats, kept: NDArray[np.bool_]) -> tuple[Floats, Spectra]:
        """The unknowns that fit the kept windows, and the weighted residuals."""
        given = cross_command[kept].sum(axis=0) * weights
        measured = cross_acceleration[kept].sum(axis=0) * weights

        def residuals(unknowns: Floats) -> Spectra:
            return measured - _model(unknowns, s) * given

        def with_prior(unknowns: Floats) -> Floats:
            return np.append(residuals(unknowns).view(float), unknowns[_DAMPING] / _DAMPING_PRIOR)

        best = least_squares(with_prior, start, x_scale="jac", max_nfev=60).x
        return best, residuals(best)

    # The noise is not known yet, so the first fit weighs relative errors equally.
    magnitude = np.abs(cross_acceleration.sum(axis=0))
    weights = coherent / np.maximum(magnitude, _TINY)
    gain = magnitude / np.maximum(np.abs(cross_command.sum(axis=0)), _TINY)
    peak_gain = np.where(coherent, gain, 0).max(axis=1)
    starts = [np.array([*peak_gain, lag, delay, 0, 0, 0, 0]) for lag, delay in _STARTS]
    fits = [solve(start, weights, everything) for start in starts]
    values, _ = min(fits, key=lambda fit: float(np.linalg.norm(fit[1])))

    # Then each frequency is weighted by the noise that the last fit left there. A chirp is at one
    # frequency in one window, so a window counts by its share of the instrument's power.
    power = np.abs(instrument) ** 2
    window_shares = power / np.maximum(power.sum(axis=0), _TINY)
    for _ in range(2):
        unexplained = np.abs(acceleration - _model(values, s) * command) ** 2
        noise = (window_shares * unexplained).sum(axis=0)
        deviation = np.sqrt(noise * power.sum(axis=0) + (_MODEL_ERROR * magnitude) ** 2)
        weights = 1 / np.maximum(deviation, _TINY)
        values, residuals = solve(values, weights, everything)

    # Noise alone leaves each line a weighted residual of 1, which is not the model's fault.
    excess = np.maximum((np.abs(residuals) ** 2 - 1).sum(axis=1), 0)
    explained = 1 - np.sqrt(excess) / np.linalg.norm(magnitude * weights, axis=1)
    estimates = jackknife(values, lambda kept: solve(values, weights, kept)[0], len(instrument))
    return estimates, explained


def _uncertain(effectiveness: dict[str, Estimate], lag: Estimate, delay: Estimate) -> list[str]:
    """The names of the values whose intervals are too wide to use."""
    names = [
        f"{axis}'s effectiveness"
        for axis, estimate in effectiveness.items()
        if estimate.half_width >= _MAX_EFFECTIVENESS_ERROR * estimate.value
    ]
    if lag.half_width >= _MAX_LAG_ERROR * lag.value:
        names.append("the lag")
    if delay.half_width >= _MAX_DELAY_ERROR or delay.high < -_MAX_DELAY_ERROR:
        names.append("the delay")
    return names


def _model(unknowns: Floats, s: Spectra) -> Spectra:
    """The frequency response from command to angular acceleration, by axis.

    Two effects are fitted only so that they do not bias the rest: aerodynamic damping, and the lead
    that yaw gets from the reaction to rotors that speed up.
    """
    effectiveness = unknowns[_EFFECTIVENESS, None]
    damping = unknowns[_DAMPING, None]
    lead = 1 + np.array([[0], [0], [unknowns[_YAW_LEAD]]]) * s
    delay = np.exp(-unknowns[_DELAY] * s)
    return effectiveness * lead * s / (s + damping) * delay / (1 + unknowns[_LAG] * s)


def _windows(signals: Signals, band_hz: float) -> _Windows:
    """Those in the air in which the instrument moves."""
    length = round(_WINDOW_SECONDS * signals.rate_hz)
    hertz = np.fft.rfftfreq(length, 1 / signals.rate_hz)
    band = (hertz >= _LOWEST_HZ) & (hertz <= min(band_hz, signals.rate_hz / 5))
    # A forward difference is the mean acceleration while that row's command was held.
    acceleration = np.diff(signals.gyro, axis=0, append=np.nan) * signals.rate_hz
    table = np.hstack([signals.instrument, signals.commands, acceleration])
    taper = np.hanning(length)
    spectra = []
    for stretch in signals.stretches(table):
        rows = table[stretch]
        if len(rows) < length:
            continue
        for window in sliding_window_view(rows, length, axis=0)[:: length // 2]:
            if window[: len(AXES)].any():
                centred = window - window.mean(axis=1, keepdims=True)
                spectra.append(np.fft.rfft(centred * taper)[:, band])
    by_signal = np.reshape(spectra, (-1, 3, len(AXES), band.sum())).swapaxes(0, 1)
    return _Windows(hertz[band], *by_signal)
