"""Products of single-precision matrices, a tile of the result at a time.

A tile's sums stay in vector registers, which numba does not arrange by itself. Each sum is taken in order, so the
shape of the tiles, which depends on the processor, does not change a result. All matrices are C-contiguous.
"""

import functools
from typing import NamedTuple

import numpy as np
from llvmlite import ir

from mcgui.jit.arithmetic import unsigned
from mcgui.jit.decorators import emitted_by, kernel, large_kernel
from mcgui.jit.instructions import INT32, Call

_ALIGNMENT = INT32(4)
_LANES = 8  # Of an AVX2 register.
_TILE_ROWS = 6  # Six rows of two registers, and their operands, fill the 16 that AVX2 has.


class _Product(NamedTuple):
    """A matrix product to work out: out = max(left @ right, floor). The steps are `left`'s strides, in elements."""

    out: np.ndarray
    left: np.ndarray
    right: np.ndarray
    row_step: int
    inner_step: int
    floor: np.float32

    def fill(self, start: int) -> int:
        """Compute the matrix product into `out` from column `start` on, in plain Python. Returns the end column."""
        shape, steps = (len(self.out), len(self.right)), (4 * self.row_step, 4 * self.inner_step)
        left, end = np.ndarray(shape, np.float32, self.left, strides=steps), self.right.shape[1]
        self.out[:, start:end] = np.maximum(left @ self.right[:, start:], self.floor)
        return end


