"""Flies a formation: the leader, the radio and the vehicles, a round at a time."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from tercel.core.members import STEP_RATE
from tercel.hil.formation.fleets import Fleet, open_fleet
from tercel.hil.formation.laws import Plan
from tercel.hil.formation.leader import Leader
from tercel.hil.formation.radio import CHUNK, NEAREST, Air, slot_changes
from tercel.hil.formation.scores import Chunk, Scores
from tercel.hil.plant.noise import generator
from tercel.hil.rig.run import ScoredRun
from tercel.hil.targets import HOST

MAX_DISTANCE = 1000.0
"""m beyond its start and the formation's width, at which a vehicle has gone astray."""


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
        self._air = Air(formation, self.seed)
        self._scores = Scores(formation.count, self.window)
        self._changes = list(slot_changes(formation))
        # A plant's own position is what its sensors read, so the true one is less the bias.
        shape, bias = (formation.count, 3), formation.sensors.position_bias
        self._bias = generator(self.seed, "bias").normal(0, bias, shape)
        self._axes = np.array([1, 1, formation.plant != "wing"])
        position, self.start_velocity, _ = self.leader.motion(np.zeros(1))[:, 0]
        self.starts = position + formation.start_offsets + self._bias
        self._astray = MAX_DISTANCE + 2 * np.abs(formation.start_offsets).max()

    def open(self, target: str = HOST) -> AbstractContextManager[Fleet]:
        return open_fleet(
            self.plan, target, self.seed, self.starts, self.start_velocity, self.window
        )

    def fly(self, fleet: Fleet) -> Iterator[Chunk]:
        """Yields each chunk. The next overwrites its packets, and the fleet's signals."""
        air, leader, places = self._air, self.leader, self.starts - self._bias
        while self.flying:
            rounds = np.arange(self.steps, min(self.steps + CHUNK, self.length))
            motion, nearest = leader.motion(rounds / STEP_RATE), _nearest(places)
            air.tune(self.steps, nearest)
            for now, row in enumerate(leader.inputs(rounds, motion), self.steps):
                arrivals, outbox = air.arrivals(now), air.outbox(now)
                leader.step(row, arrivals, outbox)
                self.hash.update(fleet.fly(now, arrivals, outbox))
            positions = fleet.positions[: len(rounds)] - self._bias
            errors = (positions - motion[0][:, None] - self._slots(rounds)) * self._axes
            packets, places = air.sent(self.steps, len(rounds)), positions[-1]
            chunk = Chunk(
                rounds, motion[0], positions, errors, _closest(positions, nearest), packets
            )
            self._scores.add(chunk, leader.clock(rounds))
            self.steps += len(rounds)
            self.failure = fleet.failure() or self._stray(errors[-1])
            yield chunk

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

    def _slots(self, rounds: NDArray[np.int64]) -> NDArray[np.float64]:
        slots = np.tile(self.formation.slots, (len(rounds), 1, 1))
        for start, _, changed in self._changes:
            slots[rounds >= start] = changed
        return slots

    def _stray(self, errors: NDArray[np.float64]) -> str | None:
        distances = np.linalg.norm(errors, axis=1)
        if (distances < self._astray).all():
            return None
        return (
            f"At {self.time:.1f} s vehicle {distances.argmax() + 1} was "
            f"{distances.max():.0f} m from its slot. Check the gains and the radio, and that "
            "the vehicles can fly the leader's path."
        )


def _nearest(places: NDArray[np.float64]) -> NDArray[np.intp]:
    """For each vehicle, the indices of those nearest to it."""
    count, flat = min(NEAREST, len(places) - 1), places[:, :2]
    found = KDTree(flat).query(flat, list(range(1, count + 2)))[1]
    others = np.argsort(found == np.arange(len(places))[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, others[:, :count], axis=1)


def _closest(positions: NDArray[np.float64], nearest: NDArray[np.intp]) -> NDArray[np.float64]:
    flat = positions[..., 0] + 1j * positions[..., 1]
    return np.abs(flat[:, nearest] - flat[:, :, None]).min(axis=(1, 2), initial=np.inf)


def formation_figures(plan: Plan, seed: int = 0, duration: float | None = None) -> dict[str, Any]:
    """Those of one flight on the host, for a study that has already planned the formation."""
    flight = ScoredFormation(plan, seed, duration)
    with flight.open() as fleet:
        flight.finish(flight.fly(fleet))
        return flight.info(fleet)
