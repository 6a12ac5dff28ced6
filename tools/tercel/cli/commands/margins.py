from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from tercel.cli.console import JsonFlag, print_json, print_table, print_text, progress_bar
from tercel.cli.options import Airframe, LawName, NoFiles, OutFolder, ScenarioName

_PAGE = "margins.html"


def command(
    scenario: ScenarioName = "attitude",
    law: LawName = "it2-lag",
    airframe: Airframe = None,
    gains: Annotated[Path | None, Option(help="A gain file, over the default gains.")] = None,
    corners: Annotated[
        bool, Option(help="Also measure the eight extremes of inertia, lag and delay.")
    ] = True,
    seed: Annotated[int, Option(help="Picks the setpoints and the noise.")] = 0,
    out: OutFolder = None,
    no_files: NoFiles = False,
    json: JsonFlag = False,
) -> None:
    """Measure a law's delay, gain and phase margins on the fixed-point code, and draw its loop."""
    from tercel.hil.runs import run_folder
    from tercel.hil.studies.margins import margins
    from tercel.hil.studies.margins_page import margins_table, write_margins

    label = f"margins-{Path(law).stem}"
    with nullcontext() if no_files else run_folder(out, label, [_PAGE]) as folder:
        with progress_bar("Measuring margins") as progress:
            measured = margins(
                scenario,
                law,
                airframe=airframe,
                gains=gains,
                corners=corners,
                seed=seed,
                progress=progress,
            )
        files = [folder / _PAGE] if folder else []
        for path in files:
            write_margins(path, measured)
    summary = measured.summary()
    if json:
        print_json(summary | {"files": files})
    else:
        title = f"{law} on {summary['scenario']}: {summary['airframe']}"
        print_table(*margins_table(measured), title)
        print_text(f"{summary['verdict'].capitalize()}. {summary['reason']}")
        for path in files:
            print_text(f"Wrote {path}")
    if not summary["ok"]:
        raise Exit(1)
