"""Compiled helpers for short tuples of floats of fixed length ("rows"), such as a state or its action values."""

from typing import TypeAlias

import numpy as np
from llvmlite import ir

from mcgui.jit.decorators import emitted_by, kernel, summing_kernel
from mcgui.jit.instructions import Call

Row: TypeAlias = tuple[float, ...]


def vector_width(length: int) -> int:
    """A row's length, rounded up to a power of two. `sum_rows_at` reads so many numbers, even for the last row."""
    return 1 << (length - 1).bit_length()


def _emit_with_item(call: Call) -> ir.Value:
    builder, (row, index, _), row_type = call.builder, call.arguments, call.signature.return_type
    value = call.converted(2, row_type.dtype)
    for i in range(len(row_type)):
        kept = builder.select(builder.icmp_signed("==", index, index.type(i)), value, builder.extract_value(row, i))
        row = builder.insert_value(row, kept, i)
    return row


@emitted_by(_emit_with_item)
def with_item(row: Row, index: int, value: float) -> Row:
    """A copy of a row, with the number at one index replaced."""
    return (*row[:index], float(value), *row[index + 1 :])


@kernel
def item(row: Row, index: int) -> float:
    """row[index], without the bounds check that could raise an exception."""
    value = row[0]
    for i in range(1, len(row)):
        value = row[i] if index == i else value
    return value


@kernel
def largest(row: Row) -> float:
    best = row[0]
    for i in range(1, len(row)):
        best = best if best > row[i] else row[i]
    return best


@kernel
def as_row(like: Row, array: np.ndarray) -> Row:
    """The first numbers of an array as a tuple, as many as `like` has."""
    for i in range(len(like)):
        like = with_item(like, i, array[i])
    return like


@kernel
def store_row(array: np.ndarray, row: Row) -> None:
    """Copy a row to the start of an array."""
    for i in range(len(row)):
        array[i] = row[i]


@summing_kernel
def dot_rows(zeros: Row, matrix: np.ndarray, vector: np.ndarray) -> Row:
    """The product matrix @ vector as a tuple of floats, as long as `zeros`."""
    totals = zeros
    for i in range(len(vector)):
        for row in range(len(zeros)):
            totals = with_item(totals, row, item(totals, row) + matrix[row, i] * vector[i])
    return totals
