"""Flies a formation: the leader, the radio and the vehicles, a round at a time."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from tercel.core.members import STEP_RATE
from tercel.hil.formation.fleets import Fleet, open_fleet
from tercel.hil.formation.laws import Plan
from tercel.hil.formation.leader import Leader
from tercel.hil.formation.radio import CHUNK, NEAREST, RadioChannel, slot_changes
from tercel.hil.formation.scores import Chunk, Scores
from tercel.hil.plant.noise import generator
from tercel.hil.rig.run import ScoredRun
from tercel.hil.targets import HOST

MAX_DISTANCE = 1000.0
"""A vehicle has gone astray when it is this many metres, plus the formation's width, off slot."""


class ScoredFormation(ScoredRun):
    """One flight. Open a fleet, iterate over `fly`, then read `info`. A step is a radio round.

    The plants, the noise and the radio's losses depend on the formation and the seed alone.
    """

    def __init__(self, plan: Plan, seed: int = 0, duration: float | None = None) -> None:
        formation = plan.formation
        super().__init__(seed, formation.duration if duration is None else duration, STEP_RATE)
        self.plan = plan
        self.formation = formation
        self.window = formation.window(self.duration)
        self.leader = Leader(plan, self.seed)
        self._channel = RadioChannel(formation, self.seed)
        self._scores = Scores(formation.count, self.window)
        self._changes = list(slot_changes(formation))
        # A plant's own position is what its sensors read, so the true one is less the bias.
        bias = formation.sensors.position_bias
        self._bias = generator(self.seed, "bias").normal(0, bias, (formation.count, 3))
        self._scored_axes = np.array([1, 1, formation.plant != "wing"])  # A wing has no height.
        position, self.start_velocity, _ = self.leader.motion(np.zeros(1))[:, 0]
        self.starts = position + formation.start_offsets + self._bias
        self._max_error = MAX_DISTANCE + 2 * np.abs(formation.start_offsets).max()

    def open(self, target: str = HOST) -> AbstractContextManager[Fleet]:
        return open_fleet(
            self.plan, target, self.seed, self.starts, self.start_velocity, self.window
        )

    def fly(self, fleet: Fleet, until: Event | None = None) -> Iterator[Chunk]:
        """Yields each chunk. The next overwrites its packets, and the fleet's signals.

        Setting `until` ends the flight after the current chunk, with no failure.
        """
        positions = self.starts - self._bias
        while self.flying:
            chunk = self._fly_chunk(fleet, _nearest(positions))
            positions = chunk.positions[-1]
            self._scores.add(chunk, self.leader.clock(chunk.rounds))
            self.steps += len(chunk.rounds)
            self.failure = fleet.failure() or self._why_astray(chunk.errors[-1])
            yield chunk
            if until and until.is_set():
                return

    def info(self, fleet: Fleet) -> dict[str, Any]:
        """What was flown, and its figures. `ticks` counts one vehicle's."""
        formation, airframe = self.formation, self.formation.airframe
        return {
            "scenario": formation.name,
            "plant": formation.plant,
            "airframe": airframe.name if airframe and formation.plant == "full" else None,
            "law": self.plan.law,
            "vehicles": formation.count,
            "seed": self.seed,
            "window_s": list(self.window),
            "duration_s": self.time,
            "ticks": self.steps * fleet.ticks_per_round,
            **self._scores.figures(formation.radio.rate),
            "separation_m": formation.separation,
            "warnings": list(self._scores.warnings(formation.separation)),
            **fleet.figures(),
            **self.outcome,
        }

    def _fly_chunk(self, fleet: Fleet, nearest: NDArray[np.intp]) -> Chunk:
        rounds = np.arange(self.steps, min(self.steps + CHUNK, self.length))
        motion = self.leader.motion(rounds / STEP_RATE)
        self._channel.begin_chunk(self.steps, nearest)
        for now, leader_input in enumerate(self.leader.inputs(rounds, motion), self.steps):
            arrivals = self._channel.arrivals(now)
            outbox = self._channel.outbox(now)
            self.leader.step(leader_input, arrivals, outbox)
            self.hash.update(fleet.fly(now, arrivals, outbox))
        leader = motion[0]
        positions = fleet.positions[: len(rounds)] - self._bias
        errors = (positions - leader[:, None] - self._slots(rounds)) * self._scored_axes
        packets = self._channel.sent(self.steps, len(rounds))
        return Chunk(rounds, leader, positions, errors, _closest(positions, nearest), packets)

    def _slots(self, rounds: NDArray[np.int64]) -> NDArray[np.float64]:
        slots = np.tile(self.formation.slots, (len(rounds), 1, 1))
        for start, _, changed in self._changes:
            slots[rounds >= start] = changed
        return slots

    def _why_astray(self, errors: NDArray[np.float64]) -> str | None:
        distances = np.linalg.norm(errors, axis=1)
        if (distances < self._max_error).all():
            return None
        return (
            f"At {self.time:.1f} s vehicle {distances.argmax() + 1} was "
            f"{distances.max():.0f} m from its slot. Check the gains and the radio, and that "
            "the vehicles can fly the leader's path."
        )


def _nearest(positions: NDArray[np.float64]) -> NDArray[np.intp]:
    """For each vehicle, the indices of those nearest to it horizontally."""
    count = min(NEAREST, len(positions) - 1)
    flat = positions[:, :2]
    _, found = KDTree(flat).query(flat, list(range(1, count + 2)))
    # Each vehicle finds itself too, though not always first if two coincide. Sort it last.
    is_itself = found == np.arange(len(positions))[:, None]
    others = np.argsort(is_itself, axis=1, kind="stable")
    return np.take_along_axis(found, others[:, :count], axis=1)


def _closest(positions: NDArray[np.float64], nearest: NDArray[np.intp]) -> NDArray[np.float64]:
    """The least horizontal distance between two vehicles, in each round."""
    flat = positions[..., 0] + 1j * positions[..., 1]
    return np.abs(flat[:, nearest] - flat[:, :, None]).min(axis=(1, 2), initial=np.inf)


def formation_figures(plan: Plan, seed: int = 0, duration: float | None = None) -> dict[str, Any]:
    """The figures of one flight on the host, for a study that has already made the plan."""
    flight = ScoredFormation(plan, seed, duration)
    with flight.open() as fleet:
        flight.finish(flight.fly(fleet))
        return flight.info(fleet)
