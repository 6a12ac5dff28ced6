"""Declares a user's law, from its checked table as JSON on stdin, into the given folder."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from generate import declarations, table
from generate.c_text import header, source
from generate.schema import Field, Parameter


def main(folder: Path) -> None:
    content, ours = json.load(sys.stdin), table.load().parameters
    theirs: list[Parameter] = []
    for family, row in content["parameters"].items():
        theirs += table.expand("own", family, row, len(ours) + len(theirs))
    state = [Field(name, **row) for name, row in content["state"].items()]
    files = {
        **source("parameters", declarations.parameter_rows(ours + theirs)),
        **header("own_law", _declarations(theirs, state, content["logged"])),
        "parameters.json": json.dumps([asdict(parameter) for parameter in theirs]),
    }
    (folder / "tables").mkdir()
    for name, text in files.items():
        (folder / name.replace("parameters.c", "own_parameters.c")).write_text(text, "utf-8")


def _declarations(
    parameters: list[Parameter], state: list[Field], logged: list[str]
) -> Iterator[str]:
    yield '#include "laws/own.h"'
    families = [parameter.family for parameter in parameters]
    for family in dict.fromkeys(families):
        yield f"enum {{ TC_{family} = TC_PARAMETER_COUNT + {families.index(family)} }};"
    yield "typedef struct {"
    for field in state:
        yield f"    int32_t {field.name}{f'[{field.count}]' * (field.count > 1)};"
    yield "    int32_t unused;" * (not state)
    yield "} law_state;"
    copies = " ".join(f"signals[{n}] = (state)->{name};" for n, name in enumerate(logged))
    yield f"#define TC_OWN_REPORT(state, signals) {copies}"


if __name__ == "__main__":
    main(Path(sys.argv[1]))
