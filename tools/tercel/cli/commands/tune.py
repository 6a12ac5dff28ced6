from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tercel.cli.console import JsonFlag, print_json, print_table, print_text, progress_bar
from tercel.cli.options import Airframe, ScenarioName, Scheduler
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError, TercelError

if TYPE_CHECKING:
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
    gains: Annotated[Path | None, Option(help="A gain file to start from.")] = None,
    only: Annotated[
        str, Option(help="The gains to move, such as 'LAG_K,LAG_L*'. Default: all of the law's.")
    ] = "",
    activity: Annotated[float, Option(help="The most actuator activity, in percent.")] = 4.0,
    delay_margin: Annotated[float, Option(help="The least delay margin, in ms.")] = 10.0,
    budget: Annotated[int, Option(help="How many candidates to try.")] = 1200,
    plants: Annotated[int, Option(help="How many plants each candidate flies.")] = 16,
    seed: Annotated[int, Option(help="Picks the plants and the candidates.")] = 0,
    scheduler: Scheduler = None,
    out: Annotated[
        Path | None, Option(help="The gain file to write. Default: LAW-SCENARIO-gains.toml.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Tune a law's gains under activity and delay-margin limits. Repeat the command to resume."""
    from tercel.hil.studies.objective import Limits
    from tercel.hil.studies.tune import tune

    if pso:
        if law not in (None, "rbf-smc") or only or scheduler:
            raise InputError(
                "--pso places the nodes of rbf-smc alone. Leave out --law, --only and --scheduler."
            )
        out = out or Path(f"rbf-smc-{Path(scenario).stem}-nodes.toml")
        _place_nodes(scenario, airframe, gains, seed, out, json)
        return
    law = law or DEFAULT_LAW
    out = out or Path(f"{Path(law).stem}-{Path(scenario).stem}-gains.toml")
    try:
        with progress_bar(f"Tuning {law}") as progress:
            tuning = tune(
                scenario,
                law,
                airframe=airframe,
                gains=gains,
                only=only.split(",") if only else (),
                limits=Limits(activity, delay_margin),
                budget=budget,
                plants=plants,
                seed=seed,
                out=out,
                scheduler=scheduler,
                progress=progress,
            )
    except KeyboardInterrupt:
        raise TercelError("Tuning was interrupted. Repeat the command to carry on.") from None
    broken = tuning.after.broken
    if json:
        print_json(asdict(tuning) | {"ok": not broken, "file": None if broken else out})
    else:
        _print_summary(tuning, f"{law}: {tuning.candidates} candidates on {plants} plants")
    if broken:
        raise TercelError(
            f"No gains kept every limit, so {out} was not written. The best broke: "
            f"{', '.join(broken)}. Carry on with a larger --budget, or loosen a limit."
        )
    if not json:
        laws = ",".join(dict.fromkeys([law, "cascade"]))
        print_text(f"Wrote {out}. Try other plants: tercel compare --laws {laws} --gains {out}")


def _place_nodes(
    scenario: str, airframe: str | None, gains: Path | None, seed: int, out: Path, json: bool
) -> None:
    from tercel.hil.studies.swarm import place_nodes

    placement = place_nodes(scenario, airframe=airframe, gains=gains, seed=seed, out=out)
    if json:
        print_json(asdict(placement) | {"ok": True, "file": out})
        return
    errors = [f"{error:.3g}" for error in placement.fit_error.values()]
    print_table(["", "No network", "Before", "After"], [["Mean error of the fit", *errors]])
    print_text(f"Wrote {out}. A better fit may not fly better: tercel compare --gains {out}")


def _print_summary(tuning: "Tuning", title: str) -> None:
    from tercel.hil.rig.scores import LABELS

    verdicts = tuning.before, tuning.after
    rows = [
        (label, *(form.format(v.figures[key]) if key in v.figures else "-" for v in verdicts))
        for key, (label, form) in LABELS.items()
        if key in tuning.after.figures
    ]
    rows.append(("Limits broken", *(", ".join(v.broken) or "none" for v in verdicts)))
    resumed = f", {tuning.resumed} of them from the last run" if tuning.resumed else ""
    print_table(["", "Before", "After"], rows, title + resumed)
