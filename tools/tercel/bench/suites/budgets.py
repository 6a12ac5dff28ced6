"""Every instruction count, image size and stack depth beside its budget."""

from collections.abc import Iterator

from tercel.bench import Figure
from tercel.bench.budgets import GROUPS, read_budgets


def run(quick: bool) -> Iterator[Figure]:
    budgets = read_budgets()
    for group in ["networks"] if quick else GROUPS:
        unit = "bytes" if group == "memory" else "instructions"
        for name, cost in GROUPS[group]():
            yield Figure(f"{group}: {name}", cost, unit, "budget", budgets[group].get(name))
