"""Compiles the plant, the radio and the emulator's hooks.

Their state is a nested numpy record. Their parts are `kernel` functions, inlined into one
`compiled` entry point.
"""

from tercel.hil.jit.kernels import Part, Pointer, call_c, kernel, layout
from tercel.hil.jit.loader import address_of, compiled

__all__ = ["Part", "Pointer", "address_of", "call_c", "compiled", "kernel", "layout"]
