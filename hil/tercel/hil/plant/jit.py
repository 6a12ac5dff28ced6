"""How the plant is compiled.

The whole plant is one nested numpy record. Its parts are `kernel` functions, inlined into the
one `compiled` entry point. There is no fast-math, so that a seed does not fly differently on
a processor with other vector units.
"""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, register_jitable

from tercel.core.table import ENUMS, RECORDS

F = TypeVar("F", bound=Callable[..., Any])

Part: TypeAlias = Any
"""A numpy record. Python reads it as part["field"]; kernels as part.field."""

# Kernels allocate nothing, so they need no reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def layout(**fields: Any) -> np.dtype[np.void]:
    """A record type. Each field is a dtype, or a count of floats."""
    typed = [(n, (float, (kind,)) if isinstance(kind, int) else kind) for n, kind in fields.items()]
    return np.dtype(typed, align=True)


def kernel(function: F) -> F:
    """Lets compiled code call `function`. From Python it stays an ordinary function."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def compiled(function: Callable[..., Any], *example: Any) -> Callable[..., Any]:
    """Compiles `function` for arguments like `example`, or loads it from Numba's cache.

    Numba sees only changes to the function's own file. The name under which it is cached
    therefore holds a hash of the argument types, the declared tables, and every file from which
    kernels take code or constants.
    """
    signature = tuple(map(numba.typeof, example))
    key = sha256(repr((signature, RECORDS, ENUMS)).encode())
    folder = Path(__file__).parent
    for source in [
        *sorted(folder.rglob("*.py")),
        *map(folder.with_name, ("airframe.py", "navigation.py")),
    ]:
        key.update(source.read_bytes())
    function.__qualname__ = f"{function.__name__}_{key.hexdigest()[:16]}"
    dispatcher = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    # The bare entry point skips the look at each argument's type, which costs more than a tick.
    return dispatcher.compile(signature)


@intrinsic
def call_c(_context: Any, function: Any, first: Any, second: Any, third: Any) -> Any:
    """Calls the C function at an address with an address and two records."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer = ir.IntType(8).as_pointer()
        prototype = ir.FunctionType(ir.VoidType(), [pointer] * 3)
        records = [builder.bitcast(record, pointer) for record in arguments[2:]]
        target = builder.inttoptr(arguments[0], prototype.as_pointer())
        builder.call(target, [builder.inttoptr(arguments[1], pointer), *records])

    return numba.void(function, first, second, third), generate
