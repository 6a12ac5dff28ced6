"""The whole plant as one record, and the compiled loop: sense, tick, score, advance."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from tercel.airframe import MAX_ROTORS
from tercel.core.table import ENUMS, INPUT, OUTPUT
from tercel.hil.kernels import Struct, call_c, compiled, kernel, layout
from tercel.hil.plant.battery import BATTERY, supply
from tercel.hil.plant.body import BODY, body_drag, move, predict
from tercel.hil.plant.faults import FAULTS, spoil
from tercel.hil.plant.ground import GROUND, ground_reaction
from tercel.hil.plant.load import LOAD, carry
from tercel.hil.plant.navigation import NAVIGATION, remember, report_navigation
from tercel.hil.plant.rotors import ROTORS, rotor_side_effects, rotor_thrust, spin_rotors
from tercel.hil.plant.scoring import SCORING, score
from tercel.hil.plant.sensors import SENSORS, bend, report, sample
from tercel.hil.plant.sortie import SORTIE, check_for_loss, report_sortie
from tercel.hil.plant.torques import TORQUES, disturb
from tercel.hil.plant.vectors import add, conjugate, quaternion, rotate, store, subtract, vector
from tercel.hil.plant.wind import WIND, blow

_SAFETY_ON = ENUMS["hardware"]["safety_on"]

WORLD = layout(
    step=float,  # s
    steps_per_tick=int,
    steps=int,  # negative before the scenario starts
    starts_held=bool,
    time=float,
    period=float,  # after which the scenario's events repeat
    period_start=float,
    scenario_time=float,
    tick=np.intp,  # address of the C tick; 0 if the caller provides the outputs
    flight=np.intp,  # address of its state
    body=BODY,
    wind=WIND,
    torques=TORQUES,
    ground=GROUND,
    load=LOAD,
    sensors=SENSORS,
    scoring=SCORING,
    battery=BATTERY,
    sortie=SORTIE,
    faults=FAULTS,
    rotors=ROTORS,
    navigation=NAVIGATION,
)

TRUTH = np.dtype(
    [
        ("position", "f4", (3,)),
        ("velocity", "f4", (3,)),
        ("attitude", "f4", (4,)),
        ("rate", "f4", (3,)),
        ("specific_force", "f4", (3,)),
        ("rotor_speed", "f4", (MAX_ROTORS,)),
        ("disturbance", "f4", (3,)),
        ("wind", "f4", (3,)),
        ("load_position", "f4", (3,)),
        ("tension", "f4"),
        ("position_setpoint", "f4", (3,)),  # the mission's, not the plant's
    ]
)


@kernel
def _sense(world: Struct, inputs: Struct, truth: Struct) -> None:
    """It may run more than once for a tick."""
    body, rotors = world.body, world.rotors
    report(world.sensors, body, world.steps, inputs)
    report_navigation(world.navigation, world, inputs)
    spoil(world.faults, world, inputs)
    if world.sortie.enabled:
        report_sortie(world.sortie, world, inputs)
    if world.starts_held:
        inputs.hardware = _SAFETY_ON * (world.steps < 0)
    store(truth.position, vector(body.position))
    store(truth.velocity, vector(body.velocity))
    store(truth.attitude, quaternion(body.attitude))
    store(truth.rate, vector(body.rates))
    store(truth.specific_force, vector(body.specific_force))
    store(truth.disturbance, vector(world.torques.total))
    store(truth.wind, vector(world.wind.velocity))
    store(truth.load_position, vector(world.load.position))
    truth.tension = world.load.tension
    for i in range(MAX_ROTORS):
        truth.rotor_speed[i] = rotors.speed[i] * rotors.speed_max


@kernel
def _advance(world: Struct, commands: Any) -> None:
    body, step = world.body, world.step
    spin_rotors(world.rotors, commands, world.steps, step, supply(world.battery, world.time))
    blow(world.wind, world.steps)
    midpoint = predict(body, 0.5 * step)
    through_air = subtract(midpoint.velocity, vector(world.wind.velocity))
    airspeed = rotate(conjugate(midpoint.attitude), through_air)

    thrust, torque = rotor_thrust(world.rotors)
    bend(world.sensors, body, torque, step)
    force, torque = (
        (0.0, 0.0, -thrust),
        add(torque, disturb(world.torques, world, thrust, airspeed)),
    )
    for more_force, more_torque in (
        body_drag(body, airspeed, midpoint.rates),
        rotor_side_effects(world.rotors, airspeed, midpoint.rates),
        ground_reaction(world.ground, body.mass, midpoint),
        carry(world.load, world, midpoint),
    ):
        force, torque = add(force, more_force), add(torque, more_torque)
    move(body, midpoint, force, torque, step)


@kernel
def _count_step(world: Struct) -> None:
    world.steps += 1
    world.time = world.steps * world.step
    if world.time - world.period_start >= world.period:
        world.period_start += world.period
    world.scenario_time = world.time - world.period_start


def _run(worlds: Any, inputs: Any, outputs: Any, truth: Any, row: int, stop: int) -> int:
    """Flies rows `row` up to `stop`, or until the flight ends, and senses the row after them.

    Returns the index of that row, so each array needs one more than is flown.
    """
    world = worlds[0]
    while True:
        _sense(world, inputs[row], truth[row])
        if row >= stop or world.scoring.ending:
            return row
        if world.tick:
            call_c(world.tick, world.flight, inputs[row:].ctypes.data, outputs[row:].ctypes.data)
        if world.scoring.enabled:
            score(world.scoring, world, outputs[row], truth[row])
        if world.sortie.enabled:
            check_for_loss(world.sortie, world, outputs[row])
        for i in range(world.steps_per_tick):
            if world.steps >= 0 or not world.starts_held:
                _advance(world, outputs[row].motors)
            _count_step(world)
            remember(world.navigation, world.body, world.steps)
            sample(world.sensors, world, 1 / (i + 1))
        row += 1


@cache
def compiled_loop() -> Callable[..., int]:
    arrays = (np.zeros(1, dtype) for dtype in (WORLD, INPUT.dtype, OUTPUT.dtype, TRUTH))
    return compiled(_run, *arrays, 0, 0)
