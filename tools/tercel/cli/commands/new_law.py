from typing import Annotated

from typer import Argument

from tercel.cli.console import JsonFlag, print_json, print_text
from tercel.cli.results import print_written


def command(
    name: Annotated[str, Argument(help="The law's name, which its files take too.")],
    json: JsonFlag = False,
) -> None:
    """Write a working law to start from: its table, Python, a twin in C and a test."""
    from tercel.hil.own.scaffold import new_law

    files = new_law(name)
    if json:
        print_json({"files": files})
        return
    print_written(files)
    print_text(f"Fly it: tercel fly --law {files[1]}")
