from typing import Annotated

from typer import Argument, Exit, Option

from tercel.cli.console import JsonFlag, print_json, print_table, print_text, progress_bar
from tercel.cli.options import Airframe, GainFile, LawName
from tercel.core.defaults import DEFAULT_LAW


def command(
    scenario: Annotated[
        str, Argument(help="The scenario, built in or a TOML file, whose vehicle and weather fly.")
    ] = "gusty-circle",
    law: LawName = DEFAULT_LAW,
    hours: Annotated[float, Option(help="Simulated hours.")] = 24,
    airframe: Airframe = None,
    gains: GainFile = None,
    seed: Annotated[int, Option(help="Picks the plant, the wind and the noise.")] = 0,
    json: JsonFlag = False,
) -> None:
    """Fly the whole autopilot for a day on the host, and look for drift and creeping weights."""
    from tercel.hil.endurance import JUDGED_FROM, endure

    with progress_bar(f"Flying {law} for {hours:g} h") as progress:
        result = endure(
            scenario, law, hours=hours, airframe=airframe, gains=gains, seed=seed, progress=progress
        )
    if json:
        print_json({"ok": result.ok, "grown": result.grown, **vars(result)})
    else:
        rows = [
            (name, f"{hourly[0]:.3g}", f"{hourly[-1]:.3g}", f"{max(hourly):.3g}")
            for name, hourly in result.rms.items()
        ]
        print_table(("RMS of", "First hour", "Last hour", "Highest hour"), rows)
        print_text(f"Flew {result.hours:.3g} h, with {result.saturations:,} saturations.")
        if result.hours < JUDGED_FROM:
            print_text(f"Growth is judged only in flights of {JUDGED_FROM:g} h or more.")
        else:
            print_text(f"Grew or crept: {'; '.join(result.grown) or 'nothing'}.")
        if result.failure:
            print_text(result.failure)
    if not result.ok:
        raise Exit(1)
