"""Who flies a sortie: a ground station with a mission, an offboard program, or a pilot.

Each acts ten times a second, and leaves the vehicle alone once a failsafe has taken it.
"""

from collections.abc import Callable
from math import atan2, cos, dist, hypot, nan, sin
from typing import Any

from tercel.core.constants import GRAVITY
from tercel.core.flight import Flight, real32_bits
from tercel.core.native import lib
from tercel.core.table import ENUMS, RECORDS
from tercel.files.numbers import Triple
from tercel.hil.kernels import Struct
from tercel.hil.scenario import Faults, Sortie

GLANCE = 0.1  # s
KILL_CHANNEL = 6

Send = Callable[..., bool]
"""Gives the vehicle a command: its kind, its option and its payload. True if it was accepted."""

_MODES = ENUMS["mode"]
_STICK_MODES = (lib.TC_MODE_STABILIZED, lib.TC_MODE_ALTITUDE, lib.TC_MODE_POSITION)
_HERE = 2**31 - 1
_REACHED = 1.5  # m


def _signed(value: float) -> int:
    return (real32_bits(value) + 2**31) % 2**32 - 2**31


def _item(action: str, place: Triple | None = None) -> dict[str, Any]:
    return {
        "action": ENUMS["action"][action],
        "axes": ENUMS["axes"]["local" if place else "none"],
        "autocontinue": 1,
        "arguments": [0, 0, 0, _signed(nan)],
        "coordinates": [round(x * 1e4) for x in place[:2]] if place else [_HERE, _HERE],
        "altitude": _signed(place[2] if place else nan),
    }


def _clip(value: float, limit: float) -> float:
    return max(-limit, min(value, limit))


class Station:
    """Uploads the places as a mission that ends in a return, or streams them as setpoints."""

    def __init__(self, sortie: Sortie, faults: Faults, flight: Flight, send: Send) -> None:
        self._by, self._places, self._outage = sortie.by, list(sortie.places), faults.link_loss
        self._core, self._send = flight.pointer, send
        self._started = False

    def act(self, time: float) -> None:
        if time < 0 or (self._outage and self._outage.covers(time)):
            return
        if round(time / GLANCE) % 10 == 0:
            self._send("heartbeat")
        if not self._started:
            self._start()
        elif self._core.mode == lib.TC_MODE_OFFBOARD:
            self._stream()
        elif self._core.mode == lib.TC_MODE_HOLD:
            self._send("mode", lib.TC_MODE_RETURN)

    def _start(self) -> None:
        """The places are heights above where the vehicle believes that it stands."""
        self._started = True
        ground = self._core.estimate.position[2] / 2**16
        self._places = [(north, east, ground + down) for north, east, down in self._places]
        if self._by == "offboard":
            self._places.insert(0, (*self._estimate()[:2], ground - 3))
            self._stream()
        else:
            items = [*(_item("waypoint", place) for place in self._places), _item("return")]
            self._send("mission_begin", len(items))
            for index, item in enumerate(items):
                self._send("mission_item", index, item=item)
        if self._send("arm"):
            self._send("mode", _MODES[self._by])

    def _estimate(self) -> Triple:
        north, east, down = self._core.estimate.position
        return north / 2**16, east / 2**16, down / 2**16

    def _stream(self) -> None:
        if dist(self._estimate(), self._places[0]) < _REACHED:
            if len(self._places) == 1:
                self._send("mode", lib.TC_MODE_RETURN)
                return
            del self._places[0]
        unit = 2 ** RECORDS["offboard"].fields["position"].q
        setpoint = {
            "given": lib.TC_GIVEN_POSITION | lib.TC_GIVEN_HEIGHT,
            "axes": lib.TC_AXES_LOCAL,
            "position": [round(x * unit) for x in self._places[0]],
        }
        self._send("offboard", offboard=setpoint)


