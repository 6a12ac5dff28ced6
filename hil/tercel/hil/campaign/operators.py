"""Who flies a sortie: a ground station with a mission, an offboard program, or a pilot.

Each acts ten times a second, and leaves the vehicle alone once a failsafe has taken it.
"""

from math import atan2, cos, dist, hypot, sin

from tercel.core.commands import mission_item
from tercel.core.constants import GRAVITY
from tercel.core.flight import Flight
from tercel.core.native import lib
from tercel.core.table import OUTPUT
from tercel.files.numbers import Triple
from tercel.files.plans import item_of
from tercel.hil.rig.core_autopilot import CoreAutopilot
from tercel.hil.rig.links import Links
from tercel.hil.scenario import Sortie
from tercel.link.transmitter import MODES

OPERATOR_PERIOD = 0.1  # s

_REACHED = 1.5  # m
_FIRST_HEIGHT = 3.0  # m, to which a vehicle climbs before it sets off


def _clip(value: float, limit: float) -> float:
    return max(-limit, min(value, limit))


class Station:
    """Uploads the places as a mission that ends in a return, or streams them as setpoints."""

    def __init__(self, sortie: Sortie, autopilot: CoreAutopilot, links: Links) -> None:
        self._mode = sortie.by
        self._places = list(sortie.places)
        self._autopilot = autopilot
        self._links = links
        self._started = False

    def act(self, time: float) -> None:
        if time < 0 or self._links.station_is_lost:
            return
        mode = self._autopilot.state.mode
        if not self._started:
            self._start()
        elif mode == "offboard":
            self._stream()
        elif mode == "hold":
            self._autopilot.set_mode("return")

    def _start(self) -> None:
        """The places are heights above where the vehicle believes that it stands."""
        self._started = True
        *here, ground = self._autopilot.state.position.tolist()
        self._places = [(north, east, ground + down) for north, east, down in self._places]
        if self._mode == "offboard":
            self._places.insert(0, (here[0], here[1], ground - _FIRST_HEIGHT))
            self._stream()
        else:
            items = [mission_item("waypoint", place) for place in self._places]
            self._autopilot.upload("mission", [*map(item_of, [*items, mission_item("return")])])
        if not self._autopilot.arm():
            self._autopilot.set_mode(self._mode)

    def _stream(self) -> None:
        if dist(self._autopilot.state.position, self._places[0]) < _REACHED:
            if len(self._places) == 1:
                self._autopilot.set_mode("return")
                return
            del self._places[0]
        self._autopilot.follow(position=self._places[0])


class Pilot:
    """Sees the true vehicle and hears its mode. Flies to each place, back, and down."""

    _SPEED = 3.0  # m/s
    _CLIMB = 1.5
    _SINK = 1.2
    _TOUCHDOWN_SINK = 0.5
    _GIVE_UP_AFTER = 15.0  # s of flying toward one place
    _ARMING_GESTURE = 1.05  # s for which the yaw stick is held over

    def __init__(self, sortie: Sortie, autopilot: CoreAutopilot, links: Links) -> None:
        self._autopilot = autopilot
        self._parameters = autopilot.parameters
        self._links = links
        links.controls["mode"] = MODES[sortie.by]
        core = Flight(self._parameters, autopilot.configuration.own).pointer
        self._most_thrust = float(OUTPUT.fields["thrust"].decode(core.airframe.mixer.thrust_max))
        world = autopilot.plant.world
        above_home = (0.0, 0.0, -_FIRST_HEIGHT)
        self._places = [above_home, *sortie.places, above_home]
        self._body = world["body"]
        self._ground = world["ground"]
        self._trim = [0.0, 0.0, 0.0]  # m/s^2, north, east and down
        self._leg_began = 0.0
        self._landed = False

    def act(self, time: float) -> None:
        if time <= 0:
            self._set_sticks(turn=float(time > -self._ARMING_GESTURE))
        elif self._autopilot.state.mode in MODES:
            if not self._places and self._ground["touching"]:
                self._landed = True
            if not self._landed:
                self._steer(time)
            elif self._autopilot.output["phase"] == lib.TC_PHASE_IDLE:
                self._set_sticks(turn=-1.0)  # The gesture that disarms.
            else:
                self._set_sticks()

    def _set_sticks(
        self, forward: float = 0, right: float = 0, throttle: float = -1, turn: float = 0
    ) -> None:
        """Each stick goes from -1 to 1."""
        sticks = {"roll": right, "pitch": forward, "throttle": throttle, "yaw": turn}
        self._links.controls |= {name: _clip(stick, 1) for name, stick in sticks.items()}

    def _wanted_velocity(self, time: float) -> Triple:
        here = self._body["position"].tolist()
        given_up = time > self._leg_began + self._GIVE_UP_AFTER
        if self._places and (dist(here, self._places[0]) < _REACHED or given_up):
            del self._places[0]
            self._leg_began = time
        goal = self._places[0] if self._places else (0.0, 0.0, 0.0)
        north, east, down = (0.7 * (a - b) for a, b in zip(goal, here, strict=True))
        share = self._SPEED / max(hypot(north, east), self._SPEED)
        if not self._places:
            down = max(down, self._TOUCHDOWN_SINK)
        return share * north, share * east, max(-self._CLIMB, min(down, self._SINK))

    def _steer(self, time: float) -> None:
        """Where the mode leaves a loop to the pilot, the pilot is a PI controller of velocity."""
        mode = self._autopilot.state.mode
        wanted = self._wanted_velocity(time)
        errors = [a - b for a, b in zip(wanted, self._body["velocity"].tolist(), strict=True)]
        if not self._ground["touching"] or mode == "stabilized":
            for axis, gain in enumerate((0.3, 0.3, 1.0)):
                change = gain * OPERATOR_PERIOD * errors[axis]
                self._trim[axis] = _clip(self._trim[axis] + change, 6)
        if mode == "position":
            north, east = (x / self._parameters["NAV_SPEED"] for x in wanted[:2])
        else:
            full = GRAVITY * self._parameters["RC_TILT"]
            north, east = ((1.2 * errors[i] + self._trim[i]) / full for i in range(2))
        w, x, y, z = self._body["attitude"].tolist()
        heading = atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
        forward = cos(heading) * north + sin(heading) * east
        right = cos(heading) * east - sin(heading) * north
        self._set_sticks(forward, right, self._throttle(wanted[2], errors[2]))

    def _throttle(self, wanted_sink: float, sink_error: float) -> float:
        if self._autopilot.state.mode == "stabilized":
            extra_weights = -(2.5 * sink_error + self._trim[2]) / GRAVITY
            if extra_weights <= 0:
                return extra_weights
            # The upper half of the stick spans the thrust that the vehicle has to spare.
            return extra_weights / (self._most_thrust - 1)
        share = -wanted_sink / self._parameters["NAV_SINK" if wanted_sink > 0 else "NAV_CLIMB"]
        return 0.85 * share + _clip(10 * share, 0.15)  # The second term jumps the dead zone.


class SafetyPilot(Pilot):
    """Stands by while a station flies. After a takeover, flies home and down."""

    def __init__(self, autopilot: CoreAutopilot, links: Links) -> None:
        super().__init__(Sortie(by="position"), autopilot, links)
        self._places = self._places[-1:]
        self._set_sticks(throttle=0)

    def act(self, time: float) -> None:
        if self._links.taken_over:
            self._leg_began = self._leg_began or time
            super().act(time)
