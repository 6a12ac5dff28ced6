"""The C core through cffi, as typed objects and numpy arrays."""
