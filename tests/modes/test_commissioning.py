"""Commissioning in the flight core: what starts it, what ends it, and what it stores."""

import itertools
from operator import attrgetter

import numpy as np
import pytest
from support.operator import CALM, STILL, Operator, channels

from tercel.bench.suites.commissioning import errors
from tercel.core.flight import Flight
from tercel.core.gains import GAINS, default_gains
from tercel.core.native import ffi, lib
from tercel.core.table import ENUMS, OUTPUT
from tercel.hil.scenario import load_scenario
from tercel.hil.scenario.belief import ROUGH

START, STOP, UNDO = (ENUMS["commission"][name] for name in ("start", "stop", "undo"))
DONE = "Commissioned: land to store the gains"
WRONG = {"thrust": 0.75, "inertia": 1.6, "motor_lag": 0.6}
EXACT = {"mass": 1, "inertia": 1, "motor_lag": 1, "delay": 1}


def hovering(parameters=None, **changes):
    options = {"airframe": "x500", "belief": WRONG, "spread": EXACT} | CALM | changes
    return Operator(parameters, **options).take_off(5).fly(2)


def commissioned(**changes):
    vehicle = hovering(**changes)
    vehicle.order("commission", START)
    return vehicle.until(lambda: DONE in vehicle.events, 15)


def landed(vehicle):
    vehicle.enter("land")
    return vehicle.lands()


def is_shaking(vehicle):
    return vehicle.core.tuning.stage == lib.TC_TUNING_SHAKING


def model_and_gains(parameters):
    return {
        name: x for name, x in parameters.items() if not name.startswith(("AF_OLD", "AF_HOVER"))
    }


def test_it_finds_the_vehicle_and_stores_it_only_at_the_disarm():
    vehicle = commissioned()
    assert vehicle.fly(2).flight.parameters == vehicle.told
    stored = landed(vehicle).flight.parameters
    true = vehicle.scenario.airframe
    assert "Commissioning stored" in vehicle.events
    assert stored["AF_MOTOR_LAG"] == pytest.approx(true.motors.lag, rel=0.15)
    assert stored["AF_DELAY"] == pytest.approx(true.motors.delay, abs=0.001)
    assert stored["AF_THRUST_MAX"] == pytest.approx(true.motors.thrust_max, rel=0.15)
    effectiveness = stored["AF_THRUST_MAX"] / stored["AF_INERTIA_X"]
    assert effectiveness == pytest.approx(true.motors.thrust_max / true.inertia[0], rel=0.15)
    assert stored["AF_UNCERTAINTY_R"] < 1.2 and 0 < stored["AF_ERR_LAG"] < 0.15
    assert {name: stored[name] for name in GAINS} == default_gains(stored)

    # The next flight is that of a core that has booted with those parameters.
    assert vehicle.flight.authority == pytest.approx(Flight(stored).authority)
    assert vehicle.take_off(3).fly(3).tilt[-3000:].max() < 0.1
    assert not vehicle.tape.outputs["handover"].any()


def test_the_new_gains_come_in_without_a_step():
    vehicle = hovering(**STILL)
    vehicle.order("commission", START)
    retuned = []
    vehicle.fly(12.8).tamper = lambda _: retuned.append(vehicle.core.tuning.law_is_retuned)
    outputs = vehicle.fly(1).tape.outputs[-len(retuned) :]
    ticks = np.flatnonzero(retuned) - 1  # Each is seen just before the next tick.
    steps = OUTPUT.decode(outputs, "torque")[ticks] - OUTPUT.decode(outputs, "applied")[ticks - 1]
    assert len(ticks) == 3 and np.abs(steps).max() < 1e-3
    assert vehicle.tilt[-1000:].max() < np.radians(2)


def test_one_command_undoes_it():
    vehicle = commissioned()
    assert vehicle.ask("commission", UNDO) == "land and disarm first"
    landed(vehicle).order("commission", UNDO)
    assert model_and_gains(vehicle.flight.parameters) == pytest.approx(
        model_and_gains(vehicle.told), rel=1e-5
    )
    assert vehicle.flight.parameters["AF_HOVER"] == pytest.approx(0.75, rel=0.15)
    assert vehicle.ask("commission", UNDO) == "there is nothing to undo"


def move_a_stick(vehicle):
    vehicle.receiver = channels(0.5, right=0.3, switch=2)


def move_the_throttle(vehicle):
    vehicle.receiver = channels(0.8, switch=2)


def flatten_the_battery(vehicle):
    vehicle.volts = 12


@pytest.mark.parametrize(
    ("interrupt", "reason"),
    [
        (move_a_stick, "a stick is moved"),
        (move_the_throttle, "a stick is moved"),
        (flatten_the_battery, "a failsafe is active"),
        (lambda vehicle: vehicle.enter("hold"), "the mode was changed"),
        (lambda vehicle: vehicle.order("commission", STOP), "it was stopped"),
    ],
)
def test_an_interruption_ends_it_and_keeps_the_old_set(interrupt, reason):
    vehicle = hovering().take_sticks("position")
    told = vehicle.flight.parameters
    vehicle.order("commission", START)
    assert is_shaking(vehicle.fly(3))
    interrupt(vehicle)
    vehicle.until(lambda: not is_shaking(vehicle), 8).fly(0.1)
    assert reason in vehicle.events
    vehicle.receiver = channels(0.5, switch=2)
    assert model_and_gains(landed(vehicle).flight.parameters) == model_and_gains(told)


