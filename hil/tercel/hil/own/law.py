"""A user's law, built and ready to fly."""

import json
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from tercel.core import native
from tercel.core.errors import InputError
from tercel.core.flight import Flight
from tercel.core.table import Law, Parameter
from tercel.hil.own import compiler, is_python
from tercel.hil.own.modules import digest
from tercel.hil.own.sandbox import CSandbox
from tercel.hil.own.table import read_table

_CALLS_PYTHON = compiler.FIRMWARE / "own" / "python_law.h"
_open_core = cache(native.load)


@lru_cache(maxsize=16)
def _flown_class(source: Path, version: str) -> Any:
    """A study keeps to the law that it began with, or stops if a worker would read another."""
    from tercel.hil.own.python_law import law_class

    if digest(source) != version:
        raise InputError(f"{source.name}, or a module that it imports, was edited. Start again.")
    return law_class(source)


class CompiledLaw:
    """A `UserLaw`, linked into a copy of the host's core.

    It keeps only the path of that core, so it can be pickled for another process on this machine.
    """

    def __init__(self, source: Path) -> None:
        if not source.is_file():
            raise InputError(
                f"There is no file named {source}. `tercel new-law {source.stem}` would write one."
            )
        self.source = source.absolute()
        self.python = is_python(source)
        self._python_digest = digest(self.source) if self.python else ""
        table = read_table(source)
        self.state = table.record
        self.law = Law(source.name, "attitude", native.lib.TC_LAW_OWN, table.help, table.logged)
        self._declarations = compiler.declare(table)
        rows = json.loads((self._declarations / "parameters.json").read_bytes())
        self.parameters = {row["name"]: Parameter(**row) for row in rows}
        unit = _CALLS_PYTHON if self.python else source
        self._core_path = compiler.build(unit, self._declarations, compiler.HOST)
        build_hash = self._core_path.parent.name
        self.digest = sha256((build_hash + self._python_digest).encode()).hexdigest()
        try:
            _open_core(self._core_path)
        except OSError as error:  # The loader says "...: undefined symbol: NAME. ..."
            missing = str(error).rpartition(": ")[2].partition(". ")[0]
            raise InputError(f"{source} uses {missing}, which nothing defines.") from None
        if self.python:
            self.reference()  # This imports the file, so that a mistake shows before any flight.

    @property
    def core(self) -> Any:
        return _open_core(self._core_path)

    def image(self, program: str) -> Path:
        """The ELF file of a board, or of core-m3 or core-m4."""
        if self.python:
            raise InputError(
                f"{self.source.name} is Python, which runs only on the host. Use --target host, "
                f"or its twin in C: --law {self.source.stem}.c."
            )
        return compiler.build(self.source, self._declarations, program)

    def reference(self) -> Any:
        """The Python law's class, or that of the C law's twin."""
        from tercel.hil.own.python_law import law_class  # A flight in C needs no SciPy.

        if self.python:
            return _flown_class(self.source, self._python_digest)
        twin = self.source.with_suffix(".py")
        if not twin.is_file():
            raise InputError(f"{self.source.name} has no reference. Write it in {twin.name}.")
        return law_class(twin)

    def sandbox(self, flight: Flight) -> CSandbox:
        if not self.python:
            return CSandbox(self._core_path, flight)
        from tercel.hil.own.python_law import PythonSandbox

        law_class = self.reference()
        return PythonSandbox(self._core_path, flight, law_class, self.law.diagnostics, self.state)
