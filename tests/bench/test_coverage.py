"""`tercel bench` must time whatever users can run."""

import inspect
import re
import sys
from pkgutil import resolve_name

import pytest
import typer
from docs.pages import PAGES

from tercel.cli.main import build_app
from tercel.core.errors import TercelError

pytest.importorskip("resource", reason="the timing suites need POSIX")

from tercel.bench.suites import commands, functions
from tercel.bench.timing.cost import cost_of_call, cost_of_program
from tercel.reference.law import AxisInput, AxisLaw

# A user's law fills these in, and `tercel bench own` times one.
NOT_CALLED = {AxisInput, AxisLaw}


def leaves(group, above=()):
    for name, command in group.commands.items():
        path = (*above, name)
        yield from leaves(command, path) if hasattr(command, "commands") else [" ".join(path)]


def named_in_the_manual():
    for text in (page.read_text(encoding="utf-8") for page in PAGES):
        names = re.findall(r"(?<![\w/.-])tercel(?:\.\w+){2,}", text)
        for module, listed in re.findall(r"^from (tercel[\w.]*) import (.+)", text, re.MULTILINE):
            names += [f"{module}.{name.strip()}" for name in listed.split(",")]
        yield from map(resolve_name, names)


def test_every_command_has_an_entry():
    timed = [f"{entry.words} " for group in commands.GROUPS for entry in group]
    names = list(leaves(typer.main.get_command(build_app())))
    assert {"fly", "log info"} <= set(names)
    missing = [name for name in names if not any(words.startswith(f"{name} ") for words in timed)]
    assert not missing, "add an Entry to tools/tercel/bench/suites/commands.py"


def test_every_function_that_the_manual_names_has_an_entry():
    timed = {entry.subject for group in functions.GROUPS for entry in group}
    named = {
        thing
        for thing in named_in_the_manual()
        if callable(thing) and not (inspect.isclass(thing) and issubclass(thing, BaseException))
    }
    assert len(named) > 20
    assert not named - timed - NOT_CALLED, "add an Entry to tools/tercel/bench/suites/functions.py"


def test_peak_memory_is_the_jobs_own(tmp_path):
    def program(text):
        return cost_of_program([sys.executable, "-c", text], tmp_path)

    assert program("pass").peak_mb < 25  # This process is several times that.
    assert program("b'x' * 60_000_000").peak_mb > 60
    assert 50 < cost_of_call(lambda: lambda: b"x" * 60_000_000, tmp_path).peak_mb < 75
    with pytest.raises(TercelError, match="cannot be timed"):
        program("raise SystemExit(3)")
