"""Compiles a user's law with the ziglang package, and links it into a ready-compiled program.

Each program's objects and flags come from the kit that CMake left for it.
"""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ziglang
from platformdirs import user_cache_path

from tercel.core.errors import InputError, TercelError
from tercel.core.native import BUILT
from tercel.files.text import printable
from tercel.hil.own.table import Table

HOST = "host"
FIRMWARE = BUILT / "firmware"
_ZIG = Path(ziglang.__file__).with_name("zig")
_TIME_LIMIT_S = 300  # The first link for a processor builds zig's own run-time library.
_CACHE_LIFETIME_S = 7 * 86400
_LINES_SHOWN = 30
_COLUMNS_SHOWN = 300
_STRICT_FLAGS = (
    "-Werror=return-type",
    "-Werror=uninitialized",
    "-fno-finite-loops",
    "-ffp-contract=off",
    "-fstrict-flex-arrays=3",
    "-ferror-limit=3",
)
# These call the hooks of firmware/own/sandbox.h. -Xclang keeps zig from adding hooks of its own.
_CHECKS = "signed-integer-overflow,integer-divide-by-zero,shift-exponent,array-bounds,null"
_SANDBOX_FLAGS = [
    word
    for flag in (
        f"-fsanitize={_CHECKS},float-cast-overflow",
        "-fsanitize-coverage-type=3",
        "-fsanitize-coverage-trace-pc",
        "-fsanitize-coverage-no-prune",  # or an empty loop is not counted
    )
    for word in ("-Xclang", flag)
]


def declare(table: Table) -> Path:
    """Generates the law's C declarations and its parameters as JSON, and returns their folder."""
    text = json.dumps(table.for_generator())

    def generate(folder: Path) -> None:
        command = [sys.executable, "-B", "-m", "generate.own", str(folder)]
        subprocess.run(command, input=text, text=True, cwd=FIRMWARE, check=True)
        (folder / "unit.c").write_text('#include "own/adapter.h"\n', encoding="utf-8")

    key = text.encode() + _recipe(HOST)["digest"].encode() + _generator_sources()
    return _cached(key, generate)


def build(source: Path, declarations: Path, program: str) -> Path:
    """The host core, or the ELF file of a board or bare core, with the law in `source`."""
    recipe = _recipe(program)
    with TemporaryDirectory() as scratch:
        # Compiling every time lets zig's own cache follow whatever the law includes.
        unit = Path(scratch, "law.o")
        flags = [*recipe["compile"], *_STRICT_FLAGS]
        if program == HOST:  # A board has a timer and fault handlers to stop a law instead.
            flags += _SANDBOX_FLAGS
        flags += ["-I", declarations, "-I", FIRMWARE, "-include", source.resolve()]
        flags += ["-c", declarations / "unit.c", "-o", unit]
        _zig(flags, declarations, f"{source} does not compile", program)

        def link(folder: Path) -> None:
            _refuse_variables(source, unit)
            arguments = [*recipe["link"], unit, "-o", folder / "program"]
            _zig(arguments, BUILT / "kits" / program, f"{source} does not link", program)

        return _cached(unit.read_bytes() + json.dumps(recipe).encode(), link) / "program"


def _recipe(program: str) -> dict[str, Any]:
    """The flags that compile and link a law for one program."""
    path = BUILT / "kits" / program / "recipe.json"
    if not path.exists():
        raise TercelError(f"This build of Tercel cannot link for {program}. Install it with pip.")
    return json.loads(path.read_bytes())


@cache
def _generator_sources() -> bytes:
    """What the generated files depend on, besides the law's table."""
    paths = [BUILT / "table.json", *sorted((FIRMWARE / "generate").glob("*.py"))]
    return b"".join(path.read_bytes() for path in paths)


def _zig(arguments: Sequence[str | Path], folder: Path, failure: str, program: str) -> None:
    try:
        result = subprocess.run(
            [_ZIG, "cc", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIME_LIMIT_S,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"{failure} in {_TIME_LIMIT_S} s. Make it simpler.") from None
    lines = result.stderr.splitlines()
    lines = [line for line in lines if not line.startswith("In file included from")]
    messages = "\n".join(line[:_COLUMNS_SHOWN] for line in lines[:_LINES_SHOWN])
    if result.returncode:
        raise InputError(f"{failure} for {program}. Correct this:\n{messages}")
    if messages:
        print(printable(messages), file=sys.stderr)


def _is_variable(elf: Any, symbol: Any) -> bool:
    """Whether an ELF symbol is writable data that the source names."""
    if symbol["st_info"]["type"] != "STT_OBJECT" or symbol.name.startswith(".L"):
        return False
    section = elf.get_section(symbol["st_shndx"]).name
    return section.startswith((".data", ".bss")) and not section.startswith(".data.rel.ro")


def _refuse_variables(source: Path, unit: Path) -> None:
    """A static would be shared by the three axes, and by flights that run side by side."""
    from elftools.elf.elffile import ELFFile

    with unit.open("rb") as file:
        if file.read(4) != b"\x7fELF":  # On other hosts, a board's build still finds them.
            return
        elf = ELFFile(file)
        symbols = elf.get_section_by_name(".symtab").iter_symbols()
        # A function's static is named function.variable.
        names = [symbol.name.rpartition(".")[2] for symbol in symbols if _is_variable(elf, symbol)]
    if names:
        raise InputError(
            f"{source} keeps {', '.join(names)} in a static or global variable, which all three "
            f"axes would share. Declare it under [state] in {source.stem}.toml, or make it const."
        )


def _cached(key: bytes, make: Callable[[Path], None]) -> Path:
    """The folder that `make` fills. It appears whole or not at all, whoever else is building."""
    root = user_cache_path("tercel", ensure_exists=True) / "laws"
    folder = root / sha256(key).hexdigest()[:24]
    if not folder.exists():
        root.mkdir(exist_ok=True)
        for old in root.iterdir():
            with suppress(FileNotFoundError):
                if old.stat().st_mtime < time.time() - _CACHE_LIFETIME_S:
                    shutil.rmtree(old)
        with TemporaryDirectory(dir=root) as scratch:
            made = Path(scratch, "made")
            made.mkdir()
            make(made)
            with suppress(OSError):  # Another process got there first.
                made.rename(folder)
    folder.touch()
    return folder
