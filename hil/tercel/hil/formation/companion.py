"""Companion mode: the firmware's law runs on this computer, and steers vehicles over MAVLink."""

from collections.abc import Sequence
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
from tercel.core.progress import Progress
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
"""The least height of any slot above home, in m."""
MAX_DISTANCE = 100.0
"""The farthest from its slot that a vehicle may start, in m."""

# Through a link and another autopilot's loops, an acceleration is taken to lag by 0.3 s.
# That autopilot already rejects the wind, and an observer here would fight it.
_GAINS = {
    "FORM_POLE": 10.0,
    "FORM_LAG_V": 0.3,
    "FORM_ACCEL": 2.0,
    "FORM_OBSERVER": 0.0,
    "RBFC_COUPLING_H": 8.0,
}
_MAX_VELOCITY_ERROR = 1.0
"""The most that the velocity setpoint may lead the vehicle, in m/s, so that it cannot wind up."""
_CORRECTION_TIME_S = 1.0
_MAX_CORRECTION = 0.3  # m/s

_STREAM_FIRST_S = 1.2
"""PX4 refuses offboard mode until setpoints have been arriving for a second."""
_MODE_RETRY_S = 0.5
_MODE_TIMEOUT_S = 6.0
_RELEASE_RETRY_S = 0.1
_RELEASE_TIMEOUT_S = 2.0
_MAX_LATENESS_S = 1.0
_EARTH_RADIUS = 6_371_000.0  # m
_PATH_SAMPLES = 20_000
_SIMULATION_KEYS = ("plant", "airframe", "seed", "output_digest", "clock_error_max_ms")
"""The keys of a flight's `info` that mean nothing for real vehicles."""


def companion_plan(formation: Formation, law: str | None, gains: Gains) -> Plan:
    """Plans the flight over a radio that loses nothing, since all members run in one computer."""
    if formation.plant == "wing":
        raise InputError(f"{formation.name} is for fixed wings. Companion mode flies multirotors.")
    formation = load_formation(formation, "x500").changed(
        radio=Radio(rate=REPORT_RATE, delay=0.01, loss=0, clock_drift=0),
        sensors={"position_bias": 0},
    )
    return plan(formation, law, _GAINS | given_gains(gains))


