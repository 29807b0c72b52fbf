"""The numpy records and arrays that hold a run's changing state, and functions that find and copy that state.

A compiled object is a tree of tuples. Its numbers and read-only arrays come from the configuration; its
writable arrays and records are its state. Checkpoints, saved runs and live edits all rest on that one rule.
"""

import math
import zipfile
from collections.abc import Iterator, Mapping
from typing import IO, Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # One element of a structured array: a struct that kernels change in place.


class _Struct(np.void):  # type: ignore[misc]  # numpy's stubs forbid what its own `record` does.
    """A numpy record whose fields are also attributes. So are `np.record`'s, but they take several times as long."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except ValueError:
            raise AttributeError(name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def record_type(**fields: DTypeLike) -> np.dtype:
    """The numpy type of a record with these fields, laid out as a C struct."""
    return np.dtype((_Struct, np.dtype(list(fields.items()), align=True)))


def new_record(dtype: np.dtype) -> Record:
    """A record of zeros."""
    return np.zeros(1, dtype)[0]


def constant(values: ArrayLike, dtype: DTypeLike = np.float64) -> Array:
    """A read-only copy of an array. Being read-only marks it as part of the configuration, and not of a run's state."""
    array = np.array(values, dtype, order="C")
    array.flags.writeable = False
    return array


def quick_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
    """An array of zeros that, if small, is made without releasing the GIL, which a thread may wait long to get back."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, bytearray(size)) if size <= 2**16 else np.zeros(shape, dtype)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
    """An array of zeros that starts on a cache line, so that vector loads do not straddle two."""
    raw = quick_zeros((math.prod(shape) * np.dtype(dtype).itemsize + 64,), np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.__array_interface__["data"][0] % 64)


def save_arrays(file: IO[bytes], arrays: Mapping[str, ArrayLike]) -> None:
    """Write an NPZ file, refusing whatever would need pickle. `np.savez` can refuse that only from numpy 2.2."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asanyarray(array), allow_pickle=False)


class GrowingArray(NamedTuple):
    """An array that is filled row by row. Unwritten rows take no memory, and copies hold only those in use."""

    rows: Array
    used: Record

    @staticmethod
    def new(capacity: int, width: int) -> "GrowingArray":
        return GrowingArray(np.zeros((capacity, width)), new_record(record_type(length=np.int64)))

    @property
    def filled(self) -> Array:
        return self.rows[: self.used["length"]]

    def is_sound(self) -> bool:
        """Whether the count of rows in use, which may come from a file, lies within the array."""
        return 0 <= self.used["length"] <= len(self.rows)


def _parts(tree: object) -> dict[str, object]:
    """The items of a tuple of a run's state, by field name or number. A list, dict or set is refused."""
    if isinstance(tree, tuple):
        return dict(zip(getattr(tree, "_fields", map(str, range(len(tree)))), tree, strict=True))
    if isinstance(tree, list | dict | set):
        raise TypeError(f"State in a {type(tree).__name__} would not be saved. Keep it in a tuple of arrays.")
    return {}


def _is_state(part: object) -> bool:
    """Whether a field of a compiled object changes in training: it is a numpy record or a writable array."""
    return isinstance(part, np.void) or (isinstance(part, np.ndarray) and part.flags.writeable)


def state_arrays(tree: Any, path: str = "") -> Iterator[tuple[str, Array]]:
    """All of a run's changing state (records and writable arrays) in nested tuples, by dotted name, not copied."""
    if _is_state(tree):
        yield path, np.asarray(tree.base if isinstance(tree, np.void) else tree)
    for name, part in _parts(tree).items():
        if not isinstance(part, float | int):
            yield from state_arrays(part, f"{path}.{name}" if path else name)


def sizes_in_use(tree: object, path: str = "") -> Iterator[tuple[str, int]]:
    """For each GrowingArray in a tree of tuples, the dotted name of its rows and how many numbers are in use."""
    if isinstance(tree, GrowingArray):
        yield f"{path}.rows", tree.filled.size
    for name, part in _parts(tree).items():
        if isinstance(part, tuple):
            yield from sizes_in_use(part, f"{path}.{name}" if path else name)


def with_state_of(fresh: Any, old: Any) -> Any:
    """Nested tuples with the parameters of `fresh` and the learned state of `old`, for changing settings in mid-run."""
    if isinstance(fresh, GrowingArray) and len(fresh.rows) > len(old.rows):
        fresh.rows[: len(old.filled)] = old.filled
        return GrowingArray(fresh.rows, old.used)
    if isinstance(fresh, tuple):
        return getattr(fresh, "_make", tuple)(map(with_state_of, fresh, old))
    return old if _is_state(fresh) else fresh


@runtime_checkable
class SelfChecking(Protocol):
    """The interface of an object that can validate its indices and counts after they are loaded from a file."""

    def is_sound(self) -> bool: ...


def is_sound(tree: object) -> bool:
    """Whether a run's state that was loaded from a file has valid indices and counts, and so is safe to run."""
    if not isinstance(tree, tuple):
        return True
    return (not isinstance(tree, SelfChecking) or tree.is_sound()) and all(map(is_sound, tree))