class Pilot:
    """Sees the true vehicle and hears its mode. Flies to each place, back, and down."""

    _SPEED, _CLIMB, _SINK, _SETTLE = 3.0, 1.5, 1.2, 0.5  # m/s
    _PATIENCE = 15.0  # s, after which a place is given up

    def __init__(self, sortie: Sortie, faults: Faults, flight: Flight, world: Struct) -> None:
        self._outage, self._core, self._limits = (
            faults.stick_loss,
            flight.pointer,
            flight.parameters,
        )
        self._switch = _STICK_MODES.index(_MODES[sortie.by]) - 1
        self._places = [(0.0, 0.0, -3.0), *sortie.places, (0.0, 0.0, -3.0)]
        self._radio, self._body, self._ground = world["sortie"], world["body"], world["ground"]
        self._trim = [0.0, 0.0, 0.0]  # m/s^2, north, east and down
        self._since, self._down = 0.0, False

    def act(self, time: float) -> None:
        self._radio["transmitting"] = not (self._outage and self._outage.covers(time))
        if time <= 0:  # The gesture that arms takes a second.
            self._hold(turn=float(time > -1.05))
        elif self._core.mode in _STICK_MODES:
            self._down = self._down or (not self._places and bool(self._ground["touching"]))
            self._hold(turn=-1.0) if self._down else self._steer(time)

    def _hold(
        self, forward: float = 0, right: float = 0, throttle: float = -1, turn: float = 0
    ) -> None:
        """Each stick goes from -1 to 1."""
        if self._down and self._core.phase != lib.TC_PHASE_IDLE:
            turn = 0
        sticks = (right, forward, throttle, turn, self._switch, -1, 0, 0)
        self._radio["channels"] = [1500 + 500 * _clip(stick, 1) for stick in sticks]

    def _wanted_velocity(self, time: float) -> Triple:
        here = self._body["position"].tolist()
        if self._places and (
            dist(here, self._places[0]) < _REACHED or time > self._since + self._PATIENCE
        ):
            self._places, self._since = self._places[1:], time
        goal = self._places[0] if self._places else (0.0, 0.0, 0.0)
        north, east, down = (0.7 * (a - b) for a, b in zip(goal, here, strict=True))
        share = self._SPEED / max(hypot(north, east), self._SPEED)
        down = max(-self._CLIMB, min(down if self._places else max(down, self._SETTLE), self._SINK))
        return share * north, share * east, down

    def _steer(self, time: float) -> None:
        mode, limits, wanted = self._core.mode, self._limits, self._wanted_velocity(time)
        errors = [a - b for a, b in zip(wanted, self._body["velocity"].tolist(), strict=True)]
        if not self._ground["touching"] or mode == lib.TC_MODE_STABILIZED:
            for axis, gain in enumerate((0.3, 0.3, 1.0)):
                self._trim[axis] = _clip(self._trim[axis] + gain * GLANCE * errors[axis], 6)
        if mode == lib.TC_MODE_POSITION:
            north, east = (x / limits["NAV_SPEED"] for x in wanted[:2])
        else:
            full = GRAVITY * limits["RC_TILT"]
            north, east = ((1.2 * errors[i] + self._trim[i]) / full for i in range(2))
        if mode == lib.TC_MODE_STABILIZED:
            throttle = -(2.5 * errors[2] + self._trim[2]) / GRAVITY
            spare = self._core.airframe.mixer.thrust_max / 2**27 - 1
            throttle /= spare if throttle > 0 else 1
        else:
            throttle = -wanted[2] / limits["NAV_SINK" if wanted[2] > 0 else "NAV_CLIMB"]
            throttle = 0.85 * throttle + _clip(10 * throttle, 0.15)  # past the dead zone
        w, x, y, z = self._body["attitude"].tolist()
        heading = atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
        c, s = cos(heading), sin(heading)
        self._hold(c * north + s * east, c * east - s * north, throttle)
