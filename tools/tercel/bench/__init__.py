"""Benchmarks. Each module of `suites` has a `run(quick)` that yields its figures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pkgutil import iter_modules

from tercel.bench import suites
from tercel.bench.extras import install_command, installed
from tercel.core.errors import InputError

_MODULE_NEEDED_BY_SUITE = {
    "boards": "capstone",
    "budgets": "capstone",
    "identify": "rotorpy",
    "rotorpy": "rotorpy",
}


@dataclass(frozen=True)
class Figure:
    """One measurement, which is one row of a suite's table."""

    name: str
    value: float
    unit: str
    peer: str = ""
    """What this is compared with."""
    peer_value: float | None = None
    higher_is_better: bool = False
    details: Mapping[str, float] = field(default_factory=dict)
    """Further columns of its row, by their headings."""
    peer_recorded: str = ""
    """How the peer's value was obtained, if it is a recorded one and not measured in this run."""

    @property
    def lead(self) -> float | None:
        """How many times better than the peer. Below 1, the peer is better."""
        if self.peer_value is None:
            return None
        ratio = self.value / self.peer_value
        return ratio if self.higher_is_better else 1 / ratio


def suite_names() -> list[str]:
    return [module.name for module in iter_modules(suites.__path__)]


def why_unavailable(suite: str) -> str | None:
    """A sentence if the suite lacks an optional package or program, or else None."""
    if suite == "hosted":
        from tercel.bench.suites.hosted import available_targets

        cure = "Name one in TERCEL_ARDUCOPTER or TERCEL_PX4."
        needs = "The suite hosted needs a simulator build that holds `tercel package --for`."
        return None if available_targets() else f"{needs} {cure}"
    module = _MODULE_NEEDED_BY_SUITE.get(suite)
    if module is None or installed(module):
        return None
    return f"The suite {suite} needs {module}. Install it: {install_command(module)}"


def bench(
    names: Sequence[str] = (), progress: Callable[[float], None] | None = None, quick: bool = False
) -> dict[str, list[Figure]]:
    """Runs benchmark suites: the function behind `tercel bench`.

    Args:
        names: The suites to run. With none, it runs all whose optional packages are installed.
        progress: Called after each suite with the share that is done, from 0 to 1.
        quick: Runs each at a token size, which shows that it works and gives no usable figures.

    Returns:
        The figures of each suite, by its name.

    Raises:
        InputError: A named suite does not exist, or needs a package that is not installed.
    """
    known = suite_names()
    for name in names:
        if name not in known:
            raise InputError(f"There is no suite named {name!r}. Use {', '.join(known)}.")
        if reason := why_unavailable(name):
            raise InputError(reason)
    chosen = list(dict.fromkeys(names)) or [name for name in known if not why_unavailable(name)]
    results = {}
    for name in chosen:
        results[name] = list(import_module(f"{suites.__name__}.{name}").run(quick))
        if progress:
            progress(len(results) / len(chosen))
    return results
