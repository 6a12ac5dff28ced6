"""What studies share, whether they fly one vehicle or a formation: their laws, loop and files."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from tercel.core.errors import InputError, error_context
from tercel.core.progress import Progress
from tercel.files.numbers import Number
from tercel.files.run_folders import run_folder
from tercel.hil.gains import Gains
from tercel.hil.scenario import Flyable
from tercel.hil.targets import STOCK

T = TypeVar("T")

Figures = dict[str, Any]
"""A flight's scores, or statistics of them, under the keys that `--json` prints."""
Table = tuple[list[str], list[list[str]]]
"""Headings and rows, as people read them."""

MAX_PLANTS = 10_000


@dataclass(frozen=True)
class LawVariant:
    """A law with gains of its own, to compare under a label of your choice.

    Attributes:
        law: A built-in law's name, or the path of your own .py or .c file.
        gains: Parameters by name, or the path of a gain file.
    """

    law: str | Path
    gains: Gains = None


Laws = str | Path | Sequence[str | Path] | Mapping[str, LawVariant]
"""One law, several laws, or variants by label. A string may be LAW=GAIN_FILE."""


def law_variants(laws: Laws, gains: Gains = None) -> dict[str, LawVariant]:
    """The laws to compare, by label. Those of Tercel's with no gains of their own get `gains`."""
    variants = laws if isinstance(laws, Mapping) else _labelled(as_list(laws))
    if not variants:
        raise InputError("There is nothing to compare. Name at least one law.")
    return {
        label: LawVariant(variant.law, gains)
        if variant.gains is None and variant.law not in STOCK
        else variant
        for label, variant in variants.items()
    }


def _labelled(laws: Iterable[str | Path]) -> dict[str, LawVariant]:
    """A law is labelled by its name, and also by its gain file if it is listed more than once."""
    pairs = [_law_and_gain_file(law) for law in laws if str(law).strip()]
    names = [name for name, _ in pairs]
    variants = {}
    for name, gain_file in pairs:
        label = name
        if gain_file and names.count(name) > 1:
            label = f"{name} ({Path(gain_file).stem})"
        if label in variants:
            raise InputError(f"{label} is listed twice. Give one of them other gains: LAW=FILE.")
        variants[label] = LawVariant(name, gain_file)
    return variants


def _law_and_gain_file(law: str | Path) -> tuple[str, str | None]:
    if isinstance(law, Path):
        return str(law), None
    name, _, gain_file = law.partition("=")
    return name.strip(), gain_file.strip() or None


def as_list(names: str | Path | Sequence[str | Path]) -> list[str | Path]:
    """Keeps a single name from being taken for a sequence of letters."""
    return [names] if isinstance(names, str | Path) else list(names)


def checked_plant_count(count: int) -> int:
    with error_context("The number of plants"):
        return Number(1, MAX_PLANTS, whole=True).parse(count)


def fly_each_law(
    laws: Mapping[str, Callable[[T], Figures]],
    plants: Sequence[T],
    parallel_map: Callable[[Callable[[T], Figures], Sequence[T]], Iterable[Figures]],
    progress: Progress | None,
) -> dict[str, list[Figures]]:
    """Calls each law's function on every plant, and returns its flights in the plants' order."""
    flights: dict[str, list[Figures]] = {label: [] for label in laws}
    flown = 0
    for label, fly in laws.items():
        for figures in parallel_map(fly, plants):
            flights[label].append(figures)
            flown += 1
            if progress:
                progress(flown / (len(laws) * len(plants)))
    return flights


def file_stem(name: Flyable) -> str:
    """What stands for a scenario or a law in the default name of a result."""
    return Path(name).stem if isinstance(name, str | Path) else name.name


def wants_files(out: str | Path | None, files: bool | None) -> bool:
    """A study writes files if it is told to, or else if it is told where."""
    return out is not None if files is None else files


@contextmanager
def page_path(
    name: str, label: str, out: str | Path | None, files: bool | None
) -> Iterator[Path | None]:
    """Where a study's page goes, or None if no files are wanted.

    Enter it before the long work, so that a folder that cannot be used is refused at once.
    """
    if not wants_files(out, files):
        yield None
        return
    with run_folder(None if out is None else Path(out), label, [name]) as folder:
        yield folder / name


def brief(title: str, lines: Iterable[str], files: Sequence[Path] = ()) -> str:
    """The `repr` of a study's result."""
    written = [f"Files in {files[0].parent}"] if files else []
    return "\n  ".join([title, *lines, *written])
