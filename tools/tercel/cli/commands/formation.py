from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from tercel.cli.console import JsonFlag, print_json, print_table, print_text, progress_bar
from tercel.cli.options import Airframe, Baud, GainFile
from tercel.cli.results import print_formation
from tercel.core.defaults import DEFAULT_BAUD
from tercel.core.errors import TercelError
from tercel.core.interrupts import stop_on_interrupt
from tercel.files.writing import refuse_existing, write_file

command = Typer(
    help="Steer real vehicles in a formation, check its design, or fit a fixed wing's model. "
    "To simulate one, use fly and compare.",
    no_args_is_help=True,
)

FormationName = Annotated[str, Argument(help="quad-formation, wing-formation, or a TOML file.")]
Law = Annotated[str, Option(help="The formation law.")]

_FIT_LABELS = {
    "speed_scale_m_s": "Length scale in airspeed (m/s)",
    "heading_scale_rad": "Length scale in heading (rad)",
    "signal": "Signal's deviation",
    "noise": "Noise's deviation",
    "table_error_max": "Error that the table adds, most",
    "bound_mean": "Uniform error bound, mean",
    "bound_max": "Uniform error bound, most",
}


@command.command()
def run(
    scenario: FormationName,
    port: Annotated[list[str], Option(help="A flying vehicle. Give one for each slot, in order.")],
    law: Law = "formation",
    gains: GainFile = None,
    baud: Baud = DEFAULT_BAUD,
    duration: Annotated[float | None, Option(help="Seconds, instead of the scenario's.")] = None,
    json: JsonFlag = False,
) -> None:
    """Companion mode: run the law here, and send offboard setpoints to each vehicle."""
    from tercel.hil.formation.companion import run_formation

    with stop_on_interrupt() as stop, progress_bar("Steering; Ctrl-C stops them") as progress:
        info = run_formation(
            scenario,
            port,
            law,
            gains=gains,
            baud=baud,
            duration=duration,
            progress=progress,
            stop=stop,
        )
    print_formation(info, "by their own estimates", json)
    if "failure" in info:
        raise TercelError(info["failure"])


@command.command()
def design(
    scenario: FormationName = "quad-formation",
    law: Law = "formation",
    airframe: Airframe = None,
    gains: GainFile = None,
    json: JsonFlag = False,
) -> None:
    """Show a formation's poles with the vehicle's lag, and the Riccati design's gains."""
    from tercel.hil.formation.design import design_figures, refuse_unstable
    from tercel.hil.formation.laws import unchecked_plan
    from tercel.hil.formation.scenario import load_formation

    planned = unchecked_plan(load_formation(scenario, airframe), law, gains)
    figures = design_figures(planned.formation, planned.shared)
    if json:
        print_json(figures)
    else:
        _print_design(figures, f"{planned.formation.name}: {law}")
    refuse_unstable(planned.formation, planned.shared)


def _print_design(figures: dict[str, Any], title: str) -> None:
    rows = []
    for loop in figures["loops"]:
        real, imaginary = loop["slowest_pole"]
        pole = f"{real:+.2f} +- {imaginary:.2f}j"
        gains = ", ".join(f"{name} = {value:.3g}" for name, value in loop["gains"].items())
        rows.append((loop["axis"], f"{loop['lag_s']:.2f} s", pole, gains))
    print_table(["Axis", "Lag", "Slowest pole", "Gains"], rows, title)
    least, most = figures["eigenvalues"]
    print_text(
        f"H has eigenvalues from {least:.3g} to {most:.3g}. "
        f"The leader's news takes up to {figures['hops']} hops."
    )
    for axis, (position, velocity) in figures["riccati"].items():
        print_text(
            f"Riccati design {axis}, without lag: -K = ({position:.3g}, {velocity:.3g}) "
            f"with c of at least {figures['least_coupling']:.3g}."
        )


@command.command()
def fit(
    data: Annotated[Path, Argument(help="A CSV file, or the flight.ulg of a wing formation.")],
    out: Annotated[Path, Option(help="The table: .json for a scenario, or .c for a firmware.")],
    speed_lag: Annotated[float, Option(help="The vehicle's lag in seconds.")] = 0.5,
    bank_lag: Annotated[float, Option(help="The vehicle's lag in seconds.")] = 0.3,
    risk: Annotated[float, Option(help="The chance that the bound fails.")] = 0.05,
    json: JsonFlag = False,
) -> None:
    """Fit a Gaussian process to a fixed wing's flight, and compile it into the law's table."""
    from tercel.hil.formation.fit import RATES, fit_wing

    refuse_existing(out)
    fitted = fit_wing(data, speed_lag, bank_lag, risk)
    write_file(out, fitted.table.c_source() if out.suffix.lower() == ".c" else fitted.table.json())
    figures = fitted.figures
    if json:
        print_json(figures | {"files": [out]})
        return
    rows = [
        (label, *(f"{figures[rate][key]:.3g}" for rate in RATES))
        for key, label in _FIT_LABELS.items()
    ]
    slowest, fastest = figures["speeds_m_s"]
    title = f"{figures['samples']} samples, from {slowest:g} to {fastest:g} m/s"
    print_table(["", "f1 (m/s^2)", "f2 (rad/s)"], rows, title)
    print_text(f"Wrote {out}")
