"""Closes the loop between a plant and a controller."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError, TercelError, error_context
from tercel.core.estimator import objection
from tercel.core.flight import Flight, tick_address
from tercel.core.table import ENUMS
from tercel.files.numbers import Number
from tercel.hil.gains import Gains, configure
from tercel.hil.plant import Plant, Tape
from tercel.hil.plant.scoring import start_scoring
from tercel.hil.scenario import MAX_DURATION, Scenario, load_scenario
from tercel.hil.scenario.navigation import ALIGNMENT_TIME
from tercel.hil.simulation import scores
from tercel.hil.simulation.setpoints import Departure, Setpoints, mission_setpoints
from tercel.hil.targets import Controller, HostTarget
from tercel.logs.recording import Recording

MAX_RECORDED_TICKS = 2_000_000
MAX_CLIMB = 12.0  # m, from a take-off to the start of a scenario
SEEDS = Number(0, 2**32 - 1, whole=True)

# Ticks between chances to report progress or stop. A compiled chunk fits the processor's cache.
_COMPILED_CHUNK = 2048
_STEPPED_CHUNK = 250

_ABANDONED = ENUMS["handover"]["overran"]
_OVERRAN = "it overran its 0.5 ms of the tick, or faulted. Make it cheaper, or try --target host"


def _grounded_plant(scenario: Scenario, seed: int, departure: Departure) -> Plant:
    height = -(scenario.mission.centre if departure.position is None else departure.position)[2]
    if not 0 <= height <= MAX_CLIMB:
        raise InputError(
            f"This flight takes off by itself, so it must start 0 to {MAX_CLIMB:g} m above the "
            f"ground, not {height:g} m. Move the mission's first point."
        )
    return Plant(scenario.changed(ground=True, start={"on_ground": True}), seed, **vars(departure))


class Simulation:
    """One flight. Iterate over `fly`, then read `info`.

    The plant, the setpoints and the noise depend on the scenario and the seed alone. With
    `take_off_time` the vehicle starts on the ground, that many seconds before the scenario does.
    """

    def __init__(
        self,
        scenario: Scenario,
        seed: int = 0,
        duration: float | None = None,
        setpoints: Setpoints | None = None,
        record: bool = False,
        take_off_time: float = 0.0,
    ) -> None:
        if scenario.sortie:
            raise InputError(f"{scenario.name} has a [sortie]. Fly it with `tercel campaign`.")
        with error_context("The seed"):
            self.seed = SEEDS.parse(seed)
        with error_context("The duration"):
            durations = Number(1 / scenario.loop_rate, MAX_DURATION, "s")
            self.duration = durations.parse(scenario.duration if duration is None else duration)
        self.scenario = scenario
        self.held_ticks = round((take_off_time or ALIGNMENT_TIME) * scenario.loop_rate) * (
            scenario.estimator != "external"
        )
        self.length = self.held_ticks + round(self.duration * scenario.loop_rate)
        if record and self.length > MAX_RECORDED_TICKS:
            raise InputError(
                f"A recorded flight can last {MAX_RECORDED_TICKS / scenario.loop_rate:g} s at "
                "most. Give a shorter duration, or fly without recording (--no-files)."
            )
        self.ticks = 0
        self.failure: str | None = None
        self._saturations = 0
        self._record = record
        self._tape = Tape.blank((self.length if record else _COMPILED_CHUNK) + 1)
        self._setpoints = setpoints or mission_setpoints(scenario, self.seed, self.duration)
        if take_off_time:
            self.plant = _grounded_plant(scenario, self.seed, self._setpoints.departure)
            self.plant.start_early(self.held_ticks)
        else:
            departure = vars(self._setpoints.departure)
            self.plant = Plant(scenario, self.seed, **departure, held_ticks=self.held_ticks)
        self._scoring = self.plant.world["scoring"]
        window = scenario.window(self.duration)
        start_scoring(self._scoring, window, scenario.loop_rate, self._setpoints.tracks_position)

    def fly(self, controller: Controller) -> Iterator[Tape]:
        """Yields each chunk of ticks. Unless the flight is recorded, the next overwrites it."""
        compiled = isinstance(controller, HostTarget)
        while self.ticks < self.length and not self.failure:
            end = self.held_ticks if self.ticks < self.held_ticks else self.length
            count = min(_COMPILED_CHUNK if compiled else _STEPPED_CHUNK, end - self.ticks)
            if self.ticks >= self.held_ticks:
                self.plant.world["ground"]["present"] = self.scenario.ground
            first = self.ticks if self._record else 0
            tape = self._tape.rows(first, first + count + 1)
            ticks = np.arange(self.ticks, self.ticks + count) - self.held_ticks
            times = np.maximum(ticks, 0) / self.scenario.loop_rate
            self._setpoints.fill(times, tape.inputs[:count], tape.truth[:count])
            if isinstance(controller, HostTarget):
                flown = self._run_compiled(controller, tape, count)
            else:
                flown = self._run_stepped(controller, tape, count)
            if flown and tape.outputs["handover"][flown - 1] == _ABANDONED:
                self.failure = self._why_abandoned(controller, tape.outputs[:flown])
            self.ticks += flown
            self.failure = self.failure or scores.divergence(self._scoring, self.plant.time)
            if flown:
                self._saturations = int(tape.outputs["saturations"][flown - 1])
            if flown and self.ticks == self.held_ticks:
                self.failure = self._why_not_ready(tape.outputs[flown - 1])
            yield tape.rows(0, flown)

    def _why_abandoned(self, controller: Controller, outputs: NDArray[np.void]) -> str:
        """From here on the figures would be cascade's, so the flight ends with this chunk."""
        tick = self.ticks + int(np.argmax(outputs["handover"] == _ABANDONED))
        time = max(tick - self.held_ticks, 0) / self.scenario.loop_rate
        trouble = controller.trouble if isinstance(controller, Flight) else None
        return f"The law failed at {time:.3f} s, and cascade took over: {trouble or _OVERRAN}."

    def _why_not_ready(self, output: np.void) -> str | None:
        needs = (
            ("attitude", "height", "position") if self._setpoints.tracks_position else ("attitude",)
        )
        if reason := objection(output, *needs):
            waited = self.held_ticks / self.scenario.loop_rate
            return (
                f"The estimator was not ready after {waited:g} s: {reason}. "
                "Check the scenario's [sensors] and [navigation]."
            )
        return None

    def _run_compiled(self, host: HostTarget, tape: Tape, count: int) -> int:
        world = self.plant.world
        world["tick"], world["flight"] = tick_address(host.core), host.address
        try:
            return host.guarded(lambda: self.plant.run(tape, 0, count))
        finally:
            world["tick"] = 0

    def _run_stepped(self, controller: Controller, tape: Tape, count: int) -> int:
        run, tick, inputs, outputs = self.plant.run, controller.tick, tape.inputs, tape.outputs
        run(tape, 0, 0)
        for row in range(count):
            if self._scoring["ending"]:
                return row
            try:
                outputs[row] = tick(inputs[row])
            except TercelError as error:
                self.failure = f"The flight stopped at {self.plant.time:.2f} s. {error}"
                return row
            run(tape, row, row + 1)
        return count

    @property
    def info(self) -> dict[str, Any]:
        """What was flown and its figures so far. `failure` is there if it stopped early.

        `ticks` leaves out those spent aligning; `window_s` counts from the first of them.
        """
        held_time = self.held_ticks / self.scenario.loop_rate
        return {
            "scenario": self.scenario.name,
            "airframe": self.scenario.airframe.name,
            "seed": self.seed,
            "window_s": [held_time + time for time in self.scenario.window(self.duration)],
            "held_s": held_time,
            "estimator": self.scenario.estimator,
            "ticks": max(self.ticks - self.held_ticks, 0),
            **scores.figures(self._scoring),
            "saturations": self._saturations,
            **({"failure": self.failure} if self.failure else {}),
        }

    def recording(
        self, configuration: Configuration, info: dict[str, Any], tape: Tape | None = None
    ) -> Recording:
        """Of one chunk, or else of all that was recorded."""
        tape = tape or self._tape.rows(0, self.ticks if self._record else 0)
        unused = {
            "position_setpoint": not self._setpoints.tracks_position,
            "wind": self.scenario.wind.speed[1] == 0,
            "load_position": self.scenario.load is None,
            "tension": self.scenario.load is None,
        }
        truth = {n: tape.truth[n] for n in tape.truth.dtype.names or () if not unused.get(n)}
        rate = self.scenario.loop_rate
        flight = Recording(rate, configuration.parameters, tape.inputs, tape.outputs, truth, info)
        return flight.flown_by(configuration.own)


class Digest:
    """The first 64 bits of the SHA-256 of a flight's output records."""

    def __init__(self) -> None:
        self._hash = sha256()

    def add(self, tape: Tape) -> None:
        self._hash.update(tape.outputs.view(np.uint8).data)

    def __str__(self) -> str:
        return self._hash.hexdigest()[:16]


def simulate(
    scenario: Scenario | str | Path = "attitude",
    law: str = DEFAULT_LAW,
    *,
    airframe: str | Path | None = None,
    gains: Gains = None,
    seed: int = 0,
    duration: float | None = None,
    setpoints: Setpoints | None = None,
    controller: Controller | None = None,
    record: bool = True,
) -> Recording:
    """Flies on the host, or around `controller`, and writes nothing. The figures are in `info`."""
    scenario = load_scenario(scenario, airframe)
    configuration = configure(scenario, law, gains)
    simulation, digest = Simulation(scenario, seed, duration, setpoints, record), Digest()
    for tape in simulation.fly(controller or HostTarget(configuration)):
        digest.add(tape)
    info = simulation.info | {"law": law, "output_digest": str(digest)}
    return simulation.recording(configuration, info)
