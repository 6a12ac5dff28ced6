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
    content = json.load(sys.stdin)
    built_in = table.load().parameters
    added: list[Parameter] = []
    for family, row in content["parameters"].items():
        added += table.expand("own", family, row, len(built_in) + len(added))
    state = [Field(name, **row) for name, row in content["state"].items()]
    files = {
        **source("parameters", declarations.parameter_rows(built_in + added)),
        **header("own_law", _declarations(added, state, content["logged"])),
        "parameters.json": json.dumps([asdict(parameter) for parameter in added]),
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
        yield f"    {declarations.member(field)}"
    if not state:
        yield "    int32_t unused;"  # C allows no empty struct.
    yield "} law_state;"
    copies = " ".join(f"signals[{n}] = (state)->{name};" for n, name in enumerate(logged))
    yield f"#define TC_OWN_REPORT(state, signals) {copies}"


if __name__ == "__main__":
    main(Path(sys.argv[1]))
