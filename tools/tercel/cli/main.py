"""Gathers the subcommands and turns errors into sentences and exit codes."""

import gc
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from tercel.cli import commands
from tercel.cli.console import print_error
from tercel.core.errors import InputError, TercelError


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tercel {version('tercel')}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Fixed-point flight control: fly it, check it, flash it and inspect it."""


def build_app(asked: str = "") -> typer.Typer:
    """With every subcommand, or for a quick start with only the one that is `asked` for."""
    app = typer.Typer(
        callback=_root, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    modules = {m.name.replace("_", "-"): m.name for m in iter_modules(commands.__path__)}
    for name in [asked] if asked in modules else modules:
        command = import_module(f"{commands.__name__}.{modules[name]}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    try:
        build_app(*sys.argv[1:2])(prog_name="tercel")
    except TercelError as error:
        print_error(str(error))
        sys.exit(error.exit_code)
    except OSError as error:
        print_error(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        sys.exit(InputError.exit_code)
    finally:
        gc.freeze()  # Collecting every module at exit would take a quarter of a short command.
