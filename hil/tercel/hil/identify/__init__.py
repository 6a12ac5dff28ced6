"""Finds out what a vehicle is like from its logs, and writes that down as an airframe."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tercel.airframe import AIRFRAMES, Airframe, load_airframe
from tercel.core.errors import InputError, error_context
from tercel.files.numbers import Number
from tercel.files.sections import toml_text
from tercel.files.writing import refuse_existing, write_file
from tercel.hil.identify.estimate import Floats
from tercel.hil.identify.response import Response, fit_response
from tercel.hil.identify.signals import Signals, read_signals, tercel_signals
from tercel.hil.identify.thrust_stand import ThrustCurve, fit_thrust_curve
from tercel.logs.recording import Recording

BAND_HZ = 50.0


@dataclass(frozen=True)
class Identified:
    response: Response | None
    thrust_curve: ThrustCurve | None
    airframe: Airframe | None
    """None if there was none to start from."""


def identify(
    log: str | Path | Recording | None = None,
    *,
    thrust_stand: str | Path | None = None,
    airframe: str | Path | Airframe | None = None,
    band_hz: float = BAND_HZ,
    out: Path | None = None,
) -> Identified:
    """`airframe` gives what no log can: the mass and where the rotors are."""
    if log is None and thrust_stand is None:
        raise InputError("There is nothing to fit. Give a log, a --thrust-stand file, or both.")
    refuse_existing(out)
    with error_context("The band"):
        Number(5, 200, "Hz").parse(band_hz)
    signals, named = signals_of(log) if log is not None else (None, None)
    airframe = airframe or (named if named in AIRFRAMES.built_in else None)
    base = load_airframe(airframe) if isinstance(airframe, str | Path) else airframe
    if out and base is None:
        raise InputError(
            "An airframe file needs the mass and the rotors' places, which no log can give. "
            "Name a file that has them with --airframe."
        )
    curve = fit_thrust_curve(Path(thrust_stand)) if thrust_stand else None
    response = fit_response(signals, band_hz) if signals else None
    if base and curve:
        base = _with_curve(base, curve)
    if base and signals and response:
        base = _with_response(base, signals, response)
    if out and base:
        base = base.changed(name=out.stem)
        write_file(out, toml_text(base, _comment(response, curve)))
    return Identified(response, curve, base)


def signals_of(log: str | Path | Recording) -> tuple[Signals, str | None]:
    if isinstance(log, Recording):
        return tercel_signals(log), log.info.get("airframe")
    return read_signals(Path(log))


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def _with_curve(airframe: Airframe, curve: ThrustCurve) -> Airframe:
    fitted = {name: getattr(curve, name) for name in ("thrust_max", "curve", "torque_per_thrust")}
    return airframe.changed(motors={name: _rounded(x.value) for name, x in fitted.items() if x})


def _with_response(airframe: Airframe, signals: Signals, response: Response) -> Airframe:
    """Hover gives the thrust, and effectiveness then the inertia in roll and pitch.

    Yaw cannot tell inertia from the rotors' torque, so the body keeps its shape and the torque
    takes the rest.
    """
    flying = signals.airborne & np.isfinite(signals.lift)
    if not flying.any():
        raise InputError("The log has no accelerometer in flight, so it cannot give the thrust.")
    meant = np.linspace(0, 1, 1001)
    low, high = signals.span
    asked, curve = _thrust(meant, signals.curve), airframe.motors.curve
    given = _thrust(low + (high - low) * meant, curve)
    throttle = signals.throttle[flying]
    force = airframe.mass * signals.lift[flying].mean() / len(airframe.geometry)
    thrust_max = force / np.interp(throttle, asked, given).mean()
    slope = np.interp(throttle, asked, np.gradient(given, asked)).mean()

    torques = signals.levers(airframe) * slope * thrust_max
    roll, pitch, yaw = torques / [axis.value for axis in response.effectiveness.values()]
    x, y, z = airframe.inertia
    z *= (roll + pitch) / (x + y)
    motors = {
        "thrust_max": thrust_max,
        "torque_per_thrust": airframe.motors.torque_per_thrust * z / yaw,
        "lag": response.lag_s.value,
        "delay": response.delay_s.value,
    }
    return airframe.changed(
        inertia=[_rounded(moment) for moment in (roll, pitch, z)],
        motors={name: _rounded(value) for name, value in motors.items()},
    )


def _thrust(command: Floats, curve: float) -> Floats:
    return command * (1 - curve + curve * command)


def figures(response: Response | None, curve: ThrustCurve | None) -> list[tuple[str, str]]:
    """Names and values as people read them."""
    rows = []
    if response:
        for axis, estimate in response.effectiveness.items():
            rows.append((f"Effectiveness, {axis}", estimate.text(unit="rad/s^2")))
        rows.append(("Motor lag", response.lag_s.text(1000, "ms")))
        rows.append(("Delay", response.delay_s.text(1000, "ms")))
        rows.append(("Fit", f"{response.fit:.0%}, over {response.seconds:g} s"))
    if curve:
        rows.append(("Most thrust", curve.thrust_max.text(unit="N")))
        rows.append(("Thrust curve", curve.curve.text()))
        if curve.torque_per_thrust:
            rows.append(("Torque per thrust", curve.torque_per_thrust.text(unit="m")))
        rows.append(("Fit of the curve", f"{curve.fit:.0%}"))
    return rows


def _comment(response: Response | None, curve: ThrustCurve | None) -> str:
    lines = [f"{name}: {text}" for name, text in figures(response, curve)]
    return "\n".join(["Written by tercel identify. Intervals are at 95 %.", *lines])
