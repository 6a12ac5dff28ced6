"""The self-check, against RotorPy's own PX4 bridge with faults planted in what it sends."""

import pytest
from link.rotorpy_bridge import RotorPyBridge

from tercel.hil.virtual.vehicle import check_simulator


def check(**faults):
    with RotorPyBridge(**faults) as simulator:
        return check_simulator(simulator.address, "hummingbird")


def scaled(**factors):
    def alter(message):
        for field, factor in factors.items():
            setattr(message, field, type(getattr(message, field))(getattr(message, field) * factor))

    return alter


def test_a_sound_simulator_passes():
    assert check() == []


@pytest.mark.parametrize(
    ("alter", "named"),
    [
        (scaled(zacc=-1), "Gravity has the wrong sign"),
        (scaled(xacc=0.102, yacc=0.102, zacc=0.102), "its unit may be g."),
        (scaled(time_usec=0.001), "Send microseconds"),
        (scaled(xgyro=57.3, ygyro=57.3, zgyro=57.3), "deg/s"),
        (lambda m: vars(m).update(fields_updated=0x1FFF, xmag=48, abs_pressure=1013), "be uT"),
        (lambda m: vars(m).update(fields_updated=0x1FFF, xmag=0.4, abs_pressure=1e5), "be Pa"),
    ],
)
def test_a_wrong_sign_or_unit_is_named(alter, named):
    (fault,) = check(alter=alter)
    assert named in fault


def test_swapped_motors_are_named():
    first, second = check(order=[0, 3, 2, 1])
    assert "output 2 acts as the airframe's rotor 4" in first
    assert "output 4 acts as the airframe's rotor 2" in second


def test_reversed_rotors_are_named():
    faults = check(alter=scaled(zgyro=-1))
    assert [fault[:27] for fault in faults] == [f"Rotor {n} turns the other way" for n in "1234"]
