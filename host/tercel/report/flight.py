"""The report of one Tercel flight."""

from dataclasses import replace
from os import PathLike

import numpy as np

from tercel.core.own import declared
from tercel.logs.recording import Recording
from tercel.report.charts import (
    ALARM,
    INK,
    MUTED,
    PALETTE,
    Line,
    Panel,
    Span,
    column_lines,
    plane,
    stacked,
)
from tercel.report.commissioning import SHAKEN, add_commissioning, shaken_spans
from tercel.report.onboard import add_battery, add_estimate, add_events
from tercel.report.page import Page, Tile
from tercel.report.sections import (
    AXES,
    WORLD,
    Track,
    add_command_errors,
    add_errors,
    add_texts,
    add_tracking,
    add_vibration,
    label,
)
from tercel.signals import Floats

_REBUILT = (
    "The inputs are the board's. The outputs were rebuilt on the host, and pass the board's"
    " check of every tick. The log does not say whether the board was real or emulated."
)
_HARDWARE = {
    "traced": ("From a board's trace.", _REBUILT),
    "card": ("From a board's SD card.", _REBUILT),
    "host": (
        "Simulated on the host.",
        "The firmware's flight code ran as a library against a simulated vehicle."
        " No board was involved, real or emulated.",
    ),
    "emulated": (
        "Emulated board.",
        "The {target} image ran in an emulator against a simulated vehicle. No real hardware was"
        " involved, and costs are instructions, not cycles.",
    ),
    "stock": (
        "Stock autopilot.",
        "Its simulator build flew a simulated vehicle. Tercel's firmware had no part in it.",
    ),
    "real": (
        "Real board.",
        "The firmware ran on the board at {target}, against a simulated vehicle.",
    ),
}
_MIXER_LIMIT_THRESHOLD = 1e-3
"""The mixer limited an axis if it fell short by more than this share of the axis's authority."""


def write_report(
    path: str | PathLike[str],
    flight: Recording,
    baseline: Recording | None = None,
    commissioning: Recording | None = None,
) -> None:
    """Draws `flight`, and beside it `baseline`: the same scenario flown by another law.

    `commissioning` is the hover in which the vehicle was commissioned for both.
    """
    _Report(flight, baseline, -np.inf, np.inf, commissioning).page.write(path)


def flight_page(
    flight: Recording,
    baseline: Recording | None = None,
    start_s: float = -np.inf,
    end_s: float = np.inf,
) -> Page:
    """The page of `write_report`, with charts of only the time from `start_s` to `end_s`."""
    return _Report(flight, baseline, start_s, end_s).page


def _is_stock(flight: Recording) -> bool:
    return flight.info.get("hardware") == "stock"


def _name(flight: Recording) -> str:
    if _is_stock(flight):
        return str(flight.info.get("target"))
    return flight.law.name if flight.law else "an unknown law"


