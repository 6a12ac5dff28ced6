"""Fits effectiveness, motor lag, delay and the yaw zero, or says why the log cannot give them."""

from dataclasses import dataclass

import numpy as np

from tercel.hil.identify.diagnosis import (
    find_bending,
    find_oscillation,
    find_saturation,
    find_vibration,
)
from tercel.hil.identify.errors import FitError
from tercel.hil.identify.estimate import BLOCKS, Estimate
from tercel.hil.identify.model import Fit, fit_model
from tercel.hil.identify.signals import AXES, Signals
from tercel.hil.identify.spectra import WINDOW_SECONDS, Windows, excited_windows

# A log is refused if half of an interval is wider than these.
_MAX_EFFECTIVENESS_ERROR = 0.1  # of the value
_MAX_LAG_ERROR = 0.25  # of the value
_MAX_DELAY_ERROR = 0.003  # s
# The zero is left out beyond these. It and yaw's effectiveness get more room, because their errors
# cancel in their product, which is what sets the loop's gain where it matters.
_MAX_YAW_ERROR = 0.35  # of either value
_NEGLIGIBLE_LEAD = 0.01  # s

_MIN_RATE_HZ = 90
MIN_COHERENT_LINES = 6
_MIN_SECONDS = (BLOCKS + 1) * WINDOW_SECONDS / 2
_MIN_FIT = 0.9
_CLEAN_FIT = 0.98

_EXCITE = {
    "Tercel": "Fly again in calm air with EXCITE_ACCEL = 10 and EXCITE_TIME = 60, or with more of "
    "them if they were set.",
    "PX4": "Fly again in Stabilized, with sharp stick moves about every axis for 30 s.",
    "ArduPilot": "Fly again in SystemID mode, with a chirp about each axis in the same log.",
}


@dataclass(frozen=True)
class Response:
    """Angular acceleration = effectiveness x command x exp(-delay s) / (1 + lag s).

    In yaw, it is also multiplied by 1 + yaw_lead s.
    """

    effectiveness: dict[str, Estimate | None]
    """By axis, in rad/s^2 per unit of the autopilot's command. Only yaw's can be None."""
    lag_s: Estimate
    delay_s: Estimate
    yaw_lead_s: Estimate | None
    """None if the log does not pin it down."""
    seconds: float
    """How much of the flight was used."""
    fit: float
    """The share of the measured response that the model explains, on the worst axis."""
    notes: tuple[str, ...] = ()
    """What was left out and why, and any loop that rings."""


def fit_response(signals: Signals, band_hz: float) -> Response:
    """Raises FitError, with the cause and its cure, if the log does not pin the model down."""
    _require_enough_log(signals)
    windows = excited_windows(signals, band_hz)
    count = len(windows.instrument)
    if count < BLOCKS:
        # An oscillation may have set off the alarm that ended the excitation.
        reason = f"the log has under {_MIN_SECONDS:g} s of commanded motion in the air"
        raise find_oscillation(signals) or _too_little_excitation(signals, reason)
    lines = windows.coherent().sum(axis=1)
    if still := [axis for axis, n in zip(AXES, lines, strict=True) if n < MIN_COHERENT_LINES]:
        reason = f"{' and '.join(still)} hardly moved on command"
        raise _trouble_in_flight(signals) or _too_little_excitation(signals, reason)

    fit = fit_model(windows)
    if _uncertain(fit) or fit.explained.min() < _MIN_FIT:
        raise _why_it_failed(signals, windows, fit)
    if fit.explained.min() < _CLEAN_FIT and (bending := find_bending(windows.hertz, fit)):
        raise bending  # It biases the values by more than their intervals show.
    effectiveness: dict[str, Estimate | None] = dict(zip(AXES, fit.effectiveness, strict=True))
    lead = pinned_yaw_lead(fit)
    notes = []
    if lead is None:
        if not _within(fit.effectiveness[2], _MAX_EFFECTIVENESS_ERROR):
            effectiveness["yaw"] = None
        missing = "the yaw zero" if effectiveness["yaw"] else "the yaw zero or yaw's effectiveness"
        cure = _trouble_in_flight(signals) or f"Yaw needs more motion. {_EXCITE[signals.autopilot]}"
        notes.append(f"The log pins down roll and pitch, but not {missing}. {cure}")
    elif ringing := find_oscillation(signals):
        notes.append(str(ringing))
    return Response(
        effectiveness=effectiveness,
        lag_s=fit.lag,
        delay_s=fit.delay.not_negative(),
        yaw_lead_s=lead,
        seconds=count * WINDOW_SECONDS / 2,
        fit=float(fit.explained.min()),
        notes=tuple(notes),
    )


