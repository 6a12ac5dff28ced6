"""Watches a vehicle from outside, as a person at the field would. It believes no telemetry."""

from collections.abc import Callable
from math import dist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.errors import InputError, VehicleError
from tercel.hil.plant.sortie import FlightEnd
from tercel.hil.scripted.stepped import POLL_PERIOD
from tercel.hil.vehicle import Vehicle

HEIGHT = 5.0  # m, at which most checks fly
_READY_WITHIN = 90.0  # s; some estimators take most of a minute
_ACTS_WITHIN = 20.0  # s from a fault until the vehicle has left its place
_LANDS_WITHIN = 120.0  # s
_LEFT = 2.5  # m


class CheckFailedError(VehicleError):
    """The vehicle did not do what a sound one does."""


class NotApplicableError(VehicleError):
    """This vehicle cannot be given the check."""


class Witness:
    """Each expectation is about the plant's truth, and raises CheckFailedError with `otherwise`."""

    def __init__(self, vehicle: Vehicle) -> None:
        self.vehicle = vehicle
        self._world = vehicle.plant.world

    @property
    def place(self) -> NDArray[np.float64]:
        """Metres north, east and down from where it started."""
        return self._world["body"]["position"].copy()

    @property
    def motors_on(self) -> bool:
        return bool(self._world["outputs"]["drive"].any())

    @property
    def on_the_ground(self) -> bool:
        return bool(self._world["ground"]["touching"])

    @property
    def lost(self) -> FlightEnd:
        """How the vehicle was lost. It is false while the vehicle is safe."""
        return FlightEnd(self._world["sortie"]["end"])

    def distance_from(self, north: float, east: float) -> float:
        return dist(self.place[:2], (north, east))

    def expect(self, holds: object, otherwise: str) -> None:
        if not holds:
            raise CheckFailedError(f"At {self.vehicle.time:.1f} s, {otherwise}.")

    def expect_within(self, seconds: float, holds: Callable[[], object], otherwise: str) -> None:
        deadline = self.vehicle.time + seconds
        while not holds():
            self.expect(self.vehicle.time < deadline, f"{otherwise} within {seconds:g} s")
            self.vehicle.wait(POLL_PERIOD)

    def expect_throughout(
        self, seconds: float, holds: Callable[[], object], otherwise: str
    ) -> None:
        deadline = self.vehicle.time + seconds
        while self.vehicle.time < deadline:
            self.vehicle.wait(POLL_PERIOD)
            self.expect(holds(), otherwise)

    def expect_unharmed(self) -> None:
        self.expect(not self.lost, f"it had been lost: {self.lost.words}")

    def expect_landing(self) -> None:
        def down() -> bool:
            self.expect_unharmed()
            return self.on_the_ground and not self.motors_on

        self.expect_within(_LANDS_WITHIN, down, "it had not landed and stopped its motors")

    def expect_failsafe_landing(self) -> None:
        """Whether it goes home first is its owner's choice."""
        began = self.place
        self.expect_within(
            _ACTS_WITHIN, lambda: dist(self.place, began) > _LEFT, "it had not acted on the fault"
        )
        self.expect_landing()

    def inject(self, fault: str, **keys: Any) -> None:
        try:
            self.vehicle.inject(fault, **keys)
        except (InputError, VehicleError) as error:
            raise NotApplicableError(str(error)) from None

    def throw_over(self) -> None:
        """Rolls it for 2.5 s, harder than its rotors can resist."""
        scenario = self.vehicle.scenario
        kick = {"at": float(self._world["scenario_time"]), "lasts": 2.5, "torque": (2, 0, 0)}
        if refusal := self.vehicle.autopilot.set_faults(scenario.changed(faults={"kicks": [kick]})):
            raise NotApplicableError(refusal)

    def arm(self) -> None:
        self.expect(not self.motors_on, "its motors turned before it was armed")
        self.vehicle.arm(_READY_WITHIN)

    def take_off(self, height: float = HEIGHT) -> None:
        self.arm()
        if self.vehicle.autopilot.has_transmitter:  # A safety pilot keeps the throttle centred.
            self.vehicle.move(throttle=0.5)
        self.vehicle.take_off(height)

    def fly_out(self, north: float = 10.0) -> None:
        """Takes off and holds some way from home."""
        self.take_off()
        self.vehicle.go_to(north, 0, -HEIGHT, tolerance=1.0)
