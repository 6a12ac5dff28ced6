"""A flight's figures, from the sums that the plant keeps."""

from math import degrees, sqrt
from typing import Any

import numpy as np

from tercel.hil.kernels import Struct
from tercel.hil.plant.estimation import estimate_figures
from tercel.hil.plant.scoring import MAX_DISTANCE, MAX_RATE, Ending

LABELS = {
    "attitude_rms_deg": ("Attitude error, RMS", "{:.3f} deg"),
    "attitude_peak_deg": ("Attitude error, peak", "{:.2f} deg"),
    "position_rms_m": ("Position error, RMS", "{:.4f} m"),
    "position_peak_m": ("Position error, peak", "{:.3f} m"),
    "swing_rms_deg": ("Residual swing, RMS", "{:.2f} deg"),
    "estimate_tilt_rms_deg": ("Estimated tilt, RMS error", "{:.3f} deg"),
    "estimate_heading_rms_deg": ("Estimated heading, RMS error", "{:.3f} deg"),
    "estimate_position_rms_m": ("Estimated position, RMS error", "{:.4f} m"),
    "estimate_velocity_rms_m_s": ("Estimated velocity, RMS error", "{:.4f} m/s"),
    "activity_pct": ("Actuator activity", "{:.2f} %"),
    "delay_margin_ms": ("Delay margin", "{:.1f} ms"),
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
    Ending.ATTITUDE_LOST: "the attitude stayed far from its reference",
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


def figures(scoring: Struct) -> dict[str, Any]:
    """A figure is None if there was nothing to score it on."""
    ticks = int(scoring["ticks"])
    position_ticks = ticks if scoring["tracks_position"] else 0

    def rms(squares: Any, count: int, unit: float = 1.0) -> Any:
        valid = count and np.isfinite(squares).all()
        return (unit * np.sqrt(squares / count)).tolist() if valid else None

    degree = degrees(1)
    return {
        "attitude_rms_deg": rms(scoring["attitude_squares"].sum(), ticks, degree),
        "attitude_rms_by_axis_deg": rms(scoring["attitude_squares"], ticks, degree),
        "attitude_peak_deg": degrees(scoring["attitude_peak"]) if ticks else None,
        "position_rms_m": rms(scoring["position_squares"], position_ticks),
        "position_peak_m": sqrt(scoring["position_peak"]) if position_ticks else None,
        "swing_rms_deg": rms(scoring["swing_squares"], int(scoring["swing_ticks"]), degree),
        "activity_pct": rms(scoring["activity_squares"].mean(), ticks, 100),
        "activity_by_axis_pct": rms(scoring["activity_squares"], ticks, 100),
        **estimate_figures(scoring["estimation"]),
    }
