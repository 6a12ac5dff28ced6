"""A scored flight of a stock autopilot, which must first take off and fly to the path's start.

That takes as long as it takes, so it is flown on a second plant of the same seed. The vehicle then
moves into the scored plant, whose wind, torques and sensor errors are those that Tercel meets.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from math import atan2
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from tercel.airframe import MAX_ROTORS
from tercel.core.configuration import Configuration
from tercel.core.errors import InputError, TercelError, VehicleError
from tercel.core.table import OUTPUT
from tercel.hil.gains import Gains
from tercel.hil.plant import Plant, Tape
from tercel.hil.rig.autopilot import Setup
from tercel.hil.rig.scored import ScoredFlight
from tercel.hil.rig.setpoints import Setpoints
from tercel.hil.scenario import Scenario, Start
from tercel.hil.stock.autopilot import StockAutopilot
from tercel.hil.stock.joined import RATE
from tercel.hil.stock.opening import open_stock, wiring
from tercel.hil.targets import Controller
from tercel.logs.recording import Recording

_EARLY_TICKS = 3600 * RATE
_HEIGHTS = 2.0, 100.0  # m
_PATIENCE_S = 90.0
_TUNING_S = 1500.0
_NO_OUTPUT = np.zeros(1, OUTPUT.dtype)[0]
_NEAR = 1.0  # m
_SETTLING_S = 5.0
_STEP_S = 0.1
_DRIFTS = ("gps_drift", "barometer_drift")


class StockFlight(ScoredFlight):
    """Use `with flight.open(target) as autopilot`, then iterate over `fly(autopilot)`.

    One autopilot can fly several flights in turn, if they have the same vehicle and seed. If the
    scenario asks for commissioning, the autopilot first runs its own autotune.
    """

    def __init__(
        self,
        scenario: Scenario,
        seed: int = 0,
        duration: float | None = None,
        setpoints: Setpoints | None = None,
        record: bool = False,
    ) -> None:
        scenario = on_own_estimator(scenario)
        super().__init__(scenario, seed, duration, setpoints, record, 0, wiring(scenario))
        self.hash = None  # Their threads make no two flights alike.
        if not self.tracks_position:
            raise InputError(
                f"{scenario.name} commands attitudes, and a stock autopilot is given only paths. "
                "Fly one such as gusty-circle."
            )
        body = self.plant.world["body"]
        self._start = body["position"].copy()
        self._yaw = 2 * atan2(body["attitude"][3], body["attitude"][0])
        if not _HEIGHTS[0] <= -self._start[2] <= _HEIGHTS[1] or scenario.start != Start():
            raise InputError(
                "A stock autopilot flies to the path's start, which must be {:g} to {:g} m up. "
                "Move the first point, and leave out [start].".format(*_HEIGHTS)
            )
        self.stop = Event()
        """Setting it ends the flight even on the way to the path."""
        self._texts: list[tuple[float, str, str]] = []

    @contextmanager
    def open(
        self,
        target: str,
        gains: Gains = None,
        tlog: Path | None = None,
        program: Path | None = None,
    ) -> Iterator[StockAutopilot]:
        """A fresh autopilot, on the ground below the path's start."""
        setup = Setup(target, self.scenario, self.seed, gains=gains)
        with open_stock(setup, self._early_plant(), tlog, program) as autopilot:
            yield autopilot

    def approach(self, autopilot: StockAutopilot) -> None:
        """Takes off if need be, and leaves it in `offboard` at the start. `fly` calls it too."""
        if autopilot.state.armed:
            _move(autopilot, self._early_plant())
        else:
            _wait_for(autopilot, "find its position", lambda: autopilot.origin is not None)
            _wait_for(autopilot, "arm", lambda: not autopilot.arm())
            _wait_for(autopilot, "take off", lambda: not autopilot.take_off(-self._start[2]))
            _wait_for(autopilot, "take off", lambda: autopilot.state.mode == "hold")
        if self.scenario.commission and not self.before:
            self._tune(autopilot)
        goal = self._start - autopilot.origin
        hold = partial(autopilot.follow, position=goal, yaw=(self._yaw, 0))

        def arrived() -> bool:
            hold()
            return bool(np.linalg.norm(autopilot.state.position - goal) < _NEAR)

        _wait_for(
            autopilot, "take setpoints", lambda: not (hold() or autopilot.set_mode("offboard"))
        )
        _wait_for(autopilot, "reach the path", arrived)
        settled = autopilot.uptime + _SETTLING_S
        _wait_for(autopilot, "hover", lambda: hold() or autopilot.uptime >= settled)

    def fly(self, controller: Controller, pauses: Sequence[int] = ()) -> Iterator[Tape]:
        assert isinstance(controller, StockAutopilot)
        self._autopilot = controller
        self._texts = controller.station.texts
        for tape in super().fly(self, pauses):
            state = controller.state
            if self.flying and self.time > 0 and not (state.armed and state.mode == "offboard"):
                self.failure = f"It left the path at {self.time:.1f} s{_why(controller)}"
            yield tape

    def tick(self, record: np.void, /) -> np.void:
        """The autopilot has no part in the ticks for which the rig would hold Tercel."""
        return self._autopilot.tick(record) if self.steps >= self.held_ticks else _NO_OUTPUT

    def _why_not_ready(self, output: np.void) -> str | None:
        self._autopilot.on_advance = self._heed_stop
        try:
            self.approach(self._autopilot)
        except TercelError as error:
            return str(error)
        _move(self._autopilot, self.plant)
        return None

    @property
    def info(self) -> dict[str, Any]:
        return super().info | {"saturations": None, "output_digest": None, "texts": self._texts}

    def recording(
        self, configuration: Configuration, info: dict[str, Any], tape: Tape | None = None
    ) -> Recording:
        return replace(super().recording(configuration, info, tape), laws={})

    def _heed_stop(self) -> None:
        if self.stop.is_set():
            raise VehicleError("The flight was interrupted before it reached the path.")

    def _tune(self, autopilot: StockAutopilot) -> None:
        _wait_for(autopilot, "hold", lambda: not autopilot.set_mode("hold"))
        _wait_for(autopilot, "start its autotune", lambda: not autopilot.commission())
        began = autopilot.uptime
        _wait_for(
            autopilot, "end its autotune", lambda: autopilot.commissioned is not None, _TUNING_S
        )
        self.before = {"commissioned": autopilot.commissioned, "tuning_s": autopilot.uptime - began}
        if not autopilot.commissioned:
            self.before["not_commissioned"] = "its autotune failed"

    def _early_plant(self) -> Plant:
        """Its time is negative, so that no fault has begun. Nothing drifts or drains in it."""
        grounded = self.scenario.changed(ground=True, start={"on_ground": True})
        plant = Plant(grounded, self.seed, position=self._start, parameters=wiring(grounded))
        plant.start_early(_EARLY_TICKS)
        plant.world["battery"]["drain"] = 0
        released = Plant(self.scenario, self.seed, held_ticks=self.held_ticks)
        released.run(Tape.blank(self.held_ticks + 1), 0, self.held_ticks)
        for name in _DRIFTS:
            drift = plant.world["navigation"][name]
            drift["value"] = released.world["navigation"][name]["value"]
            drift["gain"] = drift["drive"] = 0
        return plant


