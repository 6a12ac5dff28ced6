"""What `tercel fly` and `tercel compare` do when their scenario is a formation."""

from pathlib import Path
from typing import Any

from tercel.cli.console import print_error, print_json, print_table
from tercel.cli.results import COMPARISON_PAGE, figure_rows, print_written, run_study


def print_figures(info: dict[str, Any], note: str, json: bool) -> None:
    from tercel.hil.formation.scores import LABELS

    if json:
        print_json(info | {"ok": "failure" not in info})
    else:
        title = f"{info['scenario']}: {info['vehicles']} vehicles for {info['duration_s']:g} s"
        print_table(["", info["law"]], figure_rows(LABELS, info), f"{title}, {note}")
        print_written(info.get("files", ()))
    for warning in info["warnings"]:
        print_error(warning)


def compare(
    scenario: str,
    laws: str | None,
    plants: int | None,
    out: Path | None,
    no_files: bool,
    json: bool,
    **options: Any,
) -> None:
    from tercel.hil.formation.compare import DEFAULT_PLANTS, compare_formation
    from tercel.hil.formation.page import write_comparison

    names = () if laws is None else laws.split(",")
    plants = DEFAULT_PLANTS if plants is None else plants
    comparison, files = run_study(
        "Comparing",
        lambda progress: compare_formation(
            scenario, names, plants=plants, progress=progress, **options
        ),
        write_comparison,
        page=None if no_files else COMPARISON_PAGE,
        out=out,
        label=f"compare-{Path(scenario).stem}",
    )
    if json:
        print_json(comparison.summary() | {"files": files})
        return
    title = f"{comparison.formation.name}: means over {plants} flights from seed {comparison.seed}"
    print_table(*comparison.table(), title)
    print_written(files)