class _Report:
    def __init__(
        self,
        flight: Recording,
        baseline: Recording | None,
        start_s: float,
        end_s: float,
        commissioning: Recording | None = None,
    ) -> None:
        self.commissioning = commissioning
        self.flight = flight
        self.baseline = baseline
        self.rows = slice(*np.searchsorted(flight.time, [start_s, end_s]))
        self.time = flight.time[self.rows]
        scenario = flight.info.get("scenario")
        self.page = Page(f"{_name(flight)} flies {scenario or 'a vehicle'}", self._facts())
        self._add_banners()
        if len(self.time) and _is_stock(flight):
            self._add_outside_view()
        elif len(self.time):
            self._add_charts()
        self._add_parameters()

    def _add_outside_view(self) -> None:
        """Of another firmware, only the motors and the plant's truth are known."""
        self.spans = self._spans()
        self.page.tiles(self._scores())
        self._add_position()
        self.page.section("Motors", "Commands from 0 to 1, and the true body rates.")
        motors = self.flight.output("motors")
        motors = motors[:, motors.any(axis=0)]
        names = tuple(f"motor {number + 1}" for number in range(motors.shape[1]))
        rates = self._panel("Rate (rad/s)", AXES, self.flight.truth["rate"])
        self.page.charts(stacked([self._panel("Command", names, motors), rates], spans=self.spans))
        self._add_disturbances()
        add_texts(self.page, self.flight.info.get("texts", ()))

    def _add_charts(self) -> None:
        self.spans = self._spans()
        tracks = [self._track(self.flight, PALETTE[0])]
        if self.baseline is not None:
            tracks.append(self._track(self.baseline, MUTED))
        self.page.tiles(self._scores() + self._health(tracks[0]))
        if self.commissioning is not None:
            add_commissioning(self.page, self.commissioning, self.flight.parameters)
        source = "true" if "attitude" in self.flight.truth else "measured or estimated"
        text = f"The {source} attitude, what was commanded, and the reference that shapes it."
        if any(span.colour == SHAKEN for span in self.spans):
            text += " Amber marks where commissioning shook the vehicle."
        add_tracking(self.page, tracks, text, self.spans)
        unscored = "Grey stretches are not scored." if "window_s" in self.flight.info else ""
        add_command_errors(self.page, tracks, unscored, self.spans)
        add_errors(self.page, tracks, unscored, self.spans)
        self._add_position()
        add_estimate(self.page, self.flight, self.rows, self.spans)
        self._add_motors()
        if not self.flight.truth:
            add_battery(self.page, self.flight, self.rows, self.spans)
        self._add_internals()
        self._add_disturbances()
        sensors = {name: self.flight.input(name)[self.rows] for name in ("gyro", "accelerometer")}
        add_vibration(self.page, {name: (x, self.flight.rate_hz) for name, x in sensors.items()})
        self._add_saturations()
        add_events(self.page, self.flight, self.rows)
        add_texts(self.page, self.flight.info.get("texts", ()))

    def _facts(self) -> list[str]:
        flight = self.flight
        named = [
            key for key in ("airframe", "target", "feed", "estimator", "seed") if key in flight.info
        ]
        facts = [f"{key} {flight.info[key]}" for key in named]
        seconds = len(flight) / flight.rate_hz
        facts.append(f"{seconds:g} s, {len(flight):,} ticks at {flight.rate_hz:g} Hz")
        if flight.info.get("output_digest"):
            facts.append(f"output digest {flight.info['output_digest']}")
        return facts

    def _add_banners(self) -> None:
        flight = self.flight
        page = self.page
        if failure := flight.info.get("failure"):
            page.banner("This flight failed.", str(failure), "bad")
        for warning in flight.info.get("warnings", ()):
            page.banner("At a limit.", str(warning), "warning")
        if reason := flight.info.get("not_commissioned"):
            page.banner("Not commissioned.", f"It flew on its file: {reason}.", "warning")
        baseline = self.baseline
        if baseline is not None and baseline.info.get("failure"):
            heading = f"The flight with {_name(baseline)} failed."
            page.banner(heading, str(baseline.info["failure"]), "warning")
        for flaw in flight.flaws:
            page.banner("The log is damaged.", flaw.text, "warning")
        if flight.law:
            taken = np.flatnonzero(flight.outputs["law"] != flight.law.id)
            if len(taken):
                text = f"It flew {len(taken):,} ticks, from {flight.time[taken[0]]:g} s."
                page.banner(f"Another law took over from {flight.law.name}.", text, "warning")
        unknown = ("Unknown target.", "The log does not say where the firmware ran.")
        heading, text = _HARDWARE.get(flight.info.get("hardware", ""), unknown)
        page.banner(heading, text.format(target=flight.info.get("target", "")))
        if flight.info.get("hil"):
            page.banner("Flown in HIL.", "A simulator gave the inputs, and no motor turned.")
        if flight.info.get("feed") == "pins":
            text = f"The vehicle booted, aligned and took off in the {flight.held_s:g} s before."
            page.banner("Time 0 is the scenario's start.", text)
        elif "fate" in flight.info:
            text = f"The vehicle stood for {flight.held_s:g} s while its estimator aligned."
            page.banner("Time 0 is when it armed.", text)
        elif _is_stock(flight):
            page.banner("Time 0 is the scenario's start.", "The flight to it is not shown.")
        elif flight.held_s:
            text = f"The vehicle was held for {flight.held_s:g} s while its estimator aligned."
            page.banner("Time 0 is the release.", text)
        if len(self.time) < len(flight):
            page.banner("An excerpt.", "The scores are the whole flight's.")

    def _spans(self) -> list[Span]:
        """Grey over what is not scored, amber over commissioning, and red over a failure."""
        first, last = float(self.time[0]), float(self.time[-1])
        window = self.flight.info.get("window_s", (-np.inf, np.inf))
        start, end = (float(time) - self.flight.held_s for time in window)
        unscored = [Span(first, min(start, last)), Span(max(end, first), last)]
        shaken = [
            Span(max(span.start, first), min(span.end, last), span.colour)
            for span in shaken_spans(self.flight)
        ]
        spans = [span for span in unscored + shaken if span.end > span.start]
        if self.flight.info.get("failure") and self.rows.stop == len(self.flight):
            spans.append(Span(last - (last - first) / 200, last, ALARM))
        return spans

    def _track(self, flight: Recording, colour: str) -> Track:
        attitude = flight.truth.get("attitude")
        if attitude is None:
            attitude = flight.attitude
        reference = flight.output("reference")
        rows = self.rows
        track = Track(_name(flight), flight.time[rows], attitude[rows], reference[rows], colour)
        if flight.info.get("command_rms_deg") is not None:
            return replace(track, command=flight.input("setpoint_attitude")[rows])
        if flight.info.get("heading_rms_deg") is not None:
            return replace(track, heading=flight.input("setpoint_yaw")[rows])
        return track

    def _scores(self) -> list[Tile]:
        scores = {
            "command_rms_deg": ("Error from the command, RMS", "deg"),
            "attitude_rms_deg": ("Attitude error, RMS", "deg"),
            "position_rms_m": ("Position error, RMS", "m"),
            "heading_rms_deg": ("Heading error, RMS", "deg"),
            "activity_pct": ("Actuator activity", "%"),
        }
        tiles = []
        for key, (name, unit) in scores.items():
            value = self.flight.info.get(key)
            if value is not None:
                tiles.append(Tile(name, f"{value:.3g}", unit, self._comparison(key, value)))
        law = self.flight.info.get("law_instructions_max")
        if law is not None:
            tick = self.flight.info.get("tick_instructions_max")
            note = f"{tick:,} for the whole tick" if tick else ""
            tiles.append(Tile("Law instructions, worst", f"{law:,}", note=note))
        return tiles

    def _comparison(self, key: str, value: float) -> str:
        baseline = self.baseline
        if self.flight.info.get("failure"):
            return "of a flight that failed"
        if baseline is None or baseline.info.get("failure") or not baseline.info.get(key):
            return ""
        return f"{value / baseline.info[key]:.2f} of {_name(baseline)}'s {baseline.info[key]:.3g}"

    def _health(self, track: Track) -> list[Tile]:
        assert track.error is not None
        angles = np.nan_to_num(np.linalg.norm(track.error, axis=1))
        for span in self.spans:
            if span.colour == MUTED and not self.flight.info.get("failure"):
                angles[(self.time >= span.start) & (self.time < span.end)] = 0
        worst = int(angles.argmax())
        shortfall = (
            self.flight.output("torque")[self.rows] - self.flight.output("applied")[self.rows]
        )
        # Commissioning's tones are added after the law, so they look like a shortfall.
        judged = np.ones(len(self.time), bool)
        for span in self.spans:
            if span.colour == SHAKEN:
                judged &= (self.time < span.start) | (self.time > span.end)
        short = (np.abs(shortfall[judged]) > _MIXER_LIMIT_THRESHOLD).any(axis=1)
        limited = f"{100 * short.mean():.3g}" if judged.any() else "-"
        ticks = "of the ticks" if judged.all() else "of the ticks outside commissioning"
        count = int(self.flight.outputs["saturations"].max())
        return [
            Tile(
                "Attitude error, peak", f"{angles[worst]:.3g}", "deg", f"at {self.time[worst]:g} s"
            ),
            Tile("Mixer at its limit", limited, "%", ticks),
            Tile("Q-format saturations", f"{count:,}", tone="bad" if count else "good"),
        ]

    def _add_position(self) -> None:
        truth = self.flight.truth
        if "position" not in truth or "position_setpoint" not in truth:
            return
        flights = [(self.baseline, MUTED), (self.flight, PALETTE[0])]
        flown = [(f, colour) for f, colour in flights if f is not None and "position" in f.truth]
        paths = []
        errors = []
        for flight, colour in flown:
            position = flight.truth["position"][self.rows]
            error = position - flight.truth["position_setpoint"][self.rows]
            paths.append(Line(_name(flight), position[:, 1], position[:, 0], colour))
            time = flight.time[self.rows]
            errors.append([Line(_name(flight), time, column, colour) for column in error.T])
        if "load_position" in truth:
            load = truth["load_position"][self.rows]
            paths.insert(0, Line("load", load[:, 1], load[:, 0], PALETTE[4]))
        setpoint = truth["position_setpoint"][self.rows]
        paths.append(Line("setpoint", setpoint[:, 1], setpoint[:, 0], INK, dashed=True))
        panels = [
            Panel(label(f"{axis} error", "m"), lines)
            for axis, lines in zip(WORLD, zip(*errors, strict=True), strict=True)
        ]
        self.page.section(
            "Position", "The path seen from above, and how far it is off the setpoint."
        )
        self.page.charts(
            plane(paths, "East (m)", "North (m)", 450), stacked(panels, spans=self.spans)
        )

    def _add_motors(self) -> None:
        flight = self.flight
        rotors = int(flight.parameters.get("AF_ROTORS", 0))
        motors = flight.output("motors")[self.rows, : rotors or None]
        names = [f"motor {number + 1}" for number in range(motors.shape[1])]
        self.page.section(
            "Motors",
            "Commands from 0 to 1, then torques as a share of each axis's authority."
            " Orange shows where the law asked for more than the mixer could give.",
        )
        panel = Panel("Command", column_lines(names, self.time, motors))
        self.page.charts(stacked([panel], spans=self.spans, panel_height=240))
        asked = flight.output("torque")[self.rows]
        applied = flight.output("applied")[self.rows]
        panels = [
            Panel(
                label(f"{axis} torque", ""),
                [
                    Line("asked", self.time, asked[:, i], PALETTE[1]),
                    Line("applied", self.time, applied[:, i]),
                ],
            )
            for i, axis in enumerate(AXES)
        ]
        self.page.charts(stacked(panels, spans=self.spans, panel_height=110))

    def _add_internals(self) -> None:
        law = self.flight.law
        if law is None or not law.diagnostics:
            return
        signals = self.flight.diagnostics()
        self.page.section("Inside the law", f"{law.name}: {law.help}.")
        panels = [
            self._panel(field.unit, AXES, signals[name], f"{field.help} ({name})")
            for name, field in law.diagnostics.items()
        ]
        self.page.charts(stacked(panels, spans=self.spans, panel_height=160))

    def _add_disturbances(self) -> None:
        truth = self.flight.truth
        kinds = {"disturbance": ("Torque (N m)", AXES), "wind": ("Wind (m/s)", WORLD)}
        panels = [
            self._panel(title, axes, truth[name])
            for name, (title, axes) in kinds.items()
            if name in truth and truth[name].any()
        ]
        if panels:
            self.page.section("Disturbances", "What the simulator applied. The law is not told.")
            self.page.charts(*(stacked([panel], spans=self.spans) for panel in panels))

    def _panel(self, name: str, columns: tuple[str, ...], values: Floats, title: str = "") -> Panel:
        return Panel(name, column_lines(columns, self.time, values[self.rows]), title=title)

    def _add_saturations(self) -> None:
        counts = self.flight.outputs["saturations"]
        if not counts.any():
            self.page.section("Saturations", "Every result fitted its Q format.")
            return
        first = self.flight.time[(counts != 0).argmax()]
        self.page.section(
            "Saturations",
            f"Results too large for their Q format were clipped, first at {first:g} s. Where the"
            " count rises, the firmware does not follow the law's equations.",
        )
        line = Line("saturations", self.time, counts[self.rows], ALARM, steps=True)
        self.page.charts(stacked([Panel("Since arming", [line])], spans=self.spans))

    def _add_parameters(self) -> None:
        rows_by_name = declared(self.flight.own)
        meanings = {name: (row.unit, row.help) for name, row in rows_by_name.items()}
        rows = [
            (name, f"{value:.6g}", *meanings.get(name, ("", "")))
            for name, value in sorted(self.flight.parameters.items())
        ]
        self.page.section("Parameters")
        self.page.table(("Name", "Value", "Unit", "Meaning"), rows, f"All {len(rows)} values")
