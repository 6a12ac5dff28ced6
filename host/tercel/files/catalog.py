"""Finds a file by its built-in name or its path, with the files that it builds on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from tercel.core.errors import InputError, error_context
from tercel.files.sections import S, merge, parse, read_toml

MAX_BASES = 8


@dataclass(frozen=True)
class Catalog:
    """The built-in files of one kind. Whatever takes their names also takes a path."""

    kind: str
    folder: Path
    relative_to: Path = Path()

    @property
    def built_in(self) -> dict[str, Path]:
        return {path.stem: path for path in sorted(self.folder.glob("*.toml"))}

    def beside(self, path: Path) -> Self:
        """The same catalog, with relative paths resolved against the folder of `path`."""
        return replace(self, relative_to=path.parent)

    def find(self, name: str | Path) -> Path:
        path = self.built_in.get(str(name).lower(), self.relative_to / name)
        if not path.is_file():
            raise InputError(
                f"There is no {self.kind} or file named {str(name)!r}. "
                f"Give the path of a TOML file, or one of {', '.join(self.built_in)}."
            )
        return path

    def read(self, path: Path) -> list[tuple[Path, dict[str, Any]]]:
        """The file and the chain of files that it names as `base`, with the deepest base first."""
        chain = [(path, read_toml(path))]
        while True:
            child, keys = chain[0]
            base = keys.pop("base", None)
            if base is None:
                return chain
            with error_context(f"{child}: base"):
                if len(chain) > MAX_BASES:
                    raise ValueError(
                        f"files build on each other in a loop or over {MAX_BASES} deep"
                    )
                found = self.beside(child).find(str(base))
            chain.insert(0, (found, read_toml(found)))


def parse_chain(model: type[S], chain: list[tuple[Path, dict[str, Any]]]) -> S:
    """Validates each file on top of its base, so that an error names the file that caused it."""
    data: dict[str, Any] = {}
    for path, keys in chain:
        parsed = parse(model, merge(data, {"name": path.stem} | keys), path)
        data = dict(parsed)
    return parsed
