"""One vehicle, drawn from a scenario by a seed."""

from collections.abc import Mapping
from math import ceil
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tercel.core.constants import GRAVITY
from tercel.core.flight import Flight
from tercel.core.table import INPUT, OUTPUT, PARAMETERS
from tercel.hil.kernels import Struct
from tercel.hil.plant.battery import wire_battery
from tercel.hil.plant.effects import draw_effects
from tercel.hil.plant.ground import rest_on_ground
from tercel.hil.plant.loop import NO_PROBE, TRUTH, WORLD, compiled_loop
from tercel.hil.plant.navigation import draw_navigation
from tercel.hil.plant.noise import generator
from tercel.hil.plant.outputs import hold_drives, wire_outputs
from tercel.hil.plant.rotors import hold_speeds
from tercel.hil.plant.speeds import wire_speeds
from tercel.hil.plant.user_effects import UserEffects
from tercel.hil.plant.vectors import conjugate, multiply, rotate
from tercel.hil.scenario import Scenario
from tercel.signals import from_euler

MIN_STEP_RATE = 1000  # Hz; a slower loop takes several steps a tick


DEFAULTS = {name: row.default for name, row in PARAMETERS.items()}


class Tape(NamedTuple):
    """The rows of a run of ticks."""

    inputs: NDArray[np.void]
    outputs: NDArray[np.void]
    truth: NDArray[np.void]

    @classmethod
    def blank(cls, rows: int) -> Self:
        return cls(*(np.zeros(rows, dtype) for dtype in (INPUT.dtype, OUTPUT.dtype, TRUTH)))

    def rows(self, start: int, stop: int) -> Self:
        return type(self)(*(array[start:stop] for array in self))


class Plant:
    """Starts in flight at the given place, or on the ground below it if the scenario says so.

    Step it from Python with `sensed` and `step`, or fly many ticks at once with `run`. For the
    first `held_ticks` it is held still with its safety switch on, and its time is negative.

    It is wired to suit the firmware's `parameters`: the port and the pulses of the motors, and the
    battery's cells. With `emulated_outputs`, the commands have already passed through a board.
    """

    def __init__(
        self,
        scenario: Scenario,
        seed: int = 0,
        *,
        position: ArrayLike | None = None,
        velocity: ArrayLike = (0, 0, 0),
        attitude: ArrayLike = (1, 0, 0, 0),
        held_ticks: int = 0,
        parameters: Mapping[str, float] = DEFAULTS,
        emulated_outputs: bool = False,
    ) -> None:
        self._worlds = np.zeros(1, WORLD)
        self.world: Struct = self._worlds[0]
        """Every constant and state, in double precision. Each effect's file has its layout."""
        self.scenario = scenario
        self._seed = seed
        _draw(self.world, scenario, seed)
        wire_outputs(self.world, parameters, emulated_outputs)
        wire_battery(self.world, parameters)
        self._user_effects = UserEffects(self.world, scenario, seed)
        body = self.world["body"]
        body["position"] = scenario.mission.centre if position is None else position
        upset = from_euler(np.array([scenario.start.upset]))[0]
        body["attitude"] = multiply(tuple(np.asarray(attitude)), tuple(upset))
        if scenario.start.on_ground:
            rest_on_ground(body)
        else:
            body["velocity"] = np.add(velocity, scenario.start.push)
            body["rates"] = scenario.start.rates
            hold_speeds(self.world["rotors"], np.sqrt(scenario.airframe.hover_shares))
            hold_drives(self.world["outputs"], self.world["rotors"]["speed"])
        wire_speeds(self.world, parameters, emulated_outputs)
        if held_ticks:
            self._hold(held_ticks)
        draw_navigation(self.world, scenario, generator(seed, "navigation"))
        self.world["sensors"]["gyro"] = body["rates"]
        self.world["sensors"]["accelerometer"] = body["specific_force"]

        self.probe = NO_PROBE
        """What to add to the motor commands in each row of the tape, where the law cannot know."""
        self._loop = compiled_loop()
        self._tape = Tape.blank(2)
        self._motors = self._tape.outputs["motors"][0]
        self.sensed: np.void = self._tape.inputs[1]
        """An input record with the sensors' fields filled in. `step` updates it in place."""
        self.truth: np.void = self._tape.truth[1]
        """The true state, likewise."""
        self.run(self._tape, 1, 1)

    @property
    def time(self) -> float:
        return float(self.world["time"])

    def step(self, motors: ArrayLike) -> None:
        """Advances by one tick, under eight commands in the Q format of the output record."""
        self._motors[:] = motors
        self._loop(self._worlds, *self._tape, NO_PROBE, 0, 1)
        self._user_effects.raise_failure()

    def run(self, tape: Tape, start: int, stop: int, core: Flight | None = None) -> int:
        """Flies rows `start` up to `stop` and senses the next. Returns that row's index.

        The motor commands come from ticking `core`, or without one from the tape's outputs.
        """
        if not 0 <= start <= stop < min(len(tape.inputs), len(tape.outputs), len(tape.truth)):
            raise IndexError(f"rows {start} to {stop} are not all on the tape")
        if 0 < len(self.probe) < stop:
            raise IndexError(f"the probe has no row {stop - 1}")
        if core is not None:
            self.world["tick"] = core.tick_address
            self.world["flight"] = core.address
        try:
            reached = self._loop(self._worlds, *tape, self.probe, start, stop)
        finally:
            self.world["tick"] = 0
        self._user_effects.raise_failure()
        return reached

    def set_faults(self, scenario: Scenario) -> None:
        """Flies on with the faults of a scenario that differs from its own in nothing else.

        Both are drawn afresh and only what differs is taken, so the vehicle's state stays as it is.
        """
        old, new = np.zeros(1, WORLD), np.zeros(1, WORLD)
        _draw(old[0], self.scenario, self._seed)
        _draw(new[0], scenario, self._seed)
        old_bytes, new_bytes = old.view(np.uint8), new.view(np.uint8)
        np.copyto(self._worlds.view(np.uint8), new_bytes, where=old_bytes != new_bytes)
        self.scenario = scenario

    def start_early(self, ticks: int) -> None:
        """Leaves it free for so many ticks before its time reaches 0. Call it before any step."""
        world = self.world
        world["steps"] = -ticks * world["steps_per_tick"]
        world["time"] = world["scenario_time"] = world["steps"] * world["step"]

    def _hold(self, ticks: int) -> None:
        self.start_early(ticks)
        self.world["starts_held"] = True
        body = self.world["body"]
        body["velocity"] = body["rates"] = 0
        body["specific_force"] = rotate(conjugate(tuple(body["attitude"])), (0.0, 0.0, -GRAVITY))


def _draw(world: Struct, scenario: Scenario, seed: int) -> None:
    steps = ceil(MIN_STEP_RATE / scenario.loop_rate)
    world["steps_per_tick"] = steps
    world["step"] = 1 / (scenario.loop_rate * steps)
    world["period"] = scenario.duration
    draw_effects(world, scenario, seed)
