from typing import Annotated

from typer import Argument

from tercel.cli.console import JsonFlag, print_json, print_table, print_text, progress_bar


def command(
    papers: Annotated[
        list[str] | None, Argument(help="Papers, such as eight-rotor; all by default.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Run each paper's experiment, and say which of its claims hold."""
    from tercel.hil.papers import reproduce

    with progress_bar("Reproducing") as progress:
        result = reproduce(papers or (), progress=progress)
    if json:
        print_json(result.summary())
        return
    for paper in result.papers:
        print_table(*result.table(paper), title=paper)
        print_text("")
