"""Scenarios with nothing hostile in them, and open-loop flights."""

import numpy as np

from tercel.core.table import OUTPUT
from tercel.hil.plant import Plant, Tape
from tercel.hil.scenario import load_scenario


def ideal(airframe="eight-rotor", **changes):
    """The airframe exactly as its file has it, with no delay, disturbance or noise."""
    scenario = load_scenario("attitude", airframe).undisturbed().nominal()
    return scenario.changed(spread={"delay": 0}).changed(**changes)


def hover_commands(scenario, ticks):
    return np.tile(np.sqrt(scenario.airframe.hover_shares), (ticks, 1))


def wobbling_commands(scenario, ticks, size):
    """Every rotor on a sine of its own, so that all six degrees of freedom move."""
    commands = hover_commands(scenario, ticks)
    rotors = np.arange(commands.shape[1])
    time = np.arange(ticks)[:, None] / scenario.loop_rate
    return commands * (1 + size * np.cos((7 + 2.3 * rotors) * time))


def open_loop(plant: Plant, commands) -> Tape:
    """Row i of the tape is the state before command i; the last row is the state after them all."""
    tape = Tape.blank(len(commands) + 1)
    tape.outputs["motors"][:-1, : commands.shape[1]] = OUTPUT.fields["motors"].encode(commands)
    plant.run(tape, 0, len(commands))
    return tape


def hover(scenario, seconds, seed=0) -> Tape:
    ticks = round(seconds * scenario.loop_rate)
    return open_loop(Plant(scenario, seed), hover_commands(scenario, ticks))
