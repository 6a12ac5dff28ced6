"""Instruction counts, which are the same on every run."""

import pytest

from tercel.bench.suites.instructions import (
    FLOAT_NETWORK_MEAN,
    law_instructions,
    network_instructions,
)


@pytest.mark.parametrize("cpu", ["m3", "m4"])
def test_it2_lag_fits_2500_instructions(cpu):
    assert 1000 < law_instructions("it2-lag", cpu, duration=5) <= 2500


@pytest.mark.parametrize(("cpu", "lead"), [("m3", 20), ("m4", 2)])
@pytest.mark.parametrize("reduction", FLOAT_NETWORK_MEAN)
def test_the_network_leads_floating_point(reduction, cpu, lead):
    count = network_instructions(cpu, exact=reduction == "Karnik-Mendel")
    assert count * lead <= FLOAT_NETWORK_MEAN[reduction][cpu]
