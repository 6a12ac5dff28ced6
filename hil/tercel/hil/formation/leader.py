"""The leader as a ground station: it follows a curve, and is heard only through its beacons."""

import numpy as np
from numpy.typing import NDArray

from tercel.core.members import MEMBER_INPUT, STEP_RATE, addresses, clock_words, new_members
from tercel.core.native import function_address, lib
from tercel.hil.formation.computers import HostMembers
from tercel.hil.formation.laws import Plan
from tercel.hil.plant.noise import generator
from tercel.hil.rig.setpoints import sines, tour

Floats = NDArray[np.float64]


class Leader:
    """Its clock starts anywhere, and runs fast or slow by the radio's `clock_drift`."""

    def __init__(self, plan: Plan, seed: int) -> None:
        mission = plan.formation.leader
        random = generator(seed, "leader")
        self._curve = sines(mission) if mission.kind == "sines" else tour(mission.waypoints)
        self._epoch = random.uniform(0, 2**32)
        self._clock_rate = 1 + plan.formation.radio.clock_drift * random.choice([-1, 1])
        self._member = new_members([plan.parameters(0)])
        self._input = self._member["input"]
        vehicles_elsewhere = [0] * plan.formation.count
        self._host = HostMembers([*addresses(self._member), *vehicles_elsewhere])
        self._lead = function_address("tc_member_lead", lib)

    def motion(self, times: Floats) -> Floats:
        """Position, velocity and acceleration, each by time and axis."""
        return np.asarray(self._curve(times)[:3, :3].transpose(0, 2, 1), np.float64)

    def clock(self, rounds: NDArray[np.int64]) -> NDArray[np.int32]:
        """The leader's own clock in each of these rounds, in microseconds that wrap."""
        return clock_words(self._epoch + rounds * self._clock_rate * 1e6 / STEP_RATE)

    def inputs(self, rounds: NDArray[np.int64], motion: Floats) -> NDArray[np.void]:
        """The input record of the leader's member for each of these rounds."""
        rows = np.zeros(len(rounds), MEMBER_INPUT.dtype)
        rows["clock"] = self.clock(rounds)
        rows["engaged"] = 1
        for name, values in zip(("position", "velocity", "acceleration"), motion, strict=True):
            rows[name] = MEMBER_INPUT.fields[name].encode(values)
        return rows

    def step(self, row: np.void, arrivals: NDArray[np.intp], outbox: NDArray[np.void]) -> None:
        self._input[0] = row
        self._host.receive(arrivals)
        self._host.step(self._lead, 0)
        self._host.transmit(outbox)
