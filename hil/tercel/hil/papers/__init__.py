"""Runs each paper's experiment on the fixed-point firmware, and tests its claims.

Each module here is a paper, with a function `claims`. See docs/evidence/results.md.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from tercel.core.errors import InputError
from tercel.core.progress import Progress
from tercel.hil.rig.study import Table, as_list, brief

SMALLER_RATIO = 0.95
"""One figure counts as smaller than another only if it is at most this share of it."""


@dataclass(frozen=True)
class Claim:
    """One statement of a paper, beside what was measured here."""

    claim: str
    published: float | str
    """Words, where the paper gives no figure."""
    measured: float | str
    holds: bool
    unit: str = ""


@dataclass(frozen=True, repr=False)
class Reproduction:
    """Which of the papers' claims hold.

    Attributes:
        papers: Each paper's claims, by its name. A claim has its wording in `claim`, the
            `published` and `measured` values in `unit`, and whether it `holds`.
    """

    papers: dict[str, list[Claim]]

    def summary(self) -> dict[str, Any]:
        """What `tercel reproduce --json` prints."""
        rows = []
        for paper, claims in self.papers.items():
            rows += [{"paper": paper} | asdict(claim) for claim in claims]
        return {"claims": rows}

    def table(self, paper: str) -> Table:
        """A row for each of this paper's claims."""
        rows = []
        for claim in self.papers[paper]:
            published = _text(claim.published, claim.unit)
            measured = _text(claim.measured, claim.unit)
            rows.append([claim.claim, published, measured, "yes" if claim.holds else "no"])
        return ["Claim", "Published", "Measured", "Holds"], rows

    def __repr__(self) -> str:
        lines = [
            f"{paper}: {sum(claim.holds for claim in claims)} of {len(claims)}"
            for paper, claims in self.papers.items()
        ]
        return brief("Claims that hold", lines)


def _text(value: float | str, unit: str) -> str:
    return value if isinstance(value, str) else f"{value:.3g} {unit}".rstrip()


def smaller(claim: str, figure: float, other: float) -> Claim:
    """A claim that one figure is smaller than another, measured as their ratio."""
    ratio = figure / other
    return Claim(claim, "smaller", ratio, bool(ratio <= SMALLER_RATIO), "times")


def at_most(claim: str, published: float, measured: float, unit: str) -> Claim:
    """A claim that a figure is no more than the published one."""
    return Claim(claim, published, measured, bool(measured <= published), unit)


def paper_names() -> list[str]:
    modules = (module.name for module in iter_modules(__path__))
    return [name.replace("_", "-") for name in modules if not name.startswith("_")]


def reproduce(
    papers: str | Sequence[str] = (), *, progress: Progress | None = None
) -> Reproduction:
    """Runs papers' experiments on the fixed-point firmware, and says which of their claims hold.

    Args:
        papers: One or several of `eight-rotor`, `fixed-wing-gp`, `pso`, `quadrotor-consensus` and
            `slung-load`. The default is all of them.
        progress: Is called after each paper with the share that is done, from 0 to 1.

    Returns:
        Each paper's claims, with the published and the measured values. A claim that does not hold
        is a finding, and not an error.

    Raises:
        InputError: There is no paper of that name.
        TercelError: A flight that an experiment relies on diverged.
    """
    known = paper_names()
    chosen = list(dict.fromkeys(str(name).lower() for name in as_list(papers))) or known
    for name in chosen:
        if name not in known:
            raise InputError(f"There is no paper named {name!r}. Use {', '.join(known)}.")
    claims = {}
    for name in chosen:
        module = import_module(f"{__name__}.{name.replace('-', '_')}")
        claims[name] = list(module.claims())
        if progress:
            progress(len(claims) / len(chosen))
    return Reproduction(claims)
