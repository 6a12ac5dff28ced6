from typing import Annotated, Any

from typer import Argument, Exit, Option

from tercel.cli.console import JsonFlag, print_json, print_table, print_text, progress_bar
from tercel.cli.options import ExactFile, Jobs, LawName, OutFolder, Scheduler
from tercel.cli.results import print_written
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError

_LOSSES_SHOWN = 20


def command(
    scenario: Annotated[
        str | None, Argument(help="A TOML file with a sortie. Default: each seed draws its own.")
    ] = None,
    law: LawName = DEFAULT_LAW,
    target: Annotated[str, Option(help="host, a board to emulate, or a port.")] = "host",
    flights: Annotated[int, Option(help="How many flights.")] = 1000,
    exact_file: ExactFile = False,
    seed: Annotated[int, Option(help="The first flight's seed.")] = 0,
    refly: Annotated[
        int | None, Option(metavar="SEED", help="Fly this seed alone, into a log and a report.")
    ] = None,
    out: OutFolder = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    json: JsonFlag = False,
) -> None:
    """Fly whole flights with random faults. Exits 1 unless hardware explains every loss."""
    from tercel.hil.campaign import run

    if refly is not None:
        verdict, files = run.refly(
            refly, scenario, law, target=target, exact_file=exact_file, out=out
        )
        result = vars(verdict) | {"ok": verdict.ok, "failure": verdict.failure, "files": files}
    elif out:
        raise InputError("Only --refly writes files. Leave out --out, or give a seed to refly.")
    else:
        with progress_bar("Flying") as progress:
            result = run.campaign(
                scenario,
                law,
                target=target,
                flights=flights,
                exact_file=exact_file,
                seed=seed,
                jobs=jobs,
                scheduler=scheduler,
                progress=progress,
            ).summary()
    if json:
        print_json(result)
    elif refly is None:
        _print_campaign(result)
    else:
        _print_flight(result)
    if not result["ok"]:
        raise Exit(1)


def _print_flight(flight: dict[str, Any]) -> None:
    faults = "; ".join(flight["faults"]) or "no fault"
    print_text(f"Seed {flight['seed']}: {flight['airframe']}, with {faults}")
    for event in flight["events"]:
        print_text(f"  {event}")
    print_text(flight["failure"] or "The vehicle is safe.")
    print_written(flight["files"])


def _print_campaign(result: dict[str, Any]) -> None:
    from tercel.hil.campaign.causes import CAUSES
    from tercel.hil.campaign.run import FIRMWARE_FAULTS

    rows = [
        (name, f"{counts['flights']:,}", f"{counts['lost']:,}")
        for name, counts in result["faults"].items()
    ]
    print_table(("Fault", "Flights", "Lost"), rows)
    print_text(
        f"\n{result['lost']:,} of {result['flights']:,} flights were lost or unsafe, "
        f"{result['oscillated']:,} of them with a sustained oscillation; "
        f"{result['grounded']:,} stayed on the ground."
    )
    if not result["lost"]:
        return
    evidence = {cause.name: cause.text for cause in CAUSES}
    causes = [
        (name, count, (evidence | FIRMWARE_FAULTS)[name])
        for name, count in result["causes"].items()
    ]
    print_table(("Cause", "Lost", "Evidence"), causes)

    unexplained_first = sorted(result["losses"], key=lambda loss: loss["cause"] in evidence)
    losses = [
        (loss["seed"], loss["airframe"], "; ".join(loss["faults"]), loss["fate"], loss["cause"])
        for loss in unexplained_first[:_LOSSES_SHOWN]
    ]
    title = f"The first {len(losses)} losses; add --refly SEED for a log and a report"
    print_text("")
    print_table(("Seed", "Airframe", "Faults", "Fate", "Cause"), losses, title)
