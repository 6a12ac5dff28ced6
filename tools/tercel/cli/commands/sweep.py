from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from tercel.cli.console import JsonFlag, print_json, print_table, print_text, progress_bar
from tercel.cli.options import Airframe, GainFile, Jobs, LawName, ScenarioName, Scheduler
from tercel.cli.results import print_written
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import TercelError

_RANGE = "LOW:HIGH"
_OWN = "Default: the scenario's."


def command(
    scenario: ScenarioName = "gusty-circle",
    law: LawName = DEFAULT_LAW,
    airframe: Airframe = None,
    gains: GainFile = None,
    flights: Annotated[int, Option(help="How many flights in all.")] = 1000,
    mass: Annotated[str, Option(metavar=_RANGE, help=f"Factors on the mass. {_OWN}")] = "",
    inertia: Annotated[str, Option(metavar=_RANGE, help=f"On the inertia. {_OWN}")] = "",
    lag: Annotated[str, Option(metavar=_RANGE, help=f"On the motor lag. {_OWN}")] = "",
    delay: Annotated[str, Option(metavar=_RANGE, help=f"On the delay. {_OWN}")] = "",
    wind: Annotated[str, Option(metavar=_RANGE, help=f"Wind speeds in m/s. {_OWN}")] = "",
    noise: Annotated[str, Option(metavar=_RANGE, help="Factors on sensor errors.")] = "0.5:2",
    faults: Annotated[float, Option(help="The share of flights that meet a fault.")] = 0.2,
    seed: Annotated[int, Option(help="The first flight's seed.")] = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Annotated[
        Path | None, Option(help="The sweep's folder. Default: LAW-SCENARIO-sweep.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Fly many varied vehicles, winds and faults, and find the worst. Repeat it to resume."""
    from tercel.files.sections import parse
    from tercel.hil.studies import sweep_page
    from tercel.hil.studies.sweep import TABLE, sweep
    from tercel.hil.studies.variation import FACTORS, Variation

    texts = zip(FACTORS, (mass, inertia, lag, delay, wind, noise), strict=True)
    ranges = {name: text.split(":") if ":" in text else text for name, text in texts if text}
    out = out or Path(f"{Path(law).stem}-{Path(scenario).stem}-sweep")
    try:
        with progress_bar(f"Sweeping {law}") as progress:
            result = sweep(
                scenario,
                law,
                out=out,
                airframe=airframe,
                gains=gains,
                variation=parse(Variation, ranges | {"faults": faults}, f"A range is {_RANGE}"),
                flights=flights,
                seed=seed,
                jobs=jobs,
                scheduler=scheduler,
                progress=progress,
            )
    except KeyboardInterrupt:
        raise TercelError("The sweep was interrupted. Repeat the command to carry on.") from None
    files = [out / "sweep.html", out / TABLE]
    sweep_page.write_sweep(files[0], result)
    if json:
        print_json(asdict(result) | {"ok": not result.lost, "files": files})
    else:
        resumed = f", {result.resumed:,} flights from an earlier run" if result.resumed else ""
        title = f"{law} on {result.scenario}: {result.airframe}{resumed}"
        print_table(*sweep_page.score_table(result), title)
        print_text(sweep_page.outcome(result) + "\n")
        print_table(*sweep_page.worst_table(result), "Worst flights")
        for flight in result.worst:
            print_text(flight["command"])
        print_written(files)
    if result.lost:
        raise Exit(1)
