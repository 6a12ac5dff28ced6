"""Turns a kernel into machine code that needs nothing of Numba's to run.

There is no fast-math, so that a seed does not fly differently on a processor with other vector
units.
"""

import gc
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic, overload, register_jitable
from numba.np.arrayobj import populate_array

from tercel.hil.jit.kernels import ENTRY, KERNELS, Pointer, call_c

# Kernels allocate nothing, so they need no reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "forceinline": True}
_RESULT, _ADDRESS = ir.IntType(64), ir.IntType(8).as_pointer()
_RAISED = "numba_kernel_raised"


def machine_code(function: Callable[..., Any], example: tuple[Any, ...], machine: Any) -> bytes:
    """An object file in which ENTRY is `function` with C's calling convention."""
    for kernel in KERNELS:
        _register(kernel)
    signature = tuple(map(_numba_type, example))
    dispatcher = numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)
    collecting = gc.isenabled()
    gc.disable()  # Collecting would take a fifth of the time, and find little.
    try:
        dispatcher.compile(signature)
    finally:
        if collecting:
            gc.enable()
    module = binding.parse_assembly(dispatcher.inspect_llvm(signature))
    module.link_in(binding.parse_assembly(str(_entry(dispatcher.overloads[signature], example))))
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != ENTRY:
            symbol.linkage = "internal"
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(2))
    passes.getModulePassManager().run(module, passes)
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name.lstrip("_").startswith(("numba", "NRT", "Py")):
            raise TypeError(f"{function.__name__} raises or needs Numba's {symbol.name} to run")
    return machine.emit_object(module)


@cache
def _register(kernel: Callable[..., Any]) -> None:
    register_jitable(**_OPTIONS)(kernel)


def _numba_type(value: Any) -> Any:
    if isinstance(value, Pointer):
        return numba.from_dtype(value.dtype)[::1]
    return numba.typeof(value)


def _entry(result: Any, example: tuple[Any, ...]) -> Any:
    context, signature = result.target_context, result.signature
    module = context.create_module(ENTRY)
    kinds = [
        _ADDRESS if isinstance(kind, types.Array) else context.get_value_type(kind)
        for kind in signature.args
    ]
    entry = ir.Function(module, ir.FunctionType(_RESULT, kinds), ENTRY)
    builder = ir.IRBuilder(entry.append_basic_block())
    arguments = [
        _argument(context, builder, *row)
        for row in zip(example, signature.args, entry.args, strict=True)
    ]
    callee = context.declare_function(module, result.fndesc)
    status, value = context.call_conv.call_function(
        builder, callee, signature.return_type, signature.args, arguments
    )
    with builder.if_then(status.is_error):  # The optimiser removes this unless it can happen.
        builder.call(ir.Function(module, ir.FunctionType(ir.VoidType(), []), _RAISED), [])
    if signature.return_type == types.none:
        builder.ret(_RESULT(0))
    else:
        builder.ret(context.cast(builder, value, signature.return_type, types.int64))
    return module


def _argument(context: Any, builder: Any, example: Any, kind: Any, given: Any) -> Any:
    if not isinstance(kind, types.Array):
        return given
    element, word = context.get_data_type(kind.dtype), context.get_value_type(types.intp)
    size = context.get_abi_sizeof(element)
    if isinstance(example, Pointer):
        data, shape, strides = builder.bitcast(given, element.as_pointer()), [word(1)], [word(size)]
    else:  # A PyArrayObject, whose first fields are part of NumPy's stable binary interface.
        sizes = ir.ArrayType(word, kind.ndim).as_pointer()
        header = ir.ArrayType(ir.IntType(8), object.__basicsize__)
        fields = ir.LiteralStructType([header, element.as_pointer(), ir.IntType(32), sizes, sizes])
        held = builder.load(builder.bitcast(given, fields.as_pointer()))
        data = builder.extract_value(held, 1)
        shape, strides = (builder.load(builder.extract_value(held, index)) for index in (3, 4))
    array = context.make_array(kind)(context, builder)
    populate_array(array, data, shape, strides, size, None)
    return array._getvalue()


@intrinsic
def _call(_context: Any, function: Any, arguments: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, given: Any) -> None:
        values = [builder.extract_value(given[1], index) for index in range(len(arguments))]
        prototype = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(given[0], prototype.as_pointer()), values)

    return numba.void(function, arguments), generate


@overload(call_c, jit_options=_OPTIONS, strict=False)
def _compiled_call_c(function: Any, *arguments: Any) -> Any:
    return lambda function, *arguments: _call(function, arguments)
