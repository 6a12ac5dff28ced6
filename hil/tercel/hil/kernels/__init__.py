"""Writes and compiles the Numba code of the plant, the radio and the emulator's hooks.

State is a nested numpy record, declared with `layout`. The functions that work on it are marked
`kernel`, and are inlined into an entry point: `compiled` for Python to call, or `c_callback` for C.

Importing this package does not import Numba, which takes longer than most commands do.
"""

import ctypes
from collections.abc import Callable
from typing import Any

from tercel.hil.kernels.language import Pointer, Struct, call_c, kernel, layout

__all__ = [
    "Pointer",
    "Struct",
    "address_of",
    "c_callback",
    "call_c",
    "compiled",
    "kernel",
    "layout",
]


def compiled(function: Callable[..., Any], *example: Any) -> Callable[..., Any]:
    """Compiles `function` for arguments of the same types as those in `example`.

    The result releases the interpreter's lock while it runs, and raises TypeError for arguments of
    other types. It cannot allocate arrays, and does not check indices.
    """
    from tercel.hil.kernels.compiler import compile_for_python

    return compile_for_python(function, example)


def c_callback(function: Callable[..., Any], result: type | None, *arguments: Any) -> Any:
    """Compiles `function` for C to call at the result's `address`, for as long as that is kept.

    `result` and `arguments` are the C prototype, as numpy scalar types, `Pointer`s and layouts.
    A layout stands for a pointer to one such struct.
    """
    from tercel.hil.kernels.compiler import compile_for_c

    return compile_for_c(function, result, arguments)


def address_of(function: Any) -> int:
    """The address of a ctypes function, for `call_c`."""
    return ctypes.cast(function, ctypes.c_void_p).value or 0
