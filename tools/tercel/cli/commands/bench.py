from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from tercel.cli.console import JsonFlag, print_error, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from tercel.bench import Figure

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
    from tercel.bench import bench, suite_names, why_unavailable

    if not suites:
        for reason in filter(None, map(why_unavailable, suite_names())):
            print_error(f"Left out. {reason}")
    with progress_bar("Measuring") as progress:
        results = bench(suites or (), progress, quick)
    if quick:
        print_error(_QUICK)
    if json:
        print_json({suite: list(map(_as_json, figures)) for suite, figures in results.items()})
        return
    for suite, figures in results.items():
        _print_suite(suite, figures)


def _as_json(figure: "Figure") -> dict[str, object]:
    return asdict(figure) | {"lead": figure.lead}


def _print_suite(suite: str, figures: "list[Figure]") -> None:
    details = list(dict.fromkeys(heading for figure in figures for heading in figure.details))
    rows = [
        (
            figure.name,
            f"{_number(figure.value)} {figure.unit}",
            figure.peer,
            _number(figure.peer_value),
            _number(figure.lead, "x"),
            *(_number(figure.details.get(heading)) for heading in details),
        )
        for figure in figures
    ]
    print_table(("Figure", "Tercel", "Peer", "Its figure", "Our lead", *details), rows, title=suite)
    for note in dict.fromkeys(figure.peer_recorded for figure in figures if figure.peer_recorded):
        typer.echo(note)


def _number(value: float | None, suffix: str = "") -> str:
    if value is None:
        return ""
    digits = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return digits + suffix