class _VectorWriter:
    """Writes LLVM instructions on single-precision vectors of one length."""

    def __init__(self, builder: ir.IRBuilder, lanes: int) -> None:
        self.builder, self.lanes = builder, lanes
        self.type, self.integers = ir.VectorType(ir.FloatType(), lanes), ir.VectorType(INT32, lanes)

    def repeated(self, value: ir.Value) -> ir.Value:
        """A vector with one value in every lane."""
        empty = ir.VectorType(value.type, self.lanes)(None)
        first = self.builder.insert_element(empty, value, INT32(0))
        return self.builder.shuffle_vector(first, empty, self.integers(None))

    def first_lanes(self, count: ir.Value) -> ir.Value:
        """A mask that selects the first `count` lanes."""
        count = self.repeated(self.builder.trunc(count, INT32))
        return self.builder.icmp_signed("<", self.integers(list(range(self.lanes))), count)

    def load(self, data: ir.Value, index: ir.Value, mask: ir.Value | None = None) -> ir.Value:
        if mask is None:
            return self.builder.load(self._address(data, index), align=4)
        return self._masked("load", self.type, self._address(data, index), _ALIGNMENT, mask, self.type(None))

    def store(self, vector: ir.Value, data: ir.Value, index: ir.Value, mask: ir.Value | None = None) -> None:
        if mask is None:
            self.builder.store(vector, self._address(data, index), 4)
        else:
            self._masked("store", ir.VoidType(), vector, self._address(data, index), _ALIGNMENT, mask)

    def _address(self, data: ir.Value, index: ir.Value) -> ir.Value:
        return self.builder.bitcast(self.builder.gep(data, [index]), self.type.as_pointer())

    def _masked(self, operation: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
        """Write a load or a store of only the lanes that a mask selects."""
        from numba.core.cgutils import get_or_insert_function

        kind = ir.FunctionType(result, [each.type for each in arguments])
        name = f"llvm.masked.{operation}.v{self.lanes}f32.p0"
        return self.builder.call(get_or_insert_function(self.builder.module, kind, name), arguments)


def _emit_tiles(height: int, avx2_width: int, avx512_width: int, call: Call) -> ir.Value:
    """Write the instructions that fill a matrix product's tiles from a starting column on, as many as fit.

    Tiles that are one register wide are masked, and so reach the edge.
    """
    from numba.core import cgutils

    from mcgui.jit.cache import this_computer

    builder, arguments = call.builder, call.arguments
    width = avx512_width if "+avx512f" in this_computer()[1].features else avx2_width
    vectors, start, number = _VectorWriter(builder, width), arguments[0], arguments[0].type
    *arrays, row_step, inner_step, floor = cgutils.unpack_tuple(builder, arguments[1])
    out, left, right = map(call.array, call.signature.args[1], arrays)
    (rows, out_step), (inner, columns) = (cgutils.unpack_tuple(builder, each.shape) for each in (out, right))
    add, times, is_masked = builder.add, builder.mul, width == _LANES
    end = columns if is_masked else builder.sub(columns, builder.urem(builder.sub(columns, start), number(width)))
    last_row, sums = builder.sub(rows, number(1)), [cgutils.alloca_once(builder, vectors.type) for _ in range(height)]
    with (
        cgutils.for_range_slice(builder, start, end, number(width)) as (column, _),
        cgutils.for_range_slice(builder, number(0), rows, number(height)) as (top, _),
    ):
        mask = vectors.first_lanes(builder.sub(columns, column)) if is_masked else None
        wanted = [add(top, number(i)) for i in range(height)]
        # A tile that hangs over the bottom does the last row again.
        tile_rows = [builder.select(builder.icmp_signed("<", row, rows), row, last_row) for row in wanted]
        for total in sums:
            builder.store(vectors.type(None), total)
        with cgutils.for_range(builder, inner) as loop:
            from_right = vectors.load(right.data, add(times(loop.index, columns), column), mask)
            for row, total in zip(tile_rows, sums, strict=True):
                address = builder.gep(left.data, [add(times(row, row_step), times(loop.index, inner_step))])
                term = builder.fmul(vectors.repeated(builder.load(address)), from_right, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        floors = vectors.repeated(floor)
        for row, total in zip(tile_rows, map(builder.load, sums), strict=True):
            raised = builder.select(builder.fcmp_ordered("<", total, floors), floors, total)
            vectors.store(raised, out.data, add(times(row, out_step), column), mask)
    return end


@emitted_by(functools.partial(_emit_tiles, _TILE_ROWS, 16, 64))
def _fill_wide_tiles(start: int, product: _Product) -> int:
    """Fill a matrix product from column `start` in tiles several registers wide, and return the column reached."""
    return product.fill(start)


@emitted_by(functools.partial(_emit_tiles, 1, 64, 64))
def _fill_one_row_tiles(start: int, product: _Product) -> int:
    """Fill a matrix product that has a single row, from column `start`, and return the column reached."""
    return product.fill(start)


@emitted_by(functools.partial(_emit_tiles, _TILE_ROWS, _LANES, _LANES))
def _fill_narrow_tiles(start: int, product: _Product) -> int:
    """Fill a matrix product from column `start` to its edge, in tiles one register wide."""
    return product.fill(start)


@large_kernel
def _fill(product: _Product) -> None:
    """Work out a whole matrix product: in wide tiles, and then the columns left over in narrow ones."""
    done = _fill_one_row_tiles(0, product) if len(product.out) == 1 else _fill_wide_tiles(0, product)
    _fill_narrow_tiles(done, product)


@kernel
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray, floor: float) -> None:
    """Write max(left @ right, floor) into the leading columns of `out`."""
    _fill(_Product(out, left, right, left.shape[1], 1, np.float32(floor)))


@kernel
def multiply_transposed(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """Write left.T @ right into the leading columns of `out`."""
    _fill(_Product(out, left, right, 1, left.shape[1], np.float32(-np.inf)))


def _emit_transposed_square(call: Call) -> ir.Value:
    builder, arguments = call.builder, call.arguments
    vectors, (row, column), half = _VectorWriter(builder, _LANES), arguments[2:], _LANES // 2
    out, matrix = map(call.array, call.signature.args[:2], arguments)

    def offset(array: ir.Value, top: ir.Value, down: int, across: ir.Value) -> ir.Value:
        return builder.add(builder.mul(builder.add(top, top.type(down)), builder.extract_value(array.shape, 1)), across)

    lines = [vectors.load(matrix.data, offset(matrix, column, i, row)) for i in range(_LANES)]
    zips = [vectors.integers([first + i // 2 + i % 2 * _LANES for i in range(_LANES)]) for first in (0, half)]
    for _ in range(3):  # Three perfect shuffles of 64 numbers exchange their rows and columns.
        lines = [builder.shuffle_vector(lines[i], lines[i + half], order) for i in range(half) for order in zips]
    for i, line in enumerate(lines):
        vectors.store(line, out.data, offset(out, row, i, column))
    return arguments[0]


@emitted_by(_emit_transposed_square)
def _transpose_square(out: np.ndarray, matrix: np.ndarray, row: int, column: int) -> np.ndarray:
    """Fill the 8 × 8 square of `out` that starts at a row and a column, from the transposed matrix."""
    rows, columns = slice(row, row + _LANES), slice(column, column + _LANES)
    out[rows, columns] = matrix[columns, rows].T
    return out


@large_kernel
def transpose(matrix: np.ndarray, out: np.ndarray) -> None:
    """Write the transpose of a matrix into `out`, taking as many leading rows as `out` has columns."""
    rows, columns = out.shape
    for row in range(rows):
        in_squares = columns & -_LANES if row < rows & -_LANES else 0
        if row % _LANES == 0:
            for column in range(0, in_squares, _LANES):
                _transpose_square(out, matrix, row, column)
        for column in range(in_squares, columns):
            out[row, unsigned(column)] = matrix[unsigned(column), row]
