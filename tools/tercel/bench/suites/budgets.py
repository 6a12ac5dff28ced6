"""Every instruction count, image size and stack depth beside its budget."""

import tomllib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from tercel.bench import Figure
from tercel.bench.busiest_flight import KILL_CHANNEL, STICKS, BusiestFlight
from tercel.bench.formations import crowd
from tercel.bench.suites.estimator import worst_tick
from tercel.bench.suites.formation import model_instructions
from tercel.bench.suites.instructions import law_instructions
from tercel.bench.suites.link import worst_case
from tercel.core.boards import BOARDS
from tercel.core.errors import TercelError
from tercel.core.table import ATTITUDE_LAWS, POSITION_LAWS
from tercel.hil.emulator.attached.fat32 import card_image
from tercel.hil.emulator.attached.pixhawk import PIXHAWKS
from tercel.hil.emulator.attached.sd_card import SdCard
from tercel.hil.emulator.flight import CPUS, EmulatedFlight
from tercel.hil.flight import fly
from tercel.hil.formation.flight import fly_formation
from tercel.hil.formation.scenario import load_formation
from tercel.hil.gains import configure
from tercel.hil.rig.preflight import fly_preflight
from tercel.hil.rig.scored import ScoredFlight
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.hil.targets.pins import LEAD_IN_S, PinsTarget

FILE = Path(__file__).parents[1] / "budgets.toml"
Costs = Iterator[tuple[str, int]]


def _memory() -> Costs:
    from tercel.bench.footprint import footprint  # Only this group needs the `bench` extra.

    for name, board in BOARDS.items():
        memory = footprint(board.image)
        yield f"{name}: flash", memory.flash
        yield f"{name}: RAM", memory.ram
        yield f"{name}: stack", memory.stack_bound


def _attitude(cpu: str) -> Costs:
    for law in ATTITUDE_LAWS:
        yield law, law_instructions(law, cpu)


def _position() -> Costs:
    for law in POSITION_LAWS:
        recording = simulate("slung-load", law, duration=5)
        for cpu in CPUS:
            flight = EmulatedFlight(cpu, recording.configuration)
            flight.library.watch("tc_position_step")
            flight.run(recording.inputs)
            yield f"{law}, {cpu}", flight.law_instructions_max


def _estimator() -> Costs:
    for cpu in CPUS:
        yield f"onboard, {cpu}", worst_tick(cpu, "onboard")
        yield f"mocap, {cpu}", worst_tick(cpu, "mocap")


def _formation() -> Costs:
    quads = load_formation("quad-formation").changed(plant="identified")
    wings = load_formation("wing-formation")
    for name, formation, law in (
        ("formation, quadrotors in a crowd", crowd(quads), "formation"),
        ("formation, wings in a crowd", crowd(wings), "formation"),
        ("rbf-consensus", quads, "rbf-consensus"),
        ("gp-consensus", wings, "gp-consensus"),
    ):
        info = fly_formation(formation, law, "fmuv5", duration=1.5, files=False).info
        yield name, info["law_instructions_max"]
    yield "reading the fixed-wing model", model_instructions()


def _commissioning() -> Costs:
    """Replays a hover on the onboard estimator: shaken, fitted and given new gains."""
    scenario = load_scenario("gusty-circle").changed(estimator="onboard")
    recording = fly_preflight(scenario, 0, record=True).recording
    (start,) = recording.info["calls"]
    flight = EmulatedFlight("m3", recording.configuration)
    flight.run(recording.inputs[: start.tick])
    yield "longest tick of the hover before", flight.tick_instructions_max
    flight.commission()
    if flight.run(recording.inputs[start.tick :]).tobytes() != (
        recording.outputs[start.tick :].tobytes()
    ):
        raise TercelError("Commissioning gave other bits on the Cortex-M3 than on the host.")
    yield "longest tick", flight.tick_instructions_max


def _lockstep() -> Costs:
    for name in BOARDS:
        flight = fly("attitude", target=name, duration=1, files=False)
        yield f"{name}: longest tick", flight.info["tick_instructions_max"]


def _link() -> Costs:
    worst = worst_case()
    yield "flight tick at lift-off", worst.lift_off
    yield "any other flight tick", worst.flight
    yield "poll under a flood", worst.link
    yield "those two together", worst.flight + worst.link
    yield "whole millisecond under a flood", worst.whole
    yield "all of those with signing", worst_case(signed=True).most


def _drivers() -> Costs:
    """In flight on the pins, with the GPS and both receivers talking, and logging to a card."""
    scenario = load_scenario("gusty-circle").changed(estimator="onboard")
    configuration = configure(scenario, gains={"RC_KILL_CHANNEL": KILL_CHANNEL})
    for name in PIXHAWKS:
        target = PinsTarget(name, scenario, configuration, None)
        target.board.io.channels = target.board.crsf.channels = STICKS
        target.board.card = SdCard(card_image())
        simulation = ScoredFlight(scenario, duration=3, take_off_time=LEAD_IN_S)
        for _ in simulation.fly(target):
            pass
        if simulation.failure:
            raise TercelError(f"{name} did not fly on its pins. {simulation.failure}")
        yield f"{name}: longest tick", target.board.instructions.tick_max
    yield "pixhawk1, commissioning a hexarotor on DShot", BusiestFlight("hex").longest_tick()


GROUPS: dict[str, Callable[[], Costs]] = {
    "memory": _memory,
    **{f"attitude-{cpu}": partial(_attitude, cpu) for cpu in CPUS},
    "position": _position,
    "estimator": _estimator,
    "formation": _formation,
    "commissioning": _commissioning,
    "lockstep": _lockstep,
    "link": _link,
    "drivers": _drivers,
}


def read_budgets() -> dict[str, dict[str, int]]:
    return tomllib.loads(FILE.read_text())


def run(quick: bool) -> Iterator[Figure]:
    budgets = read_budgets()
    for group in ["estimator"] if quick else GROUPS:
        unit = "bytes" if group == "memory" else "instructions"
        for name, cost in GROUPS[group]():
            yield Figure(f"{group}: {name}", cost, unit, "budget", budgets[group].get(name))
