"""Several vehicles, each with its own firmware, over a modelled radio. See docs/formations.md."""

from pathlib import Path

from tercel.hil.files import MAX_BASES, Shelf, read_toml

FORMATIONS = Shelf("formation")


def is_formation(name: str | Path) -> bool:
    """Whether it names a built-in formation, or a file that has `slots` or builds on one."""
    folder = Path()
    for _ in range(MAX_BASES + 1):
        if str(name).lower() in FORMATIONS.built_in:
            return True
        if not (path := folder / name).is_file():
            return False
        keys = read_toml(path)
        if "slots" in keys or "graph" in keys or "base" not in keys:
            return "slots" in keys or "graph" in keys
        folder, name = path.parent, str(keys["base"])
    return False
