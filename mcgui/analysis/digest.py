"""Reducing a log of millions of episodes to about a thousand points, reading only its new rows each time."""

from typing import NamedTuple

import numpy as np

from mcgui.core.records import Array

MAX_POINTS = 1000
_SMOOTHED_POINTS = 160


def spaced_indices(count: int, most: int) -> Array:
    """At most `most` indices into `count` items, evenly spaced from the first to the last."""
    return np.unique(np.linspace(0, count - 1, min(most, count)).round().astype(int))


class Blocks(NamedTuple):
    """The minimum, maximum and sum of a log's column in groups of `size` episodes. The last group may be shorter."""

    size: int
    ends: Array  # The number of each block's last episode.
    low: Array
    high: Array
    total: Array

    @property
    def mean(self) -> Array:
        return self.total / np.diff(self.ends, prepend=0)

    def smoothed(self) -> tuple[Array, Array]:
        """A centred moving mean of the groups, narrower near the start so that the first episodes keep their shape."""
        count = len(self.ends)
        at = spaced_indices(count, _SMOOTHED_POINTS)
        reach = np.minimum(max(count // 40, 3), at // 3)
        first, last = at - reach, np.minimum(at + reach + 1, count)
        totals, episodes = np.append(0, np.cumsum(self.total)), np.append(0, self.ends)
        return self.ends[at], (totals[last] - totals[first]) / (episodes[last] - episodes[first])


class Digest:
    """A cache that reduces the columns of one growing episode log to at most `max_points` groups each."""

    def __init__(self, max_points: int = MAX_POINTS) -> None:
        self._max_points = max_points
        self._whole: dict[str, tuple[int, Array]] = {}

    def blocks(self, rows: Array, column: str) -> Blocks:
        """A column of the log so far, reduced to groups of episodes."""
        size = 1 << max((len(rows) - 1) // self._max_points, 0).bit_length()
        old_size, known = self._whole.get(column, (size, np.zeros((3, 0))))
        while old_size < size:
            pairs = known[:, : known.shape[1] // 2 * 2].reshape(3, -1, 2)
            old_size, known = 2 * old_size, np.array([pairs[0].min(axis=1), pairs[1].max(axis=1), pairs[2].sum(axis=1)])
        new = rows[column][known.shape[1] * size :].astype(float)
        starts = np.arange(0, len(new), size)
        known = np.hstack([known, [reduce.reduceat(new, starts) for reduce in (np.minimum, np.maximum, np.add)]])
        self._whole[column] = size, known[:, : len(rows) // size]
        return Blocks(size, np.minimum(np.arange(1, known.shape[1] + 1) * size, len(rows)), *known)
