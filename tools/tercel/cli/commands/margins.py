from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from tercel.cli.console import JsonFlag, print_json, print_table, print_text
from tercel.cli.options import Airframe, GainFile, LawName, NoFiles, OutFolder, ScenarioName
from tercel.cli.results import print_written, run_study
from tercel.core.defaults import DEFAULT_LAW


def command(
    scenario: ScenarioName = "attitude",
    law: LawName = DEFAULT_LAW,
    airframe: Airframe = None,
    gains: GainFile = None,
    corners: Annotated[
        bool, Option(help="Also measure the eight extremes of inertia, lag and delay.")
    ] = True,
    seed: Annotated[int, Option(help="Picks the setpoints and the noise.")] = 0,
    out: OutFolder = None,
    no_files: NoFiles = False,
    json: JsonFlag = False,
) -> None:
    """Measure a law's delay, gain and phase margins on the fixed-point code, and draw its loop."""
    from tercel.hil.studies.margins import margins
    from tercel.hil.studies.margins_page import margins_table, write_margins

    measured, files = run_study(
        "Measuring margins",
        lambda progress: margins(
            scenario,
            law,
            airframe=airframe,
            gains=gains,
            corners=corners,
            seed=seed,
            progress=progress,
        ),
        write_margins,
        page=None if no_files else "margins.html",
        out=out,
        label=f"margins-{Path(law).stem}",
    )
    summary = measured.summary()
    if json:
        print_json(summary | {"files": files})
    else:
        title = f"{law} on {summary['scenario']}: {summary['airframe']}"
        print_table(*margins_table(measured), title)
        print_text(f"{summary['verdict'].capitalize()}. {summary['reason']}")
        print_written(files)
    if not summary["ok"]:
        raise Exit(1)
