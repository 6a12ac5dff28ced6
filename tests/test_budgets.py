import pytest

from tercel.bench.budgets import breaches
from tercel.bench.suites.budgets import GROUPS, read_budgets

QUICK = ("memory", "estimator")


@pytest.mark.parametrize(
    "group", [g if g in QUICK else pytest.param(g, marks=pytest.mark.slow) for g in GROUPS]
)
def test_every_cost_keeps_its_budget(group):
    found = list(breaches(dict(GROUPS[group]()), read_budgets()[group]))
    cure = f"If that is meant, run `python -m tercel.bench.budgets {group}`."
    assert not found, f"{'; '.join(found)}. {cure}"


def test_a_breach_gives_the_figure_and_the_budget():
    costs = {"kept": 2000, "grown": 2001, "idle": 3, "new": 5}
    assert list(breaches(costs, dict.fromkeys(("kept", "grown", "idle", "gone"), 2000))) == [
        "gone has a budget but is not measured",
        "grown is 2,001, over its budget of 2,000",
        "idle is 3, under half of its budget of 2,000",
        "new is 5 and has no budget",
    ]
