"""What compiled code is written with. None of it needs Numba until something is compiled."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike

F = TypeVar("F", bound=Callable[..., Any])

Struct: TypeAlias = Any
"""A numpy record. Python reads it as struct["field"], and compiled code as struct.field."""

KERNELS: list[Callable[..., Any]] = []


class Pointer(NamedTuple):
    """A pointer to numbers, in a C prototype. Compiled code indexes it as it would an array."""

    to: DTypeLike


def layout(**fields: Any) -> np.dtype[np.void]:
    """The type of a `Struct`. Each field is a dtype, or the length of an array of floats."""
    typed = []
    for name, kind in fields.items():
        typed.append((name, (float, (kind,)) if isinstance(kind, int) else kind))
    return np.dtype(typed, align=True)


def kernel(function: F) -> F:
    """Lets compiled code call `function`. From Python it stays an ordinary function."""
    KERNELS.append(function)
    return function


def call_c(function: int, *arguments: int) -> None:
    """In compiled code, calls the C function at an address with integers or addresses.

    Numba cannot cache code that names a ctypes function, as its address differs from run to run.
    """
    raise TypeError("only compiled code can call C by address")
