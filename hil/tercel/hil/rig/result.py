"""What a scored flight gives back, whether of one vehicle or of a formation."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tercel.hil.rig.scores import LABELS
from tercel.logs.recording import Recording

_HEADLINE_FIGURES = (
    "command_rms_deg",
    "attitude_rms_deg",
    "position_rms_m",
    "heading_rms_deg",
    "activity_pct",
    "output_digest",
)


@dataclass(repr=False, eq=False)
class FlightResult(Recording):
    """A flight's figures and, if it was recorded, its ticks.

    Attributes:
        info: Every figure, under the keys that `tercel fly --json` prints.
        truth: The plant's true signals in SI units, with a row for each of `time`. In a formation
            the second index is the vehicle, and `leader`, `closest` and `error` are added.
        inputs: The firmware's input record at each tick; `input(name)` gives one in SI units.
        outputs: Its output record likewise. A formation's result has neither.
        files: The log, the report and whatever else was written.
        baseline: The cascade on the same plant and noise, where the report draws it.
    """

    files: list[Path] = field(default_factory=list)
    baseline: "FlightResult | None" = None

    @classmethod
    def of(cls, recording: Recording) -> Self:
        return cls(**vars(recording))

    @property
    def ok(self) -> bool:
        """Whether the flight reached its end, with no sustained oscillation."""
        return self.failure is None

    @property
    def failure(self) -> str | None:
        """Why the flight ended early, or what oscillated."""
        return self.info.get("failure")

    @property
    def warnings(self) -> list[str]:
        """What went wrong without ending the flight, such as a limit that causes the error."""
        reason = self.info.get("not_commissioned")
        uncommissioned = [f"The vehicle flew on its file: {reason}."] if reason else []
        return uncommissioned + self.info.get("warnings", [])

    @property
    def is_formation(self) -> bool:
        return "vehicles" in self.info

    @property
    def duration_s(self) -> float:
        """How long the scenario was flown."""
        return self.info["duration_s"] if self.is_formation else self.info["ticks"] / self.rate_hz

    @property
    def attitude_rms_deg(self) -> float | None:
        """The true attitude's error from its reference. A figure is None if it was not scored."""
        return self.info.get("attitude_rms_deg")

    @property
    def command_rms_deg(self) -> float | None:
        """Its error from the attitude that was commanded, before the firmware shaped that."""
        return self.info.get("command_rms_deg")

    @property
    def oscillates(self) -> bool:
        """Whether any loop had a sustained oscillation, which fails the flight."""
        return self.info.get("oscillates", False)

    @property
    def position_rms_m(self) -> float | None:
        """The distance from the setpoint, or from the slot in a formation."""
        return self.info.get("position_rms_m")

    @property
    def activity_pct(self) -> float | None:
        """How much the commanded torque chatters, as a share of the torque limit."""
        return self.info.get("activity_pct")

    @property
    def output_digest(self) -> str:
        """A hash of every output. Two flights with the same digest gave the same bits."""
        return self.info["output_digest"]

    @property
    def time(self) -> NDArray[np.float64]:
        """Seconds from the start of the scenario, for each recorded row."""
        rows = len(self.truth.get("position", ()))
        return np.arange(rows) / self.rate_hz - self.held_s

    @property
    def title(self) -> str:
        """What flew where, in one line."""
        info = self.info
        what = f"{info['vehicles']} vehicles" if self.is_formation else info["airframe"]
        if "target" in info:
            what += f" on {info['target']}"
        if info.get("hardware") == "emulated":
            what += " (emulated)"
        if info.get("commissioned"):
            what += ", commissioned"
        return f"{info['scenario']}: {what}, {self.duration_s:g} s, seed {info['seed']}"

    def __repr__(self) -> str:
        lines = [f"{self.info['law']} in {self.title}"]
        for key in _HEADLINE_FIGURES:
            if self.info.get(key) is not None:
                label, form = LABELS[key]
                lines.append(f"{label}: {form.format(self.info[key])}")
        lines += self.warnings
        if self.failure:
            lines.append(self.failure)
        if self.files:
            lines.append(f"Files in {self.files[0].parent}")
        return "\n  ".join(lines)
