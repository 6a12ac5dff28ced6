"""The vehicles of a formation, each with its plant and its computer, flown a round at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tercel.built import dialect
from tercel.core.boards import BOARDS
from tercel.core.configuration import Configuration
from tercel.core.errors import InputError
from tercel.core.members import MEMBER_INPUT, MEMBER_OUTPUT, STEP_RATE, new_members
from tercel.core.native import lib
from tercel.core.table import ENUMS, INPUT, OUTPUT
from tercel.hil.formation.computers import (
    Computers,
    EmulatedComputers,
    HostComputers,
    HostMembers,
    deliveries,
)
from tercel.hil.formation.laws import Plan, vehicle_scenario
from tercel.hil.formation.paper_plants import INPUT_AND_OUTPUT, compiled_advance, draw_vehicles
from tercel.hil.formation.radio import CHUNK, frame_of, packet_of
from tercel.hil.plant import DEFAULTS, Plant, Tape
from tercel.hil.plant.loop import TRUTH
from tercel.hil.plant.noise import generator
from tercel.hil.plant.scoring import start_scoring
from tercel.hil.plant.watch import start_watch
from tercel.hil.rig import scores
from tercel.hil.rig.loop import ClosedLoop
from tercel.hil.targets import HOST, Controller, HostTarget
from tercel.reference.wing.table import WingTable

if TYPE_CHECKING:
    from tercel.hil.targets.link import LinkTarget

MAX_BOARDS = 16

Floats = NDArray[np.float64]
Build = Callable[[NDArray[np.void], WingTable | None], Computers]


class Fleet(Protocol):
    """All the vehicles but the leader. A round is one step of the formation law."""

    ticks_per_round: int
    positions: Floats
    """Where each vehicle was as a round began, by round of the chunk and by vehicle."""

    def fly(self, now: int, arrivals: NDArray[np.intp], outbox: NDArray[np.void]) -> bytes:
        """Flies round `now`, and returns all that the firmware put out in it, for the digest."""

    def signals(self) -> dict[str, Floats]:
        """Further signals to log, by round of the chunk and by vehicle."""

    def failure(self) -> str | None: ...

    def figures(self) -> dict[str, Any]: ...


class PaperFleet:
    """Vehicles that are a paper's simple model, flown by members with no flight core."""

    ticks_per_round = 1

    def __init__(
        self, plan: Plan, seed: int, starts: Floats, velocity: Floats, build: Build, core: Any = lib
    ) -> None:
        formation = plan.formation
        self._wing = formation.plant == "wing"
        self._members = new_members([plan.parameters(n + 1) for n in range(formation.count)], core)
        self._computers = build(self._members, plan.table if self._wing else None)
        self._vehicles = draw_vehicles(formation, seed, starts, velocity)
        self._inputs_and_outputs = self._members.view(INPUT_AND_OUTPUT)
        self._advance = compiled_advance()
        self._position = self._vehicles["position"]
        # The same two records as plain words, which are much quicker to copy.
        words = (MEMBER_INPUT.dtype.itemsize + MEMBER_OUTPUT.dtype.itemsize) // 4
        self._words = self._members.view(np.int32).reshape(formation.count, -1)[:, :words]
        self._history = np.zeros((CHUNK, *self._words.shape), np.int32)
        self.positions = np.zeros((CHUNK, formation.count, 3))

    def fly(self, now: int, arrivals: NDArray[np.intp], outbox: NDArray[np.void]) -> bytes:
        self._advance(self._vehicles, self._inputs_and_outputs, now)
        self._computers.step(arrivals, outbox)
        self.positions[now % CHUNK] = self._position
        self._history[now % CHUNK] = self._words
        return self._words.tobytes()

    def signals(self) -> dict[str, Floats]:
        kind = np.dtype([("input", MEMBER_INPUT.dtype), ("output", MEMBER_OUTPUT.dtype)])
        rows = self._history.view(kind)[..., 0]
        if not self._wing:
            return {"acceleration": MEMBER_OUTPUT.decode(rows["output"], "acceleration")}
        return {
            "airspeed": MEMBER_INPUT.decode(rows["input"], "airspeed"),
            "heading": MEMBER_INPUT.decode(rows["input"], "heading"),
            "speed_rate": MEMBER_OUTPUT.decode(rows["output"], "speed_rate"),
            "bank": MEMBER_OUTPUT.decode(rows["output"], "bank"),
        }

    def failure(self) -> str | None:
        return None

    def figures(self) -> dict[str, Any]:
        return {"attitude_rms_deg": None, "activity_pct": None, **self._computers.figures()}


