"""What the position stage keeps, and must not keep, from one law or flight to the next."""

import pytest

from tercel.core.flight import Flight
from tercel.core.native import ffi, lib
from tercel.hil.gains import configure
from tercel.hil.scenario import load_scenario


@pytest.mark.parametrize("earlier", ["another law", "another flight"])
def test_height_control_finds_no_stale_sideways_state(earlier):
    flight = Flight(configure(load_scenario("gusty-circle")).parameters)
    flight.arm_in_rig_mode()
    stage = ffi.addressof(ffi.cast("tc_flight *", flight.address), "position")
    setpoint = ffi.new("tc_setpoint *", {"kind": lib.TC_SETPOINT_KIND_ALTITUDE})
    estimate, saturations = ffi.new("tc_estimate *"), ffi.new("tc_saturations *")

    def step(law):
        lib.tc_position_step(stage, setpoint, estimate, law, 1 << 27, True, saturations)

    step(lib.TC_LAW_CASCADE if earlier == "another law" else lib.TC_LAW_IT2_LAG)
    north, _, down = stage.laws.of.it2_lag_position
    north.swing = 1 << 27
    if earlier == "another flight":
        lib.tc_position_stop(stage, 1 << 27)
    step(lib.TC_LAW_IT2_LAG)
    assert down.gustiness == 0
