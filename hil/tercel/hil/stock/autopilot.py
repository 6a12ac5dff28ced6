"""What PX4 and ArduCopter have in common as an `Autopilot`: the loop, and standard MAVLink."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from tercel.airframe import MAX_ROTORS
from tercel.built import dialect
from tercel.core.commands import Event
from tercel.core.errors import InputError
from tercel.core.table import ENUMS, OUTPUT
from tercel.files.plans import MissionItem
from tercel.hil.plant import Plant
from tercel.hil.plant.noise import generator
from tercel.hil.plant.vectors import add_scaled
from tercel.hil.rig.autopilot import Refusal, Setup, State
from tercel.hil.rig.loop import ClosedLoop
from tercel.hil.scenario import Scenario
from tercel.hil.stock.rotors import Throttle
from tercel.hil.stock.sensors import FRESH, reading, triple
from tercel.hil.stock.station import STREAMS, Station
from tercel.link.commands import (
    await_acknowledgement,
    disarm,
    refusal_reason,
    request_message,
    result_name,
    run_command,
)
from tercel.link.connection import Connection
from tercel.link.errors import LinkError, RefusedError
from tercel.link.missions import upload_list
from tercel.link.parameters import fetch_parameters, read_parameter, set_parameters
from tercel.link.ports import Port
from tercel.link.tlog import TlogWriter

RATE = 1000  # Hz, of the plant
_SERVICE_TICKS = 20
"""Between two turns of the link, at which setpoints and sticks are sent."""
_MOTOR_ONE = 2 ** OUTPUT.fields["motors"].q
_POSITION_SETPOINT = ENUMS["setpoint_kind"]["position"]
_IGNORE = {"position": 0x7, "velocity": 0x38, "acceleration": 0x1C0, "yaw": 0xC00}
_ENDINGS = (dialect.MAV_CMD_NAV_LAND, dialect.MAV_CMD_NAV_RETURN_TO_LAUNCH)
_BOOT_S = 30.0
_CLOCK_TOLERANCE_S = 0.5
_VOLTAGE_STEP = 0.02  # V in a cell
_CHANNELS = ("roll", "pitch", "throttle", "yaw", "mode", "kill", "return", "land", "arm")
CHANNEL = {name: number for number, name in enumerate(_CHANNELS, start=1)}


class StockAutopilot(ABC):
    """A stock autopilot on Tercel's plant. It is also the `Controller` of a scored flight.

    Use `link` with any function of `tercel.link`: the plant flies on while that waits.
    """

    NAME: ClassVar[str]
    WARM_UP_S: ClassVar[int]
    """From power-up until it is about as near to arming as Tercel is at its own."""
    SPEEDS: ClassVar[Mapping[str, float]]
    """The parameters that limit its speeds, each with its unit in m/s."""
    PITCH_FORWARD: ClassVar[int]
    """The sign of the pulse's change for a stick that is pushed forward."""
    SETPOINT_LEAD_S: ClassVar[float]
    """By how much a setpoint must lead, to be right on average until the next."""
    station: Station

    def __init__(self, setup: Setup, plant: Plant, stack: ExitStack, tlog: Path | None) -> None:
        scenario = setup.scenario
        self.told = scenario.belief.draw(scenario.airframe, generator(setup.seed, "belief"))
        """The airframe's file, as Tercel would be told it."""
        self.throttle = Throttle.of(self.told)
        self.has_transmitter = setup.transmitter
        self.commissioned: bool | None = None
        self.ticks = 0
        self.loop = ClosedLoop(plant, self)
        self.on_advance: Callable[[], None] = lambda: None
        """Is called after each stretch of ticks, which is then in `loop.latest`."""
        self._stack = stack
        self._tlog = stack.enter_context(TlogWriter(tlog, buffered=True)) if tlog else None
        self._output = np.zeros(1, OUTPUT.dtype)[0]
        self._motors = self._output["motors"]
        self._pulses: list[int] | None = None
        self._linked = self._trusted = False
        self._cell = self._told_cell = 0.0
        self._parameters: dict[str, float] = {}
        self._mission: Sequence[MissionItem] = ()
        self._flew_mission = False

    @abstractmethod
    def _exchange(self, record: np.void) -> Sequence[float] | None:
        """Gives it one tick's readings. Returns each rotor's command, or None if they stand."""

    @abstractmethod
    def _mode(self, custom: int) -> str: ...

    @abstractmethod
    def _battery(self, cell: float) -> tuple[bytes, float]:
        """The parameter and value that make its simulated battery read this voltage in a cell."""

    @abstractmethod
    def _enter(self, mode: str) -> Refusal: ...

    @abstractmethod
    def take_off(self, height: float) -> Refusal: ...

    @abstractmethod
    def commission(self) -> Refusal: ...

    @property
    def link(self) -> Connection:
        self.station.drop_unread()
        return self.station.link

    @property
    def plant(self) -> Plant:
        return self.loop.plant

    @property
    def time(self) -> float:
        return self.plant.time

    @property
    def uptime(self) -> float:
        """Its own clock, which began before the plant's time 0."""
        return self.ticks / RATE

    @property
    def mission_finished(self) -> bool:
        """A last landing or return is over when it disarms."""
        if self._mission and self._mission[-1].command in _ENDINGS:
            return self._flew_mission and not self.state.armed
        return self._flew_mission and self._items_reached >= len(self._mission)

    @property
    def _items_reached(self) -> int:
        reached = self.station.latest("MISSION_ITEM_REACHED")
        return reached.seq + 1 if reached else 0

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

    @property
    def parameters(self) -> Mapping[str, float]:
        """They are fetched when first asked for, which takes some seconds of flight."""
        if not self._parameters:
            self._parameters = {n: r.number for n, r in fetch_parameters(self.link).items()}
        return self._parameters

    @property
    def slowest_speed(self) -> float:
        return self._slowest_speed

    def figures(self) -> Mapping[str, float]:
        return {}

    def tick(self, record: np.void, /) -> np.void:
        self.ticks += 1
        if record["fresh"] & FRESH["battery"]:
            self._cell = reading(record, "battery_voltage") / self.plant.world["battery"]["cells"]
        if self._linked and self.ticks % _SERVICE_TICKS == 0:
            self._serve(record)
        if (commands := self._exchange(record)) is not None:
            padding = [0] * (MAX_ROTORS - len(commands))
            self._motors[:] = [round(each * _MOTOR_ONE) for each in commands] + padding
        return self._output

    def advance(self, seconds: float) -> None:
        self._fly(max(round(seconds * RATE), 1))

    def take_events(self) -> list[Event]:
        events, self.station.events = self.station.events, []
        return events

    def heartbeat(self) -> None:
        self.station.link.send_heartbeat()

    def transmit(self, controls: Mapping[str, float] | None) -> None:
        self._pulses = None
        if controls is not None:
            sticks = {**controls, "pitch": self.PITCH_FORWARD * controls["pitch"]}
            self._pulses = [round(1500 + 500 * sticks[name]) for name in _CHANNELS]

    def set_faults(self, scenario: Scenario) -> Refusal:
        if not (refusal := self.cannot_inject(scenario)):
            self.plant.set_faults(scenario)
        return refusal

    @classmethod
    def cannot_inject(cls, scenario: Scenario) -> Refusal:
        if scenario.faults.speed_loss:
            return f"{cls.NAME} is given no rotor speeds to lose"
        return None

    def set_parameters(self, values: Mapping[str, float]) -> Refusal:
        self._parameters = {}
        return refusal_of(lambda: set_parameters(self.link, values))

    def upload(self, name: str, items: Sequence[MissionItem]) -> Refusal:
        local = any(item.frame == dialect.MAV_FRAME_LOCAL_NED for item in items)
        if local and self.origin is None:
            return "it has no origin yet, so arm it first"
        refusal = refusal_of(lambda: upload_list(self.link, name, list(map(self._on_earth, items))))
        if name == "mission" and not refusal:
            self._mission = items
        return refusal

    def set_mode(self, mode: str) -> Refusal:
        if mode == "mission":
            self.station.forget("MISSION_ITEM_REACHED")
        refusal = self._enter(mode)
        self._flew_mission = mode == "mission" and not refusal
        return refusal

    def arm(self) -> Refusal:
        return self.command(dialect.MAV_CMD_COMPONENT_ARM_DISARM, 1)

    def disarm(self) -> Refusal:
        return self.command(dialect.MAV_CMD_COMPONENT_ARM_DISARM, 0)

    def follow(self, **setpoint: Sequence[float]) -> Refusal:
        """Also takes a `yaw`, as an angle and its rate. What is left out is ignored."""
        ignored = sum(bits for name, bits in _IGNORE.items() if name not in setpoint)
        values = [x for name in list(_IGNORE)[:3] for x in setpoint.get(name, (0, 0, 0))]
        link = self.station.link
        link.mav.set_position_target_local_ned_send(
            self.ticks,
            *link.target,
            dialect.MAV_FRAME_LOCAL_NED,
            ignored,
            *values,
            *setpoint.get("yaw", (0, 0)),
        )
        return None

    def command(self, command: int, *values: float) -> Refusal:
        """Sends any MAV_CMD, and returns once `state` shows its effect."""
        return self._ordered(partial(run_command, self.link, command, *values))

    def command_at(self, item: MissionItem) -> Refusal:
        """The same with a place, which needs the precision of COMMAND_INT."""
        item, link = self._on_earth(item), self.link

        def send(_: int) -> None:
            link.mav.command_int_send(*link.target, item.frame, item.command, 0, 0, *item[2:9])

        def order() -> None:
            link.texts.clear()
            answer = await_acknowledgement(link, item.command, send)
            if answer.result != dialect.MAV_RESULT_ACCEPTED:
                raise RefusedError(refusal_reason(link) or result_name(answer))

        return self._ordered(order)

    def _ordered(self, order: Callable[[], object]) -> Refusal:
        if not (refusal := refusal_of(order)):
            self._fly(2 * RATE // STREAMS["EXTENDED_SYS_STATE"])
            request_message(self.link, "HEARTBEAT")
        return refusal

    def go_to(self, place: Sequence[float]) -> Refusal:
        item = local_item(dialect.MAV_CMD_DO_REPOSITION, place)
        change_mode = dialect.MAV_DO_REPOSITION_FLAGS_CHANGE_MODE
        return self.command_at(item._replace(param1=-1, param2=change_mode))  # -1: its own speed

    def _on_earth(self, item: MissionItem) -> MissionItem:
        if item.frame != dialect.MAV_FRAME_LOCAL_NED:
            return item
        own = self.station.latest("GPS_GLOBAL_ORIGIN")
        north, east = self.plant.world["navigation"]["counts_per_metre"] * (item.x, item.y) / 1e4
        return item._replace(
            frame=dialect.MAV_FRAME_GLOBAL,
            x=round(own.latitude + north),
            y=round(own.longitude + east),
            z=own.altitude / 1000 - item.z,
        )

    def _fly(self, ticks: int) -> None:
        self.loop.advance(ticks)
        self.on_advance()

    def _serve(self, record: np.void) -> None:
        self.station.listen()
        if not self._trusted:
            return
        link = self.station.link
        if self._pulses:
            link.mav.rc_channels_override_send(*link.target, *self._pulses)
        if abs(self._cell - self._told_cell) > _VOLTAGE_STEP and self.ticks % RATE == 0:
            self._told_cell = self._cell
            real = dialect.MAV_PARAM_TYPE_REAL32
            link.mav.param_set_send(*link.target, *self._battery(self._cell), real)
        if record["setpoint_kind"] == _POSITION_SETPOINT:
            self._follow_record(record)

    def _follow_record(self, record: np.void) -> None:
        """Neither autopilot's interface takes a jerk."""
        names = ("position", "velocity", "acceleration", "jerk")
        motion = [triple(record, f"setpoint_{name}") for name in names]
        lead = self.SETPOINT_LEAD_S
        ahead = {names[i]: add_scaled(motion[i], lead, motion[i + 1]) for i in range(3)}
        ahead["position"] = add_scaled(ahead["position"], -1, tuple(self.origin))
        yaw, rate = reading(record, "setpoint_yaw"), reading(record, "setpoint_yaw_rate")
        self.follow(**ahead, yaw=(yaw + lead * rate, rate))
        if self.ticks % RATE == 0:
            self.heartbeat()

    def _connect(self, port: Port) -> None:
        self.station = Station(port, self, partial(self._fly, _SERVICE_TICKS), self._tlog)
        self._linked = True
        self.link.wait_for_vehicle(_BOOT_S)

    def _require_our_clock(self) -> None:
        """A router may offer a real vehicle on the same port. Only ours keeps the plant's time."""
        link = self.link
        for _ in range(round(_BOOT_S)):
            link.mav.timesync_send(0, self.ticks)
            if answer := link.receive("TIMESYNC", 1, lambda message: message.tc1):
                if abs(answer.tc1 / 1e9 - self.uptime) < _CLOCK_TOLERANCE_S:
                    return
                break
        raise LinkError(
            f"The vehicle on {self.NAME}'s MAVLink port does not keep the plant's time, so it was "
            "sent no command. Close any router on that port, and start the simulator build afresh."
        )

    def _prepare(self, values: Mapping[str, float], restore: bool) -> None:
        """Sets the parameters. With `restore`, they are put back at the end."""
        held = {}
        for name in values:
            try:
                held[name] = read_parameter(self.link, name)
            except LinkError as error:
                raise InputError(f"{self.NAME} has no parameter {name}. Check the name.") from error
        changed = {n: x for n, x in values.items() if held[n].number != np.float32(x)}
        if restore:
            battery = self._battery(0)[0].decode()
            held[battery] = read_parameter(self.link, battery)
            self._stack.callback(self._restore, {n: held[n].number for n in (*changed, battery)})
        set_parameters(self.link, changed, {name: held[name].kind for name in changed})
        for name, rate in STREAMS.items():
            message = getattr(dialect, f"MAVLINK_MSG_ID_{name}")
            with suppress(RefusedError):  # PX4 lets only its start-up script hasten the heartbeat.
                run_command(self.link, dialect.MAV_CMD_SET_MESSAGE_INTERVAL, message, 1e6 / rate)
        speeds = (read_parameter(self.link, n).number * unit for n, unit in self.SPEEDS.items())
        self._slowest_speed = min(speeds)
        self._trusted = True
        for name in ("HEARTBEAT", "EXTENDED_SYS_STATE"):
            request_message(self.link, name)

    def _restore(self, values: Mapping[str, float]) -> None:
        self._trusted = False
        self.on_advance = lambda: None
        self.plant.world["scoring"]["ending"] = self.plant.world["scoring"]["enabled"] = False
        with suppress(LinkError, RefusedError):  # If it has gone, that has been reported.
            disarm(self.link, force=True)
            set_parameters(self.link, values)
            self._fly(2 * RATE)  # Both save a little later.


def local_item(command: int, place: Iterable[float]) -> MissionItem:
    north, east, down = place
    frame = dialect.MAV_FRAME_LOCAL_NED
    return MissionItem(command, frame, x=round(1e4 * north), y=round(1e4 * east), z=down)


def refusal_of(order: Callable[[], object]) -> Refusal:
    try:
        order()
    except RefusedError as error:
        return str(error).removeprefix("The vehicle ").rstrip(".").replace("\t", "")
    return None
