"""Sums and updates at a short list of indices in a flat array, such as the weights of the active tiles.

Each function's Python says what it does. Its instructions take the indices in blocks of eight, written out in full, and
then the rest one by one. So no count is compiled in, yet a single block pays nothing for the loop.
"""

from collections.abc import Callable

import numpy as np
from llvmlite import ir

from mcgui.jit.decorators import emitted_by
from mcgui.jit.instructions import INT64, Call
from mcgui.jit.rows import Row, vector_width

BLOCK = 8
_BlockWriter = Callable[[ir.Value, int], ir.Value | None]


class _Writer:
    """Writes LLVM instructions that go through a list of indices. Among its `arguments`, an array is a pointer."""

    def __init__(self, call: Call) -> None:
        from numba import types

        self.builder = call.builder
        self.arguments = [
            call.array(kind, call.arguments[position]).data
            if isinstance(kind, types.Array)
            else call.converted(position, types.int64 if isinstance(kind, types.Integer) else kind)
            for position, kind in enumerate(call.signature.args)
        ]

    def pointer(self, array: ir.Value, index: ir.Value, length: int = 1) -> ir.Value:
        """A pointer to the number at an index of an array, or to a vector of `length` numbers that starts there."""
        pointer = self.builder.gep(array, [index], inbounds=True)
        if length == 1:
            return pointer
        return self.builder.bitcast(pointer, ir.VectorType(array.type.pointee, length).as_pointer())

    def pointers_to(self, indices: ir.Value, first: ir.Value, count: int) -> list[ir.Value]:
        """Pointers into a list of 32-bit indices: to a lone index, or to a block's indices two at a time."""
        start = self.pointer(indices, first)
        if count == 1:
            return [start]
        pairs = self.builder.bitcast(start, INT64.as_pointer())
        return [self.pointer(pairs, INT64(i)) for i in range(count // 2)]

    def indices_in(self, indices: ir.Value, first: ir.Value, count: int) -> list[ir.Value]:
        """`count` of a list's 32-bit indices, from `first` on, as 64-bit numbers."""
        builder, found = self.builder, []
        for pointer in self.pointers_to(indices, first, count):
            word = builder.zext(builder.load(pointer, align=4), INT64)
            found += [builder.and_(word, INT64(2**32 - 1)), builder.lshr(word, INT64(32))]
        return found[:count]

    def vector(self, numbers: list[ir.Value], length: int) -> ir.Value:
        """An LLVM vector that starts with these numbers and is padded with zeros."""
        vector = ir.VectorType(numbers[0].type, length)(None)
        for i, number in enumerate(numbers):
            vector = self.builder.insert_element(vector, number, INT64(i))
        return vector

    def sum(self, terms: list[ir.Value]) -> ir.Value:
        """The sum of the terms, added in pairs, which keeps the chain of dependent additions short."""
        half = len(terms) // 2
        return self.builder.fadd(self.sum(terms[:half]), self.sum(terms[half:])) if half else terms[0]

    def in_blocks(self, count: ir.Value, total: ir.Value, add: _BlockWriter) -> ir.Value:
        """Write loops over `count` indices: `add(first, size)` writes the work on a block, and may return a term.

        Returns the sum of the terms. `total` is a zero of their type.
        """
        builder = self.builder
        with builder.if_else(builder.icmp_unsigned("==", count, INT64(BLOCK)), likely=True) as (lone, other):
            with lone:
                term = add(INT64(0), BLOCK)
                branches = [(total if term is None else term, builder.block)]
            with other:
                whole = builder.and_(count, INT64(-BLOCK))
                total = self._loop(INT64(0), whole, BLOCK, total, add)
                branches.append((self._loop(whole, count, 1, total, add), builder.block))
        result = builder.phi(total.type)
        for branch in branches:
            result.add_incoming(*branch)
        return result

    def _loop(self, start: ir.Value, stop: ir.Value, size: int, total: ir.Value, add: _BlockWriter) -> ir.Value:
        """Write one loop from `start` to `stop` in steps of `size`, which adds the terms from `add` to `total`."""
        builder, before = self.builder, self.builder.block
        body, after = builder.append_basic_block(), builder.append_basic_block()
        builder.cbranch(builder.icmp_unsigned("!=", start, stop), body, after)
        builder.position_at_end(body)
        first, so_far = builder.phi(INT64), builder.phi(total.type)
        term = add(first, size)
        summed, following = so_far if term is None else builder.fadd(so_far, term), builder.add(first, INT64(size))
        again = builder.cbranch(builder.icmp_unsigned("!=", following, stop), body, after)
        again.set_metadata("llvm.loop", self._no_unrolling())
        builder.position_at_end(after)
        result = builder.phi(total.type)
        for merged, entering, looping in ((first, start, following), (so_far, total, summed), (result, total, summed)):
            merged.add_incoming(entering, before)
            merged.add_incoming(looping, body)
        return result

    def _no_unrolling(self) -> ir.Value:
        """LLVM metadata that keeps a loop from being unrolled or vectorised, which does not pay at these counts."""
        module = self.builder.module
        instruction = module.add_metadata(["llvm.loop.disable_nonforced"])
        note = ir.MDValue(module, [], str(len(module.metadata)))
        note.operands = (note, instruction)  # LLVM wants it to begin by naming itself.
        return note


def _emit_sum_rows_at(call: Call) -> ir.Value:
    builder, write, length = call.builder, _Writer(call), len(call.signature.return_type)
    (row, array, starts, count), width = write.arguments, max(vector_width(length), 2)

    def add(first: ir.Value, size: int) -> ir.Value:
        indices = write.indices_in(starts, first, size)
        if size > 1 and length > 1:
            return write.sum([builder.load(write.pointer(array, each, width), align=8) for each in indices])
        # A vector cannot be read from a number just written until that reaches the cache, so a lone row goes by number.
        rows = [write.pointer(array, each) for each in indices]
        columns = [[builder.load(write.pointer(row, INT64(i))) for row in rows] for i in range(length)]
        return write.vector([write.sum(column) for column in columns], width)

    total = write.in_blocks(count, write.vector([ir.DoubleType()(0)], width), add)
    for i in range(length):
        row = builder.insert_value(row, builder.extract_element(total, INT64(i)), i)
    return row


@emitted_by(_emit_sum_rows_at)
def sum_rows_at(zeros: Row, array: np.ndarray, starts: np.ndarray, count: int) -> Row:
    """The element-wise sum of a flat array's slices that begin at `starts`, such as active tiles' action values."""
    return tuple(sum_at(array, i, starts, count) for i in range(len(zeros)))


def _emit_sum_at(call: Call) -> ir.Value:
    builder, write = call.builder, _Writer(call)
    array, offset, indices, count = write.arguments
    array = write.pointer(array, offset)

    def add(first: ir.Value, size: int) -> ir.Value:
        return write.sum([builder.load(write.pointer(array, each)) for each in write.indices_in(indices, first, size)])

    return write.in_blocks(count, ir.DoubleType()(0), add)


@emitted_by(_emit_sum_at)
def sum_at(array: np.ndarray, offset: int, indices: np.ndarray, count: int) -> float:
    """The sum of an array's numbers at the first `count` indices, each shifted by `offset`."""
    return float(array[offset + indices[:count]].sum())


def _emit_add_at(call: Call) -> None:
    builder, write = call.builder, _Writer(call)
    array, offset, indices, count, amount = write.arguments
    shifted = write.pointer(array, offset)

    def add(first: ir.Value, size: int) -> None:
        for each in write.indices_in(indices, first, size):
            pointer = write.pointer(shifted, each)
            builder.store(builder.fadd(builder.load(pointer), amount), pointer)

    write.in_blocks(count, amount, add)


@emitted_by(_emit_add_at)
def add_at(array: np.ndarray, offset: int, indices: np.ndarray, count: int, amount: float) -> None:
    """Add an amount to an array's numbers at the first `count` indices, each shifted by `offset`."""
    array[offset + indices[:count]] += amount


def _emit_scaled_sums(call: Call) -> None:
    builder, write = call.builder, _Writer(call)
    out, left, i, right, j, factor, count = write.arguments

    def add(first: ir.Value, size: int) -> None:
        width = INT64(BLOCK) if isinstance(first, ir.Constant) else count  # A lone block's rows are found by shifts.
        rows = out, write.pointer(left, builder.mul(i, width)), write.pointer(right, builder.mul(j, width))
        # Not as a vector: taking the indices out of one again is slower than all the sums.
        for target, *terms in zip(*(write.pointers_to(each, first, size) for each in rows), strict=True):
            total = builder.add(*(builder.load(term, align=4) for term in terms))
            builder.store(builder.mul(total, builder.trunc(factor, total.type)), target, align=4)

    write.in_blocks(count, count, add)


@emitted_by(_emit_scaled_sums)
def scaled_sums(out: np.ndarray, left: np.ndarray, i: int, right: np.ndarray, j: int, factor: int, count: int) -> None:
    """out = (left[i] + right[j]) × factor, for tables whose rows hold `count` 32-bit indices. None may overflow."""
    out[:count] = (left[i] + right[j]) * factor


def _emit_scale_within(call: Call) -> None:
    builder, write = call.builder, _Writer(call)
    array, target, source, count, factor = write.arguments

    def add(first: ir.Value, size: int) -> None:
        numbers = builder.load(write.pointer(array, builder.add(source, first), size), align=8)
        scaled = builder.fmul(numbers, write.vector([factor] * size, size) if size > 1 else factor)
        builder.store(scaled, write.pointer(array, builder.add(target, first), size), align=8)

    write.in_blocks(count, count, add)


@emitted_by(_emit_scale_within)
def scale_within(array: np.ndarray, target: int, source: int, count: int, factor: float) -> None:
    """Copy `count` numbers within an array, times a factor. The two stretches must be the same, or not overlap."""
    array[target : target + count] = array[source : source + count] * factor
