"""Laws that users write, outside this package. See docs/own-law.md."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tercel.hil.own.law import CompiledLaw


def is_python(law: str | Path) -> bool:
    return Path(law).suffix.lower() == ".py"


def is_law_file(law: str | Path) -> bool:
    return is_python(law) or Path(law).suffix.lower() == ".c"


def load(law: str | Path) -> "CompiledLaw | None":
    """Builds the law in a .py or .c file. None for anything else, such as a built-in's name."""
    if not is_law_file(law):
        return None
    from tercel.hil.own.law import CompiledLaw  # Built-in laws need no compiler.

    return CompiledLaw(Path(law))
