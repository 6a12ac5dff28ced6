"""A flight's figures, from the sums that the plant keeps."""

from math import degrees
from typing import Any

import numpy as np

from tercel.hil.kernels import Struct
from tercel.hil.plant.estimation import estimate_figures
from tercel.hil.plant.scoring import MAX_DISTANCE, MAX_RATE, Ending
from tercel.hil.plant.watch import oscillation

LABELS = {
    "command_rms_deg": ("Error from the command, RMS", "{:.3f} deg"),
    "command_peak_deg": ("Error from the command, peak", "{:.2f} deg"),
    "attitude_rms_deg": ("Attitude error, RMS", "{:.3f} deg"),
    "attitude_peak_deg": ("Attitude error, peak", "{:.2f} deg"),
    "position_rms_m": ("Position error, RMS", "{:.4f} m"),
    "position_peak_m": ("Position error, peak", "{:.3f} m"),
    "heading_rms_deg": ("Heading error, RMS", "{:.3f} deg"),
    "heading_peak_deg": ("Heading error, peak", "{:.2f} deg"),
    "swing_rms_deg": ("Residual swing, RMS", "{:.2f} deg"),
    "estimate_tilt_rms_deg": ("Estimated tilt, RMS error", "{:.3f} deg"),
    "estimate_heading_rms_deg": ("Estimated heading, RMS error", "{:.3f} deg"),
    "estimate_position_rms_m": ("Estimated position, RMS error", "{:.4f} m"),
    "estimate_velocity_rms_m_s": ("Estimated velocity, RMS error", "{:.4f} m/s"),
    "activity_pct": ("Actuator activity", "{:.2f} %"),
    "delay_margin_ms": ("Delay margin", "{:.1f} ms"),
    "gain_margin_db": ("Gain margin, up", "{:+.1f} dB"),
    "low_gain_margin_db": ("Gain margin, down", "{:+.1f} dB"),
    "phase_margin_deg": ("Phase margin", "{:.1f} deg"),
    "saturations": ("Q-format saturations", "{:,}"),
    "law_instructions_max": ("Law, most instructions", "{:,}"),
    "tick_instructions_max": ("Tick, most instructions", "{:,}"),
    "latency_mean_ms": ("Link latency, mean", "{:.2f} ms"),
    "latency_max_ms": ("Link latency, most", "{:.2f} ms"),
    "jitter_ms": ("Link jitter", "{:.2f} ms"),
    "answered_pct": ("Ticks that crossed the link", "{:.1f} %"),
    "host_late_pct": ("Ticks that the host was late for", "{:.1f} %"),
    "link_retries": ("Ticks sent again", "{:,}"),
    "output_digest": ("Output digest", "{}"),
}
"""How people read each figure: its name and format."""

_REASONS = {
    Ending.SPINNING: f"the vehicle spun faster than {MAX_RATE:g} rad/s",
    Ending.ATTITUDE_LOST: "the attitude stayed far from where it should be",
    Ending.ASTRAY: f"the vehicle was over {MAX_DISTANCE:g} m from its setpoint",
    Ending.CRASHED: "the vehicle crashed into the ground",
}


def divergence(scoring: Struct, time: float) -> str | None:
    """Why the plant ended the flight at `time`, or None if it is still flying."""
    if scoring["ending"] == Ending.FLYING:
        return None
    return (
        f"The flight diverged at {time:.2f} s: {_REASONS[Ending(scoring['ending'])]}. "
        "Check the gains, and that the airframe has the thrust for this scenario."
    )


def oscillating(watch: Struct) -> str | None:
    """Why a flight that oscillated has failed, or None if it did not."""
    found = oscillation(watch)
    return found and f"{found} Lower the gains, or correct the airframe file: see `tercel margins`."


def figures(scoring: Struct) -> dict[str, Any]:
    """A figure is None if there was nothing to score it on.

    A controller that does not say what it tracks, or what torque it wants, has no figure for that.
    """
    ticks = int(scoring["ticks"])
    reference_ticks = ticks if scoring["reference_ticks"] == ticks else 0
    command_ticks = int(scoring["command_ticks"])
    position_ticks = ticks if scoring["tracks_position"] else 0
    torque_ticks = ticks if scoring["activity_squares"].any() else 0

    def rms(squares: Any, count: int, unit: float = 1.0) -> Any:
        valid = count and np.isfinite(squares).all()
        return (unit * np.sqrt(squares / count)).tolist() if valid else None

    def peak(name: str, count: int, unit: float = 1.0) -> Any:
        return rms(scoring[name], min(count, 1), unit)

    degree = degrees(1)
    return {
        "command_rms_deg": rms(scoring["command_squares"], command_ticks, degree),
        "command_peak_deg": peak("command_peak", command_ticks, degree),
        "attitude_rms_deg": rms(scoring["attitude_squares"].sum(), reference_ticks, degree),
        "attitude_rms_by_axis_deg": rms(scoring["attitude_squares"], reference_ticks, degree),
        "attitude_peak_deg": peak("attitude_peak", reference_ticks, degree),
        "position_rms_m": rms(scoring["position_squares"], position_ticks),
        "position_peak_m": peak("position_peak", position_ticks),
        "heading_rms_deg": rms(scoring["heading_squares"], position_ticks, degree),
        "heading_peak_deg": peak("heading_peak", position_ticks, degree),
        "swing_rms_deg": rms(scoring["swing_squares"], int(scoring["swing_ticks"]), degree),
        "activity_pct": rms(scoring["activity_squares"].mean(), torque_ticks, 100),
        "activity_by_axis_pct": rms(scoring["activity_squares"], torque_ticks, 100),
        **estimate_figures(scoring["estimation"]),
    }
