"""Fits effectiveness, motor lag and delay to the response of the gyro to the torque commands.

In closed loop the commands also answer disturbances, which biases plain regression. So both are
first correlated with a cause that no disturbance moves: an instrumental variable.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.optimize import least_squares

from tercel.core.errors import TercelError
from tercel.hil.identify.estimate import BLOCKS, Estimate, Floats, jackknife
from tercel.hil.identify.signals import AXES, Signals

Spectra = NDArray[np.complexfloating]

MOST_DOUBT = {"effectiveness": 0.1, "lag": 0.25}
"""Half the width of an interval, as a share of the value, past which a log is refused."""
MOST_DELAY_DOUBT = 0.003  # s
LEAST_RATE_HZ = 90
_WINDOW_SECONDS = 2.0
_LOWEST_HZ = 1.0
_LEAST_COHERENCE = 0.3
_LEAST_LINES = 6
_LEAST_FIT = 0.9
_MODEL_ERROR = 0.02  # No frequency is trusted more than this, however clean it is.
_DAMPING = 3.0  # 1/s: a loose prior, or damping could swap places with the motors' lag
_STARTS = ((0.01, 0.002), (0.04, 0.005), (0.1, 0.02))  # lag and delay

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
    """Of flight that went into it."""
    fit: float
    """The share of the measured response that the model explains, on the worst axis."""


def fit_response(signals: Signals, band_hz: float) -> Response:
    def refuse(reason: str) -> ExcitationError:
        return ExcitationError(f"Too little excitation: {reason}. {_CURE[signals.autopilot]}")

    if signals.rate_hz < LEAST_RATE_HZ:
        raise ExcitationError(
            f"The commands were logged at {signals.rate_hz:.0f} Hz, and {LEAST_RATE_HZ} are "
            "needed. Set SDLOG_PROFILE to 25 on PX4, or log fast attitude on ArduPilot."
        )
    hertz, cause, command, motion = _spectra(signals, band_hz)
    if (count := len(cause)) < BLOCKS:
        raise refuse(f"the log has under {BLOCKS + 1} s of commanded motion in the air")
    driven, moved = cause.conj() * command, cause.conj() * motion
    cause_power = np.abs(cause) ** 2
    # A chirp is at one frequency in one window, so windows count as far as the cause is in them.
    weight = cause_power / np.maximum(cause_power.sum(axis=0), 1e-300)
    power = cause_power.sum(axis=0) * (np.abs(command) ** 2).sum(axis=0)
    coherent = np.abs(driven.sum(axis=0)) ** 2 > _LEAST_COHERENCE * power
    if still := [a for a, n in zip(AXES, coherent.sum(axis=1), strict=True) if n < _LEAST_LINES]:
        raise refuse(f"{' and '.join(still)} hardly moved on command")

    s = 2j * np.pi * hertz
    everything = np.ones(count, bool)

    def solve(start: Floats, scale: Floats, kept: NDArray[np.bool_]) -> tuple[Floats, Spectra]:
        given, seen = driven[kept].sum(axis=0) * scale, moved[kept].sum(axis=0) * scale
        result = least_squares(
            lambda x: np.append((seen - _model(x, s) * given).view(float), x[5:8] / _DAMPING),
            start,
            x_scale="jac",
            max_nfev=60,
        )
        return result.x, seen - _model(result.x, s) * given

    seen = np.abs(moved.sum(axis=0))
    scale = coherent / np.maximum(seen, 1e-300)
    ratio = np.where(coherent, seen / np.maximum(np.abs(driven.sum(axis=0)), 1e-300), 0)
    starts = (np.array([*ratio.max(axis=1), *times, 0, 0, 0, 0]) for times in _STARTS)
    values, _ = min(
        (solve(start, scale, everything) for start in starts), key=lambda r: np.linalg.norm(r[1])
    )
    for _ in range(2):
        noise = (weight * np.abs(motion - _model(values, s) * command) ** 2).sum(axis=0)
        spread = np.sqrt(noise * cause_power.sum(axis=0) + (_MODEL_ERROR * seen) ** 2)
        scale = 1 / np.maximum(spread, 1e-300)
        values, misfit = solve(values, scale, everything)
    # Noise alone leaves each line a misfit of 1, which is not the model's fault.
    excess = np.maximum((np.abs(misfit) ** 2 - 1).sum(axis=1), 0)
    fit = 1 - np.sqrt(excess) / np.linalg.norm(seen * scale, axis=1)
    fitted = jackknife(values, lambda kept: solve(values, scale, kept)[0], count)[:5]
    *gains, lag, delay = (estimate.widened(_MODEL_ERROR) for estimate in fitted)
    effectiveness = dict(zip(AXES, gains, strict=True))
    vague = [
        a for a, b in effectiveness.items() if b.doubt >= MOST_DOUBT["effectiveness"] * b.value
    ]
    vague = [f"{axis}'s effectiveness" for axis in vague]
    vague += ["the lag"] * (lag.doubt >= MOST_DOUBT["lag"] * lag.value)
    vague += ["the delay"] * (delay.doubt >= MOST_DELAY_DOUBT or delay.high < -MOST_DELAY_DOUBT)
    if vague:
        raise refuse(f"the log does not pin down {', '.join(vague)}")
    if fit.min() < _LEAST_FIT:
        raise ExcitationError(
            f"The model explains only {fit.min():.0%} of the response in {AXES[fit.argmin()]}. "
            f"If the frame bends, give a --band well below its mode. {_CURE[signals.autopilot]}"
        )
    seconds = count * _WINDOW_SECONDS / 2
    return Response(effectiveness, lag, delay.not_negative(), seconds, float(fit.min()))


def _model(x: Floats, s: Spectra) -> Spectra:
    """By axis. Damping, and the kick that yaw gets from rotors that speed up, are fitted too."""
    effectiveness, (lag, delay), damping, kick = x[:3, None], x[3:5], x[5:8, None], x[8]
    lead = 1 + np.array([[0], [0], [kick]]) * s
    return effectiveness * lead * s / (s + damping) * np.exp(-delay * s) / (1 + lag * s)


def _spectra(signals: Signals, band_hz: float) -> tuple[Floats, Spectra, Spectra, Spectra]:
    """Frequencies, then cause, command and acceleration as (window, axis, frequency)."""
    length = round(_WINDOW_SECONDS * signals.rate_hz)
    hertz = np.fft.rfftfreq(length, 1 / signals.rate_hz)
    band = (hertz >= _LOWEST_HZ) & (hertz <= min(band_hz, signals.rate_hz / 5))
    # Forward, it is the mean acceleration while that row's command was held.
    acceleration = np.diff(signals.gyro, axis=0, append=np.nan) * signals.rate_hz
    table = np.hstack([signals.cause, signals.commands, acceleration])
    taper, spectra = np.hanning(length), []
    for stretch in signals.stretches(table):
        if len(rows := table[stretch]) >= length:
            for window in sliding_window_view(rows, length, axis=0)[:: length // 2]:
                if window[:3].any():
                    level = window - window.mean(axis=1, keepdims=True)
                    spectra.append(np.fft.rfft(level * taper)[:, band])
    cause, command, motion = np.reshape(spectra, (-1, 3, 3, band.sum())).swapaxes(0, 1)
    return hertz[band], cause, command, motion
