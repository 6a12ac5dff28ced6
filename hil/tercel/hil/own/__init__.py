"""Laws that users write, outside this package. See docs/guide/own-law.md."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tercel.hil.own.law import CompiledLaw


def is_python(law: str | Path) -> bool:
    return Path(law).suffix.lower() == ".py"


def is_law_file(law: str | Path) -> bool:
    return is_python(law) or Path(law).suffix.lower() == ".c"


def load(law: str | Path) -> "CompiledLaw | None":
    """Compiles a user's attitude law, together with the TOML table beside it.

    Args:
        law: The path of a .c or .py file, such as `tercel new-law` writes.

    Returns:
        The law, ready to fly or to replay a log. Its `image(board)` is the ELF file of a board
        that runs it. Anything but a .c or .py file, such as a built-in law's name, gives None.

    Raises:
        InputError: The file is missing, its table is wrong, or it does not compile or import.
            The message quotes the compiler or names the line.
        TercelError: This build of Tercel lacks the objects to link a law with.
    """
    if not is_law_file(law):
        return None
    from tercel.hil.own.law import CompiledLaw  # Built-in laws need no compiler.

    return CompiledLaw(Path(law))