class _FullFleet:
    """Full plants, each flown by a whole flight core. A member steps in a round's first tick."""

    def __init__(
        self,
        plan: Plan,
        seed: int,
        starts: Floats,
        window: tuple[float, float],
        controllers: Sequence[Controller],
    ) -> None:
        scenario = vehicle_scenario(plan.formation)
        ticks = scenario.loop_rate // STEP_RATE
        self.ticks_per_round = ticks
        seeds = _vehicle_seeds(plan, seed)
        # All vehicles share one mean wind, and each has its own gusts.
        random = generator(seed, "wind")
        speed = random.uniform(*scenario.wind.speed)
        towards = random.uniform(*scenario.wind.towards)
        scenario = scenario.changed(wind={"speed": speed, "towards": towards})
        self._plants = [
            Plant(scenario, plant_seed, position=start, parameters=DEFAULTS | plan.shared)
            for plant_seed, start in zip(seeds, starts, strict=True)
        ]
        self._scorings = [plant.world["scoring"] for plant in self._plants]
        for plant in self._plants:
            start_scoring(plant.world["scoring"], window, scenario.loop_rate, tracks_position=False)
            start_watch(plant.world, scenario.airframe.authority, holds_position=True)
        inputs = np.zeros(ticks + 1, INPUT.dtype)
        inputs["setpoint_thrust"] = INPUT.fields["setpoint_thrust"].encode(1)
        # The formation holds the height. Saying so lets each vehicle learn its hover thrust, as a
        # real one has by the time that it joins.
        inputs["setpoint_kind"] = ENUMS["setpoint_kind"]["altitude"]
        self._outputs = np.zeros((len(starts), ticks + 1), OUTPUT.dtype)
        truth = np.zeros((len(starts), ticks + 1), TRUTH)
        # The tapes are rows of shared arrays, so that a round is gathered in one copy.
        self._loops = [
            ClosedLoop(plant, controller, tape=Tape(inputs, self._outputs[index], truth[index]))
            for index, (plant, controller) in enumerate(zip(self._plants, controllers, strict=True))
        ]
        self._position = truth["position"][:, 0]
        self._attitude = truth["attitude"][:, 0]
        self.positions = np.zeros((CHUNK, len(starts), 3))
        self._attitudes = np.zeros((CHUNK, len(starts), 4))

    def _fly_round(self, now: int) -> bytes:
        for loop in self._loops:
            loop.advance(self.ticks_per_round)
        self.positions[now % CHUNK] = self._position
        self._attitudes[now % CHUNK] = self._attitude
        return self._outputs.tobytes()

    def signals(self) -> dict[str, Floats]:
        return {"attitude": self._attitudes}

    def failure(self) -> str | None:
        for index, plant in enumerate(self._plants):
            diverged = scores.divergence(self._scorings[index], plant.time)
            if reason := diverged or scores.oscillating(plant.world["watch"]):
                return f"Vehicle {index + 1}: {reason}"
        return None

    def figures(self) -> dict[str, Any]:
        each = [scores.figures(scoring) for scoring in self._scorings]
        oscillates = any(plant.world["watch"]["found"] for plant in self._plants)
        together: dict[str, Any] = {"oscillates": oscillates}
        for key in "attitude_rms_deg", "activity_pct":
            values = [figures[key] for figures in each]
            together[key] = None if None in values else float(np.sqrt(np.mean(np.square(values))))
        return together


