"""Finds out what a vehicle is like from its logs, and writes that down as an airframe."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tercel.airframe import AIRFRAMES, MEASURED, ROUGH_GUESS, Airframe, load_airframe
from tercel.core.errors import InputError, error_context
from tercel.files.numbers import Number
from tercel.files.sections import toml_text
from tercel.files.writing import refuse_existing, write_file
from tercel.hil.identify.estimate import Estimate, Floats
from tercel.hil.identify.inner_loop import InnerLoop, fit_inner_loops
from tercel.hil.identify.response import Response, fit_response
from tercel.hil.identify.signals import Signals, read_signals, tercel_signals
from tercel.hil.identify.thrust_stand import ThrustCurve, fit_thrust_curve
from tercel.logs.recording import Recording

BAND_HZ = 30.0
_LEAST_YAW_LEAD = 1e-4  # s. A rotor inertia of 0 would mean that it is not known.


@dataclass(frozen=True, repr=False)
class Identified:
    """What was fitted. Each fitted figure has a `value`, and a 95 % interval `low` to `high`.

    Attributes:
        response: Effectiveness, motor lag, delay and the yaw zero, if a log was given.
        thrust_curve: One motor's thrust against its command, if a thrust stand's file was given.
        airframe: The starting airframe with the fitted values, if there was one to start from.
        file: The airframe file, if one was written.
        inner_loops: If they were asked for, models of the closed loops by name. A loop that the
            log does not pin down is None.
        notes: What was left out and why, and where the airframe differs from the fit.
    """

    response: Response | None = None
    thrust_curve: ThrustCurve | None = None
    airframe: Airframe | None = None
    file: Path | None = None
    inner_loops: dict[str, InnerLoop | None] | None = None
    notes: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        if self.inner_loops:
            return "y'' = -a1 y' - a2 y + a3 setpoint"
        return "Values and 95 % intervals"

    def summary(self) -> dict[str, Any]:
        """What `tercel identify --json` prints."""
        if self.inner_loops:
            loops = {name: _as_dict(loop) for name, loop in self.inner_loops.items()}
            return {"inner_loops": loops}
        return {
            "response": _as_dict(self.response),
            "thrust_curve": _as_dict(self.thrust_curve),
            "airframe": self.airframe.model_dump() if self.airframe else None,
            "file": str(self.file) if self.file else None,
            "notes": list(self.notes),
        }

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Headings and rows, as people read them."""
        if not self.inner_loops:
            return ["", ""], _figure_rows(self.response, self.thrust_curve)
        rows = []
        for name, loop in self.inner_loops.items():
            if loop:
                rows.append(
                    [name, loop.a1.text(), loop.a2.text(), loop.a3.text(), f"{loop.fit:.0%}"]
                )
            else:
                rows.append([name, "too little excitation", "", "", ""])
        return ["", "a1", "a2", "a3", "Fit"], rows

    def __repr__(self) -> str:
        headings, rows = self.table()
        lines = [self.title]
        for name, *cells in rows:
            pairs = zip(headings[1:], cells, strict=True)
            if all(cells):
                cells = [f"{heading} {cell}".lstrip() for heading, cell in pairs]
            lines.append(f"{name}: {', '.join(filter(None, cells))}")
        lines.extend(self.notes)
        if self.file:
            lines.append(f"Airframe in {self.file}")
        return "\n  ".join(lines)


