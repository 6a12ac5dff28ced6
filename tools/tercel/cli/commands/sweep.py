from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from tercel.cli.console import JsonFlag, print_json, print_table, print_text, progress_bar
from tercel.cli.options import (
    Airframe,
    Commission,
    ExactFile,
    GainFile,
    Jobs,
    LawName,
    ScenarioName,
    Scheduler,
)
from tercel.cli.results import print_written
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import TercelError

_RANGE = "LOW:HIGH"
_DEFAULT = "Default: the scenario's."


def command(
    scenario: ScenarioName = "gusty-circle",
    law: LawName = DEFAULT_LAW,
    airframe: Airframe = None,
    commission: Commission = False,
    gains: GainFile = None,
    flights: Annotated[int, Option(help="How many flights in all.")] = 1000,
    mass: Annotated[str, Option(metavar=_RANGE, help=f"Factors on the mass. {_DEFAULT}")] = "",
    inertia: Annotated[str, Option(metavar=_RANGE, help=f"On the inertia. {_DEFAULT}")] = "",
    lag: Annotated[str, Option(metavar=_RANGE, help=f"On the motor lag. {_DEFAULT}")] = "",
    delay: Annotated[str, Option(metavar=_RANGE, help=f"On the delay. {_DEFAULT}")] = "",
    wind: Annotated[str, Option(metavar=_RANGE, help=f"Wind speeds in m/s. {_DEFAULT}")] = "",
    noise: Annotated[str, Option(metavar=_RANGE, help="Factors on sensor errors.")] = "0.5:2",
    told_thrust: Annotated[
        str,
        Option(metavar=_RANGE, help="What the firmware is told of the thrust. Default: 0.6:1.7."),
    ] = "",
    told_inertia: Annotated[
        str, Option(metavar=_RANGE, help="Of the inertia. Default: 0.5:2.")
    ] = "",
    told_lag: Annotated[str, Option(metavar=_RANGE, help="Of the motor lag. Default: 0.5:2.")] = "",
    exact_file: ExactFile = False,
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
    from tercel.hil.studies.sweep import sweep
    from tercel.hil.studies.variation import FACTORS, Variation

    ranges: dict[str, object] = {"faults": faults, "exact_file": exact_file}
    texts = mass, inertia, lag, delay, wind, noise, told_thrust, told_inertia, told_lag
    for name, text in zip(FACTORS, texts, strict=True):
        if text:
            ranges[name] = text.split(":") if ":" in text else text
    variation = parse(Variation, ranges, f"The options (a range is {_RANGE})")
    try:
        with progress_bar(f"Sweeping {law}") as progress:
            result = sweep(
                scenario,
                law,
                out=out,
                airframe=airframe,
                commission=commission,
                gains=gains,
                variation=variation,
                flights=flights,
                seed=seed,
                jobs=jobs,
                scheduler=scheduler,
                progress=progress,
            )
    except KeyboardInterrupt:
        raise TercelError("The sweep was interrupted. Repeat the command to carry on.") from None
    if json:
        print_json(result.summary())
    else:
        print_table(*result.table(), result.title)
        print_text(result.outcome + "\n")
        print_table(*result.worst_table(), "Worst flights")
        for flight in result.worst:
            print_text(flight["command"])
        print_written(result.files)
    if not result.ok:
        raise Exit(1)
