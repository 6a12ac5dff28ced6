"""The commands of an `Autopilot`, as far as standard MAVLink gives them to PX4 and ArduCopter."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

from tercel.built import dialect
from tercel.core.commands import HERE, Event
from tercel.core.errors import VehicleError
from tercel.files.plans import MissionItem
from tercel.hil.rig.autopilot import Refusal
from tercel.hil.scenario import Scenario
from tercel.hil.stock.joined import RATE, JoinedAutopilot
from tercel.hil.stock.station import STREAMS
from tercel.link.commands import (
    await_acknowledgement,
    refusal_reason,
    request_message,
    result_name,
    run_command,
)
from tercel.link.errors import RefusedError
from tercel.link.missions import download_list, upload_list
from tercel.link.parameters import fetch_parameters
from tercel.link.transmitter import CENTRE_US

_TRAVEL_US = 500
_CHANNELS = ("roll", "pitch", "throttle", "yaw", "mode", "kill", "return", "land", "arm")
CHANNEL = {name: number for number, name in enumerate(_CHANNELS, start=1)}
RETURN = dialect.MAV_CMD_NAV_RETURN_TO_LAUNCH
_PLACES = (dialect.MAV_CMD_NAV_WAYPOINT, dialect.MAV_CMD_NAV_TAKEOFF)
_ORIGIN_WAIT_S = 30


class StockAutopilot(JoinedAutopilot):
    VARIABLE: ClassVar[str]
    """The variable of the environment that may name its simulator build."""
    WARM_UP_S: ClassVar[int]
    """From power-up until it is about as near to arming as Tercel is at its own."""
    PITCH_FORWARD: ClassVar[int]
    """The sign of the pulse's change for a stick that is pushed forward."""

    commissioned: bool | None = None
    _tuning = False
    _flew_mission = False
    _mission: Sequence[MissionItem] = ()
    _parameters: Mapping[str, float] | None = None

    @abstractmethod
    def start(self, program: Path | None, given: Mapping[str, float]) -> None:
        """Starts the program or waits for the user's, and sets it up with `given` on top."""

    @abstractmethod
    def _enter(self, mode: str) -> Refusal: ...

    @abstractmethod
    def take_off(self, height: float) -> Refusal: ...

    @abstractmethod
    def commission(self) -> Refusal: ...

    @classmethod
    def cannot_inject(cls, scenario: Scenario) -> Refusal:
        return f"{cls.NAME} is given no rotor speeds" if scenario.faults.speed_loss else None

    @property
    def parameters(self) -> Mapping[str, float]:
        """They are fetched when first asked for, which takes some seconds of flight."""
        if self._parameters is None:
            self._parameters = {n: r.number for n, r in fetch_parameters(self.link).items()}
        return self._parameters

    @property
    def mission_finished(self) -> bool:
        """A last landing or return is over when it disarms."""
        if self._mission and self._mission[-1].command in (dialect.MAV_CMD_NAV_LAND, RETURN):
            return self._flew_mission and not self.state.armed
        return self._flew_mission and self._items_reached >= len(self._mission)

    @property
    def _items_reached(self) -> int:
        reached = self.station.latest("MISSION_ITEM_REACHED")
        return reached.seq + 1 if reached else 0

    def advance(self, seconds: float) -> None:
        self._fly(max(round(seconds * RATE), 1))

    def take_events(self) -> list[Event]:
        events, self.station.events = self.station.events, []
        return events

    def transmit(self, controls: Mapping[str, float] | None) -> None:
        self._pulses = None
        if controls is not None:
            sticks = {**controls, "pitch": self.PITCH_FORWARD * controls["pitch"]}
            self._pulses = [round(CENTRE_US + _TRAVEL_US * sticks[name]) for name in _CHANNELS]

    def set_faults(self, scenario: Scenario) -> Refusal:
        if not (refusal := self.cannot_inject(scenario)):
            self.plant.set_faults(scenario)
        return refusal

    def set_parameters(self, values: Mapping[str, float]) -> Refusal:
        self._parameters = None
        return _refusal_of(partial(self._set, values))

    def upload(self, name: str, items: Sequence[MissionItem]) -> Refusal:
        if name not in self._first_lists:
            self._first_lists[name] = download_list(self.link, name)
        placed = self._placed(items) if name == "mission" else items
        refusal = _refusal_of(partial(upload_list, self.link, name, placed))
        if name == "mission" and not refusal:
            self._mission = items
            self.link.mav.mission_set_current_send(*self.link.target, 0)
            self._fly(RATE)  # PX4 checks it before it may be flown.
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

    def go_to(self, place: Sequence[float]) -> Refusal:
        """A place needs the precision of COMMAND_INT."""
        item = self._on_earth(_local_item(dialect.MAV_CMD_DO_REPOSITION, place))
        item = item._replace(param1=-1, param2=dialect.MAV_DO_REPOSITION_FLAGS_CHANGE_MODE)
        link = self.link

        def send(_: int) -> None:
            link.mav.command_int_send(*link.target, item.frame, item.command, 0, 0, *item[2:9])

        def order() -> None:
            link.texts.clear()
            answer = await_acknowledgement(link, item.command, send)
            if answer.result != dialect.MAV_RESULT_ACCEPTED:
                raise RefusedError(refusal_reason(link) or result_name(answer))

        return self._ordered(order)

    def command(self, command: int, *values: float) -> Refusal:
        """Sends any MAV_CMD, and returns once `state` shows its effect."""
        return self._ordered(partial(run_command, self.link, command, *values))

    def _ordered(self, order: Callable[[], object]) -> Refusal:
        if not (refusal := _refusal_of(order)):
            self._fly(2 * RATE // STREAMS["EXTENDED_SYS_STATE"])
            request_message(self.link, "HEARTBEAT")
        return refusal

    def _end_tuning(self, succeeded: bool) -> None:
        self._tuning = False
        self._parameters = None
        self.commissioned = succeeded

    def _placed(self, items: Sequence[MissionItem]) -> list[MissionItem]:
        """With a latitude and longitude for each item that is local, or wherever the vehicle is."""
        last = self._on_earth(_local_item(0, self.state.position))
        placed = []
        for item in map(self._on_earth, items):
            if item.command == RETURN:
                item = MissionItem(RETURN, dialect.MAV_FRAME_MISSION, param4=0)
            elif item.x == HERE:
                height = 0 if item.command == dialect.MAV_CMD_NAV_LAND else item.z
                item = item._replace(x=last.x, y=last.y, z=height)
            last = item if item.command in _PLACES and item.x else last
            placed.append(item)
        return placed

    def _on_earth(self, item: MissionItem) -> MissionItem:
        if item.frame != dialect.MAV_FRAME_LOCAL_NED:
            return item
        own = self.station.latest("GPS_GLOBAL_ORIGIN")
        if not (own := own or self.link.receive("GPS_GLOBAL_ORIGIN", _ORIGIN_WAIT_S)):
            raise VehicleError(f"{self.NAME} does not know where it is. Check the scenario's GPS.")
        north, east = self.plant.world["navigation"]["counts_per_metre"] * (item.x, item.y) / 1e4
        return item._replace(
            frame=dialect.MAV_FRAME_GLOBAL,
            x=round(own.latitude + north),
            y=round(own.longitude + east),
            z=own.altitude / 1000 - item.z,
        )


def _local_item(command: int, place: Iterable[float]) -> MissionItem:
    north, east, down = place
    frame = dialect.MAV_FRAME_LOCAL_NED
    return MissionItem(command, frame, x=round(1e4 * north), y=round(1e4 * east), z=down)


def _refusal_of(order: Callable[[], object]) -> Refusal:
    """Of "The vehicle refused X: why.", only the why."""
    try:
        order()
    except RefusedError as error:
        words = str(error).rstrip(".").replace("\t", "")
        return words.partition(": ")[2] if words.startswith("The vehicle") else words
    return None
