"""Checks of my_law. Run them with pytest."""

from pathlib import Path

from tercel.hil.flight import fly
from tercel.hil.parity import parity

LAW = str(Path(__file__).with_name("my_law.c"))


def test_the_c_follows_the_python() -> None:
    result = parity([LAW], duration=5)
    assert result.ok, result.first_failure(LAW)


def test_it_flies_within_a_boards_budget() -> None:
    flight = fly("attitude", LAW, "fmuv5", duration=5, files=False)
    assert flight.failure is None
    assert flight.info["attitude_rms_deg"] < 5
    assert flight.info["saturations"] == 0
    assert flight.info["law_instructions_max"] < 5000
