"""What a script does to a vehicle at once, without waiting for a manoeuvre."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import inf
from typing import Any

from tercel.core.errors import InputError, VehicleError, error_context
from tercel.files.numbers import Numbers
from tercel.hil.scenario import require_faults_to_happen
from tercel.hil.scripted.faults import NEED_A_TRANSMITTER, with_fault
from tercel.hil.scripted.missions import Mission, fence_of, plan_of
from tercel.hil.scripted.stepped import POLL_PERIOD, SteppedVehicle
from tercel.link.transmitter import MODES, parse_controls

_MODES = ("hold", "mission", "offboard", "return", "land", *MODES)
_HOLDS_WITHIN = 3.0  # s; a vehicle that has locked its stations out makes them wait
_VECTORS = Numbers(-10_000, 10_000)


class ControlledVehicle(SteppedVehicle):
    """Adds modes, missions, parameters, the transmitter and faults."""

    def set_mode(self, mode: str) -> None:
        """Chooses a flight mode, as a ground station does, even over a failsafe.

        Args:
            mode: `hold`, `mission`, `offboard`, `return`, `land`, `stabilized`, `altitude` or
                `position`. The last three need a transmitter.

        Raises:
            VehicleError: It refused. The message gives its reason.
        """
        if mode not in _MODES:
            raise InputError(f"There is no mode {mode!r:.40} to choose. Use {', '.join(_MODES)}.")
        self._command(f"enter {mode} mode", self.autopilot.set_mode, mode)
        deadline = self.time + _HOLDS_WITHIN
        while mode == "hold" != self.mode:
            if self.time > deadline:
                raise VehicleError(f"The vehicle accepted hold mode, but is {self._state}.")
            self.wait(POLL_PERIOD)

    def follow(
        self,
        position: Sequence[float] | None = None,
        velocity: Sequence[float] | None = None,
        acceleration: Sequence[float] | None = None,
    ) -> None:
        """Sends one setpoint for offboard mode. No time passes, so `wait` between two.

        Args:
            position: Metres north, east and down, in the frame of `position`.
            velocity: In m/s, likewise.
            acceleration: In m/s^2, likewise.

        Raises:
            VehicleError: The host's core refused it. A board says so in `events`.
        """
        given = {"position": position, "velocity": velocity, "acceleration": acceleration}
        with error_context("The setpoint"):
            parts = {name: _VECTORS.parse(x) for name, x in given.items() if x is not None}
        if refusal := self._ask(partial(self.autopilot.follow, **parts)):
            raise VehicleError(f"The vehicle refused the setpoint: {refusal}.")

    def upload_mission(self, mission: Mission) -> None:
        """Replaces the mission, which does not start by itself.

        Args:
            mission: A list of places, in metres north, east and down, which may end with "return"
                or "land". On the ground, a take-off is put before them. Or the path of a `.plan`
                or `.waypoints` file, which is moved so that its home is where the vehicle started.
                A plan's fence is uploaded too.

        Raises:
            InputError: The list or the file cannot be used. The message names the item.
            VehicleError: It refused an item, and keeps its old mission.
        """
        plan = plan_of(mission, self.scenario, from_the_ground=not self.airborne)
        self._command("take the mission", self.autopilot.upload, "mission", plan.mission)
        if plan.fence:
            self._command("take the fence", self.autopilot.upload, "fence", plan.fence)

    def upload_fence(self, corners: Sequence[Sequence[float]]) -> None:
        """Replaces the fence with a polygon to stay inside.

        Args:
            corners: At least three, each in metres north and east of where the vehicle started.

        Raises:
            VehicleError: It refused, and keeps its old fence.
        """
        items = fence_of(corners, self.scenario)
        self._command("take the fence", self.autopilot.upload, "fence", items)

    def set_parameters(self, values: Mapping[str, float]) -> None:
        """Sets parameters until the vehicle is closed. A real board does not store them.

        Args:
            values: By name. Tercel takes only ATT_LAW while it is armed.

        Raises:
            InputError: A name is unknown or a value is not allowed. None was set.
            VehicleError: It refused.
        """
        self._command("take the parameters", self.autopilot.set_parameters, values)

    def move(self, controls: Mapping[str, float | str] | None = None, **more: float | str) -> None:
        """Moves sticks and switches, which stay there, and lets 0.1 s pass for them to be heard.

        Args:
            controls: `roll`, `pitch` and `yaw` from -1 to 1, for right and forward; `throttle` from
                0 to 1; `mode` as stabilized, altitude or position; and `arm`, `kill`, `return`,
                `land`, `commission` and `power` as on or off. At first the throttle is closed, the
                mode is position and only the power is on.
            more: The same as keywords, which `return` cannot be.

        Raises:
            InputError: A name or a value is not one of those. Nothing has moved.
            VehicleError: It has no transmitter.
        """
        wanted = parse_controls({**(controls or {}), **more})
        self._require_transmitter()
        self._links.controls |= wanted
        self.wait(POLL_PERIOD)

    def inject(self, fault: str, **keys: Any) -> None:
        """Begins a fault now, exactly as if the scenario had it for this moment.

        Args:
            fault: `gyro`, `accelerometer`, `compass`, `barometer`, `gps` or `mocap`, with `-loss`,
                `-stuck`, `-spikes` or `-offset`. Or `imu-loss`, `rotor-loss`, `battery-sag`,
                `link-loss`, `stick-loss`, `takeover`, `speed-loss` or `extra-delay`.
            keys: Those of the same fault in a scenario file, such as `lasts=2` or `rotor=3`.

        Raises:
            InputError: The name or a key cannot be used, or the vehicle lacks that part.
            VehicleError: This autopilot cannot be given that fault.
        """
        self._require_open()
        scenario = with_fault(self.scenario, fault, self.time, keys)
        require_faults_to_happen(scenario, inf)
        if fault in NEED_A_TRANSMITTER:
            self._require_transmitter()
        if refusal := self.autopilot.set_faults(scenario):
            raise VehicleError(f"The vehicle cannot be given a {fault}: {refusal}.")

    def _require_transmitter(self) -> None:
        self._require_open()
        if not self.autopilot.has_transmitter:
            raise VehicleError(
                "The vehicle has no transmitter. Make it with transmitter=True; a real board also "
                "needs `tercel calibrate PORT radio`."
            )
