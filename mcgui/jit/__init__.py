"""Compiling with numba. All code that touches numba's internals or LLVM is in this package."""
