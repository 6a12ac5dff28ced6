from dataclasses import asdict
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
        results = reproduce(papers or (), progress)
    if json:
        claims = [{"paper": paper} | asdict(c) for paper, found in results.items() for c in found]
        print_json({"claims": claims})
        return
    for paper, found in results.items():
        rows = [
            (c.claim, _words(c.published, c.unit), _words(c.measured, c.unit), _VERDICTS[c.holds])
            for c in found
        ]
        print_table(("Claim", "Published", "Measured", "Holds"), rows, title=paper)
        print_text("")


_VERDICTS = {True: "yes", False: "no"}


def _words(value: float | str, unit: str) -> str:
    return value if isinstance(value, str) else f"{value:.3g} {unit}".rstrip()
