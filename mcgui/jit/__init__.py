"""Compiling with numba: all that touches its internals or LLVM."""
