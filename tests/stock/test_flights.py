"""Whole flights of the real simulator builds. They skip without them, even in CI."""

import os

import numpy as np
import pytest

import tercel
from tercel.hil.stock.opening import KINDS

pytestmark = pytest.mark.slow


@pytest.fixture(params=KINDS)
def target(request):
    if not os.environ.get(variable := KINDS[request.param].VARIABLE):
        pytest.skip(f"needs a simulator build in {variable}")
    return request.param


def test_it_follows_a_path_in_the_weather_that_tercel_meets(target, tmp_path):
    flight = tercel.fly("gusty-circle", target=target, airframe="x500", duration=6, out=tmp_path)
    assert flight.ok and flight.position_rms_m < 2.5
    assert np.array_equal(flight.truth["wind"], flight.baseline.truth["wind"])
    assert {path.name for path in flight.files} == {"flight.ulg", "link.tlog", "report.html"}


def test_a_vehicle_flies_a_mission_on_eight_rotors(target):
    with tercel.Vehicle(target, airframe="octo-10kg") as vehicle:
        vehicle.arm()
        vehicle.fly_mission([(6, 0, -3), "land"])
        assert not vehicle.armed and not vehicle.crashed
        assert vehicle.truth["position"] == pytest.approx((6, 0, 0), abs=2)