class RemoteFleet:
    """Real vehicles in place of plants, each steered by velocity setpoints from its member here.

    The formation is centred on where the vehicles are. Heights count from each vehicle's own home.
    """

    ticks_per_round = 1

    def __init__(self, rig: ScoredFormation, remotes: Sequence[RemoteVehicle]) -> None:
        self._remotes = remotes
        self._clock = remotes[0].connection.clock
        self._members = new_members([rig.plan.parameters(n + 1) for n in range(len(remotes))])
        self._computers = HostComputers(self._members, None)
        positions = _relative_positions(remotes)
        positions[:, :2] += (rig.starts - positions).mean(axis=0)[:2]
        distances = np.linalg.norm(positions - rig.starts, axis=1)
        if distances.max() > MAX_DISTANCE:
            raise TercelError(
                f"{remotes[distances.argmax()].name} is {distances.max():.0f} m from its slot. "
                f"Bring it within {MAX_DISTANCE:g} m first."
            )
        self._origins = positions - [remote.position for remote in remotes]
        """The origin of each vehicle's local frame, in the formation's frame."""
        self.positions = np.tile(positions, (CHUNK, 1, 1))
        self._dead_reckoned = positions
        self._velocity_setpoints = np.zeros_like(positions)
        self._failure: str | None = None
        self._start_times = np.zeros(len(remotes))
        self._last_read_at = 0.0

    def take_control(self, stop: Event) -> None:
        """Streams a standstill, and asks for offboard or guided mode until all vehicles have it."""
        began = self._clock()
        asked_at = began
        while self._clock() - began < _STREAM_FIRST_S or self._not_following():
            waiting = self._not_following()
            if stop.is_set():
                raise TercelError("Interrupted before the formation began.")
            if waiting and self._clock() - began > _MODE_TIMEOUT_S:
                reason = "; ".join(list(waiting[0].connection.texts)[-2:]) or "it gave no reason"
                raise TercelError(
                    f"{waiting[0].name} did not enter offboard or guided mode: {reason}."
                )
            for remote in self._remotes:
                remote.send(np.zeros(3), np.zeros(3))
            if self._clock() - began > _STREAM_FIRST_S and self._clock() - asked_at > _MODE_RETRY_S:
                asked_at = self._clock()
                for remote in waiting:
                    remote.ask_to_follow()
            self._read_until(self._clock() + 1 / REPORT_RATE)
        self._start_times = np.array([remote.time for remote in self._remotes])
        self._dead_reckoned = self._reported_positions()

    def fly(self, now: int, arrivals: NDArray[np.intp], outbox: NDArray[np.void]) -> bytes:
        self._await_round(now)
        velocities = np.array([remote.velocity for remote in self._remotes])
        positions = self._reported_positions()
        self.positions[now % CHUNK] = positions

        sensed = self._members["input"]
        sensed["clock"] = clock_words(now * 1e6 / STEP_RATE)
        sensed["airborne"] = 1
        sensed["engaged"] = 1
        sensed["position"] = MEMBER_INPUT.fields["position"].encode(positions)
        corrected = self._corrected_velocities(positions, velocities)
        sensed["velocity"] = MEMBER_INPUT.fields["velocity"].encode(corrected)
        self._computers.step(arrivals, outbox)
        self._send_setpoints(now, velocities)
        return b""

    def release(self) -> None:
        """Leaves every vehicle holding. One broken link must not keep the others flying."""
        remotes = list(self._remotes)
        began = self._clock()
        while remotes and self._clock() - began < _RELEASE_TIMEOUT_S:
            for remote in tuple(remotes):
                try:
                    remote.release()
                except TercelError:
                    remotes.remove(remote)
            self._read_until(self._clock() + _RELEASE_RETRY_S)
            remotes = [remote for remote in remotes if remote.follows]

    def signals(self) -> dict[str, Floats]:
        return {}

    def failure(self) -> str | None:
        return f"{self._failure} The formation was stopped." if self._failure else None

    def figures(self) -> dict[str, Any]:
        return {}

    def _not_following(self) -> list[RemoteVehicle]:
        return [remote for remote in self._remotes if not remote.follows]

    def _reported_positions(self) -> Floats:
        return self._origins + [remote.position for remote in self._remotes]

    def _corrected_velocities(self, positions: Floats, velocities: Floats) -> Floats:
        """Makes the velocities agree with the positions, and advances the dead reckoning.

        An estimator's corrections move its position without showing in its velocity. The law
        assumes that the one is the integral of the other, so the difference is added back.
        """
        correction = (positions - self._dead_reckoned) / _CORRECTION_TIME_S
        correction = correction.clip(-_MAX_CORRECTION, _MAX_CORRECTION)
        corrected = velocities + correction
        self._dead_reckoned = positions - correction * _CORRECTION_TIME_S + corrected / STEP_RATE
        return corrected

    def _send_setpoints(self, now: int, velocities: Floats) -> None:
        """Integrates the law's acceleration, because every autopilot accepts a velocity setpoint.

        The acceleration itself goes along as the feed-forward.
        """
        accelerations = MEMBER_OUTPUT.decode(self._members["output"], "acceleration")
        error = self._velocity_setpoints + accelerations / STEP_RATE - velocities
        setpoints = velocities + error.clip(-_MAX_VELOCITY_ERROR, _MAX_VELOCITY_ERROR)
        if self._failure:
            setpoints = np.zeros_like(setpoints)
            accelerations = np.zeros_like(accelerations)
        self._velocity_setpoints = setpoints
        if now % (STEP_RATE // REPORT_RATE) == 0:
            for index, remote in enumerate(self._remotes):
                remote.send(setpoints[index], accelerations[index])

    def _lateness(self, now: int) -> float:
        """Seconds since round `now` fell due.

        The slowest vehicle's clock decides, since a simulated one may not keep real time.
        """
        elapsed = [remote.time for remote in self._remotes] - self._start_times
        return float(min(elapsed)) - now / STEP_RATE

    def _await_round(self, now: int) -> None:
        """Reads until the round is due. A late round skips a read, if it can, to catch up."""
        while not self._failure:
            if self._lateness(now) < 0 or self._clock() > self._last_read_at + 1 / REPORT_RATE:
                self._read_until(self._clock())
            self._failure = self._failure or self._find_failure(now)
            if self._lateness(now) >= 0:
                return

    def _read_until(self, deadline: float) -> None:
        """Reads every port at least once."""
        while True:
            for remote in self._remotes:
                try:
                    remote.read()
                except TercelError as error:
                    self._failure = self._failure or f"{remote.name}: {error}"
            self._last_read_at = self._clock()
            if self._last_read_at >= deadline:
                return

    def _find_failure(self, now: int) -> str | None:
        for remote in self._remotes:
            if remote.silent:
                return f"{remote.name} stopped reporting its position. Check its link."
            if not remote.follows:
                return f"{remote.name} left offboard or guided mode."
        if self._lateness(now) > _MAX_LATENESS_S:
            return f"This computer fell {_MAX_LATENESS_S:g} s behind. Close other programs."
        return None


def _relative_positions(remotes: Sequence[RemoteVehicle]) -> Floats:
    """Each vehicle's metres north and east of the first, and down from its own home."""
    reports = [remote.first_global_position for remote in remotes]
    angles = np.radians([(report.lat / 1e7, report.lon / 1e7) for report in reports])
    differences = (angles - angles[0] + np.pi) % (2 * np.pi) - np.pi  # across the date line too
    north = differences[:, 0] * _EARTH_RADIUS
    east = differences[:, 1] * _EARTH_RADIUS * np.cos(angles[0, 0])
    down = [-report.relative_alt / 1000 for report in reports]
    return np.column_stack([north, east, down])


def _refuse_low_slots(rig: ScoredFormation) -> None:
    path = rig.leader.motion(np.linspace(0, rig.duration, _PATH_SAMPLES))[0]
    lowest = -path[:, 2].max() - np.array(rig.formation.slots)[:, 2]
    if lowest.min() < CLEARANCE:
        raise InputError(
            f"{rig.formation.name}: vehicle {lowest.argmin() + 1}'s slot comes to "
            f"{lowest.min():.1f} m above home; allowed: at least {CLEARANCE:g} m. "
            "Raise the leader: down is positive."
        )


def steer(
    rig: ScoredFormation,
    remotes: Sequence[RemoteVehicle],
    progress: Progress | None = None,
    stop: Event | None = None,
) -> dict[str, Any]:
    """Flies the rig's formation with these vehicles, and leaves them holding however it ends."""
    stop = stop or Event()
    fleet = RemoteFleet(rig, remotes)
    try:
        fleet.take_control(stop)
        # Stopping is a normal way to end a real flight, and `finish` would call it a failure.
        rig.finish(rig.fly(fleet, until=stop), progress=progress)
    finally:
        with uninterrupted():
            fleet.release()
    return {key: value for key, value in rig.info(fleet).items() if key not in _SIMULATION_KEYS}


def run_formation(
    formation: Formation | str | Path,
    ports: Sequence[str | Path],
    law: str | None = None,
    *,
    gains: Gains = None,
    baud: int = DEFAULT_BAUD,
    duration: float | None = None,
    progress: Progress | None = None,
    stop: Event | None = None,
) -> dict[str, Any]:
    """Steers real multirotors in formation from this computer, and leaves them holding.

    Each must already be flying, on Tercel, PX4 or ArduCopter.

    Args:
        formation: `quad-formation`, the path of a formation file, or a loaded formation.
        ports: One serial device or network address for each slot, in order.
        law: A formation law's name. The default is `formation`.
        gains: Parameters by name, or the path of a gain file. Others keep their defaults.
        baud: The speed of the serial ports, in bits per second.
        duration: Seconds to fly, in place of the formation's.
        progress: Is called now and then with the share that has been flown, from 0 to 1.
        stop: Setting it ends the flight early. Once the flight has begun, that is not a failure.

    Returns:
        The figures that `tercel formation run --json` prints, by the vehicles' own estimates.
        There is a `failure` if a vehicle fell silent, strayed or was taken over.

    Raises:
        InputError: The formation, the law or the gains cannot be used, a slot is too low, or
            there is not one port for each slot.
        TercelError: A vehicle cannot be reached, is not flying, is too far from its slot or
            refuses offboard mode, so the formation did not begin.
    """
    rig = ScoredFormation(companion_plan(load_formation(formation), law, gains), duration=duration)
    names = [str(port) for port in ports]
    count = rig.formation.count
    if len(set(names)) != count or len(names) != count or count > MAX_PORTS:
        raise InputError(
            f"{rig.formation.name} has {count} slots, and {len(set(names))} different ports were "
            f"given. Give --port once for each vehicle, for at most {MAX_PORTS}."
        )
    _refuse_low_slots(rig)
    with ExitStack() as stack:
        connections = stack.enter_context(connect_all(names, baud))
        remotes = []
        for index, connection in enumerate(connections):
            remote = RemoteVehicle(f"Vehicle {index + 1} on {names[index]}", connection)
            stack.callback(_restore_rate, remote)
            remotes.append(remote)
        return steer(rig, remotes, progress, stop)


def _restore_rate(remote: RemoteVehicle) -> None:
    with suppress(TercelError):
        remote.restore_rate()
