"""Faults that tools/sanitize.py must find. Only the instrumented core can report them.

Each happens in a child whose fate is ignored, so the report alone has to fail the run.
"""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "call",
    ["lib.tc_get32(ffi.new('tc_octet[2]'))", "lib.tc_round(1, 70)"],
)
def test_a_child_misuses_the_core(call):
    subprocess.run([sys.executable, "-c", f"from tercel.core.native import ffi, lib; {call}"])
