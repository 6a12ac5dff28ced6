"""Benchmarks. Each module of `suites` has a `run(quick)` that returns its figures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pkgutil import iter_modules

from tercel.bench import suites
from tercel.core.errors import InputError


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    peer: str = ""
    """What this is compared with. Say so if that was not measured in the same run."""
    peer_value: float | None = None
    higher_is_better: bool = False
    details: Mapping[str, float] = field(default_factory=dict)
    """Further columns of its row, by their headings."""

    @property
    def lead(self) -> float | None:
        """How many times better than the peer. Below 1 we lose."""
        if self.peer_value is None:
            return None
        ratio = self.value / self.peer_value
        return ratio if self.higher_is_better else 1 / ratio


def suite_names() -> list[str]:
    return [module.name for module in iter_modules(suites.__path__)]


def bench(
    names: Sequence[str] = (), progress: Callable[[float], None] | None = None, quick: bool = False
) -> dict[str, list[Figure]]:
    """Runs the named suites, or all of them. `quick` runs them at a token size."""
    for name in set(names) - set(suite_names()):
        raise InputError(f"There is no suite named {name!r}. Use {', '.join(suite_names())}.")
    chosen = list(dict.fromkeys(names)) or suite_names()
    results = {}
    for name in chosen:
        results[name] = list(import_module(f"{suites.__name__}.{name}").run(quick))
        if progress:
            progress(len(results) / len(chosen))
    return results
