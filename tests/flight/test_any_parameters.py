"""Any parameters within their ranges are refused or flown. Under the sanitizers this also shows
that deriving the settings overflows nothing, even after a value has been refused."""

from collections import Counter
from random import Random

import numpy as np
from support.host_autopilot import vehicle_parameters, wobbling_inputs

from tercel.core.flight import real32_bits
from tercel.core.native import ffi, lib
from tercel.core.table import OUTPUT, PARAMETERS

SETS = 2000


def wild(row, random):
    share = random.choice([0, 1, random.random(), random.random() ** 8])
    value = row.minimum + share * (row.maximum - row.minimum)
    return round(value) if row.whole else value


def test_parameters_in_range_are_refused_by_name_or_give_motor_commands_in_range():
    random, verdicts = Random(0), Counter()
    groups = sorted({row.group for row in PARAMETERS.values()})
    members = [[row for row in PARAMETERS.values() if row.group == group] for group in groups]
    airframe = members[groups.index("airframe")]
    sound, flight = ffi.new("tc_flight *"), ffi.new("tc_flight *")
    lib.tc_flight_init(sound)
    for name, value in vehicle_parameters().items():
        lib.tc_flight_set_parameter(sound, PARAMETERS[name].index, real32_bits(value))
    inputs = ffi.from_buffer("tc_flight_input[]", wobbling_inputs(10))
    outputs = np.zeros(10, OUTPUT.dtype)
    rows = ffi.from_buffer("tc_flight_output[]", outputs)
    for _ in range(SETS):
        flight[0] = sound[0]
        pool = [PARAMETERS["LOOP_RATE"], PARAMETERS["ATT_LAW"], *random.choice(members)]
        pool += random.choice([[], airframe])
        for row in random.sample(pool, random.randint(1, min(len(pool), 12))):
            lib.tc_flight_set_parameter(flight, row.index, real32_bits(wild(row, random)))
        while not lib.tc_flight_configure(flight):
            pass
        lib.tc_flight_enter_rig(flight)
        verdict = lib.tc_flight_arm(flight)
        verdicts[verdict] += 1
        assert verdict != lib.TC_VERDICT_UNSUITABLE or 0 <= flight.unsuitable_parameter < len(
            PARAMETERS
        )
        for tick in range(len(outputs)):
            lib.tc_flight_tick(flight, inputs + tick, rows + tick)
        assert 0 <= outputs["motors"].min() <= outputs["motors"].max() <= 2**30 * flight.armed
    assert min(verdicts[lib.TC_VERDICT_OK], verdicts[lib.TC_VERDICT_UNSUITABLE]) > SETS / 5
