"""Eva finds no fault in the proved code, and finds each fault that is planted in it."""

import subprocess
import sys

import pytest
from proof.eva import FIRMWARE, HERE, MACHINES, analyse

pytestmark = pytest.mark.slow

HARNESSES = [
    "lemmas",
    "math",
    "airframe",
    "mixer",
    "frame",
    "scan",
    "it2_lag",
    "position",
    "cascade",
    "reference",
]
# The harness, its proof, the bits of an int, the alarm, and the fault as a file and a change to it.
FAULTS = {
    "a negated INT32_MIN": (
        ("math", "fixed", 32, "signed overflow"),
        ("math/fixed.h", "-tc_max(x, -INT32_MAX)", "-x"),
    ),
    "a shift that only a 16-bit int cannot take": (
        ("frame", "header", 16, "invalid RHS operand for shift"),
        ("link/octets.h", "(uint32_t)at[2] << 16", "at[2] << 16"),
    ),
    "a header read before it has arrived": (
        ("frame", "header", 32, "uninitialized"),
        ("link/frame.c", "available < TC_HEADER_V2", "available < TC_HEADER_V2 - 1"),
    ),
    "a division by zero": (
        ("lemmas", "bodies", 32, "division by zero"),
        ("math/elementary.h", "(x >> 16) + 1U", "(uint16_t)((x >> 16) + 1U)"),
    ),
    "a read past a table": (
        ("math", "elementary", 32, "out of bounds"),
        ("math/elementary.c", "POWER_TABLE_BITS)) & 63", "POWER_TABLE_BITS)) & 127"),
    ),
    "a state that nothing bounds": (
        ("cascade", "cascade", 32, "function broken"),
        ("laws/cascade.c", "Q_INTEGRAL, INTEGRAL_LIMIT)", "Q_INTEGRAL, INT32_MAX)"),
    ),
    "a refused rotor that is used all the same": (
        ("mixer", "admission", 32, "signed overflow"),
        ("flight/airframe.c", "hover < TC_MIN_HOVER_LOAD", "hover < 0"),
    ),
    "a rounded product that does not fit": (
        ("mixer", "mixer", 32, "signed downcast"),
        ("flight/mixer.c", "tc_max(lowest, -MAX_EQUIVALENT)", "lowest"),
    ),
}


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    subprocess.run([sys.executable, "-B", "-m", "generate", folder], cwd=FIRMWARE, check=True)
    return folder


@pytest.mark.parametrize("bits", MACHINES)
@pytest.mark.parametrize("harness", HARNESSES)
def test_every_statement_is_reached_with_no_alarm(program, generated, tmp_path, harness, bits):
    outcome = analyse(program("frama-c"), tmp_path, harness, bits, generated)
    assert not outcome.alarms, "".join(outcome.alarms)
    assert (outcome.unfinished, outcome.unreached) == ([], [])


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_raises_its_alarm(program, generated, tmp_path, name):
    (harness, proof, bits, alarm), fault = FAULTS[name]
    outcome = analyse(program("frama-c"), tmp_path, harness, bits, generated, fault, proof)
    assert any(alarm in message for message in outcome.alarms), outcome.log


def test_a_proof_that_goes_nowhere_is_noticed(program, generated, tmp_path):
    fault = ("math/filter.h", "int32_t share) {", "int32_t share) { while (1) {}")
    outcome = analyse(program("frama-c"), tmp_path, "lemmas", 32, generated, fault)
    assert (outcome.unfinished, outcome.unreached) == (["prove_bodies"], ["tc_lag"])


def test_the_lemmas_on_reciprocal_and_root_hold_for_every_input(program, generated, tmp_path):
    options = ["-O3", "-march=native", f"-I{FIRMWARE}", f"-I{generated}"]
    subprocess.run([program("cc"), *options, HERE / "exhaust.c"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"], text=True).split() == ["0", "0"]
