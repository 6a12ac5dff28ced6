"""Companion mode: the firmware's law runs on this computer, and steers vehicles over MAVLink."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tercel.core.defaults import DEFAULT_BAUD
from tercel.core.errors import InputError, TercelError
from tercel.core.interrupts import uninterrupted
from tercel.core.members import MEMBER_INPUT, MEMBER_OUTPUT, STEP_RATE, clock_words, new_members
from tercel.hil.formation.computers import HostComputers
from tercel.hil.formation.laws import Plan, plan
from tercel.hil.formation.radio import CHUNK
from tercel.hil.formation.remote import REPORT_RATE, Floats, RemoteVehicle
from tercel.hil.formation.scenario import Formation, Radio, load_formation
from tercel.hil.formation.scored import ScoredFormation
from tercel.hil.gains import Gains, given_gains
from tercel.link.connection import connect_all

MAX_PORTS = 16
CLEARANCE = 1.0
"""m above home that every slot must stay."""
MAX_DISTANCE = 100.0
"""m from its slot at which a vehicle may start."""

# Through a link and another autopilot's loops, an acceleration is taken to lag by 0.3 s.
# That autopilot already rejects the wind, and an observer here would fight it.
_GAINS = {
    "FORM_POLE": 10.0,
    "FORM_LAG_V": 0.3,
    "FORM_ACCEL": 2.0,
    "FORM_OBSERVER": 0.0,
    "RBFC_COUPLING_H": 8.0,
}
_LEASH = 1.0
"""m/s between the velocity setpoint and the vehicle's own."""
_CREEP_S, _MOST_CREEP = 1.0, 0.3  # s, m/s
_PRIMING_S, _JOINING_S, _RELEASING_S, _ASKING_S = 1.2, 6.0, 2.0, 0.5
_MOST_LATE_S = 1.0
_EARTH_RADIUS = 6_371_000.0


def companion_plan(formation: Formation, law: str | None, gains: Gains) -> Plan:
    """The members sit in one computer, so nothing is lost between them."""
    if formation.plant == "wing":
        raise InputError(f"{formation.name} is for fixed wings. Companion mode flies multirotors.")
    formation = load_formation(formation, "x500").changed(
        radio=Radio(rate=REPORT_RATE, delay=0.01, loss=0, clock_drift=0),
        sensors={"position_bias": 0},
    )
    return plan(formation, law, _GAINS | given_gains(gains))


