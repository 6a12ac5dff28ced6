"""Gathers the subcommands and turns errors into sentences and exit codes."""

import gc
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from tercel.cli import commands
from tercel.cli.console import print_error
from tercel.cli.streams import guard_streams
from tercel.core.errors import InputError, TercelError, WriteError
from tercel.core.interrupts import interruptible
from tercel.files.writing import DISK_FULL, write_error

_SIGNALLED = 128  # Shells report death by a signal as this plus the signal's number.
_INTERRUPTED = _SIGNALLED + 2  # SIGINT
_PIPE_CLOSED = _SIGNALLED + 13  # SIGPIPE


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tercel {version('tercel')}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    key: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Sign and verify on every PORT. Default: $TERCEL_KEY."),
    ] = None,
) -> None:
    """Fixed-point flight control: fly it, check it, flash it and inspect it."""
    if key is not None:
        from tercel.link.keys import choose_key

        choose_key(key)


def build_app(asked: str = "") -> typer.Typer:
    """The command line. If `asked` names a subcommand only that is loaded, to start faster."""
    app = typer.Typer(
        callback=_root, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    modules = {m.name.replace("_", "-"): m.name for m in iter_modules(commands.__path__)}
    names = [asked] if asked in modules else list(modules)
    for name in names:
        command = import_module(f"{commands.__name__}.{modules[name]}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    # At the default threshold, garbage collection takes a seventh of the imports' time.
    gc.set_threshold(10_000)
    output = guard_streams()
    with interruptible() as interrupts:
        code = _run()
        output.flush()
        gc.freeze()  # Collecting every module at exit would take a quarter of a short command.
        if code and interrupts.first:
            code = _SIGNALLED + interrupts.first
    if isinstance(output.failure, BrokenPipeError):
        code = code or _PIPE_CLOSED
    elif output.failure and not interrupts.first:
        print_error(str(write_error("Standard output", output.failure)))
        code = code or WriteError.exit_code
    sys.exit(code)


def _run() -> int:
    """Runs the subcommand, and returns the exit code."""
    try:
        build_app(*sys.argv[1:2])(prog_name="tercel")
    except TercelError as error:
        print_error(str(error))
        return error.exit_code
    except OSError as error:
        if error.errno in DISK_FULL:
            print_error(str(write_error(error.filename or "A file", error)))
            return WriteError.exit_code
        print_error(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        return InputError.exit_code
    except SystemExit as ending:
        if ending.code != _INTERRUPTED:  # Typer turns KeyboardInterrupt into that.
            return int(ending.code or 0)
    except KeyboardInterrupt:
        pass
    print_error("Interrupted.")
    return _INTERRUPTED
