"""The state that kernels change, and how it is copied.

A compiled object is a tree of named tuples. Its numbers and read-only arrays come from the configuration; its
writable arrays and records are its state. Checkpoints, saved runs and live edits all rest on that one rule.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # One element of a structured array: a struct that kernels change in place.
Tree = TypeVar("Tree")


def record_type(**fields: Any) -> np.dtype:
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def new_record(dtype: np.dtype) -> Record:
    return np.zeros(1, dtype)[0]


def constant(values: Any, dtype: Any = np.float64) -> Array:
    """A read-only array: part of the configuration, not of the state."""
    array = np.array(values, dtype, order="C")
    array.flags.writeable = False
    return array


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> Array:
    """Zeros that start on a cache line, so that vector loads do not straddle two."""
    size = int(np.dtype(dtype).itemsize)
    for length in shape:
        size *= length
    raw = np.zeros(size + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.__array_interface__["data"][0] % 64)


def state_arrays(tree: Any, path: str = "") -> Iterator[tuple[str, Array]]:
    """Every piece of state in the tree, by dotted name. Writing to one changes the tree."""
    if isinstance(tree, np.void):
        yield path, tree.base  # type: ignore[misc]
    elif isinstance(tree, np.ndarray):
        if tree.flags.writeable:
            yield path, tree
    else:
        for name in getattr(tree, "_fields", ()):
            yield from state_arrays(getattr(tree, name), f"{path}.{name}" if path else name)


def with_state_of(fresh: Tree, old: Any) -> Tree:
    """The parameters of `fresh` around the state of `old`, which is shared and not copied."""
    if isinstance(fresh, np.void) or (isinstance(fresh, np.ndarray) and fresh.flags.writeable):
        return old
    if isinstance(fresh, tuple) and hasattr(fresh, "_fields"):
        return type(fresh)(*map(with_state_of, fresh, old))
    return fresh


def is_sound(tree: Any) -> bool:
    """Whether state that came from a file is safe to run. Parts that keep indices have an `is_sound` of their own."""
    if not (isinstance(tree, tuple) and hasattr(tree, "_fields")):
        return True
    return getattr(tree, "is_sound", lambda: True)() and all(map(is_sound, tree))
