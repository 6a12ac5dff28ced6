"""A law that is wrong gets a clear message, and nothing hangs."""

import pytest

from tercel.core.errors import InputError, TercelError
from tercel.core.table import attitude_law
from tercel.hil.flight import fly
from tercel.hil.own import load, watchdog
from tercel.hil.parity import parity
from tercel.hil.parity.ranges import ranges
from tercel.hil.simulation import simulate
from tercel.hil.studies.compare import compare


def in_c(law, statement):
    return law(
        ".c", "return torque;", f"if (vehicle->tick == 100) {{ {statement} }} return torque;"
    )


def in_python(law, statement):
    late = f"        if given.tick == 100:\n            {statement}\n        push ="
    return law(".py", "        push =", late)


def assert_cascade_took_over(flight, reason):
    assert flight.info["failure"].startswith("The law failed at 0.100 s, and cascade took over")
    assert reason in flight.info["failure"]
    assert set(flight.outputs["law"][100:]) == {attitude_law("cascade").id}
    assert flight.outputs["motors"][100:].any(axis=1).all()


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("while (state->integral != 7) {}", "never returns"),
        ("return torque / (vehicle->tick - input->axis - 100);", "of mine.c, it divided by zero"),
        ("return gyro * vehicle->thrust;", "a product overflowed"),
        ("state->gyro_filter[input->axis + 4] = 0;", "outside its array"),
    ],
)
def test_cascade_replaces_c_that_fails(law, statement, reason):
    assert_cascade_took_over(simulate("attitude", in_c(law, statement), duration=0.2), reason)


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("1 / 0", "at line 23 of mine.py, it raised ZeroDivisionError"),
        ("return np.nan", "returned nan for roll"),
        ("return", "returned None"),
        ("self.gain('TYPO')", "mine.toml declares no gain named TYPO"),
        ("raise SystemExit", "SystemExit"),
    ],
)
def test_cascade_replaces_python_that_fails(law, statement, reason):
    assert_cascade_took_over(simulate("attitude", in_python(law, statement), duration=0.2), reason)


def test_python_that_never_returns_is_interrupted(law, monkeypatch):
    source = in_python(law, "while True: pass")
    monkeypatch.setattr(watchdog, "CALL_LIMIT_S", 2)
    assert_cascade_took_over(simulate("attitude", source, duration=0.2), "had not returned")


def test_python_that_cannot_be_interrupted_is_left_behind(law, monkeypatch):
    source = in_python(law, "__import__('threading').Event().wait()")
    monkeypatch.setattr(watchdog, "CALL_LIMIT_S", 2)
    with pytest.raises(TercelError, match=r"line 23 of mine\.py, it had not returned"):
        simulate("attitude", source, duration=0.2)
    law(".py", "given.tick == 100", "False")
    assert ranges(source, flights=1, duration=2)  # It traces, which that thread must not hinder.


def test_a_board_abandons_a_law_that_overruns(law):
    slow = in_c(law, "for (volatile int n = 0; n < 1000000; n++) {}")
    failure = fly("attitude", slow, "fmuv5", duration=0.2, files=False).failure
    assert "at 0.100 s, and cascade took over: it overran" in failure


def test_studies_stop_at_a_mistake(law):
    with pytest.raises(TercelError, match="ZeroDivisionError"):
        compare("attitude", [in_python(law, "1 / 0")], plants=1)
    with pytest.raises(TercelError, match="ZeroDivisionError"):
        parity([law(".c")], duration=2)


@pytest.mark.parametrize(
    ("suffix", "old", "new", "reason"),
    [
        (".c", "return torque;", "return torqe;", r"(?s)does not compile.*mine\.c:\d+.*torqe"),
        (".c", "return torque;", "static int n; return n++;", "keeps n in a static"),
        (".c", "return torque;", "int absent(void); return absent();", "absent"),
        (".c", "tc_biquad filter;", "tc_biquad filter, more[9];", "32 words"),
        (".c", "settings->slope =", "for (;;) {} settings->slope =", "law_configure: it never"),
        (".py", "def step", "def step step", "not valid Python.*line 19"),
        (".py", "import numpy", "import nowhere", "line 7 of mine.py.*nowhere"),
        (".py", "def reset", "def start", "must define"),
    ],
)
def test_a_law_that_cannot_start_is_refused(law, suffix, old, new, reason):
    with pytest.raises(InputError, match=reason):
        simulate("attitude", law(suffix, old, new), duration=0.1)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("OWN_K1", "CAS_P", "Tercel's own"),
        ("OWN_K1", "OWN_FAR_TOO_LONG", "up to 14"),
        ("default = 80", "default = 800", "OWN_FILTER.*out of range"),
        ("count = 4", "count = 96", "may have 96"),
        ("surface =", '"x; int y" =', "cannot be a name"),
        ("range =", "rang =", "did you mean range"),
    ],
)
def test_a_bad_table_is_refused(law, old, new, reason):
    law(".toml", old, new)
    with pytest.raises(InputError, match=reason):
        load(law(".c"))


def test_python_is_refused_for_a_board(law):
    with pytest.raises(InputError, match="only on the host"):
        fly("attitude", law(".py"), "fmuv5", files=False)
