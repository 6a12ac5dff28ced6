"""Laws that users write, outside this package. See docs/own-law.md."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tercel.hil.own.law import OwnLaw


def is_python(law: str | Path) -> bool:
    return Path(law).suffix.lower() == ".py"


def is_own(law: str | Path) -> bool:
    return is_python(law) or Path(law).suffix.lower() == ".c"


def load(law: str | Path) -> "OwnLaw | None":
    """Builds the law in a .py or .c file. None for anything else, such as a built-in's name."""
    if not is_own(law):
        return None
    from tercel.hil.own.law import OwnLaw  # Built-in laws need no compiler.

    return OwnLaw(Path(law))
