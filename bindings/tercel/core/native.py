"""Loads the host build of the firmware."""

import os
from pathlib import Path
from typing import Any

from tercel.built import declarations

BUILT = Path(declarations.__file__).parent
"""The folder with all that CMake made: the host core, the images and the generated tables."""

ffi: Any = declarations.ffi


def load(path: Path) -> Any:
    """Opens a build of the core. It holds no state, so any number of callers can share it."""
    return ffi.dlopen(str(path.resolve()))


lib: Any = load(Path(os.environ.get("TERCEL_CORE", BUILT / "core.native")))
"""TERCEL_CORE names another build of the same sources, such as the one with sanitizers."""


def function_address(name: str, core: Any = lib) -> int:
    return int(ffi.cast("uintptr_t", ffi.addressof(core, name)))