def identify(
    log: str | Path | Recording | None = None,
    *,
    thrust_stand: str | Path | None = None,
    airframe: str | Path | Airframe | None = None,
    inner_loops: bool = False,
    band_hz: float = BAND_HZ,
    out: str | Path | None = None,
) -> Identified:
    """Fits effectiveness, motor lag, delay, yaw zero and thrust curve, and writes an airframe.

    Args:
        log: The path of a Tercel, PX4 or ArduPilot log, or a flight that `tercel.simulate` or
            `tercel.fly` returned. It needs 11 s or more of commanded motion about every axis.
        thrust_stand: The path of a CSV file of one motor's thrust against its command.
        airframe: A built-in name, a path or a loaded airframe, for what no log can give: the mass
            and the rotors' places. The default is the built-in one that a Tercel log names.
        inner_loops: Fits second-order models of the closed roll, pitch, yaw and height loops
            instead. It takes only `log`.
        band_hz: The highest frequency to fit, 5 to 200 Hz. Keep it well below any bending mode.
        out: The airframe file to write.

    Returns:
        The fitted values in SI units with their 95 % intervals, and the airframe that has them.

    Raises:
        InputError: There is nothing to fit, a file cannot be used, or `out` exists or has no
            airframe to start from.
        TercelError: The data does not pin the model down. The message gives the cause and the cure.
    """
    if inner_loops:
        if log is None or airframe or thrust_stand or out:
            raise InputError("--inner-loops takes a log and writes no airframe. Give only the log.")
        return Identified(inner_loops=fit_inner_loops(signals_of(log)))
    if log is None and thrust_stand is None:
        raise InputError("There is nothing to fit. Give a log, a --thrust-stand file, or both.")
    out = None if out is None else Path(out)
    refuse_existing(out)
    with error_context("The band"):
        Number(5, 200, "Hz").parse(band_hz)
    signals = None if log is None else signals_of(log)
    if not airframe and signals and signals.airframe in AIRFRAMES.built_in:
        airframe = signals.airframe
    base = load_airframe(airframe, as_guess=True) if isinstance(airframe, str | Path) else airframe
    if out and base is None:
        raise InputError(
            "An airframe file needs the mass and the rotors' places, which no log can give. "
            "Name a file that has them with --airframe."
        )
    curve = fit_thrust_curve(Path(thrust_stand)) if thrust_stand else None
    response = fit_response(signals, band_hz) if signals else None
    if base and curve:
        base = _with_curve(base, curve)
    notes = response.notes if response else ()
    if base and signals and response:
        base = _with_response(base, signals, response)
        notes += _departures(base, response)
    if out and base:
        base = base.changed(name=out.stem)
        write_file(out, toml_text(base, _comment(response, curve, notes)))
    return Identified(response, curve, base, out, notes=notes)


def signals_of(log: str | Path | Recording) -> Signals:
    return tercel_signals(log) if isinstance(log, Recording) else read_signals(Path(log))


def _as_dict(fitted: Response | ThrustCurve | InnerLoop | None) -> dict[str, Any] | None:
    return asdict(fitted) if fitted else None


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def _with_curve(airframe: Airframe, curve: ThrustCurve) -> Airframe:
    motors = {"thrust_max": curve.thrust_max.value, "curve": curve.curve.value}
    if curve.torque_per_thrust:
        motors["torque_per_thrust"] = curve.torque_per_thrust.value
    return airframe.changed(motors={name: _rounded(value) for name, value in motors.items()})


