"""Made-up recordings, for the tests that need no real flight."""

import numpy as np

from tercel.core.table import INPUT, OUTPUT, Field, Law
from tercel.logs.recording import Recording

LAW = Law("made-up", "attitude", 0, "", {"sliding": Field("sliding", "Sliding", "rad/s", 20, 1)})


def random_recording(ticks, rate_hz=1000, inputs=INPUT, **info):
    """Every bit of every record is random."""
    rng = np.random.default_rng(ticks)

    def rows(record):
        return np.frombuffer(bytearray(rng.bytes(ticks * record.dtype.itemsize)), record.dtype)

    outputs = rows(OUTPUT)
    outputs["law"] = 0
    truth = {"attitude": rng.normal(size=(ticks, 4)), "mass": rng.normal(size=ticks)}
    parameters = {"AF_MASS": 1.25, "ATT_LAW": 0}
    return Recording(rate_hz, parameters, rows(inputs), outputs, truth, info, inputs, laws={0: LAW})