class RemoteFleet:
    """Heights count from each vehicle's own home. The formation is laid where the vehicles are."""

    ticks_per_round = 1

    def __init__(self, rig: ScoredFormation, remotes: Sequence[RemoteVehicle]) -> None:
        self._remotes, self._clock = remotes, remotes[0].connection.clock
        self._members = new_members([rig.plan.parameters(n + 1) for n in range(len(remotes))])
        self._computers = HostComputers(self._members, None)
        places = _places(remotes)
        places[:, :2] += (rig.starts - places).mean(axis=0)[:2]
        distances = np.linalg.norm(places - rig.starts, axis=1)
        if distances.max() > MAX_DISTANCE:
            raise TercelError(
                f"{remotes[distances.argmax()].name} is {distances.max():.0f} m from its slot. "
                f"Bring it within {MAX_DISTANCE:g} m first."
            )
        self._origins = places - [remote.position for remote in remotes]
        self.positions = np.tile(places, (CHUNK, 1, 1))
        self._velocities, self._reckoned = np.zeros_like(places), places
        self._failure: str | None = None
        self._began, self._listened = np.zeros(len(remotes)), 0.0

    def join(self, stop: Event) -> None:
        """Streams a standstill, as PX4 demands beforehand, and then asks for the mode."""
        began = asked = self._clock()
        while self._clock() - began < _PRIMING_S or not all(r.follows for r in self._remotes):
            waiting = [remote for remote in self._remotes if not remote.follows]
            if stop.is_set():
                raise TercelError("Interrupted before the formation began.")
            if waiting and self._clock() - began > _JOINING_S:
                said = "; ".join(list(waiting[0].connection.texts)[-2:]) or "it gave no reason"
                raise TercelError(
                    f"{waiting[0].name} did not enter offboard or guided mode: {said}."
                )
            for remote in self._remotes:
                remote.send(np.zeros(3), np.zeros(3))
            if self._clock() - began > _PRIMING_S and self._clock() - asked > _ASKING_S:
                asked = self._clock()
                for remote in waiting:
                    remote.ask_to_follow()
            self._listen(self._clock() + 1 / REPORT_RATE)
        self._began = np.array([remote.time for remote in self._remotes])
        self._reckoned = self._origins + [remote.position for remote in self._remotes]

    def fly(self, now: int, arrivals: NDArray[np.intp], outbox: NDArray[np.void]) -> bytes:
        self._await_round(now)
        measured = np.array([remote.velocity for remote in self._remotes])
        self.positions[now % CHUNK] = places = self._origins + [r.position for r in self._remotes]
        # An estimator corrects its position by more than its velocity shows.
        creep = ((places - self._reckoned) / _CREEP_S).clip(-_MOST_CREEP, _MOST_CREEP)
        self._reckoned = places - creep * _CREEP_S + (measured + creep) / STEP_RATE
        sensed = self._members["input"]
        sensed["clock"], sensed["airborne"], sensed["engaged"] = (
            clock_words(now * 1e6 / STEP_RATE),
            1,
            1,
        )
        for name, values in ("position", places), ("velocity", measured + creep):
            sensed[name] = MEMBER_INPUT.fields[name].encode(values)
        self._computers.step(arrivals, outbox)

        # Every autopilot takes a velocity, so the command goes out as one, with its feed-forward.
        wanted = MEMBER_OUTPUT.decode(self._members["output"], "acceleration")
        lead = self._velocities + wanted / STEP_RATE - measured
        self._velocities = measured + lead.clip(-_LEASH, _LEASH)
        if self._failure:
            self._velocities = wanted = np.zeros_like(wanted)
        if now % (STEP_RATE // REPORT_RATE) == 0:
            for remote, velocity, push in zip(self._remotes, self._velocities, wanted, strict=True):
                remote.send(velocity, push)
        return b""

    def release(self) -> None:
        """One broken link must not keep the others flying, so no error stops this."""
        remotes, began = list(self._remotes), self._clock()
        while remotes and self._clock() - began < _RELEASING_S:
            for remote in tuple(remotes):
                try:
                    remote.release()
                except TercelError:
                    remotes.remove(remote)
            self._listen(self._clock() + 0.1)
            remotes = [remote for remote in remotes if remote.follows]

    def _lateness(self, now: int) -> float:
        """By the slowest vehicle's own clock, since a simulated one may not keep real time."""
        return float(min([remote.time for remote in self._remotes] - self._began)) - now / STEP_RATE

    def _await_round(self, now: int) -> None:
        """Rounds that are late catch up without waiting on every port."""
        while not self._failure:
            if self._lateness(now) < 0 or self._clock() > self._listened + 1 / REPORT_RATE:
                self._listen(self._clock())
            self._failure = self._failure or self._fault(now)
            if self._lateness(now) >= 0:
                return

    def _listen(self, until: float) -> None:
        while True:
            for remote in self._remotes:
                try:
                    remote.read()
                except TercelError as error:
                    self._failure = self._failure or f"{remote.name}: {error}"
            self._listened = self._clock()
            if self._listened >= until:
                return

    def _fault(self, now: int) -> str | None:
        for remote in self._remotes:
            if remote.silent:
                return f"{remote.name} stopped reporting its position. Check its link."
            if not remote.follows:
                return f"{remote.name} left offboard or guided mode."
        if self._lateness(now) > _MOST_LATE_S:
            return f"This computer fell {_MOST_LATE_S:g} s behind. Close other programs."
        return None

    def signals(self) -> dict[str, Floats]:
        return {}

    def failure(self) -> str | None:
        return self._failure and f"{self._failure} The formation was stopped."

    def figures(self) -> dict[str, Any]:
        return {}


def _places(remotes: Sequence[RemoteVehicle]) -> Floats:
    """North and east of the first vehicle, and below its own home."""
    angles = np.radians([(remote.place.lat / 1e7, remote.place.lon / 1e7) for remote in remotes])
    north, east = ((angles - angles[0] + np.pi) % (2 * np.pi) - np.pi).T * _EARTH_RADIUS
    down = [-remote.place.relative_alt / 1000 for remote in remotes]
    return np.column_stack([north, east * np.cos(angles[0, 0]), down])


def _refuse_low_slots(rig: ScoredFormation) -> None:
    leader = rig.leader.motion(np.linspace(0, rig.duration, 20_000))[0]
    lowest = -leader[:, 2].max() - np.array(rig.formation.slots)[:, 2]
    if lowest.min() < CLEARANCE:
        raise InputError(
            f"{rig.formation.name}: vehicle {lowest.argmin() + 1}'s slot comes to "
            f"{lowest.min():.1f} m above home; allowed: at least {CLEARANCE:g} m. "
            "Raise the leader: down is positive."
        )


def steer(
    rig: ScoredFormation,
    remotes: Sequence[RemoteVehicle],
    progress: Callable[[float], None] = lambda share: None,
    stop: Event | None = None,
) -> dict[str, Any]:
    """Flies the rig's formation with these vehicles, and leaves them holding, come what may."""
    fleet, stop = RemoteFleet(rig, remotes), stop or Event()
    try:
        fleet.join(stop)
        for _ in rig.fly(fleet):
            progress(rig.steps / rig.length)
            if stop.is_set():
                break
    finally:
        with uninterrupted():
            fleet.release()
    about = ("plant", "airframe", "seed", "output_digest", "clock_error_max_ms")
    return {key: value for key, value in rig.info(fleet).items() if key not in about}


def run_formation(
    formation: Formation | str | Path,
    ports: Sequence[str],
    law: str | None = None,
    *,
    gains: Gains = None,
    baud: int = DEFAULT_BAUD,
    duration: float | None = None,
    progress: Callable[[float], None] = lambda share: None,
    stop: Event | None = None,
) -> dict[str, Any]:
    """`ports` has one vehicle for each slot, in order. The figures are by their own estimates."""
    rig = ScoredFormation(companion_plan(load_formation(formation), law, gains), duration=duration)
    count = rig.formation.count
    if len(set(ports)) != count or len(ports) != count or count > MAX_PORTS:
        raise InputError(
            f"{rig.formation.name} has {count} slots, and {len(set(ports))} different ports were "
            f"given. Give --port once for each vehicle, for at most {MAX_PORTS}."
        )
    _refuse_low_slots(rig)
    with ExitStack() as stack:
        remotes = []
        for number, link in enumerate(stack.enter_context(connect_all(ports, baud)), 1):
            remotes.append(RemoteVehicle(f"Vehicle {number} on {ports[number - 1]}", link))
            stack.callback(_restore_rate, remotes[-1])
        return steer(rig, remotes, progress, stop)


def _restore_rate(remote: RemoteVehicle) -> None:
    with suppress(TercelError):
        remote.restore_rate()
