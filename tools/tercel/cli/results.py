"""How the commands that fly hand over their files and figures."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeVar

from tercel.cli.console import print_text, progress_bar
from tercel.core.errors import TercelError

T = TypeVar("T")

COMPARISON_PAGE = "comparison.html"


def run_study(
    doing: str,
    study: Callable[[Callable[[float], None]], T],
    write: Callable[[Path, T], None],
    *,
    page: str | None,
    out: Path | None,
    label: str,
) -> tuple[T, list[Path]]:
    """The result and its `page`, if any. The folder is checked before the long work begins."""
    from tercel.files.run_folders import run_folder

    with run_folder(out, label, [page]) if page else nullcontext(Path()) as folder:
        with progress_bar(doing) as progress:
            result = study(progress)
        files = [folder / page] if page else []
        for path in files:
            write(path, result)
    return result, files


def figure_rows(
    labels: Mapping[str, tuple[str, str]], *flights: Mapping[str, Any]
) -> list[tuple[str, ...]]:
    """A row for each figure that the first flight has, and a column for each flight."""
    return [
        (label, *("" if f.get(key) is None else form.format(f[key]) for f in flights))
        for key, (label, form) in labels.items()
        if flights[0].get(key) is not None
    ]


def print_written(files: Iterable[Path]) -> None:
    for path in files:
        print_text(f"Wrote {path}")


def raise_failure(failure: str | None, files: Sequence[Path]) -> None:
    if failure:
        kept = f" The flight's files are in {files[0].parent}." if files else ""
        raise TercelError(failure + kept)
