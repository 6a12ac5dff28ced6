from dataclasses import asdict
from typing import Annotated

import typer

from tercel.cli.console import JsonFlag, print_error, print_json, print_table, progress_bar

_QUICK = "These ran at a token size and are not the published figures. Leave out --quick for those."


def command(
    suites: Annotated[
        list[str] | None, typer.Argument(help="Suites to run; all by default.")
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Run at a token size, to see that the suites work.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Measure instruction counts and speeds, beside the peers'."""
    from tercel.bench import bench

    with progress_bar("Measuring") as progress:
        results = bench(suites or (), progress, quick)
    if quick:
        print_error(_QUICK)
    if json:
        print_json(
            {
                suite: [asdict(figure) | {"lead": figure.lead} for figure in figures]
                for suite, figures in results.items()
            }
        )
        return
    for suite, figures in results.items():
        more = list(dict.fromkeys(heading for figure in figures for heading in figure.details))
        rows = [
            (
                figure.name,
                f"{_number(figure.value)} {figure.unit}",
                figure.peer,
                "" if figure.peer_value is None else _number(figure.peer_value),
                "" if figure.lead is None else f"{_number(figure.lead)}x",
                *(_number(figure.details[h]) if h in figure.details else "" for h in more),
            )
            for figure in figures
        ]
        print_table(
            ("Figure", "Tercel", "Peer", "Its figure", "Our lead", *more), rows, title=suite
        )


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
