"""Keeps machine code in the user's cache, and loads it without Numba, whose start alone takes
longer than a flight."""

import ctypes
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from threading import Lock
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding
from platformdirs import user_cache_path

from tercel.core.errors import TercelError
from tercel.files.writing import write_file
from tercel.hil.jit.kernels import ENTRY, Pointer

_KEPT_S = 30 * 86400
_CHECK_SIZE = sha256().digest_size
_lock = Lock()
_engines: list[Any] = []  # They own the code, which C may call at any time.


def compiled(function: Callable[..., Any], *example: Any) -> Callable[..., int]:
    """`function` as a C function, for integers, arrays and `Pointer`s like those in `example`.

    It can neither raise nor allocate, and returns an integer. Nothing checks the arguments of
    a call, which would cost more than a tick.
    """
    with _lock:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        processor = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
        target = binding.Target.from_triple(binding.get_process_triple())
        machine = target.create_target_machine(*processor, opt=3, jit=True)
        key = sha256(repr((processor, llvmlite.__version__, *map(_kind, example))).encode())
        key.update(Path(__file__).with_name("codegen.py").read_bytes())
        for part in _ingredients(function, set()):
            key.update(part)
        path = user_cache_path("tercel") / "kernels" / key.hexdigest()[:32]
        code = _stored(path) or _store(path, _generate(function, example, machine))
        engine = binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
        engine.add_object_file(binding.ObjectFileRef.from_data(code))
        engine.finalize_object()
        _engines.append(engine)
        prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *map(_c_type, example))
        return prototype(engine.get_function_address(ENTRY))


def address_of(function: Any) -> int:
    """Of a function that is `compiled` or from ctypes."""
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _generate(function: Callable[..., Any], example: tuple[Any, ...], machine: Any) -> bytes:
    from tercel.hil.jit.codegen import machine_code

    if sys.stderr and sys.stderr.isatty():
        print("Compiling part of the simulator. That is needed only once.", file=sys.stderr)
    return machine_code(function, example, machine)


def _kind(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.f_contiguous
    return value if isinstance(value, Pointer) else type(value)


def _c_type(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return ctypes.py_object
    if isinstance(value, Pointer):
        return ctypes.c_void_p
    return np.ctypeslib.as_ctypes_type(np.dtype(type(value)))


def _ingredients(value: Any, seen: set[int]) -> Iterator[bytes]:
    """A function's code, and every function and constant that it names, however indirectly."""
    if isinstance(value, FunctionType):
        yield value.__qualname__.encode()
        if id(value) not in seen:
            seen.add(id(value))
            names = list(_names(value.__code__))
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            named = _named(value.__globals__, names)
            yield from _ingredients((value.__code__, value.__defaults__, *cells, *named), seen)
    elif isinstance(value, CodeType):
        yield value.co_code + repr(value.co_names).encode()
        yield from _ingredients(value.co_consts, seen)
    elif isinstance(value, tuple):
        yield repr((getattr(value, "_fields", ()), len(value))).encode()
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape)).encode() + value.tobytes()
    else:
        yield repr((value, getattr(value, "_fields", ()))).encode()


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _named(space: dict[str, Any], names: list[str]) -> Iterator[Any]:
    for value in (space[name] for name in names if name in space):
        if not isinstance(value, ModuleType):
            yield value
        elif value.__name__.startswith("tercel."):
            yield from (vars(value)[name] for name in names if name in vars(value))


def _stored(path: Path) -> bytes | None:
    """Damaged machine code would crash the process, so each file starts with a checksum."""
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:_CHECK_SIZE] == sha256(stored[_CHECK_SIZE:]).digest():
            return stored[_CHECK_SIZE:]
    return None


def _store(path: Path, code: bytes) -> bytes:
    """A cache that is full or read-only costs only time."""
    with suppress(OSError, TercelError):
        write_file(path, sha256(code).digest() + code, replace=True)
        for old in path.parent.iterdir():
            if old.stat().st_atime < time.time() - _KEPT_S:
                old.unlink()
    return code
