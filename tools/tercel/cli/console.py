"""What every subcommand prints with. Results go to stdout; progress and errors to stderr."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from shutil import get_terminal_size
from typing import Annotated, Any

import typer

from tercel.files.text import printable

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False, default=str))


def print_text(text: str) -> None:
    print(printable(text))


def print_error(text: str) -> None:
    typer.echo(printable(text), err=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Prints a table with no header if all `columns` are empty.

    A row stays on one line, for `grep` and `less -S`, unless it is too wide for a terminal.
    """
    header = [list(map(printable, columns))] if any(columns) else []
    body = [[printable(str(cell)).replace("\n", " ") for cell in row] for row in rows]
    table = header + body
    widths = [max(map(len, cells)) for cells in zip_longest(*table, fillvalue="")]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    if title:
        typer.secho(printable(title), bold=True)
    if sys.stdout.isatty() and max(map(len, lines), default=0) > get_terminal_size().columns:
        _print_folded(columns, body)
        return
    for index, line in enumerate(lines):
        typer.secho(line, bold=True if index < len(header) else None)


def _print_folded(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, show_header=any(columns), pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(table)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share of the work done, from 0 to 1."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(printable(description)), total=1.0)
        yield lambda share: bar.update(task, completed=share)
