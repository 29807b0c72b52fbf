"""Copies of a run's state, thinned out so that their memory stays bounded."""

import bisect
import copy
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcgui.core.records import Array
from mcgui.training.run import Run

MAX_COUNT = 128
MAX_BYTES = 128 * 2**20
# A saved run has fewer, since it is written every few seconds, and each of them is unpacked and checked on opening.
SAVED_COUNT = 16
SAVED_BYTES = 32 * 2**20
SAVED_UNPACKED_BYTES = 512 * 2**20
_SAVED_BYTES_PER_SECOND = 8 * 2**20  # Of training: what is quick to replay is not worth writing.
_WORK_PER_COPY = 40  # Copying may take this share of the training time, inverted.


class Packed(NamedTuple):
    """A copy of an array. Of a large one that is mostly zero, only the other values and their indices are kept."""

    values: Array
    places: Array | None

    @staticmethod
    def of(array: Array, in_use: int | None = None) -> "Packed":
        if in_use is not None:
            return Packed(array.ravel()[:in_use].copy(), np.arange(in_use, dtype=np.uint32))
        if array.size > 500_000 and not array.dtype.names:
            used = array != 0
            if np.count_nonzero(used) < array.size // 4:
                places = np.flatnonzero(used).astype(np.uint32)
                return Packed(array.take(places), places)
        return Packed(_as_bytes(array).copy().view(array.dtype), None)

    def unpack(self, array: Array) -> None:
        """Write the copy back into an array of the original's shape."""
        if self.places is None:
            np.copyto(_as_bytes(array), _as_bytes(self.values), "no")
        else:
            array[array != 0] = 0  # Writing only where needed leaves untouched pages unallocated.
            if self.values.shape != self.places.shape:  # `put` would repeat them.
                raise ValueError("places")
            array.put(self.places, self.values)


def _as_bytes(array: Array) -> Array:
    """A view of a record array as bytes, which numpy copies many times faster than its fields."""
    return array.view(np.uint8) if array.dtype.names else array


class ReplayMismatch(NamedTuple):
    """A replay's departure from the recorded run: the last step at which they agreed, and the replay's rows since."""

    step: int
    first_row: int
    rows: tuple[Array, ...] = ()

    def differs_only_by_rounding(self, table: Array, columns: Sequence[str]) -> bool:
        """Whether the replay's rows match the recorded ones in every column that is not a float."""
        own, recorded = np.concatenate(self.rows), table[self.first_row :]
        return all(np.array_equal(own[name], recorded[name]) for name in columns if own[name].dtype.kind != "f")


class Checkpoint(NamedTuple):
    """A copy of a run's state at one step."""

    step: int
    arrays: dict[str, Packed]
    size: int
    mismatch: ReplayMismatch | None = None  # Of the replay that it was taken in.

    @staticmethod
    def of(run: Run, mismatch: ReplayMismatch | None = None) -> "Checkpoint":
        in_use = run.sizes_in_use()
        arrays = {name: Packed.of(array, in_use.get(name)) for name, array in run.state().items()}
        size = sum(part.nbytes for each in arrays.values() for part in each if part is not None)
        return Checkpoint(run.step, arrays, size, mismatch)

    def write_to(self, run: Run) -> None:
        """Overwrite the state of a run that already stands at this checkpoint's step."""
        for name, array in run.state().items():
            self.arrays[name].unpack(array)

    def restore(self, run: Run) -> None:
        """Put a run back at this checkpoint."""
        self.write_to(run)
        run.restored()


class Checkpoints:
    """A run's checkpoints, thinned out so that their number and memory stay bounded."""

    def __init__(self, run: Run, share: float = 1.0) -> None:
        """Start with no checkpoints. `share` is the part of the usual limits that they may use."""
        self.kept: list[Checkpoint] = []
        self._share = share
        self._spacing = 1
        self._state_bytes = sum(array.nbytes for array in run.state().values())
        self._copy_seconds = self._state_bytes / 1e10
        self._worked = 0.0
        self._bytes_to_save = 2.0**20

    def copy(self) -> "Checkpoints":
        twin = copy.copy(self)
        twin.kept = list(self.kept)
        return twin

    def latest(self, step: int) -> Checkpoint | None:
        """The last checkpoint at or before a step."""
        index = bisect.bisect_right(self.kept, step, key=lambda checkpoint: checkpoint.step)
        return self.kept[index - 1] if index else None

    def offer(self, run: Run, worked: float, mismatch: ReplayMismatch | None = None) -> None:
        """Count `worked` more seconds of training, and take a checkpoint if one is then due."""
        self._worked += worked
        self._bytes_to_save += worked * _SAVED_BYTES_PER_SECOND
        if self._worked > _WORK_PER_COPY * self._copy_seconds:
            latest = self.latest(run.step)
            if run.step - (latest.step if latest else 0) >= self._spacing:
                self._add(run, mismatch)

    def take(self, run: Run, mismatch: ReplayMismatch | None = None) -> None:
        """Take a checkpoint now, and make room for it in a saved run however little training led to it."""
        self._bytes_to_save += self._add(run, mismatch)

    def _add(self, run: Run, mismatch: ReplayMismatch | None) -> int:
        """Add a checkpoint of the run, drop others to stay within the limits, and return its size in bytes."""
        latest = self.latest(run.step)
        if run.step == (latest.step if latest else 0):
            return 0
        began, new = time.perf_counter(), Checkpoint.of(run, mismatch)
        bisect.insort(self.kept, new, key=lambda checkpoint: checkpoint.step)
        while len(self.kept) > 1 and self._exceeds(MAX_COUNT * self._share, MAX_BYTES * self._share):
            self._drop_least_useful(sparing=new)
        self._copy_seconds, self._worked = time.perf_counter() - began, 0.0
        return new.size

    def worth_saving(self, apart_from: tuple[int, ...]) -> list[Checkpoint]:
        """The checkpoints to put in a saved run: as many as fit, spread out, and none at the steps `apart_from`."""
        few, count = self.copy(), min(SAVED_COUNT, SAVED_UNPACKED_BYTES // self._state_bytes)
        few.kept = [each for each in few.kept if each.step not in apart_from]
        while few._exceeds(count, min(self._bytes_to_save, SAVED_BYTES)):
            few._drop_least_useful()
        return few.kept

    def forget_after(self, step: int) -> None:
        self.kept = [checkpoint for checkpoint in self.kept if checkpoint.step <= step]
        self._spacing = 1

    def _exceeds(self, count: float, size: float) -> bool:
        """Whether there are more checkpoints than `count`, or they take more bytes than `size`."""
        return len(self.kept) > count or sum(each.size for each in self.kept) > size

    def _drop_least_useful(self, sparing: Checkpoint | None = None) -> None:
        """Drop the checkpoint whose loss leaves the smallest gap."""
        steps = [0, *(checkpoint.step for checkpoint in self.kept), 2 * self.kept[-1].step]
        self._spacing = max(steps[-2] // len(self.kept) // 2, 1)
        gaps = {i: steps[i + 2] - steps[i] for i, checkpoint in enumerate(self.kept) if checkpoint is not sparing}
        del self.kept[min(gaps, key=gaps.__getitem__)]
