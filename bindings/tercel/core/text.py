"""Text that came from a file or a vehicle."""


def printable(text: str) -> str:
    """Spells out control characters, so that a file or a vehicle cannot drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
