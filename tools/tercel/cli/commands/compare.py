from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tercel.cli import formation
from tercel.cli.console import JsonFlag, print_json, print_table
from tercel.cli.options import Airframe, NoFiles, OutFolder, ScenarioName
from tercel.cli.results import COMPARISON_PAGE, print_written, run_study


def command(
    scenario: ScenarioName = "attitude",
    laws: Annotated[
        str | None,
        Option(help="Names with commas between; LAW=FILE gives a law its own gains. Default: all."),
    ] = None,
    airframe: Airframe = None,
    gains: Annotated[Path | None, Option(help="A gain file for the laws that have none.")] = None,
    plants: Annotated[
        int | None, Option(help="How many plants each law flies. Default: 64, or 4 formations.")
    ] = None,
    seed: Annotated[int, Option(help="The first plant's seed.")] = 0,
    margins: Annotated[bool, Option(help="Measure delay margins: most of the time.")] = True,
    out: OutFolder = None,
    no_files: NoFiles = False,
    json: JsonFlag = False,
) -> None:
    """Score laws on the same plants, which tuning never sees, and draw the result."""
    from tercel.core.table import ATTITUDE_LAWS
    from tercel.hil.scenario import is_formation
    from tercel.hil.studies.compare import compare
    from tercel.hil.studies.comparison_page import comparison_table, write_comparison

    options: dict[str, Any] = {"airframe": airframe, "gains": gains, "seed": seed}
    if is_formation(scenario):
        formation.compare(scenario, laws, plants, out, no_files, json, **options)
        return
    plants = 64 if plants is None else plants
    names = list(ATTITUDE_LAWS) if laws is None else laws.split(",")
    comparison, files = run_study(
        "Comparing",
        lambda progress: compare(
            scenario, names, plants=plants, margins=margins, progress=progress, **options
        ),
        write_comparison,
        page=None if no_files else COMPARISON_PAGE,
        out=out,
        label=f"compare-{Path(scenario).stem}",
    )
    if json:
        print_json(comparison.summary() | {"files": files})
        return
    flown = comparison.scenario
    title = f"{flown.name}: {flown.airframe.name}, means over {plants} plants from seed {seed}"
    print_table(*comparison_table(comparison), title)
    print_written(files)
