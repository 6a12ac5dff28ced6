"""A simulated vehicle that a script flies by commands, as an operator would outdoors."""

from collections.abc import Callable
from math import dist

import numpy as np

from tercel.core.errors import VehicleError
from tercel.files.numbers import Number
from tercel.hil.scripted.controls import ControlledVehicle
from tercel.hil.scripted.missions import Mission
from tercel.hil.scripted.stepped import POLL_PERIOD, SECONDS, checked

_HEIGHTS = Number(0.5, 5000, "m")
_COORDINATES = Number(-10_000, 10_000, "m")
_TOLERANCES = Number(0.01, 100, "m")
_INFORMATION = 6  # MAVLink's severity; a lower one is graver
_SETTLED_SPEED = 0.5  # m/s
_RETURN_HEIGHT = 60.0  # m to which a return may climb
_RETRY_PERIOD = 1.0  # s between two requests to arm
_SPARE_TIME = 30.0  # s that a manoeuvre may take, beyond twice what its distance needs


class Vehicle(ControlledVehicle):
    """An autopilot with a simulated multirotor, on the ground and disarmed.

    It flies on its own estimator, with every mode and failsafe. Time passes only within a call,
    and the same calls give Tercel the same bits on every target. Use it in a `with` block, or
    `close` it. A real board flies in HIL with the parameters that it has stored, stores nothing,
    and is rebooted at the end.

    Ctrl-C ends a call within 0.1 s of flight, and the vehicle can fly on. If your own law faults or
    overruns, cascade takes over and the call in progress raises VehicleError with the cause. A law
    that merely diverges is also replaced, but only `events` says so.

    Args:
        target: `host`, a board to emulate such as `fmuv5`, the port of a real one, or the stock
            `px4` or `ardupilot`.
        airframe: A built-in name or a path, to fly in place of the scenario's. With neither, a
            real board flies the one that it has stored.
        scenario: A built-in name, a path or a loaded scenario. It gives the vehicle, its sensors,
            the weather and the faults; its mission is not flown. The default is a light breeze.
        law: A built-in law's name, or the path of your own .py or .c file. The default is
            `it2-lag`, or the one that a real board has stored.
        gains: Any parameters by name, or the path of a gain file. Others keep their defaults,
            or on a real board their stored values.
        seed: Picks the plant and the noise: 0 to 2**32 - 1.
        log: A new file for a ULog of the whole flight, at about 1 MB a second. It replays once
            the vehicle is closed.
        transmitter: Whether to fit one with every switch, for `move`. A real board keeps its own
            channels, and one that names a kill switch always has a transmitter.

    Attributes:
        timeline: Each of `events`, with its `time`, `severity` and `text`.

    Raises:
        InputError: A name, file or value cannot be used. The message gives the cause and the cure.
    """

    def arm(self, timeout: float = 30.0) -> None:
        """Waits until the pre-arm checks pass, and arms. Left idle, the vehicle disarms again.

        Args:
            timeout: Seconds of flight time to keep trying. The estimator needs about three.

        Raises:
            VehicleError: It has crashed, or a check still fails. The message gives the reason.
        """
        if self.crashed:
            raise VehicleError("The vehicle has crashed, so it cannot fly again. Make a new one.")
        timeout = checked("The timeout", SECONDS, timeout)
        deadline = self.time + timeout
        while refusal := self._ask(self.autopilot.arm):
            time_left = deadline - self.time
            if time_left < POLL_PERIOD:
                raise VehicleError(f"The vehicle would not arm in {timeout:g} s: {refusal}.")
            self.wait(min(_RETRY_PERIOD, time_left))
        self._advance(self._tick)

    def disarm(self) -> None:
        """Stops the motors on the ground.

        Raises:
            VehicleError: The vehicle is flying.
        """
        if self.airborne:  # The firmware's own refusal offers a forced disarm, which is not here.
            raise VehicleError("The vehicle is flying, so it cannot disarm. Call land() first.")
        self._command("disarm", self.autopilot.disarm)

    def take_off(self, height: float) -> None:
        """Climbs straight up, and returns once the vehicle holds its place.

        Args:
            height: Metres above home, which is where the vehicle was armed.

        Raises:
            VehicleError: It is disarmed or already flying, it refused, a failsafe took over, it
                crashed or it did not get there.
        """
        height = checked("The height", _HEIGHTS, height)
        self._require_armed("take off")
        if self.airborne:  # The firmware would call it done at once, if it were already higher.
            raise VehicleError("The vehicle is already flying. Call go_to() to change its height.")
        self._command("take off", self.autopilot.take_off, height)

        def holding() -> bool:
            return self.airborne and self.mode == "hold"

        self._complete("take-off", holding, {"takeoff"}, self._time_for(height))

    def go_to(self, north: float, east: float, down: float, *, tolerance: float = 0.25) -> None:
        """Flies straight to a place, and returns once the vehicle has slowed down there.

        Args:
            north: Metres, in the frame of `position`.
            east: Likewise.
            down: Likewise, so 5 m above the ground is -5.
            tolerance: How near the estimate must come, in metres.

        Raises:
            VehicleError: It is not holding its place in the air, it refused, a failsafe took over,
                it crashed or it did not get there.
        """
        place = [checked("A coordinate", _COORDINATES, each) for each in (north, east, down)]
        tolerance = checked("The tolerance", _TOLERANCES, tolerance)
        self._require_armed("go anywhere")
        if not self.airborne:
            raise VehicleError("The vehicle is on the ground. Call take_off() first.")
        if self.mode != "hold":  # A script must not take the vehicle from a failsafe by accident.
            raise VehicleError(
                f"The vehicle cannot go there: it is {self._state}{self._warnings_since(0)}."
            )
        self._command("go there", self.autopilot.go_to, place)

        def arrived() -> bool:
            near = dist(self.position, place) < tolerance
            return near and bool(np.linalg.norm(self.velocity) < _SETTLED_SPEED)

        timeout = self._time_for(dist(self.position, place))
        self._complete(f"flight to {tuple(place)}", arrived, {"hold"}, timeout)

    def fly_mission(self, mission: Mission | None = None, timeout: float = 3600.0) -> None:
        """Flies a mission to its end, from the ground or the air. Arm first.

        Args:
            mission: As for `upload_mission`. The default is the one that was last uploaded.
            timeout: Seconds of flight time.

        Raises:
            InputError: The mission or its file cannot be used.
            VehicleError: It is disarmed, it refused, a failsafe took over, it crashed or it did
                not finish.
        """
        timeout = checked("The timeout", SECONDS, timeout)
        self._require_armed("fly a mission")
        if mission is not None:
            self.upload_mission(mission)
        self._command("fly the mission", self.autopilot.set_mode, "mission")

        def finished() -> bool:
            return self.autopilot.mission_finished

        self._complete("mission", finished, {"mission"}, timeout)

    def commission(self, timeout: float = _SPARE_TIME) -> None:
        """Shakes the hovering vehicle for 13 s, and returns once it flies the gains it has earned.

        It stores them when it disarms, and flies them in its later flights.

        Args:
            timeout: Seconds of flight time that it may take.

        Raises:
            VehicleError: It refused, or it kept its old gains. The message gives its reason.
        """
        timeout = checked("The timeout", SECONDS, timeout)
        self._require_armed("be commissioned")
        first_event = len(self.timeline)
        self._command("be commissioned", self.autopilot.commission)

        def ended() -> bool:
            return self.autopilot.commissioned is not None

        self._complete("commissioning", ended, {self.mode}, timeout)
        if not self.autopilot.commissioned:
            self.wait(POLL_PERIOD)  # The reason may be a moment behind.
            raise VehicleError(f"The vehicle kept its gains{self._warnings_since(first_event)}.")

    def land(self) -> None:
        """Lands where it is, and returns once the vehicle has disarmed itself.

        A landing that a failsafe has begun is left to finish.

        Raises:
            VehicleError: It refused, it crashed or it did not come down.
        """
        self._require_open()
        if self.armed and self.mode not in ("land", "descend"):
            self._command("land", self.autopilot.set_mode, "land")
        timeout = self._time_for(abs(self.position[2]))
        self._complete("landing", lambda: not self.armed, {"land", "descend"}, timeout)

    def return_home(self) -> None:
        """Climbs, flies home and lands, and returns once the vehicle has disarmed itself.

        Raises:
            VehicleError: It is disarmed, it refused, a failsafe took over, it crashed or it did
                not come down.
        """
        self._require_armed("return")
        self._command("return", self.autopilot.set_mode, "return")
        distance = float(np.linalg.norm(self.position)) + 2 * _RETURN_HEIGHT
        timeout = self._time_for(distance)
        self._complete("return", lambda: not self.armed, {"return"}, timeout)

    def wait_until(self, condition: Callable[[], object], timeout: float = 60.0) -> None:
        """Lets the vehicle carry on until something holds.

        Args:
            condition: Is called every 0.1 s of flight time, until it returns a true value.
            timeout: Seconds of flight time.

        Raises:
            VehicleError: It did not come to hold in that time.
        """
        timeout = checked("The timeout", SECONDS, timeout)
        deadline = self.time + timeout
        first_event = len(self.timeline)
        while not condition():
            if self.time >= deadline:
                raise VehicleError(
                    f"The condition did not hold within {timeout:g} s: the vehicle is "
                    f"{self._state}{self._warnings_since(first_event)}."
                )
            self.wait(POLL_PERIOD)

    def _require_armed(self, verb: str) -> None:
        """The firmware might accept the command, and carry it out when it is next armed."""
        self._require_open()
        if not self.armed:
            raise VehicleError(f"The vehicle is disarmed, so it cannot {verb}. Call arm() first.")

    def _time_for(self, distance: float) -> float:
        return _SPARE_TIME + 2 * distance / self.autopilot.slowest_speed

    def _complete(
        self, name: str, done: Callable[[], bool], modes: set[str], timeout: float
    ) -> None:
        """Flies until `done`. Leaving `modes` before that means that a failsafe has taken over."""
        deadline = self.time + timeout
        first_event = len(self.timeline)
        while True:
            if self.crashed:
                problem = "ended in a crash"
            elif done():
                return
            elif not self.armed or self.mode not in modes:
                problem = "was cut short"
            elif self.time >= deadline:
                problem = f"had not ended after {timeout:.0f} s"
            else:
                self._advance(POLL_PERIOD)
                continue
            warnings = self._warnings_since(first_event)
            raise VehicleError(f"The {name} {problem}: the vehicle is {self._state}{warnings}.")

    def _warnings_since(self, first_event: int) -> str:
        """The end of a sentence, with the warnings among the events from this one on."""
        events = self.timeline[first_event:]
        texts = [event.text for event in events if event.severity < _INFORMATION]
        return f". It said: {'; '.join(dict.fromkeys(texts))}" if texts else ""