def pinned_yaw_lead(fit: Fit) -> Estimate | None:
    lead = fit.yaw_lead
    negligible = lead.half_width < _NEGLIGIBLE_LEAD and lead.high > -_NEGLIGIBLE_LEAD
    narrow = negligible or _within(lead, _MAX_YAW_ERROR)
    if narrow and _within(fit.effectiveness[2], _MAX_YAW_ERROR):
        return lead.not_negative()
    return None


def _require_enough_log(signals: Signals) -> None:
    if signals.rate_hz < _MIN_RATE_HZ:
        raise FitError(
            f"The log is too slow: the commands were logged at {signals.rate_hz:.0f} Hz, and "
            f"{_MIN_RATE_HZ} are needed. Set SDLOG_PROFILE to 25 on PX4, or log fast attitude on "
            "ArduPilot.",
            "slow",
        )
    stretches = signals.stretches(signals.commands, signals.gyro)
    lengths = np.array([stretch.stop - stretch.start for stretch in stretches]) / signals.rate_hz
    seconds = lengths[lengths >= WINDOW_SECONDS].sum()
    if seconds < _MIN_SECONDS:
        too_short = FitError(
            f"The log is too short: it has {seconds:.1f} s in the air between any gaps, and "
            f"{_MIN_SECONDS:g} are needed. Log a flight of 30 s or more, with no dropouts.",
            "short",
        )
        raise find_oscillation(signals) or _cut_short(signals) or too_short


def _cut_short(signals: Signals) -> FitError | None:
    """More excitation would not mend a flight that ended early, and may have ended it."""
    if not signals.cut_short:
        return None
    return find_saturation(signals) or FitError(
        f"The manoeuvre is too short: {signals.cut_short}. Mend the cause, which `tercel log plot` "
        "shows, or fly with a lower EXCITE_ACCEL or with the cascade law.",
        "short",
    )


def _trouble_in_flight(signals: Signals) -> FitError | None:
    """Each of these can bring on the ones after it, so the first that is found is the cause."""
    return find_oscillation(signals) or find_vibration(signals) or find_saturation(signals)


def _too_little_excitation(signals: Signals, reason: str) -> FitError:
    message = f"Too little excitation: {reason}. {_EXCITE[signals.autopilot]}"
    return _cut_short(signals) or FitError(message)


def _why_it_failed(signals: Signals, windows: Windows, fit: Fit) -> FitError:
    if trouble := _trouble_in_flight(signals) or find_bending(windows.hertz, fit):
        return trouble
    worst = fit.explained.argmin()
    backward = [axis for axis, k in zip(AXES, fit.effectiveness, strict=True) if k.high < 0]
    uncertain = _uncertain(fit)
    if backward:
        evidence = f"{' and '.join(backward)} moved against the command"
    elif fit.delay.high < -_MAX_DELAY_ERROR:
        evidence = f"the gyro moved {-1000 * fit.delay.value:.0f} ms before the command"
    elif fit.explained[worst] < _MIN_FIT:
        evidence = (
            f"it explains only {max(fit.explained[worst], 0):.0%} of {AXES[worst]}'s response"
        )
    else:
        return _too_little_excitation(signals, f"the log does not pin down {', '.join(uncertain)}")
    return FitError(
        f"The model does not fit: {evidence}. Check that the vehicle flew free, with no tether or "
        "swinging load, and that the gyro's axes and times are right. If the logged gyro is "
        "filtered, give a --band below the filter.",
        "model",
    )


def _within(estimate: Estimate, share: float) -> bool:
    return estimate.half_width < share * estimate.value


def _uncertain(fit: Fit) -> list[str]:
    """The names of the values that no result can do without, and that are too uncertain."""
    names = [
        f"{axis}'s effectiveness"
        for axis, estimate in zip(AXES[:2], fit.effectiveness, strict=False)
        if not _within(estimate, _MAX_EFFECTIVENESS_ERROR)
    ]
    if not _within(fit.lag, _MAX_LAG_ERROR):
        names.append("the lag")
    if fit.delay.half_width >= _MAX_DELAY_ERROR or fit.delay.high < -_MAX_DELAY_ERROR:
        names.append("the delay")
    return names