class HostFleet(_FullFleet):
    """Flight cores on the host. The radio reads and writes each core's member directly."""

    def __init__(self, plan: Plan, seed: int, starts: Floats, window: tuple[float, float]) -> None:
        cores = [HostTarget(configuration) for configuration in _configurations(plan, seed)]
        super().__init__(plan, seed, starts, window, cores)
        self._members = HostMembers([0, *(core.member_address for core in cores)])

    def fly(self, now: int, arrivals: NDArray[np.intp], outbox: NDArray[np.void]) -> bytes:
        self._members.receive(arrivals)
        outputs = self._fly_round(now)
        self._members.transmit(outbox)
        return outputs


class BoardFleet(_FullFleet):
    """Emulated boards. Each one's beacons share its serial port with the lockstep frames."""

    def __init__(
        self,
        plan: Plan,
        seed: int,
        starts: Floats,
        window: tuple[float, float],
        boards: "Sequence[LinkTarget]",
    ) -> None:
        super().__init__(plan, seed, starts, window, boards)
        self._boards = boards
        self._beacons: list[list[bytes]] = [[] for _ in boards]
        for board, beacons in zip(boards, self._beacons, strict=True):
            board.connection.listeners[dialect.MAVLINK_MSG_ID_TERCEL_BEACON] = beacons.append

    def fly(self, now: int, arrivals: NDArray[np.intp], outbox: NDArray[np.void]) -> bytes:
        for index, packet in deliveries(arrivals):
            self._boards[index].connection.write(frame_of(packet))
        outputs = self._fly_round(now)
        for node, beacons in enumerate(self._beacons, 1):
            outbox[node] = packet_of(beacons.pop() if beacons else b"")[0]
        return outputs

    def figures(self) -> dict[str, Any]:
        each = [board.figures() for board in self._boards]
        highest = {key: max(figures[key] for figures in each) for key in each[0]}
        return super().figures() | highest


def _vehicle_seeds(plan: Plan, seed: int) -> list[int]:
    return list(generator(seed, "vehicles").integers(2**32, size=plan.formation.count).tolist())


def _configurations(plan: Plan, seed: int) -> list[Configuration]:
    seeds = enumerate(_vehicle_seeds(plan, seed), 1)
    return [Configuration(plan.told(own).parameters(member)) for member, own in seeds]


@contextmanager
def open_fleet(
    plan: Plan,
    target: str,
    seed: int,
    starts: Floats,
    velocity: Floats,
    window: tuple[float, float],
) -> Iterator[Fleet]:
    """The fleet that suits the plant and the target, with its vehicles at `starts`."""
    formation = plan.formation
    if target != HOST and target not in BOARDS:
        raise InputError(
            f"A formation cannot fly on {target!r}. Use {HOST} or {', '.join(BOARDS)}; for "
            "vehicles on real ports, see `tercel formation run`."
        )
    if target != HOST and formation.count > MAX_BOARDS:
        raise InputError(f"At most {MAX_BOARDS} boards can be emulated. Add --target host.")
    if formation.plant != "full":

        def build(members: NDArray[np.void], table: WingTable | None) -> Computers:
            if target == HOST:
                return HostComputers(members, table)
            cpu = "m3" if BOARDS[target].cpu == "m3" else "m4"  # A Cortex-M7 runs the M4's code.
            return EmulatedComputers(members, table, cpu)

        yield PaperFleet(plan, seed, starts, velocity, build)
    elif target == HOST:
        yield HostFleet(plan, seed, starts, window)
    else:
        from tercel.hil.targets.link import open_link_target  # A host flight needs no emulator.

        with ExitStack() as stack:
            boards = [
                stack.enter_context(open_link_target(target, configuration, None))
                for configuration in _configurations(plan, seed)
            ]
            yield BoardFleet(plan, seed, starts, window, boards)