def test_a_poor_fit_keeps_the_old_set():
    vehicle = hovering()
    vehicle.order("commission", START)
    ticks = itertools.count()

    def rattle(record):
        phases = 2 * np.pi * np.array([3.2, 7.2, 11.2]) * next(ticks) / 1000
        record["gyro"][:2] += round(0.25 * np.sin(phases).sum() * 2**25)

    vehicle.tamper = rattle
    vehicle.until(lambda: "Not commissioned:" in vehicle.events, 15)
    assert "too rough a measurement: wait for calmer air" in vehicle.events
    assert vehicle.core.tuning.gains != lib.TC_GAINS_FOUND and DONE not in vehicle.events


def test_the_next_flight_has_the_settings_that_a_reboot_would_give():
    vehicle = commissioned(airframe="octo-10kg")
    landed(vehicle)
    stored = vehicle.flight.parameters
    assert stored["REF_POLE_R"] != vehicle.told["REF_POLE_R"]
    rebooted = Flight(stored)
    for part in ("reference_filter", "position.settings", "supervisor.monitor_settings"):
        now, then = (attrgetter(part)(core) for core in (vehicle.core, rebooted.pointer))
        assert ffi.buffer(ffi.addressof(now))[:] == ffi.buffer(ffi.addressof(then))[:], part


def test_nothing_is_stored_from_a_flight_that_is_killed_in_the_air():
    vehicle = commissioned()
    vehicle.order("kill")
    assert vehicle.fly(0.1).flight.parameters == vehicle.told


def test_new_gains_that_oscillate_give_way_to_the_soft_ones_and_are_not_stored():
    vehicle = commissioned(faults={"extra_delay": {"at": 27, "delay": 0.04}})
    vehicle.until(lambda: "Oscillation: the soft gains take over" in vehicle.events, 15)
    vehicle.fly(3).enter("land")
    stored = vehicle.until(lambda: not vehicle.armed).fly(0.1).flight.parameters
    assert model_and_gains(stored) == model_and_gains(vehicle.told)


def test_it_is_refused_unless_the_vehicle_hovers_on_its_default_gains():
    assert Operator(**CALM).ask("commission", START) == "take off and hover first"
    assert "gains were changed" in hovering({"LAG_K_R": 30}).ask("commission", START)
    assert "gains were changed" in hovering({"CAS_P_R": 20}).ask("commission", START)
    assert "fly it2-lag" in Operator(law="it2-smc", **CALM).take_off().ask("commission", START)
    assert "250 Hz" in hovering(loop_rate=200).ask("commission", START)
    assert "use hold" in hovering().take_sticks("stabilized").ask("commission", START)


def test_asking_twice_does_not_start_it_twice():
    vehicle = hovering()
    vehicle.order("commission", START)
    vehicle.fly(6).order("commission", START)
    vehicle.until(lambda: DONE in vehicle.events, 8)
    assert vehicle.ask("commission", START) == "it is done: land to store it"


def test_only_a_move_of_the_switch_starts_it():
    def switch(on):
        return [*channels(0.5, switch=2)[:6], 2000 if on else 1000, 1000]

    vehicle = hovering({"RC_TUNE_CHANNEL": 7})
    vehicle.receiver = switch(True)
    assert not is_shaking(vehicle.fly(1))
    vehicle.receiver = switch(False)
    vehicle.fly(0.2).receiver = switch(True)
    assert is_shaking(vehicle.fly(0.2))
    vehicle.receiver = switch(False)
    assert not is_shaking(vehicle.fly(0.2))

    # A transmitter that comes back with the switch on has not moved it.
    vehicle.receiver = None
    vehicle.fly(1).receiver = switch(True)
    assert not is_shaking(vehicle.fly(1))


def test_a_frame_mode_that_the_file_does_not_know_gets_a_notch():
    bending = {"frame_frequency": 34, "frame_gain": 0.25, "frame_damping": 0.04}
    vehicle = commissioned(build=bending, spread=EXACT | {"frame_mode": 1})
    assert landed(vehicle).flight.parameters["NOTCH_FRAME"] == pytest.approx(34, rel=0.13)
    stiff = {"frame_gain": 0, "mount_frequency": 0}
    assert landed(commissioned(build=stiff)).flight.parameters["NOTCH_FRAME"] == 0


@pytest.mark.parametrize("airframe", ["eight-rotor", "racer-5in", "octo-10kg"])
def test_it_measures_a_rough_file_in_gusts(airframe):
    found = errors(load_scenario("gusty-circle", airframe).changed(belief=ROUGH), seed=1)
    assert abs(found["roll effectiveness"]) < 0.1 and abs(found["pitch effectiveness"]) < 0.1
    assert abs(found["motor lag"]) < 0.15 and abs(found["delay"]) < 0.15
