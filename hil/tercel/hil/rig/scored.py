"""One vehicle flies a scenario's setpoints, and the plant scores it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.configuration import Configuration
from tercel.core.errors import InputError, TercelError
from tercel.core.estimator import invalid_reason
from tercel.hil.plant import DEFAULTS, Plant, Tape
from tercel.hil.plant.limits import limiting_causes, start_limits
from tercel.hil.plant.scoring import start_scoring
from tercel.hil.plant.watch import start_watch
from tercel.hil.rig import scores
from tercel.hil.rig.loop import ABANDONED, ClosedLoop, recording_of, why_abandoned
from tercel.hil.rig.run import ScoredRun
from tercel.hil.rig.setpoints import Departure, Setpoints, mission_setpoints
from tercel.hil.scenario import Scenario
from tercel.hil.scenario.navigation import ALIGNMENT_TIME
from tercel.hil.targets import Controller
from tercel.logs.recording import Recording

MAX_RECORDED_TICKS = 2_000_000
MAX_CLIMB = 12.0  # m, from a take-off to the start of a scenario

# Ticks between chances to report progress or stop. A compiled chunk fits the processor's cache.
_COMPILED_CHUNK = 2048
_STEPPED_CHUNK = 250


def _grounded(scenario: Scenario, departure: Departure) -> Scenario:
    start = scenario.mission.centre if departure.position is None else departure.position
    height = -start[2]
    if not 0 <= height <= MAX_CLIMB:
        raise InputError(
            f"This flight takes off by itself, so it must start 0 to {MAX_CLIMB:g} m above the "
            f"ground, not {height:g} m. Move the mission's first point."
        )
    return scenario.changed(ground=True, start={"on_ground": True})


class ScoredFlight(ScoredRun):
    """One flight. Iterate over `fly`, then read `info`.

    The plant, the setpoints and the noise depend on the scenario and the seed alone. With
    `take_off_time` the vehicle starts on the ground, that many seconds before the scenario does,
    and is driven by the pins of an emulated board. `parameters` are the firmware's.
    """

    def __init__(
        self,
        scenario: Scenario,
        seed: int = 0,
        duration: float | None = None,
        setpoints: Setpoints | None = None,
        record: bool = False,
        take_off_time: float = 0.0,
        parameters: Mapping[str, float] = DEFAULTS,
    ) -> None:
        if scenario.sortie:
            raise InputError(f"{scenario.name} has a [sortie]. Fly it with `tercel fly`.")
        self.scenario = scenario
        self.before: dict[str, Any] = {}
        """What its figures say of an earlier flight, in which the vehicle was commissioned."""
        self.held_ticks = 0
        """Those before the scenario starts, in which the onboard estimator aligns."""
        if scenario.estimator != "external":
            self.held_ticks = round((take_off_time or ALIGNMENT_TIME) * scenario.loop_rate)
        duration = scenario.duration if duration is None else duration
        super().__init__(seed, duration, scenario.loop_rate, self.held_ticks)
        if record and self.length > MAX_RECORDED_TICKS:
            raise InputError(
                f"A recorded flight can last {MAX_RECORDED_TICKS / scenario.loop_rate:g} s at "
                "most. Give a shorter duration, or fly without recording (--no-files)."
            )
        self._saturations = 0
        self._reached_end = False
        self._record = record
        self._tape = Tape.blank((self.length if record else _COMPILED_CHUNK) + 1)
        self._setpoints = setpoints or mission_setpoints(scenario, self.seed, self.duration)
        departure = self._setpoints.departure
        self.plant = Plant(
            _grounded(scenario, departure) if take_off_time else scenario,
            self.seed,
            **vars(departure),
            held_ticks=0 if take_off_time else self.held_ticks,
            parameters=parameters,
            emulated_outputs=bool(take_off_time),
        )
        if take_off_time:
            self.plant.start_early(self.held_ticks)
        self._scoring = self.plant.world["scoring"]
        self.tracks_position = tracks_position = self._setpoints.tracks_position
        authority = scenario.airframe.authority
        start_scoring(
            self._scoring, scenario.window(self.duration), scenario.loop_rate, tracks_position
        )
        start_limits(self._scoring["limits"], parameters, authority, tracks_position)
        start_watch(self.plant.world, authority, tracks_position)

    def fly(self, controller: Controller, pauses: Sequence[int] = ()) -> Iterator[Tape]:
        """Yields each chunk of ticks. Unless the flight is recorded, the next overwrites it.

        A chunk also ends at each tick in `pauses`, for a caller that has a command to give.
        """
        loop = ClosedLoop(self.plant, controller, self._record, self._tape)
        chunk = _COMPILED_CHUNK if loop.compiled else _STEPPED_CHUNK
        while self.flying:
            if self.steps < self.held_ticks:
                count = min(chunk, self.held_ticks - self.steps)
            else:
                count = min(chunk, self.length - self.steps)
                self.plant.world["ground"]["present"] = self.scenario.ground
            count = min([count, *(tick - self.steps for tick in pauses if tick > self.steps)])
            self._fill_setpoints(loop.upcoming(count))
            try:
                loop.advance(count)
            except TercelError as error:
                if loop.compiled:
                    # A law is stuck in another thread, which still holds the core and the plant.
                    raise
                self.failure = f"The flight stopped at {self.plant.time:.2f} s. {error}"
            flown = loop.latest
            self._take_chunk(controller, flown.outputs)
            yield flown

    def _fill_setpoints(self, tape: Tape) -> None:
        ticks = np.arange(len(tape.inputs)) + self.steps - self.held_ticks
        times = np.maximum(ticks, 0) / self.scenario.loop_rate
        self._setpoints.fill(times, tape.inputs, tape.truth)

    def _take_chunk(self, controller: Controller, outputs: NDArray[np.void]) -> None:
        """Counts the ticks that were flown, and decides whether the flight can go on."""
        # From here on the figures would be cascade's, so the flight ends with this chunk.
        if len(outputs) and outputs["handover"][-1] == ABANDONED:
            tick = self.steps + int(np.argmax(outputs["handover"] == ABANDONED))
            time = max(tick - self.held_ticks, 0) / self.scenario.loop_rate
            self.failure = why_abandoned(controller, time)
        self.failure = self.failure or scores.divergence(self._scoring, self.plant.time)
        if not len(outputs):
            return
        self.steps += len(outputs)
        if self.hash:
            self.hash.update(outputs.view(np.uint8).data)
        self._saturations = int(outputs["saturations"][-1])
        if self.steps == self.held_ticks:
            self.failure = self._why_not_ready(outputs[-1])
        if not self.flying:  # A flight that oscillates is flown to its end, for all to see.
            self._reached_end = self.failure is None
            reasons = scores.oscillating(self.plant.world["watch"]), self.failure
            self.failure = " ".join(filter(None, reasons)) or None

    def _why_not_ready(self, output: np.void) -> str | None:
        needs = ["attitude"]
        if self._setpoints.tracks_position:
            needs += ["height", "position"]
        if reason := invalid_reason(output, *needs):
            waited = self.held_ticks / self.scenario.loop_rate
            return (
                f"The estimator was not ready after {waited:g} s: {reason}. "
                "Check the scenario's [sensors] and [navigation]."
            )
        return None

    @property
    def info(self) -> dict[str, Any]:
        """What was flown and its figures so far. `failure` is there if it failed.

        `ticks` leaves out those spent aligning; `window_s` counts from the first of them.
        """
        held_time = self.held_ticks / self.scenario.loop_rate
        oscillates = bool(self.plant.world["watch"]["found"])
        causes = {}
        if not oscillates:  # An oscillation drives the vehicle into its limits, and not they it.
            causes = limiting_causes(self._scoring["limits"], int(self._scoring["ticks"]))
        return {
            "scenario": self.scenario.name,
            "airframe": self.scenario.airframe.name,
            "seed": self.seed,
            "window_s": [held_time + time for time in self.scenario.window(self.duration)],
            "held_s": held_time,
            "estimator": self.scenario.estimator,
            "ticks": max(self.steps - self.held_ticks, 0),
            **scores.figures(self._scoring),
            "saturations": self._saturations,
            "cut_short": bool(self.failure) and not self._reached_end,
            "oscillates": oscillates,
            "limited_by": list(causes),
            "warnings": list(causes.values()),
            **self.outcome,
            **self.before,
        }

    def recording(
        self, configuration: Configuration, info: dict[str, Any], tape: Tape | None = None
    ) -> Recording:
        """Of one chunk, or else of all that was recorded."""
        tape = tape or self._tape.rows(0, self.steps if self._record else 0)
        unused: tuple[str, ...] = ()
        if not self._setpoints.tracks_position:
            unused += ("position_setpoint",)
        if self.scenario.wind.speed[1] == 0:
            unused += ("wind",)
        if self.scenario.load is None:
            unused += ("load_position", "tension")
        return recording_of(tape, configuration, self.scenario.loop_rate, info, unused)
