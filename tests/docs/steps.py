"""Finds the commands, programs, files and edits that a page asks its reader to type."""

import re
import shutil
from dataclasses import dataclass
from itertools import pairwise

from docs.pages import tokens

MARKS = ("needs hardware", "needs root", "needs a stock build")
_SHELLS = ("sh", "bash", "shell", "console")
_ALWAYS_PROGRAMS = re.compile(r"tercel|python3?|pytest|pip|cmake|dask|sudo|arm-none-eabi-\S+")
_SETTINGS = re.compile(r"^(\w+=\S+ +)+")


@dataclass(frozen=True)
class Step:
    kind: str  # "command", "python", "diff" or "file"
    text: str
    line: int
    inline: bool = False
    marked: bool = False
    exit_code: int = 0

    @property
    def file_name(self):
        """A file's block begins with a comment that names it."""
        return self.text.split()[1]


def without_settings(command):
    return _SETTINGS.sub("", command)


def _is_command(text):
    program, _, arguments = without_settings(text).partition(" ")
    if program == ".ci/run":
        return True
    if not arguments or arguments.lstrip().startswith("="):
        return False
    return bool(_ALWAYS_PROGRAMS.fullmatch(program) or shutil.which(program))


def _has_mark(text, before=""):
    return any(before + mark in text for mark in MARKS)


def _block(token):
    text, first = token.content, token.map[0] + 2
    if re.match(r"# \S+\.\w+\n", text):
        yield Step("file", text, first)
    elif token.info in ("python", "diff"):
        yield Step(token.info, text, first, marked=_has_mark(text, "# "))
    elif token.info in _SHELLS or (not token.info and _is_command(text.partition("\n")[0])):
        for number, line in enumerate(re.sub(r"\\\n *", "", text).splitlines(), first):
            command, _, comment = f" {line.removeprefix('$ ')}".partition(" #")
            if command.strip():
                marks = {"marked": _has_mark(comment), "exit_code": int("exits with 1" in comment)}
                yield Step("command", " ".join(command.split()), number, **marks)


def steps(markdown):
    for token, following in pairwise([*tokens(markdown), None]):
        if token.type in ("fence", "code_block"):
            yield from _block(token)
        elif token.type == "code_inline" and _is_command(token.content):
            marked = bool(following) and following.content.startswith(
                tuple(f" ({mark}" for mark in MARKS)
            )
            yield Step("command", token.content, token.map[0] + 1, inline=True, marked=marked)
