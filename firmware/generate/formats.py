"""Names the Q formats for C: the standard ones, and those that a record's field has to itself."""

from collections.abc import Iterator
from typing import Any

from generate.c_text import header


def files(tables: dict[str, dict[str, Any]]) -> dict[str, str]:
    lines = ["enum {"]
    lines += [_enumerator(name, row) for name, row in tables["formats"]["formats"].items()]
    lines += ["};", "/* Fields with a format of their own. */", "enum {"]
    for content in tables.values():
        for record, rows in content.get("records", {}).items():
            lines += _private_formats(record.removesuffix("_state"), rows)
    lines.append("};")
    return header("formats", lines)


def _private_formats(record: str, rows: dict[str, Any]) -> Iterator[str]:
    for field, row in rows.items():
        if isinstance(row.get("q"), int):
            yield _enumerator(f"{record}_{field}", row)


def _enumerator(name: str, row: dict[str, Any]) -> str:
    limit = f"{2.0 ** (31 - row['q']):g} {row.get('unit', '')}".rstrip()
    return f"    TC_Q_{name.upper()} = {row['q']}, /* within +-{limit}: {row['help']} */"
