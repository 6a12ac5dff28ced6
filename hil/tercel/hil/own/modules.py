"""Imports a user's Python file, and tells when it or anything of theirs that it imports changes."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from tercel.core.errors import InputError
from tercel.files.sections import MAX_BYTES
from tercel.files.text import read_text
from tercel.hil.own import watchdog
from tercel.hil.own.watchdog import LawError, call, run_with_watchdog

MAX_MODULES = 500
"""The most files whose edits are noticed. The nearest imports come first."""

_INSTALLED = {"site-packages", "dist-packages"}
_imported_as: dict[Path, bytes] = {}
"""The content of each of a user's modules when a file that imports it was last loaded."""


def digest(source: Path) -> str:
    """A hash of the file, and of the user's own modules that it imports, however indirectly."""
    if not source.is_file():
        raise InputError(f"There is no file named {source}.")
    return sha256(b"\0".join(_own_sources(source).values())).hexdigest()


def import_file(source: Path) -> ModuleType:
    """Raises InputError, with the line, if it cannot be imported."""
    return _import(source, digest(source))


@lru_cache(maxsize=16)
def _import(source: Path, version: str) -> ModuleType:
    _forget_edited_modules(source)
    module = ModuleType(f"tercel_own_{version[:12]}")
    module.__file__ = str(source)
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    if str(source.parent) not in sys.path:
        sys.path.append(str(source.parent))  # It may import its neighbours.
    try:
        code = compile(read_text(source, MAX_BYTES), source, "exec", dont_inherit=True)
        run_with_watchdog(lambda: call(source, watchdog.IMPORT_LIMIT_S, exec, code, vars(module)))
    except (SyntaxError, ValueError, RecursionError) as error:
        raise InputError(f"{source.name} is not valid Python: {error}.") from None
    except LawError as error:
        raise InputError(f"{source.name} cannot be imported: {error.reason}.") from error
    return module


def _forget_edited_modules(source: Path) -> None:
    """Python would go on using a module that this process imported before it was edited."""
    sources = _own_sources(source)
    del sources[source]
    edited = any(_imported_as.get(path, content) != content for path, content in sources.items())
    _imported_as.update(sources)
    if edited:
        files = {str(path) for path in sources}
        for name, module in list(sys.modules.items()):
            if getattr(module, "__file__", None) in files:
                del sys.modules[name]
        invalidate_caches()


def _own_sources(source: Path) -> dict[Path, bytes]:
    search = [*sys.path, str(source.parent)]
    found: dict[Path, bytes] = {}
    waiting = [source]
    while waiting and len(found) < MAX_MODULES:
        path = waiting.pop(0)
        if path not in found:
            found[path] = path.read_bytes()
            for name in sorted(_imported_names(found[path]) - {"tercel", *sys.stdlib_module_names}):
                waiting += _files_of(name, search)
    return found


def _imported_names(content: bytes) -> set[str]:
    """The top-level packages and modules. A file that does not parse is refused on its import."""
    names = set()
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(content)):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names}


def _files_of(name: str, search: list[str]) -> Iterator[Path]:
    """A module's file or all of a package's, unless it is an installed one."""
    spec = PathFinder.find_spec(name, search)
    if spec is None:
        return
    for place in map(Path, spec.submodule_search_locations or [spec.origin or ""]):
        if not _INSTALLED & set(place.parts):
            yield from sorted(place.rglob("*.py")) if place.is_dir() else [place]
