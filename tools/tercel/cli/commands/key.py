from typing import Annotated

import typer

from tercel.cli.console import JsonFlag, print_json, print_text

command = typer.Typer(
    help="Make a MAVLink signing key, give it to a board, or take it away.", no_args_is_help=True
)

KeyFile = Annotated[str, typer.Argument(help="A key file, which only its owner may read.")]
UsbPort = Annotated[
    str | None, typer.Option(help="The board's USB port.", show_default="the one on USB")
]


@command.command()
def new(
    file: KeyFile,
    ask: Annotated[
        bool, typer.Option("--ask", help="Type a passphrase, instead of drawing one at random.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Write a new key file."""
    from tercel.link.keys import new_key

    passphrase = None
    if ask:
        passphrase = typer.prompt("Passphrase", hide_input=True, confirmation_prompt=True, err=True)
    new_key(file, passphrase)
    if json:
        print_json({"file": file})
    else:
        print_text(f"Wrote {file}. Give it to a board with `tercel key set {file}`.")


@command.command("set")
def set_(file: KeyFile, port: UsbPort = None, json: JsonFlag = False) -> None:
    """Give a disarmed board the key. Its UARTs then refuse whatever is not signed with it."""
    from tercel.link.key_setup import connect_by_cable, set_key
    from tercel.link.keys import read_key

    key = read_key(file)
    with connect_by_cable(port) as link:
        stored = set_key(link, key)
    _report(True, stored, json)


@command.command()
def clear(port: UsbPort = None, json: JsonFlag = False) -> None:
    """Take a disarmed board's key away. The key itself is not needed."""
    from tercel.link.key_setup import clear_key, connect_by_cable

    with connect_by_cable(port) as link:
        stored = clear_key(link)
    _report(False, stored, json)


def _report(signing: bool, stored: bool, json: bool) -> None:
    if json:
        print_json({"signing": signing, "stored": stored})
        return
    done = "The board's UARTs want signing" if signing else "The board has no key"
    print_text(f"{done}." if stored else f"{done} until it reboots: it is in HIL.")
