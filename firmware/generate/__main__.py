"""Writes all generated code: C into FOLDER/tables, and data for Python into FOLDER/python."""

import sys
from pathlib import Path

from generate import declarations, formats, lookup_tables, mavlink, table


def main(folder: Path) -> None:
    declared = table.load()
    files = {
        **declarations.files(declared),
        **formats.files(table.read()),
        **lookup_tables.files(),
        **mavlink.files(declared),
    }
    for stale in {*folder.glob("*/*.*")} - {folder / name for name in files}:
        stale.unlink()
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # An untouched file keeps its time, so only what changed is compiled again.
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")


main(Path(sys.argv[1]))
