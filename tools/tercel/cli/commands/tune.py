from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tercel.cli.console import JsonFlag, print_json, print_table, print_text, progress_bar
from tercel.cli.options import Airframe, Commission, ScenarioName, Scheduler
from tercel.core.errors import TercelError

if TYPE_CHECKING:
    from tercel.hil.studies.swarm import Placement
    from tercel.hil.studies.tune import Tuning


def command(
    scenario: ScenarioName = "attitude",
    law: Annotated[
        str | None, Option(help="The control law. Default: it2-lag, or rbf-smc with --pso.")
    ] = None,
    pso: Annotated[
        bool, Option("--pso", help="Place rbf-smc's nodes by particle swarm instead.")
    ] = False,
    airframe: Airframe = None,
    commission: Commission = False,
    gains: Annotated[Path | None, Option(help="A gain file to start from.")] = None,
    only: Annotated[
        str, Option(help="The gains to move, such as 'LAG_K,LAG_L*'. Default: all of the law's.")
    ] = "",
    activity: Annotated[float, Option(help="The most actuator activity, in percent.")] = 4.0,
    delay_margin: Annotated[float, Option(help="The least delay margin, in ms.")] = 10.0,
    gain_margin: Annotated[float, Option(help="The least gain margin each way, in dB.")] = 6.0,
    phase_margin: Annotated[float, Option(help="The least phase margin, in degrees.")] = 35.0,
    budget: Annotated[int, Option(help="How many candidates to try.")] = 1200,
    plants: Annotated[int, Option(help="How many plants each candidate flies.")] = 16,
    restarts: Annotated[int, Option(help="How many seeds the search starts from.")] = 3,
    seed: Annotated[int, Option(help="Picks the plants and the candidates.")] = 0,
    scheduler: Scheduler = None,
    out: Annotated[
        Path | None, Option(help="The gain file to write. Default: LAW-SCENARIO-gains.toml.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Tune a law's gains within limits on activity and margins. Repeat the command to resume."""
    from tercel.hil.studies.objective import NO_RINGING, Limits
    from tercel.hil.studies.tune import Tuning, tune

    try:
        with progress_bar("Tuning") as progress:
            result = tune(
                scenario,
                law,
                optimiser="pso" if pso else "cma-es",
                airframe=airframe,
                commission=commission,
                gains=gains,
                only=only.split(",") if only else (),
                limits=Limits(activity, delay_margin, gain_margin, phase_margin),
                budget=budget,
                plants=plants,
                restarts=restarts,
                seed=seed,
                out=out,
                files=True,
                scheduler=scheduler,
                progress=progress,
            )
    except KeyboardInterrupt:
        if pso:  # The swarm saves nothing to carry on from.
            raise
        raise TercelError("Tuning was interrupted. Repeat the command to carry on.") from None
    if json:
        print_json(result.summary())
    elif isinstance(result, Tuning):
        _print_tuning(result)
    else:
        _print_placement(result)
    if isinstance(result, Tuning) and not result.ok:
        advice = "Carry on with a larger --budget, or loosen a limit."
        if NO_RINGING in result.after.broken:
            advice = (
                "Start from lower --gains. For a law that chatters by design, set --gain-margin, "
                "--phase-margin and --delay-margin to 0."
            )
        raise TercelError(
            f"No gains kept every limit, so {result.out} was not written. The best broke: "
            f"{', '.join(result.after.broken)}. {advice}"
        )


def _print_tuning(tuning: "Tuning") -> None:
    print_table(*tuning.table(), tuning.title)
    if file := tuning.file:
        laws = tuning.law if tuning.law == "cascade" else f"{tuning.law},cascade"
        print_text(f"Wrote {file}. Try other plants: tercel compare --laws {laws} --gains {file}")


def _print_placement(placement: "Placement") -> None:
    errors = [f"{error:.3g}" for error in placement.fit_error.values()]
    print_table(["", "No network", "Before", "After"], [["Mean error of the fit", *errors]])
    file = placement.file
    print_text(f"Wrote {file}. A better fit may not fly better: tercel compare --gains {file}")
