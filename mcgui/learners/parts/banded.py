"""Matrices that are mostly zero, such as a chain's features or moves, for kernels that work a row at a time.

A row keeps its first and last numbers that are not zero apart, and then the band that holds all others.
Most rows of features have two such numbers at most, and so need no loop.
"""

from typing import Any, NamedTuple

import numpy as np

from mcgui.core.records import Array, constant, record_type
from mcgui.jit.arithmetic import unsigned
from mcgui.jit.decorators import kernel

_LAYOUT = record_type(
    first=np.uint64,
    last=np.uint64,
    first_value=np.float64,
    last_value=np.float64,
    width=np.int64,
    column=np.int64,
    place=np.int64,
)


class Vector(NamedTuple):
    """One row of a sparse matrix, stored as its first and last nonzero values and a dense band between them."""

    first: int  # The columns of the first and the last number that are not zero.
    last: int
    first_value: float
    last_value: float
    width: int  # Of the band.
    column: int  # Where the band begins in the row,
    place: int  # and where among the bands.
    bands: Array

    @kernel
    def dot(self, other: Array) -> float:
        total = self.first_value * other[self.first] + self.last_value * other[self.last]
        for i in range(self.width):
            total += self.bands[unsigned(self.place + i)] * other[unsigned(self.column + i)]
        return total

    @kernel
    def add_to(self, target: Array, amount: float) -> None:
        """Add `amount` times this row to `target`."""
        target[self.first] += amount * self.first_value
        target[self.last] += amount * self.last_value
        for i in range(self.width):
            target[unsigned(self.column + i)] += amount * self.bands[unsigned(self.place + i)]

    @kernel
    def size(self) -> int:
        """How many numbers the row stores. Some may be zero."""
        return self.width + 2

    @kernel
    def item(self, i: int) -> tuple[Any, float]:
        """The column and the value of the i-th number that the row stores."""
        if i < self.width:
            return self.column + i, self.bands[unsigned(self.place + i)]
        return (np.int64(self.first), self.first_value) if i == self.width else (np.int64(self.last), self.last_value)

    def dense(self, length: int) -> Array:
        """This row as an ordinary array of the given length."""
        whole = np.zeros(length)
        self.add_to(whole, 1.0)
        return whole


class Banded(NamedTuple):
    """A matrix that is mostly zero, stored so that kernels can take it a row at a time."""

    layouts: Array
    bands: Array

    @staticmethod
    def of(matrix: Array) -> "Banded":
        layouts, bands, place = np.zeros(len(matrix), _LAYOUT), [np.zeros(0)], 0
        for index, row in enumerate(matrix):
            if len(used := np.flatnonzero(row)):
                first, last = used[0], used[-1]
                band = row[used[1] : used[-2] + 1] if len(used) > 2 else row[:0]
                column = used[1] if len(band) else 0
                layouts[index] = first, last, row[first], row[last] if last > first else 0, len(band), column, place
                bands.append(band)
                place += len(band)
        return Banded(constant(layouts, _LAYOUT), constant(np.concatenate(bands)))

    def times(self, vector: Array) -> Array:
        """The product of this matrix and a vector, summed in the same order as each row's `dot`.

        It needs no compiling, so a first frame need not wait.
        """
        at = self.layouts
        totals = at["first_value"] * vector[at["first"]] + at["last_value"] * vector[at["last"]]
        rows = np.repeat(np.arange(len(at)), at["width"])
        places = np.arange(len(rows))
        np.add.at(totals, rows, self.bands[places] * vector[places + (at["column"] - at["place"])[rows]])
        return totals

    @kernel
    def row(self, index: int) -> Vector:
        at = self.layouts[unsigned(index)]
        return Vector(at.first, at.last, at.first_value, at.last_value, at.width, at.column, at.place, self.bands)
