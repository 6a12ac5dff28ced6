import numpy as np
from support.operator import Operator

from tercel.core.table import ENUMS, OUTPUT


def shaken(flown):
    outputs = flown.tape.outputs
    added = OUTPUT.decode(outputs, "applied") - OUTPUT.decode(outputs, "torque")
    return np.isclose(np.abs(added[:, 2]), 0.2, atol=1e-4)


def test_the_shaking_waits_for_the_take_off_and_ends_with_an_order_to_land():
    vehicle = Operator({"EXCITE_ACCEL": 10, "EXCITE_AFTER": 0, "EXCITE_TIME": 100}, airframe="x500")
    vehicle.take_off(3)
    taking_off = vehicle.tape.outputs["mode"] == ENUMS["mode"]["takeoff"]
    assert taking_off.any() and not shaken(vehicle)[taking_off].any()
    vehicle.fly(4)
    assert shaken(vehicle)[-3000:].mean() > 0.8
    assert vehicle.tilt[-3000:].max() < np.radians(25) and vehicle.mode == "hold"
    vehicle.enter("land")
    vehicle.fly(0.5)
    vehicle.enter("hold")
    vehicle.fly(1)
    assert not shaken(vehicle)[-1400:].any()


def test_only_one_flight_is_shaken():
    vehicle = Operator({"EXCITE_ACCEL": 10, "EXCITE_AFTER": 0, "EXCITE_TIME": 100}, airframe="x500")
    vehicle.take_off(2)
    vehicle.fly(2)
    assert shaken(vehicle)[-1000:].mean() > 0.8
    vehicle.enter("land")
    vehicle.fly(15)
    assert not vehicle.core.armed and vehicle.flight.parameters["EXCITE_ACCEL"] == 0
    landed = vehicle.ticks
    vehicle.take_off(2)
    vehicle.fly(2)
    assert vehicle.mode == "hold" and not shaken(vehicle)[landed:].any()
