"""What compiled code is written with."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

Part: TypeAlias = Any
"""A numpy record. Python reads it as part["field"]; kernels as part.field."""

ENTRY = "tercel_entry"
KERNELS: list[Callable[..., Any]] = []


class Pointer(NamedTuple):
    """Stands among the examples for a C pointer, which compiled code indexes."""

    dtype: np.dtype[Any]


def layout(**fields: Any) -> np.dtype[np.void]:
    """A record type. Each field is a dtype, or a count of floats."""
    typed = [(n, (float, (kind,)) if isinstance(kind, int) else kind) for n, kind in fields.items()]
    return np.dtype(typed, align=True)


def kernel(function: F) -> F:
    """Lets compiled code call `function`. From Python it stays an ordinary function."""
    KERNELS.append(function)
    return function


def call_c(function: int, *arguments: Any) -> None:
    """In compiled code, calls the C function at an address. A record is passed by its address."""
    raise TypeError("only compiled code can call C by address")
