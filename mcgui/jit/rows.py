"""Short rows of numbers, such as a state or its action values. They are tuples, so their length is compiled in.

numba would handle a row number by number. The few instructions written here handle it as one vector.
"""

from typing import Any, TypeAlias

import numpy as np

from mcgui.jit.decorators import emitted_by, kernel, summing_kernel

Row: TypeAlias = tuple[float, ...]


def vector_width(length: int) -> int:
    """How many numbers `row_at` reads for a row. An array needs room for that after its last row begins."""
    return 1 << (length - 1).bit_length()


def to_row(builder: Any, vector: Any, row: Any, length: int, index: Any) -> Any:
    for i in range(length):
        row = builder.insert_value(row, builder.extract_element(vector, index(i)), i)
    return row


def _emit_with_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    row, index, value = arguments
    value = context.cast(builder, value, signature.args[2], signature.return_type.dtype)
    for i in range(len(signature.return_type)):
        kept = builder.select(builder.icmp_signed("==", index, index.type(i)), value, builder.extract_value(row, i))
        row = builder.insert_value(row, kept, i)
    return row


@emitted_by(_emit_with_item)
def with_item(row: Row, index: int, value: float) -> Row:
    return (*row[:index], float(value), *row[index + 1 :])


@kernel
def item(row: Row, index: int) -> float:
    """row[index], without the check that would raise."""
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
    """The first numbers of an array, as many as `like` has."""
    for i in range(len(like)):
        like = with_item(like, i, array[i])
    return like


@kernel
def store_row(array: np.ndarray, row: Row) -> None:
    for i in range(len(row)):
        array[i] = row[i]


@summing_kernel
def dot_rows(zeros: Row, matrix: np.ndarray, vector: np.ndarray) -> Row:
    """matrix @ vector, in one pass."""
    totals = zeros
    for i in range(len(vector)):
        for row in range(len(zeros)):
            totals = with_item(totals, row, item(totals, row) + matrix[row, i] * vector[i])
    return totals
