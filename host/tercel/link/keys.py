"""Signing keys, and the files that hold them."""

import hashlib
import os
import secrets
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from tercel.core.errors import InputError
from tercel.files.writing import atomic_output

KEY_VARIABLE = "TERCEL_KEY"
"""Names the key file. `tercel --key FILE` sets it."""
KEY_SIZE = 32
MIN_PASSPHRASE_LENGTH = 12
_MAX_FILE_SIZE = 4096
_VERSION = 1


@dataclass(frozen=True)
class Key:
    secret: bytes = field(repr=False)

    @classmethod
    def from_passphrase(cls, passphrase: str) -> "Key":
        """The SHA-256 of the passphrase, which is how MAVProxy makes its keys."""
        if not (passphrase.isascii() and passphrase.isprintable()):
            raise InputError(
                "A passphrase must be printable ASCII, as MAVProxy's is: other characters have "
                "several spellings. Look for accents and no-break spaces."
            )
        return cls(hashlib.sha256(passphrase.encode()).digest())


def new_key(path: str | Path, passphrase: str | None = None) -> Key:
    """Writes a file that only its owner can read, by default with 192 random bits."""
    text = f'passphrase = "{secrets.token_hex(24)}"'
    if passphrase is not None:
        if len(passphrase) < MIN_PASSPHRASE_LENGTH:
            raise InputError(
                f"One overheard frame lets anyone test guesses. Give a passphrase of at least "
                f"{MIN_PASSPHRASE_LENGTH} characters, or let one be drawn at random."
            )
        text = f'key = "{Key.from_passphrase(passphrase).secret.hex()}"'
    with atomic_output(Path(path)) as draft:
        draft.touch(0o600)
        draft.write_text(
            f"# A MAVLink signing key. Keep it secret.\nversion = {_VERSION}\n{text}\n"
        )
    return read_key(path)


def read_key(path: str | Path) -> Key:
    """Reads a key file. No error quotes its contents, so that the key cannot leak into a log."""
    path = Path(path)
    if not path.is_file():
        # The path is left out, in case it is a passphrase that was given by mistake.
        raise InputError("The key file does not exist. Check the name, or run `tercel key new`.")
    if os.name == "posix" and path.stat().st_mode & 0o077:
        raise InputError(f"Other users can open {path}. Run `chmod 600` on it.")
    with path.open("rb") as file:
        content = file.read(_MAX_FILE_SIZE + 1)
    try:
        key = _parse(content) if len(content) <= _MAX_FILE_SIZE else None
    except InputError:  # A subclass of ValueError, but with a better message than ours.
        raise
    except ValueError:
        key = None
    if key is None:
        raise InputError(
            f"{path} is not a key file. It must be UTF-8, with `version = {_VERSION}` and "
            'either `passphrase = "..."` or `key = "..."` with 64 hexadecimal digits, not all zero.'
        )
    return key


def _parse(content: bytes) -> Key | None:
    table = {name.lower(): v for name, v in tomllib.loads(content.decode("utf-8-sig")).items()}
    if table.pop("version", None) != _VERSION or len(table) != 1:
        return None
    match table:
        case {"passphrase": str(passphrase)} if passphrase:
            return Key.from_passphrase(passphrase)
        case {"key": str(digits)}:
            secret = bytes.fromhex(digits)
            # MAVLink uses a key of zeros to turn signing off.
            if len(secret) == KEY_SIZE and any(secret):
                return Key(secret)
    return None


def choose_key(path: str | Path) -> None:
    """Makes this file the key for every port that this process and its children open."""
    read_key(path)
    os.environ[KEY_VARIABLE] = str(path)


def chosen_key() -> Key | None:
    """The key that the user chose for every PORT, if any."""
    name = os.environ.get(KEY_VARIABLE)
    return read_key(name) if name else None
