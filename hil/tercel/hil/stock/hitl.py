"""A real board that runs PX4 in its HITL mode. It keeps its own time, so the plant keeps pace."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from tercel.built import dialect
from tercel.core.errors import InputError
from tercel.hil.rig.autopilot import Refusal
from tercel.hil.scenario import Scenario
from tercel.hil.stock.joined import RATE
from tercel.hil.stock.px4 import Px4
from tercel.hil.stock.px4_simulator import HilSensors, read_controls
from tercel.link.commands import request_message
from tercel.link.connection import Connection, connect
from tercel.link.errors import RefusedError
from tercel.link.identity import is_armed, is_in_hil
from tercel.link.parameters import read_parameter
from tercel.link.ports import open_port, split_system

_TICKS_PER_SAMPLE = 4
_MOST_BEHIND_S = 0.05
"""A plant that is further behind, as between a script's calls, does not race to catch up."""
_NOT_IN_HITL = "it is not in HITL mode, so its motors would turn. Set SYS_HITL to 1, and reboot it"


class Px4Board(Px4):
    """It flies what it has stored, so the plant must be the vehicle that it was set up for."""

    WARM_UP_S = 0

    def start(self, program: Path | None, given: Mapping[str, float]) -> None:
        """Nothing but questions is sent until the board is known to be in HITL and disarmed."""
        if self.has_transmitter:
            raise InputError("A board that runs PX4 is given no transmitter. Leave it out.")
        with connect(self.target) as connection:
            if connection.heartbeat.autopilot != dialect.MAV_AUTOPILOT_PX4:
                raise RefusedError(
                    "That autopilot runs neither Tercel nor PX4. Load Tercel with `tercel flash`."
                )
            if not is_in_hil(connection):
                raise RefusedError(f"That board runs PX4, and {_NOT_IN_HITL}.")
            if is_armed(connection):
                raise RefusedError("The vehicle is armed. Disarm it, and take the propellers off.")
            self._require_our_rotors(connection)
            system = connection.target[0]
        self._sensors = HilSensors(self.plant.scenario.navigation.compass.hard_iron)
        self._began = time.monotonic()
        port = self._stack.enter_context(closing(open_port(split_system(self.target)[0])))
        self._connect(port, system)
        self._prepare(given, borrowed=True)

    @classmethod
    def cannot_inject(cls, scenario: Scenario) -> Refusal:
        if scenario.faults.battery_sag:
            return "PX4 makes up its battery in HITL"
        return super().cannot_inject(scenario)

    def _ordered(self, order: Callable[[], object]) -> Refusal:
        """It may have been rebooted out of HITL. Old heartbeats come before the version does."""
        for name in ("AUTOPILOT_VERSION", "HEARTBEAT"):
            request_message(self.link, name)
        return super()._ordered(order) if is_in_hil(self.link) else _NOT_IN_HITL

    def _require_our_rotors(self, connection: Connection) -> None:
        """As many, in the same quadrants, and turning the same ways."""
        for name, value in self._rotors().items():
            stored = read_parameter(connection, name).number
            if stored != value if "COUNT" in name else np.sign(stored) != np.sign(value):
                raise InputError(
                    f"The board's {name} is {stored:g}, and {self.told.name}'s would be "
                    f"{value:.3g}. Give an airframe with the board's rotors, in its order."
                )

    def _simulator_settings(self, cell: float) -> dict[str, float]:
        return {}

    def _exchange(self, record: np.void) -> Sequence[float] | None:
        micros = self.ticks * 1_000_000 // RATE
        self._sensors.add(record, micros)
        if self.ticks % _TICKS_PER_SAMPLE:
            return None
        self._began = max(self._began, time.monotonic() - self.uptime - _MOST_BEHIND_S)
        time.sleep(max(self._began + self.uptime - time.monotonic(), 0))
        self.station.link.write_raw(self._sensors.frames(micros))
        self.station.listen()
        frame = self.station.frames.get("HIL_ACTUATOR_CONTROLS")
        controls = frame and read_controls(frame, len(self.told.geometry))
        return self._commands(controls[1]) if controls else None
