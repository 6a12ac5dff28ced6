"""Handles untrusted text, which came from a file or a vehicle."""

from pathlib import Path

from tercel.core.errors import InputError


def read_text(path: Path, max_bytes: int) -> str:
    with path.open("rb") as file:
        contents = file.read(max_bytes + 1)
    if len(contents) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes // 10**6} MB.")
    try:
        return contents.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def printable(text: str) -> str:
    """Spells out control characters, so that a file or a vehicle cannot drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
