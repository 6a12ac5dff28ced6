"""The learned hover thrust, and all that rests on it."""

import numpy as np
import pytest
from support.operator import CALM, STILL, Operator

from tercel.core.table import ENUMS, OUTPUT


def learned(vehicle):
    return vehicle.core.hover.thrust / 2**27


def hovering_thrust(vehicle):
    """In the file's own units."""
    return OUTPUT.decode(vehicle.tape.outputs, "thrust")[-1000:].mean()


@pytest.mark.parametrize("told", [0.45, 0.6, 1.7, 2.5])
def test_a_wrong_thrust_is_learned_and_never_taken_for_a_landing(told):
    vehicle = Operator(airframe="x500", belief={"thrust": told}, **CALM).take_off(8).fly(6)
    assert learned(vehicle) == pytest.approx(hovering_thrust(vehicle), rel=0.05)
    assert learned(vehicle) == pytest.approx(told, rel=0.25)
    vehicle.go(10, 0, -3).enter("return")
    tape = vehicle.lands().tape
    aloft = tape.truth["position"][:, 2] < -0.5
    assert (tape.outputs["phase"][aloft] == ENUMS["phase"]["airborne"]).all()
    assert np.linalg.norm(vehicle.position[:2]) < 0.5


@pytest.mark.parametrize(("memory", "holds"), [(5, True), (0, False)])
def test_half_throttle_hovers_once_it_is_learned(memory, holds):
    options = {"airframe": "x500", "belief": {"thrust": 0.8}} | STILL
    vehicle = Operator({"POS_HOVER_TIME": memory}, **options).take_off(10).fly(5)
    assert (abs(vehicle.take_sticks("stabilized").fly(2).velocity[2]) < 0.6) == holds


def test_it_follows_a_sagging_battery_and_a_payload():
    sag = {"battery_sag": {"at": 10, "over": 10, "cell": 3.6}}
    load = {"mass_share": 0.2, "pick_up": 35}
    vehicle = Operator({"BAT_LOW": 2, "BAT_EMPTY": 2}, faults=sag, load=load, **CALM).take_off(5)
    seen = [learned(vehicle)]
    for time in (34, 60):
        vehicle.fly(time - vehicle.time)
        assert learned(vehicle) == pytest.approx(hovering_thrust(vehicle), rel=0.03)
        seen.append(learned(vehicle))
    assert seen[1] > 1.05 * seen[0] and seen[2] > 1.15 * seen[1]


def test_the_next_flight_starts_from_it():
    vehicle = Operator(airframe="x500", belief={"thrust": 1.5}, **CALM).take_off(5)
    in_the_air = learned(vehicle)
    vehicle.enter("land")
    assert vehicle.lands().flight.parameters["AF_HOVER"] == pytest.approx(in_the_air, rel=0.05)
    assert learned(vehicle) == pytest.approx(vehicle.flight.parameters["AF_HOVER"])


def test_standing_on_the_ground_with_the_throttle_up_teaches_nothing():
    vehicle = Operator(airframe="x500", **STILL).take_off(1).fly(3)
    in_the_air = learned(vehicle)
    vehicle.take_sticks("stabilized", 0.4).fly(15)
    assert vehicle.plant.world["ground"]["touching"]
    assert learned(vehicle) == pytest.approx(in_the_air, rel=0.05)


def test_a_gentle_landing_is_found_though_the_idle_carries_most_of_the_weight():
    vehicle = Operator({"AF_THRUST_IDLE": 0.05}, airframe="racer-5in", **STILL).take_off(1)
    vehicle.take_sticks("position", 0.38).until(lambda: vehicle.position[2] > -0.01, 30).fly(2)
    assert vehicle.tape.truth["velocity"][-4000:, 2].max() < 0.3
    vehicle.receiver = None
    vehicle.enter("land")
    vehicle.until(lambda: not vehicle.armed, 10)


def test_a_payload_does_not_raise_tight_gains():
    tight = {f"AF_UNCERTAINTY_{axis}": 1.1 for axis in "RPY"}
    vehicle = Operator(tight, airframe="x500", spread={"mass": 1.4, "inertia": 1}, **CALM)
    assert learned(vehicle.take_off(5)) > 1.3
    assert vehicle.core.hover.torque / 2**27 == 1
