"""The battery, which drains, sags under load and is read by a power module.

A rotor's speed is in proportion to the voltage, and so thrust to its square.
"""

from collections.abc import Mapping
from math import inf

import numpy as np

from tercel.core.table import ENUMS, INPUT
from tercel.hil.kernels import Struct, kernel, layout
from tercel.hil.scenario import RATED_CELL, Scenario

CELLS = 4
"""In a vehicle whose firmware is not told another number."""
FRAME_RATE = 50  # Hz, of the power module and of an RC receiver

_EFFICIENCY = 0.75  # of an ESC with its motor
_FRESH = ENUMS["fresh"]["battery"]
_VOLT = 2.0 ** INPUT.fields["battery_voltage"].q
_AMPERE = 2.0 ** INPUT.fields["battery_current"].q
_MAX_CURRENT = (2**31 - 1) / _AMPERE

# Voltages are those of one cell. A load is a share of the power of every rotor at its top speed.
BATTERY = layout(
    cells=int,
    frame_steps=int,
    full_power=float,  # W drawn at a load of 1
    sag=float,  # V at a load of 1
    drain=float,  # V in each step, at a load of 1
    floor=float,  # V: the resting voltage falls no further
    fault_start=float,  # s
    fault_duration=float,  # s
    fault_voltage=float,  # V, in the end
    resting=float,  # V
    healthy=float,  # V under the present load, if there is no fault
    voltage=float,  # V
    load=float,
)


def draw_battery(world: Struct, scenario: Scenario, random: np.random.Generator) -> None:
    battery = world["battery"]
    settings = scenario.battery
    rotors = world["rotors"]
    tick = world["step"] * world["steps_per_tick"]
    battery["frame_steps"] = world["steps_per_tick"] * round(1 / (FRAME_RATE * tick))
    torque = rotors["torque_per_thrust"] * rotors["thrust_max"][: rotors["count"]].sum()
    battery["full_power"] = torque * rotors["speed_max"] / _EFFICIENCY
    battery["sag"] = settings.sag
    battery["drain"] = settings.drain * world["step"] / rotors["hover_speed"] ** 3
    resting = random.uniform(*settings.cell)
    battery["floor"] = min(settings.floor, resting)
    battery["resting"] = battery["healthy"] = battery["voltage"] = resting
    battery["fault_start"] = inf
    if fault := scenario.faults.battery_sag:
        battery["fault_start"] = fault.at
        battery["fault_duration"] = fault.over
        battery["fault_voltage"] = fault.cell


def wire_battery(world: Struct, parameters: Mapping[str, float]) -> None:
    cells = int(parameters["BAT_CELLS"])
    world["battery"]["cells"] = cells if cells > 0 else CELLS


@kernel
def step_battery(battery: Struct, load: float, time: float) -> float:
    """Returns the voltage, as a share of that at which the airframe's thrust is rated."""
    battery.load = load
    battery.resting = max(battery.resting - battery.drain * load, battery.floor)
    battery.healthy = battery.resting - battery.sag * load
    battery.voltage = battery.healthy
    if time > battery.fault_start:
        progress = min((time - battery.fault_start) / battery.fault_duration, 1.0)
        battery.voltage -= progress * max(battery.healthy - battery.fault_voltage, 0.0)
    return battery.voltage * (1 / RATED_CELL)


@kernel
def report_battery(battery: Struct, steps: int, inputs: Struct) -> None:
    if steps % battery.frame_steps:
        inputs.battery_voltage = 0
        inputs.battery_current = 0
        return
    voltage = battery.cells * battery.voltage
    current = min(battery.load * battery.full_power / voltage, _MAX_CURRENT)
    inputs.fresh |= _FRESH
    inputs.battery_voltage = round(_VOLT * voltage)
    inputs.battery_current = int(_AMPERE * current)
