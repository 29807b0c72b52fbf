"""Short rows of numbers, such as a state or its action values. They are tuples, so their length is compiled in.

numba would handle a row number by number. The few instructions written here handle it as one vector.
"""

from typing import Any, TypeAlias

from mcgui.core.arithmetic import unsigned
from mcgui.core.compiled import emitted_by, kernel, summing_kernel
from mcgui.core.records import Array

Row: TypeAlias = tuple[float, ...]
BLOCK = 8  # Loops over a few places go in blocks of this many, which the compiler writes out in full.


def vector_width(length: int) -> int:
    """How many numbers `row_at` reads for a row. An array needs room for that after its last row begins."""
    return 1 << (length - 1).bit_length()


def _vector_type(length: int) -> Any:
    from llvmlite import ir

    return ir.VectorType(ir.DoubleType(), vector_width(length))


def _to_vector(builder: Any, row: Any, length: int, index: Any) -> Any:
    vector = _vector_type(length)(None)
    for i in range(length):
        vector = builder.insert_element(vector, builder.extract_value(row, i), index(i))
    return vector


def _to_row(builder: Any, vector: Any, row: Any, length: int, index: Any) -> Any:
    for i in range(length):
        row = builder.insert_value(row, builder.extract_element(vector, index(i)), i)
    return row


def _emit_add_row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (total, array, start), length = arguments, len(signature.return_type)
    data = context.make_array(signature.args[1])(context, builder, array).data
    pointer = builder.bitcast(builder.gep(data, [start]), _vector_type(length).as_pointer())
    summed = builder.fadd(_to_vector(builder, total, length, start.type), builder.load(pointer, align=8))
    return _to_row(builder, summed, total, length, start.type)


@emitted_by(_emit_add_row)
def add_row(total: Row, array: Array, start: int) -> Row:
    """The total, plus the row that begins at `start` in a flat array."""
    return tuple(value + array[start + i] for i, value in enumerate(total))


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
def as_row(like: Row, array: Array) -> Row:
    """The first numbers of an array, as many as `like` has."""
    for i in range(len(like)):
        like = with_item(like, i, array[i])
    return like


@kernel
def store_row(array: Array, row: Row) -> None:
    for i in range(len(row)):
        array[i] = row[i]


@summing_kernel
def dot_rows(zeros: Row, matrix: Array, vector: Array) -> Row:
    """matrix @ vector, in one pass."""
    totals = zeros
    for i in range(len(vector)):
        for row in range(len(zeros)):
            totals = with_item(totals, row, item(totals, row) + matrix[row, i] * vector[i])
    return totals


@kernel
def sum_rows_at(zeros: Row, array: Array, starts: Array, count: int) -> Row:
    total, whole = zeros, count & -BLOCK
    for first in range(0, whole, BLOCK):
        for i in range(BLOCK):
            total = add_row(total, array, unsigned(starts[unsigned(first + i)]))
    for i in range(count & (BLOCK - 1)):
        total = add_row(total, array, unsigned(starts[unsigned(whole + i)]))
    return total


@kernel
def sum_at(array: Array, offset: int, places: Array, count: int) -> float:
    total, whole = 0.0, count & -BLOCK
    for first in range(0, whole, BLOCK):
        for i in range(BLOCK):
            total += array[unsigned(offset + places[unsigned(first + i)])]
    for i in range(count & (BLOCK - 1)):
        total += array[unsigned(offset + places[unsigned(whole + i)])]
    return total


@kernel
def add_at(array: Array, offset: int, places: Array, count: int, amount: float) -> None:
    whole = count & -BLOCK
    for first in range(0, whole, BLOCK):
        for i in range(BLOCK):
            array[unsigned(offset + places[unsigned(first + i)])] += amount
    for i in range(count & (BLOCK - 1)):
        array[unsigned(offset + places[unsigned(whole + i)])] += amount


def _emit_scaled_block(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    from llvmlite import ir

    *arrays, factor, start = arguments
    block = ir.VectorType(ir.IntType(32), BLOCK)
    out, left, right = (
        builder.bitcast(
            builder.gep(context.make_array(kind)(context, builder, array).data, [start]), block.as_pointer()
        )
        for kind, array in zip(signature.args, arrays, strict=False)
    )
    factors = block(None)
    for i in range(BLOCK):
        factors = builder.insert_element(factors, builder.trunc(factor, block.element), start.type(i))
    builder.store(builder.mul(builder.add(builder.load(left, align=4), builder.load(right, align=4)), factors), out, 4)
    return arrays[0]


@emitted_by(_emit_scaled_block)
def _scaled_block(out: Array, left: Array, right: Array, factor: int, start: int) -> Array:
    out[start : start + BLOCK] = (left[start : start + BLOCK] + right[start : start + BLOCK]) * factor
    return out


@kernel
def scaled_sums(out: Array, left: Array, right: Array, factor: int, count: int) -> None:
    """out = (left + right) × factor, for 32-bit indices."""
    whole = count & -BLOCK
    for first in range(0, whole, BLOCK):
        _scaled_block(out, left, right, factor, first)
    for i in range(count & (BLOCK - 1)):
        out[unsigned(whole + i)] = (left[unsigned(whole + i)] + right[unsigned(whole + i)]) * factor
