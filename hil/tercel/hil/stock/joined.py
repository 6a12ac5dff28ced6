"""A stock autopilot joined to its plant: the loop, the link, the set-up and what it believes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tercel.airframe import MAX_ROTORS
from tercel.built import dialect
from tercel.core.errors import InputError
from tercel.core.table import ENUMS, OUTPUT
from tercel.hil.plant import Plant
from tercel.hil.plant.noise import generator
from tercel.hil.plant.vectors import add_scaled, subtract, vector
from tercel.hil.rig.autopilot import Refusal, Setup, State
from tercel.hil.rig.loop import ClosedLoop
from tercel.hil.stock.rotors import Throttle
from tercel.hil.stock.sensors import reading, triple
from tercel.hil.stock.station import STREAMS, Station
from tercel.link.commands import disarm, request_message, run_command, send_command
from tercel.link.connection import Connection
from tercel.link.errors import LinkError, RefusedError
from tercel.link.missions import upload_list
from tercel.link.parameters import Reading, read_parameter, set_parameters
from tercel.link.ports import Port
from tercel.link.setpoints import send_setpoint
from tercel.link.tlog import TlogWriter

RATE = 1000  # Hz, of the plant
_SERVICE_TICKS = 20
"""Between two turns of the link, at which setpoints and sticks are sent."""
_SIMULATOR_TICKS = 500
"""Between two looks at what its own simulated parts must be told."""
_MOTOR_ONE = 2 ** OUTPUT.fields["motors"].q
_POSITION_SETPOINT = ENUMS["setpoint_kind"]["position"]
_MOTION = ("position", "velocity", "acceleration")
_BOOT_S = 30
_CLOCK_TOLERANCE_S = 0.5


class JoinedAutopilot(ABC):
    """It is the `Controller` of its own loop, or of a scored flight.

    Use `link` with any function of `tercel.link`: the plant flies on while that waits. Within a
    scored flight, only send.
    """

    NAME: ClassVar[str]
    SPEEDS: ClassVar[Mapping[str, float]]
    """The parameters that limit its speeds, each with its unit in m/s."""
    SETPOINT_LEAD_S: ClassVar[float]
    """By how much a setpoint must lead, to be right on average until the next."""
    station: Station
    slowest_speed: float

    def __init__(self, setup: Setup, plant: Plant, stack: ExitStack, tlog: Path | None) -> None:
        scenario = setup.scenario
        self.told = scenario.belief.draw(scenario.airframe, generator(setup.seed, "belief"))
        """The airframe's file, as Tercel would be told it."""
        self.throttle = Throttle.of(self.told)
        self.has_transmitter = setup.transmitter
        self.target = setup.target
        self.ticks = 0
        self.join(plant)
        self.on_advance: Callable[[], None] = lambda: None
        """Is called after each stretch of ticks, which is then in `loop.latest`."""
        self._stack = stack
        self._tlog = stack.enter_context(TlogWriter(tlog, buffered=True)) if tlog else None
        self._output = np.zeros(1, OUTPUT.dtype)[0]
        self._motors = self._output["motors"]
        self._pulses: list[int] | None = None
        self._linked = self._ready = False
        self._simulator_holds: dict[str, float] = {}
        self._first_readings: dict[str, Reading] = {}
        self._first_lists: dict[str, list[Any]] = {}

    @abstractmethod
    def _exchange(self, record: np.void) -> Sequence[float] | None:
        """Gives it one tick's readings. Returns each rotor's command, or None if they stand."""

    @abstractmethod
    def _mode(self, custom: int) -> str: ...

    @abstractmethod
    def _simulator_settings(self, cell: float) -> dict[str, float]:
        """The parameters by which the parts that it simulates itself follow the plant's now."""

    @property
    def link(self) -> Connection:
        self.station.drop_unread()
        return self.station.link

    @property
    def time(self) -> float:
        return self.plant.time

    @property
    def uptime(self) -> float:
        """Its own clock, which began before the plant's time 0."""
        return self.ticks / RATE

    @property
    def truth(self) -> np.void:
        return self.loop.truth

    @property
    def state(self) -> State:
        latest = self.station.latest
        heartbeat, landed = latest("HEARTBEAT"), latest("EXTENDED_SYS_STATE")
        local, turn = latest("LOCAL_POSITION_NED"), latest("ATTITUDE_QUATERNION")
        armed = bool(heartbeat.base_mode & dialect.MAV_MODE_FLAG_SAFETY_ARMED)
        return State(
            self._mode(heartbeat.custom_mode),
            armed,
            armed and landed.landed_state > dialect.MAV_LANDED_STATE_ON_GROUND,
            np.array([local.x, local.y, local.z] if local else [0.0] * 3),
            np.array([local.vx, local.vy, local.vz] if local else [0.0] * 3),
            np.array([turn.q1, turn.q2, turn.q3, turn.q4] if turn else [1.0, 0, 0, 0]),
        )

    @property
    def origin(self) -> NDArray[np.float64] | None:
        """Where its GPS put the origin of its own frame, in the plant's. None until it has one."""
        if not (own := self.station.latest("GPS_GLOBAL_ORIGIN")):
            return None
        navigation = self.plant.world["navigation"]
        counts = np.array([own.latitude, own.longitude, own.altitude]) - navigation["origin"]
        return np.array(counts / (*navigation["counts_per_metre"], -1000))

    def join(self, plant: Plant) -> None:
        self.plant = plant
        self.loop = ClosedLoop(plant, self)

    def figures(self) -> Mapping[str, float]:
        return {}

    def tick(self, record: np.void, /) -> np.void:
        self.ticks += 1
        if self._linked and self.ticks % _SERVICE_TICKS == 0:
            self._serve(record)
        if (commands := self._exchange(record)) is not None:
            padding = [0] * (MAX_ROTORS - len(commands))
            self._motors[:] = [round(each * _MOTOR_ONE) for each in commands] + padding
        return self._output

    def heartbeat(self) -> None:
        self.station.link.send_heartbeat()

    def follow(self, **setpoint: Any) -> Refusal:
        """Also takes a `yaw`, as an angle and its rate. What is left out is ignored."""
        send_setpoint(self.station.link, setpoint, time_ms=self.ticks)
        return None

    def _fly(self, ticks: int) -> None:
        self.loop.advance(ticks)
        self.on_advance()

    def _serve(self, record: np.void) -> None:
        self.station.listen()
        if not self._ready:
            return
        link = self.station.link
        if self._pulses:
            link.mav.rc_channels_override_send(*link.target, *self._pulses)
        if self.ticks % _SIMULATOR_TICKS == 0:
            cell = float(self.plant.world["battery"]["voltage"])
            settings = self._simulator_settings(round(50 * cell) / 50)
            for name, value in settings.items() - self._simulator_holds.items():
                kind = self._first_readings[name].kind
                link.mav.param_set_send(*link.target, name.encode(), value, kind)
            self._simulator_holds = settings
            if self.origin is None:  # PX4 tells of it only once, unless it is asked.
                wanted = (dialect.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN,)
                send_command(link, dialect.MAV_CMD_REQUEST_MESSAGE, wanted, attempt=0)
        if record["setpoint_kind"] == _POSITION_SETPOINT:
            self._follow_record(record)

    def _follow_record(self, record: np.void) -> None:
        """Neither autopilot's interface takes a jerk."""
        motion = [triple(record, f"setpoint_{name}") for name in (*_MOTION, "jerk")]
        lead = self.SETPOINT_LEAD_S
        ahead = {name: add_scaled(motion[i], lead, motion[i + 1]) for i, name in enumerate(_MOTION)}
        ahead["position"] = subtract(ahead["position"], vector(self.origin))
        yaw, rate = reading(record, "setpoint_yaw"), reading(record, "setpoint_yaw_rate")
        self.follow(**ahead, yaw=(yaw + lead * rate, rate))
        if self.ticks % RATE == 0:
            self.heartbeat()

    def _connect(self, port: Port, system: int | None = None) -> None:
        self.station = Station(port, self, partial(self._fly, _SERVICE_TICKS), self._tlog, system)
        self._linked = True
        self.link.wait_for_vehicle(_BOOT_S)

    def _require_our_clock(self) -> None:
        """A router may offer a real vehicle on the same port. Only ours keeps the plant's time."""
        link = self.link
        for _ in range(_BOOT_S):
            link.mav.timesync_send(0, self.ticks)
            if answer := link.receive("TIMESYNC", 1, lambda message: message.tc1):
                if abs(answer.tc1 / 1e9 - self.uptime) < _CLOCK_TOLERANCE_S:
                    return
                break
        raise LinkError(
            f"The vehicle on {self.NAME}'s MAVLink port does not keep the plant's time, so it was "
            "sent no command. Close any router on that port, and start the simulator build afresh."
        )

    def _prepare(self, values: Mapping[str, float], borrowed: bool) -> None:
        """Sets it up. One that is `borrowed` from the user is left as it was found."""
        if borrowed:
            self._stack.callback(self._restore)
        for name in self._simulator_settings(0):
            self._first_reading(name)
        self._set(
            {n: x for n, x in values.items() if self._first_reading(n).number != np.float32(x)}
        )
        for name, rate in STREAMS.items():
            message = getattr(dialect, f"MAVLINK_MSG_ID_{name}")
            with suppress(RefusedError):  # PX4 lets only its start-up script hasten the heartbeat.
                run_command(self.link, dialect.MAV_CMD_SET_MESSAGE_INTERVAL, message, 1e6 / rate)
        speeds = (read_parameter(self.link, n).number * unit for n, unit in self.SPEEDS.items())
        self.slowest_speed = min(speeds)
        self._ready = True
        for name in ("HEARTBEAT", "EXTENDED_SYS_STATE"):
            request_message(self.link, name)

    def _first_reading(self, name: str) -> Reading:
        if name not in self._first_readings:
            try:
                self._first_readings[name] = read_parameter(self.link, name)
            except LinkError:
                request_message(self.link, "HEARTBEAT")  # This raises if it has gone.
                raise InputError(f"{self.NAME} has no parameter {name}. Check the name.") from None
        return self._first_readings[name]

    def _set(self, values: Mapping[str, float]) -> None:
        kinds = {name: self._first_reading(name).kind for name in values}
        set_parameters(self.link, values, kinds)

    def _restore(self) -> None:
        self._ready = False
        self.on_advance = lambda: None
        scoring = self.plant.world["scoring"]
        scoring["ending"] = scoring["enabled"] = False  # Or a lost flight's clock would stand.
        disarm(self.link, force=True)
        for name, items in self._first_lists.items():
            upload_list(self.link, name, items)
        self._set({name: first.number for name, first in self._first_readings.items()})
        self._fly(2 * RATE)  # Both save a little later.
