from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tercel.cli.console import JsonFlag, print_json, print_table, print_text
from tercel.cli.options import parse_setting
from tercel.files.writing import refuse_existing


def command(
    file: Annotated[Path, Argument(help="A PX4 log (.ulg).")],
    settings: Annotated[
        list[str] | None, Option("--set", help="NAME=VALUE of a parameter. May be repeated.")
    ] = None,
    out: Annotated[Path | None, Option(help="A new HTML file that draws both estimates.")] = None,
    json: JsonFlag = False,
) -> None:
    """Run the estimator over a PX4 log's sensors, and compare it with PX4's own."""
    from tercel.logs.estimate import estimate
    from tercel.report.estimate import CAVEAT, estimate_page

    refuse_existing(out)
    result = estimate(file, dict(map(parse_setting, settings or ())))
    if out:
        estimate_page(result, file.name).write(out)
    if json:
        print_json(result.as_dict())
        return
    rows = [("Roll, pitch, yaw (deg)", *(f"{x:.3f}" for x in result.attitude.rms))]
    if result.velocity:
        rows.append(
            ("Velocity north, east, down (m/s)", *(f"{x:.3f}" for x in result.velocity.rms))
        )
    span = f"{result.attitude.time[0]:.1f} to {result.seconds:.1f} s at {result.rate_hz} Hz"
    print_table(["", "", "", ""], rows, f"RMS difference from PX4, {span}")
    print_text(CAVEAT)
    if out:
        print_text(f"Wrote {out}")