def _with_response(airframe: Airframe, signals: Signals, response: Response) -> Airframe:
    """Mean lift gives the rotors' thrust. With that, effectiveness gives roll and pitch inertia.

    The response in yaw cannot tell inertia from the rotors' torque. So the yaw inertia keeps its
    proportion to the other two, and the torque per thrust explains the rest. The rotors' inertia
    is that which gives the yaw zero.
    """
    flying = signals.airborne & np.isfinite(signals.lift)
    if not flying.any():
        raise InputError("The log has no accelerometer in flight, so it cannot give the thrust.")
    # The autopilot assumed one thrust curve, and the motors follow the airframe's.
    commands = np.linspace(0, 1, 1001)
    low, high = signals.span
    intended = _thrust(commands, signals.curve)
    delivered = _thrust(low + (high - low) * commands, airframe.motors.curve)
    throttle = signals.throttle[flying]
    mean_rotor_thrust = airframe.mass * signals.lift[flying].mean() / len(airframe.geometry)
    thrust_max = mean_rotor_thrust / np.interp(throttle, intended, delivered).mean()
    slope = np.interp(throttle, intended, np.gradient(delivered, intended)).mean()

    torques = signals.levers(airframe) * slope * thrust_max
    effectiveness = [axis.value if axis else np.nan for axis in response.effectiveness.values()]
    roll, pitch, apparent_yaw = torques / effectiveness
    given_roll, given_pitch, given_yaw = airframe.inertia
    yaw = given_yaw * ((roll + pitch) / (given_roll + given_pitch))
    motors = {"thrust_max": thrust_max, "lag": response.lag_s.value, "delay": _delay(response)}
    if response.effectiveness["yaw"]:
        motors["torque_per_thrust"] = airframe.motors.torque_per_thrust * yaw / apparent_yaw
    fitted = airframe.changed(
        uncertainty=[MEASURED, MEASURED, MEASURED if response.yaw_lead_s else ROUGH_GUESS],
        inertia=[_rounded(moment) for moment in (roll, pitch, yaw)],
        motors={name: _rounded(value) for name, value in motors.items()},
    )
    if response.yaw_lead_s is None:
        return fitted
    lead = max(response.yaw_lead_s.value, _LEAST_YAW_LEAD)
    return fitted.changed(motors={"inertia": _rounded(lead * fitted.rotor_damping)})


def _delay(response: Response) -> float:
    """A file's delay is the whole loop's, as the fit's is. No Tercel board is below its path's."""
    from tercel.hil.plant.outputs import MAIN_PATH  # The plant is slow to import.

    return max(response.delay_s.value, MAIN_PATH)


def _departures(airframe: Airframe, response: Response) -> tuple[str, ...]:
    """Sentences on the numbers of the airframe that were not fitted."""
    notes = []
    if response.yaw_lead_s is None:
        kept = "motors.inertia"
        if response.effectiveness["yaw"] is None:
            kept += " and motors.torque_per_thrust"
        notes.append(f"The airframe keeps the {kept} that it started with.")
    if _delay(response) > response.delay_s.value:
        notes.append(
            f"The airframe has a delay of {1000 * airframe.motors.delay:g} ms, since the gyro's "
            "filter and the PWM path of a Tercel board take that long."
        )
    return tuple(notes)


def _thrust(command: Floats, curve: float) -> Floats:
    """As a share of the most thrust."""
    return command * (1 - curve + curve * command)


def _text(estimate: Estimate | None, factor: float, unit: str) -> str:
    return estimate.text(factor, unit) if estimate else "not pinned down"


def _figure_rows(response: Response | None, curve: ThrustCurve | None) -> list[list[str]]:
    rows = []
    if response:
        for axis, estimate in response.effectiveness.items():
            rows.append([f"Effectiveness, {axis}", _text(estimate, 1, "rad/s^2")])
        rows.append(["Motor lag", response.lag_s.text(1000, "ms")])
        rows.append(["Delay", response.delay_s.text(1000, "ms")])
        rows.append(["Yaw lead", _text(response.yaw_lead_s, 1000, "ms")])
        rows.append(["Fit", f"{response.fit:.0%}, over {response.seconds:g} s"])
    if curve:
        rows.append(["Most thrust", curve.thrust_max.text(unit="N")])
        rows.append(["Thrust curve", curve.curve.text()])
        if curve.torque_per_thrust:
            rows.append(["Torque per thrust", curve.torque_per_thrust.text(unit="m")])
        rows.append(["Fit of the curve", f"{curve.fit:.0%}"])
    return rows


def _comment(response: Response | None, curve: ThrustCurve | None, notes: tuple[str, ...]) -> str:
    lines = [f"{name}: {text}" for name, text in _figure_rows(response, curve)]
    return "\n".join(["Written by tercel identify. Intervals are at 95 %.", *lines, *notes])
