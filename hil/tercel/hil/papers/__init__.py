"""Runs each paper's experiment on the fixed-point firmware, and judges its claims.

Each module here is a paper, with a function `claims`. docs/figures.md describes the experiments.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules

from tercel.core.errors import InputError

CLEAR_LEAD = 0.95
"""One thing is better than another only if its figure is at most this share of the other's."""


@dataclass(frozen=True)
class Claim:
    claim: str
    published: float | str
    """Words, where the paper gives no figure."""
    measured: float | str
    holds: bool
    unit: str = ""


def smaller(claim: str, figure: float, other: float) -> Claim:
    """A claim that one figure is smaller than another, measured as their ratio."""
    return Claim(claim, "smaller", figure / other, bool(figure / other <= CLEAR_LEAD), "times")


def at_most(claim: str, published: float, measured: float, unit: str) -> Claim:
    return Claim(claim, published, measured, bool(measured <= published), unit)


def paper_names() -> list[str]:
    modules = (module.name for module in iter_modules(__path__))
    return [name.replace("_", "-") for name in modules if not name.startswith("_")]


def reproduce(
    papers: Sequence[str] = (), progress: Callable[[float], None] = lambda share: None
) -> dict[str, list[Claim]]:
    """The claims of the named papers, or of all."""
    chosen = list(dict.fromkeys(name.lower() for name in papers)) or paper_names()
    for name in set(chosen) - set(paper_names()):
        raise InputError(f"There is no paper named {name!r}. Use {', '.join(paper_names())}.")
    results = {}
    for name in chosen:
        results[name] = list(import_module(f"{__name__}.{name.replace('-', '_')}").claims())
        progress(len(results) / len(chosen))
    return results
