from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tercel.cli.console import JsonFlag, print_error, print_json
from tercel.cli.options import Baud
from tercel.core.defaults import DEFAULT_BAUD
from tercel.core.errors import TercelError
from tercel.core.interrupts import stop_on_interrupt

if TYPE_CHECKING:
    from rich.console import Console

    from tercel.monitor.snapshot import Snapshot


def command(
    port: Annotated[
        str | None,
        Argument(
            help="A serial device, or udpin:HOST:PORT and the like.", show_default="the one on USB"
        ),
    ] = None,
    baud: Baud = DEFAULT_BAUD,
    field: Annotated[
        list[str] | None, Option("--field", "-f", help="Draw MESSAGE or MESSAGE.field; repeatable.")
    ] = None,
    rate: Annotated[
        list[str] | None, Option(help="Ask for MESSAGE=HZ while this runs; repeatable.")
    ] = None,
    tlog: Annotated[
        Path | None, Option(help="Record to this new file.", show_default="monitor-TIME.tlog")
    ] = None,
    record: Annotated[bool, Option(help="Whether to record.")] = True,
    plotjuggler: Annotated[
        str | None, Option(metavar="[HOST:]PORT", help="Feed PlotJuggler's UDP server, often 9870.")
    ] = None,
    dialect: Annotated[str | None, Option(help="The vehicle's MAVLink XML file.")] = None,
    passive: Annotated[bool, Option("--passive", help="Send nothing at all.")] = False,
    duration: Annotated[float | None, Option(min=0, help="Seconds. Default: to Ctrl-C.")] = None,
    json: JsonFlag = False,
) -> None:
    """Watch and record a link: state, status texts, fields, the law's internals, rates and loss."""
    from rich.console import Console

    from tercel.files.writing import timed_path
    from tercel.monitor.plotjuggler import finite
    from tercel.monitor.requests import parse_rates
    from tercel.monitor.session import monitor
    from tercel.monitor.view import draw

    console = Console()
    path = None
    if record:
        path = tlog or timed_path(Path(), "monitor", ".tlog")
    display = _screen(console) if console.is_terminal and not json else _news_lines()
    with stop_on_interrupt() as stop, display as show:
        last = monitor(
            port,
            baud,
            tlog=path,
            fields=field or (),
            rates=parse_rates(rate or ()),
            dialect=dialect,
            plotjuggler=plotjuggler,
            passive=passive,
            duration=duration,
            show=show,
            stop=stop,
        )
    if json:
        print_json(finite({k: v for k, v in asdict(last).items() if k != "signals"}))
    else:
        console.print(draw(last, console.width))
    if not last.frames:
        if last.tlog and not tlog:
            last.tlog.unlink()
        raise TercelError(f"No MAVLink came from {last.port}. `tercel doctor` can find out why.")


@contextmanager
def _screen(console: "Console") -> Iterator[Callable[["Snapshot"], None]]:
    """Rich draws in a thread of its own, so a slow or frozen terminal never stops the reading."""
    from rich.live import Live
    from rich.text import Text

    from tercel.monitor.view import draw

    newest: deque[Snapshot] = deque(maxlen=1)

    def drawn() -> Text:
        return draw(newest[0], *console.size) if newest else Text()

    with Live(console=console, screen=True, get_renderable=drawn, refresh_per_second=4):
        yield newest.append


@contextmanager
def _news_lines() -> Iterator[Callable[["Snapshot"], None]]:
    """Without a terminal, status texts and trouble go to stderr as they come, from a thread."""
    from tercel.monitor.view import news

    newest: deque[Snapshot] = deque(maxlen=1)
    done = Event()

    def report() -> None:
        before = None
        while not done.wait(0.25):
            for snapshot in list(newest):
                for line in news(before, snapshot):
                    print_error(line)
                before = snapshot

    Thread(target=report, daemon=True).start()
    try:
        yield newest.append
    finally:
        done.set()
