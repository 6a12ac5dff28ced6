"""How the commands that fly hand over their files and figures."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tercel.cli.console import print_error, print_json, print_table, print_text
from tercel.core.errors import TercelError


def figure_rows(
    labels: Mapping[str, tuple[str, str]], *flights: Mapping[str, Any]
) -> list[tuple[str, ...]]:
    """A row for each figure that the first flight has, and a column for each flight."""
    rows = []
    for key, (label, form) in labels.items():
        values = [flight.get(key) for flight in flights]
        if values[0] is not None:
            rows.append((label, *("" if value is None else form.format(value) for value in values)))
    return rows


def print_formation(info: dict[str, Any], note: str, json: bool) -> None:
    """A formation's figures, with `note` in their title, and its warnings."""
    from tercel.hil.formation.scores import LABELS

    if json:
        print_json(info | {"ok": "failure" not in info})
    else:
        title = f"{info['scenario']}: {info['vehicles']} vehicles for {info['duration_s']:g} s"
        print_table(["", info["law"]], figure_rows(LABELS, info), f"{title}, {note}")
        print_written(info.get("files", ()))
    for warning in info["warnings"]:
        print_error(warning)


def print_written(files: Iterable[Path]) -> None:
    for path in files:
        print_text(f"Wrote {path}")


def raise_failure(failure: str | None, files: Sequence[Path]) -> None:
    if failure:
        kept = f" The flight's files are in {files[0].parent}." if files else ""
        raise TercelError(failure + kept)
