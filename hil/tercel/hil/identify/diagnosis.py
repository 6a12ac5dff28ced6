"""Looks in a log for what spoils a fit. Each finder returns its evidence and cure, or None."""

import numpy as np
from numpy.typing import NDArray

from tercel.hil.identify.errors import FitError
from tercel.hil.identify.estimate import Floats
from tercel.hil.identify.model import Fit
from tercel.hil.identify.signals import AXES, Signals
from tercel.hil.identify.spectra import VIBRATION_HZ, Spectra, power_in_flight, vibration_rms

_RINGING_HZ = (1.5, 60.0)  # With the delay of any multirotor, its loops cannot ring faster.
_RINGING_RMS = 0.05  # of a full command
_PROMINENCE = 6.0  # a peak's power over that on either side of it
_ROTOR_HZ = 20.0  # No rotor turns more slowly.
_SHAKEN_RMS = 0.3  # m/s^2
_MOST_GAIN_RISE = {"roll": 1.0, "pitch": 1.0, "yaw": 4.0}  # of a vehicle itself
_MAX_VIBRATION = 0.3  # rad/s RMS; the roughest public flight has 0.17
_MAX_SATURATED = 0.1  # of the time in the air

_MODE_DAMPINGS = (0.015, 0.04, 0.1)
_MODE_LEAVES = 0.5  # A mode leaves at most this share of the squared misfit of a smooth curve,
_MODE_EXPLAINS = 40.0  # and takes away this many variances of the noise.

_SOFTEN = {
    "Tercel": "Lower that loop's gains, or fly the default gains, and fly again.",
    "PX4": "Lower that axis's MC_ROLLRATE_K, MC_PITCHRATE_K or MC_YAWRATE_K, and fly again.",
    "ArduPilot": "Lower that axis's ATC_RAT_ gains, and fly again.",
}
_FILTER_YAW = {
    "Tercel": " If AF_YAW_LEAD is under four times the motor lag, raise it first.",
    "PX4": " Check first that MC_YAW_TQ_CUTOFF is about 2 Hz.",
    "ArduPilot": " Check first that ATC_RAT_YAW_FLTE is about 2 Hz.",
}


def find_oscillation(signals: Signals) -> FitError | None:
    """A large peak in a command and its gyro, which is not the instrument's or the rotors'."""
    hertz, commands = power_in_flight(signals, signals.commands)
    _, instruments = power_in_flight(signals, signals.instrument)
    _, gyros = power_in_flight(signals, signals.gyro)
    _, (lift,) = power_in_flight(signals, signals.lift[:, None])
    lowest, highest = _RINGING_HZ
    peaks = []
    for axis, command, instrument, gyro in zip(AXES, commands, instruments, gyros, strict=True):
        for line in np.flatnonzero((hertz >= lowest) & (hertz <= highest)).tolist():
            near = np.abs(hertz - hertz[line]) <= max(0.1 * hertz[line], 0.6)
            rms = np.sqrt(command[near].sum())
            if command[line] < command[near].max() or rms < _RINGING_RMS:
                continue
            if _prominence(command, line) < _PROMINENCE * max(_prominence(instrument, line), 1):
                continue
            if _prominence(gyro * hertz**2, line) < _PROMINENCE / 2:
                continue  # The law only amplifies noise there.
            # Rotors shake the accelerometer too, and move the gyro more than the command could.
            felt = lift[near].sum() > _SHAKEN_RMS**2 and _prominence(lift, line) > _PROMINENCE
            excessive = _gain_rise(hertz, command, gyro, near) > _MOST_GAIN_RISE[axis]
            if hertz[line] < _ROTOR_HZ or not (felt or excessive):
                peaks.append((rms, axis, hertz[line]))
    if not peaks:
        return None
    rms, axis, frequency = max(peaks)
    cure = _SOFTEN[signals.autopilot]
    if axis == "yaw":
        cure += _FILTER_YAW[signals.autopilot]
    return FitError(
        f"The {axis} loop rings or oscillates at {frequency:.3g} Hz, with {rms:.0%} of a full "
        f"command as RMS. {cure}",
        "oscillation",
    )


def _gain_rise(hertz: Floats, command: Floats, gyro: Floats, near: NDArray[np.bool_]) -> float:
    """Angular acceleration over command at these lines, as a multiple of that at 3 to 10 Hz."""
    acceleration = gyro * hertz**2
    low = (hertz >= 3) & (hertz <= 10)
    at_peak, below = (acceleration[at].sum() / command[at].sum() for at in (near, low))
    return float(np.sqrt(at_peak / below)) if below else 0.0


def _prominence(power: Floats, line: int) -> float:
    """The power at a line over that of the higher of its two flanks."""
    below = power[max(line // 3, 1) : max(2 * line // 3, 1) + 1]
    above = power[min(3 * line // 2 + 1, len(power) - 1) : 2 * line + 2]
    flank = max(np.median(below), np.median(above))
    return float(power[line] / flank) if flank else 0.0


def find_vibration(signals: Signals) -> FitError | None:
    rms = vibration_rms(signals, signals.gyro)
    if rms.max() < _MAX_VIBRATION:
        return None
    return FitError(
        f"Vibration hides the response: the {AXES[rms.argmax()]} gyro has {rms.max():.2g} rad/s "
        f"RMS above {VIBRATION_HZ:g} Hz, where a sound build has under 0.2. Balance the "
        "propellers, tighten the frame or mount the board more softly, and fly again.",
        "vibration",
    )


def find_saturation(signals: Signals) -> FitError | None:
    share = signals.saturated[signals.airborne].mean()
    if share < _MAX_SATURATED:
        return None
    return FitError(
        f"The motors were saturated for {share:.0%} of the flight. Fly again with less load, a "
        "full battery and a centred mass, in calm air, or else with gentler excitation.",
        "saturation",
    )


def find_bending(hertz: Floats, fit: Fit) -> FitError | None:
    """A resonance that explains what the model left over, where no smooth curve does."""
    s = 1j * hertz / hertz[-1]
    modes = []
    for axis, modelled, residuals in zip(AXES, fit.modelled, fit.residuals, strict=True):
        smooth = [modelled * s**power for power in range(-1, 3)]
        before = _misfit(smooth, residuals)
        for frequency in np.arange(3, 1.2 * hertz[-1], 0.5):
            for damping in _MODE_DAMPINGS:
                w = frequency / hertz[-1]
                mode = modelled * s**2 / (s**2 + 2 * damping * w * s + w**2)
                after = _misfit([*smooth, mode, mode * s], residuals)
                if after < _MODE_LEAVES * before and before - after > _MODE_EXPLAINS:
                    modes.append((before - after, axis, frequency))
    if not modes:
        return None
    _, axis, frequency = max(modes)
    return FitError(
        f"A bending mode at {frequency:.3g} Hz, in {axis}, spoils the fit up to {hertz[-1]:.0f} "
        f"Hz. Give --band {max(0.6 * frequency, 5):.0f}, or stiffen the frame and the mount.",
        "bending",
    )


def _misfit(columns: list[Spectra], target: Spectra) -> float:
    """The sum of squares that is left by the best real combination of the columns."""
    table = np.array(columns).view(float).T
    goal = np.ascontiguousarray(target).view(float)
    return float(((goal - table @ np.linalg.lstsq(table, goal)[0]) ** 2).sum())
