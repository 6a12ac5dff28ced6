"""The --set option of the commands that run the host core."""

from tercel.core.errors import InputError


def parse_setting(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip().upper(), float(value)
    except ValueError:
        raise InputError(f"--set {text} is not NAME=VALUE with a number such as 1.5.") from None
