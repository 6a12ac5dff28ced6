"""A hash of everything that Numba compiles into a function.

It is taken from the loaded functions and not from their files. That covers constants which come
from the firmware's tables, and a file that is edited after its import.
"""

from collections.abc import Callable, Iterator
from enum import EnumType
from hashlib import sha256
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


def fingerprint(function: Callable[..., Any], *settings: str) -> str:
    """Changes with the function's code, or any function or constant that it names at any depth."""
    digest = sha256()
    for piece in _pieces((function, *settings), set()):
        digest.update(piece)
    return digest.hexdigest()[:32]


def _pieces(value: Any, seen: set[FunctionType]) -> Iterator[bytes]:
    if isinstance(value, FunctionType):
        yield f"{value.__module__}.{value.__qualname__}".encode()
        if value not in seen:
            seen.add(value)
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            named = _look_up(value.__globals__, list(_names(value.__code__)))
            yield from _pieces((value.__code__, value.__defaults__, *cells, *named), seen)
    elif isinstance(value, CodeType):
        yield value.co_code
        yield from _pieces((value.co_names, value.co_varnames, value.co_consts), seen)
    elif isinstance(value, tuple):
        yield repr((getattr(value, "_fields", ()), len(value))).encode()
        for item in value:
            yield from _pieces(item, seen)
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape)).encode() + value.tobytes()
    elif isinstance(value, EnumType):
        yield repr(value.__members__).encode()
    else:  # A number or a type. The type of a named tuple also has the order of its fields.
        yield repr((value, getattr(value, "_fields", ()))).encode()


def _names(code: CodeType) -> Iterator[str]:
    """The globals and attributes that the code, or a function nested in it, mentions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _look_up(namespace: dict[str, Any], names: list[str]) -> Iterator[Any]:
    for name in names:
        if name not in namespace:
            continue
        value = namespace[name]
        if not isinstance(value, ModuleType):
            yield value
        elif value.__name__.partition(".")[0] == "tercel":  # as in `ground.contact(...)`
            yield from _look_up(vars(value), [other for other in names if other != name])
        else:
            yield value.__name__
