import pytest

from tercel.bench.suites.link import worst_case

BUDGET = 10_000


@pytest.mark.slow
def test_no_flood_takes_the_tick_past_its_budget():
    worst = worst_case()
    assert worst.link > 1500, "the floods did not reach the link"
    assert worst.most <= BUDGET