def on_own_estimator(scenario: Scenario) -> Scenario:
    """A stock autopilot takes no external state, so what is compared with it must not either."""
    return scenario.changed(estimator="onboard") if scenario.estimator == "external" else scenario


def _wait_for(
    autopilot: StockAutopilot, what: str, done: Callable[[], object], timeout: float = _PATIENCE_S
) -> None:
    """Flies on as a ground station would let it. Raises VehicleError if it crashes first."""
    deadline = autopilot.uptime + timeout
    while not done():
        if autopilot.plant.world["ground"]["crashed"]:
            raise VehicleError(f"{autopilot.NAME} crashed before it could {what}{_why(autopilot)}")
        if autopilot.uptime > deadline:
            raise VehicleError(f"{autopilot.NAME} did not {what} in {timeout:g} s{_why(autopilot)}")
        autopilot.heartbeat()
        autopilot.advance(_STEP_S)


def _why(autopilot: StockAutopilot) -> str:
    texts = list(dict.fromkeys(text for _, _, text in reversed(autopilot.station.texts)))[2::-1]
    said = f", and it said: {'; '.join(texts).rstrip('.')}" if texts else ""
    return f": its mode is {autopilot.state.mode}{said}."


def _move(autopilot: StockAutopilot, plant: Plant) -> None:
    """Puts the flying vehicle into another plant of the same vehicle."""
    old, new = autopilot.plant.world, plant.world
    for name in ("body", "modes", "vibration", "sensors"):
        new[name] = old[name]
    new["rotors"]["speed"] = old["rotors"]["speed"]
    for name in ("drive", "restarting"):
        new["outputs"][name] = old["outputs"][name]
    shift = int(new["steps"] - old["steps"])  # Each ring is indexed by the count of steps.
    new["outputs"]["history"] = np.roll(old["outputs"]["history"], shift * MAX_ROTORS)
    new["navigation"]["history"] = np.roll(old["navigation"]["history"], shift)
    autopilot.join(plant)
