"""A `tercel` command of the manual, as the command's own parser reads it."""

import re
import shlex
from functools import cache
from itertools import filterfalse

import typer

from tercel.bench import suite_names, why_unavailable
from tercel.cli.main import build_app
from tercel.hil.papers import paper_names

# What the manual's placeholders stand for, and the token sizes at which commands run.
PLACEHOLDERS = {
    "ADDRESS": "0x08008200",
    "BOARD": "fmuv5",
    "LOG": "flight.ulg",
    "NAME": "mine",
    "PORT": "/dev/ttyACM0",
    "SCENARIO": "attitude",
}
SIZES = {"budget": 12, "duration": 3, "flights": 4, "hours": 0.1, "plants": 2}
_KEPT = 4  # A size that the page gives stands if it is at most this many times the token one.
_PARTS = {"bench": lambda: filterfalse(why_unavailable, suite_names()), "reproduce": paper_names}
_FRONT = re.compile(r"^(python3 tools/run\.py|tercel) ")


@cache
def _root():
    return typer.main.get_command(build_app())


def subcommands(command=None, path=()):
    for name, child in (command or _root()).commands.items():
        if hasattr(child, "commands"):
            yield from subcommands(child, (*path, name))
        else:
            yield " ".join((*path, name))


def filled(text):
    return re.sub(r"(?<![\w:$])[A-Z]+(?![\w=])", lambda m: PLACEHOLDERS.get(m[0], m[0]), text)


class Invocation:
    """Fails on a subcommand or an option that does not exist."""

    def __init__(self, text):
        own, *rest = re.split(r"( [|>] .*)", _FRONT.sub("", text), maxsplit=1)
        self._redirection = "".join(rest)
        self.words, self._command, path = shlex.split(own), _root(), []
        valued = {o for p in self._command.params if not p.is_flag for o in p.opts}
        self._leading = []  # options that stand before the subcommand
        while len(self.words) > 1 and self.words[0] in valued:
            self._leading += [self.words.pop(0), self.words.pop(0)]
        while hasattr(self._command, "commands") and self.words and self.words[0][0] != "-":
            path.append(self.words.pop(0))
            assert path[-1] in self._command.commands, f"There is no such command: {text}"
            self._command = self._command.commands[path[-1]]
        self.name = " ".join(path)
        self._parameters = {parameter.name: parameter for parameter in self._command.params}
        known = {o for p in self._command.params for o in (*p.opts, *p.secondary_opts)}
        options = {word.strip("[]").partition("=")[0] for word in self.words}
        unknown = {word for word in options if re.match("--?[a-z]", word)} - known - {"--help"}
        assert not unknown, f"There is no option {unknown}: {text}"

    @staticmethod
    def of(text):
        """None for another program, or for a task of run.py's own."""
        front = _FRONT.match(text)
        if front and (front[1] == "tercel" or text.split()[2] in _root().commands):
            return Invocation(filled(text))
        return None

    def __str__(self):
        words = ["tercel", *self._leading, *self.name.split(), *self.words]
        return shlex.join(words) + self._redirection

    @property
    def given(self):
        parser = self._command.make_parser(typer.Context(self._command))
        values, _, _ = parser.parse_args(list(self.words))
        return {name: value for name, value in values.items() if isinstance(value, str) or value}

    @property
    def is_whole(self):
        """A sentence may instead just name a command, or give its outline."""
        if "--help" in self.words or "--version" in self.words:
            return True
        if hasattr(self._command, "commands") or re.search(r"\[|\.\.\.|…|\bFILE\b", str(self)):
            return False
        last = [p for p in self._command.params if self.words[-1:] and self.words[-1] in p.opts]
        if last and not getattr(last[0], "is_flag", False):
            return False
        first, given = self._command.params[0], self.given
        if not self.words and first.param_type_name == "argument" and first.nargs == 1:
            return first.default is not None
        return all(name in given for name, p in self._parameters.items() if p.required)

    def takes(self, name):
        return name in self._parameters

    def option(self, name):
        """The word that comes before a parameter's value; none for an argument."""
        return [word for word in self._parameters[name].opts[:1] if word.startswith("-")]

    def add(self, *words):
        self.words += map(str, words)

    def parts(self):
        """A command that runs every suite or paper is run once for each."""
        if self.name not in _PARTS or self.words:
            return [self]
        return [Invocation(f"tercel {self.name} {part}") for part in _PARTS[self.name]()]

    def _size(self, name):
        return float(self.given.get(name, self._parameters[name].default) or "inf")

    def shrink(self):
        if "--help" in self.words or not self.name:
            return self
        given = self.given
        if self.takes("quick") and "quick" not in given:
            self.add("--quick")
        for name, size in SIZES.items():
            if name == "duration" and given.get("target") == "host":
                continue  # The host flies a whole scenario in a fraction of a second.
            if self.takes(name) and self._size(name) > _KEPT * size:
                self.add(f"--{name}", size)
        return self
