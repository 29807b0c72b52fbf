"""Copies of a run's state, thinned out so that their memory stays bounded."""

import bisect
import time
from typing import NamedTuple

import numpy as np

from mcgui.core.records import Array
from mcgui.training.run import Run

MAX_COUNT = 128
MAX_BYTES = 128 * 2**20
_WORK_PER_COPY = 40  # Copying may take this share of the training time, inverted.


class Packed(NamedTuple):
    """An array's copy. A large table is mostly untouched, so of that only the places that are not zero are kept."""

    values: Array
    places: Array | None

    @staticmethod
    def of(array: Array) -> "Packed":
        if array.size > 500_000 and array.ndim == 1 and not array.dtype.names:
            used = array != 0
            if np.count_nonzero(used) < array.size // 4:
                places = np.flatnonzero(used).astype(np.uint32)
                return Packed(array[places], places)
        return Packed(_as_bytes(array).copy(), None)

    def unpack(self, array: Array) -> None:
        if self.places is None:
            np.copyto(_as_bytes(array), self.values.reshape(_as_bytes(array).shape), "no")
        else:
            array[array != 0] = 0  # Writing only where needed leaves untouched pages unallocated.
            array[self.places] = self.values


def _as_bytes(array: Array) -> Array:
    """numpy copies records field by field, many times slower than their bytes."""
    return array.view(np.uint8) if array.dtype.names else array


class Checkpoint(NamedTuple):
    step: int
    arrays: dict[str, Packed]
    size: int

    @staticmethod
    def of(run: Run) -> "Checkpoint":
        arrays = {name: Packed.of(array) for name, array in run.state().items()}
        return Checkpoint(
            run.step, arrays, sum(part.nbytes for each in arrays.values() for part in each if part is not None)
        )

    def restore(self, run: Run) -> None:
        for name, array in run.state().items():
            self.arrays[name].unpack(array)
        run.restored()


class Checkpoints:
    def __init__(self, run: Run) -> None:
        self.kept: list[Checkpoint] = []
        self._spacing = 1
        self._copy_seconds = sum(array.nbytes for array in run.state().values()) / 1e10
        self._worked = 0.0

    def latest(self, step: int) -> Checkpoint | None:
        """The last one at or before a step."""
        index = bisect.bisect_right(self.kept, step, key=lambda checkpoint: checkpoint.step)
        return self.kept[index - 1] if index else None

    def offer(self, run: Run, worked: float) -> None:
        """Take one if it is due, after `worked` more seconds of training."""
        self._worked += worked
        if self._worked > _WORK_PER_COPY * self._copy_seconds:
            latest = self.latest(run.step)
            if run.step - (latest.step if latest else 0) >= self._spacing:
                self.take(run)

    def take(self, run: Run) -> None:
        latest = self.latest(run.step)
        if run.step == (latest.step if latest else 0):
            return
        began, new = time.perf_counter(), Checkpoint.of(run)
        bisect.insort(self.kept, new, key=lambda checkpoint: checkpoint.step)
        while len(self.kept) > 1 and (len(self.kept) > MAX_COUNT or sum(each.size for each in self.kept) > MAX_BYTES):
            self._drop_least_useful(sparing=new)
        self._copy_seconds, self._worked = time.perf_counter() - began, 0.0

    def forget_after(self, step: int) -> None:
        self.kept = [checkpoint for checkpoint in self.kept if checkpoint.step <= step]
        self._spacing = 1

    def _drop_least_useful(self, sparing: Checkpoint) -> None:
        """The one that leaves the smallest gap."""
        steps = [0, *(checkpoint.step for checkpoint in self.kept), 2 * self.kept[-1].step]
        self._spacing = max(steps[-2] // len(self.kept) // 2, 1)
        gaps = {i: steps[i + 2] - steps[i] for i, checkpoint in enumerate(self.kept) if checkpoint is not sparing}
        del self.kept[min(gaps, key=gaps.__getitem__)]
