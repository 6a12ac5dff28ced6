"""The MAVLink codec for the firmware, and the Tercel dialect for everyone else."""

from generate.mavlink import catalogue, codec, dialect
from generate.table import Table


def files(table: Table) -> dict[str, str]:
    tercel = dialect.build(table)
    return {
        **codec.files(tercel),
        "python/tercel.xml": tercel.xml,
        "python/messages.json": catalogue.text(tercel),
        "python/dialect.py": tercel.python,
    }
