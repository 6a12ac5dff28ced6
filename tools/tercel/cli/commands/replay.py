from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tercel.cli.console import JsonFlag, print_json, print_table, print_text, progress_bar
from tercel.cli.options import parse_setting
from tercel.core.errors import TercelError

if TYPE_CHECKING:
    from tercel.logs.replay import Replay


def command(
    file: Annotated[Path, Argument(help="A flight.ulg, or a tlog of a Tercel flight.")],
    law: Annotated[
        str | None, Option(help="Another law, run open loop, or the file of your own that flew.")
    ] = None,
    gains: Annotated[Path | None, Option(help="A gain file, run open loop.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", help="NAME=VALUE, run open loop. May be repeated.")
    ] = None,
    out: Annotated[Path | None, Option(help="A new HTML file that draws both commands.")] = None,
    json: JsonFlag = False,
) -> None:
    """Run a recorded flight through the host core, and check every output bit."""
    from tercel.hil.replay import replay

    changes = dict(map(parse_setting, settings or ()))
    with progress_bar(f"Replaying {file.name}") as progress:
        result = replay(file, law, gains, settings=changes, out=out, progress=progress)
    if json:
        print_json(result.as_dict())
    else:
        _print_summary(result)
        if out:
            print_text(f"Wrote {out}")
    if result.failure:
        raise TercelError(result.failure)


def _print_summary(result: "Replay") -> None:
    from tercel.report.replay import OPEN_LOOP
    from tercel.report.sections import AXES

    ticks = len(result.recorded)
    length = f"{ticks:,} ticks ({ticks / result.recorded.rate_hz:g} s)"
    for note in result.notes:
        print_text(note)
    if result.open_loop:
        first = result.difference
        since = f"from tick {first.tick}, in {first.signal}" if first else "nowhere"
        print_text(f"Open-loop replay of {length}. The outputs differ {since}.")
        figures = result.torque_differences()
        rows = [
            (title, *(f"{percent:.3g} %" for percent in figures[title.lower()]))
            for title in ("RMS", "Peak")
        ]
        print_table(["Torque difference", *AXES], rows)
        print_text(OPEN_LOOP)
    elif result.difference is None:
        print_text(f"Replayed {length}: every output bit is as recorded.")
