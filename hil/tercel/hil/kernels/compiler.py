"""The one module that imports Numba."""

import ctypes
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from threading import Lock
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic, overload, register_jitable

from tercel.core.errors import InputError
from tercel.hil.kernels.cache import cache_folder
from tercel.hil.kernels.fingerprint import fingerprint
from tercel.hil.kernels.language import KERNELS, Pointer, call_c

# There is no `fastmath`, so that a seed flies the same on a processor with other vector units.
_OPTIONS = {
    "error_model": "numpy",  # A division by zero gives an infinity, as in C, and needs no test.
    "forceinline": True,
    "_nrt": False,  # Kernels allocate nothing, so their arrays need no reference counts.
}
_SOURCE = Path(__file__).read_text(encoding="utf-8")
_lock = Lock()  # Numba's cache folder is a setting of the whole process.


def compile_for_python(function: Callable[..., Any], example: tuple[Any, ...]) -> Any:
    signature = tuple(numba.typeof(value) for value in example)
    return _compile(partial(numba.njit, nogil=True), signature, function)


def compile_for_c(function: Callable[..., Any], result: Any, arguments: tuple[Any, ...]) -> Any:
    signature = _c_type(result)(*map(_c_type, arguments))
    return _compile(numba.cfunc, signature, function)


def _c_type(kind: Any) -> Any:
    if kind is None:
        return numba.void
    if isinstance(kind, Pointer):
        return numba.types.CPointer(_c_type(kind.to))
    return numba.from_dtype(np.dtype(kind))


def _compile(decorator: Callable[..., Any], signature: Any, function: Callable[..., Any]) -> Any:
    if numba.config.DISABLE_JIT:
        raise InputError("The simulator runs only when it is compiled. Unset NUMBA_DISABLE_JIT.")
    with _lock:
        for kernel in KERNELS:
            _register(kernel)
        # Numba looks for changes only in the function's own file, and would go on running old
        # physics after an edit to another. It files code by name, so the name tells them apart.
        name = f"{function.__name__}_{fingerprint(function, str(signature), *_toolchain())}"
        entry = _renamed(function, name)
        users_folder = numba.config.CACHE_DIR
        try:
            with suppress(OSError), cache_folder(name) as folder:
                numba.config.CACHE_DIR = str(folder)
                return decorator(signature, cache=True, **_OPTIONS)(entry)
        finally:
            numba.config.CACHE_DIR = users_folder
        # A full disk costs only time.
        return decorator(signature, **_OPTIONS)(entry)


def _toolchain() -> tuple[str, ...]:
    """What decides the machine code, besides the function and its types."""
    settings = sorted(f"{k}={v}" for k, v in os.environ.items() if k.startswith("NUMBA_"))
    return numba.__version__, np.__version__, _SOURCE, *settings


def _renamed(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    code, defaults, closure = function.__code__, function.__defaults__, function.__closure__
    copy = FunctionType(code, function.__globals__, name, defaults, closure)
    copy.__qualname__ = name
    return copy


@cache
def _register(kernel: Callable[..., Any]) -> None:
    register_jitable(**_OPTIONS)(kernel)


@intrinsic
def _as_function(_typing: Any, address: Any, arguments: Any) -> Any:
    """Casts an address to a C function that takes a machine word for each of the arguments."""
    prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_ssize_t] * len(arguments))
    pointer = numba.typeof(prototype())

    def cast(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(pointer))

    return pointer(address, arguments), cast


@overload(call_c, jit_options=_OPTIONS, strict=False)
def _compiled_call_c(function: Any, *arguments: Any) -> Any:
    return lambda function, *arguments: _as_function(function, arguments)(*arguments)
