"""Sums and updates at a short list of places in a flat array, such as the weights of the active tiles.

Each function's Python says what it does. Its instructions take the places in blocks of eight, written out in full, and
then the rest one by one. So no count is compiled in, yet a single block pays nothing for the loop.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mcgui.jit.decorators import emitted_by
from mcgui.jit.rows import Row, to_row, vector_width

BLOCK = 8


class _Writer:
    """Writes one call's instructions. An array among the `arguments` is a pointer to its numbers."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        from llvmlite import ir
        from numba import types

        self.ir, self.builder, self.index = ir, builder, ir.IntType(64)
        self.arguments = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else context.cast(builder, value, kind, types.int64 if isinstance(kind, types.Integer) else kind)
            for kind, value in zip(signature.args, arguments, strict=True)
        ]

    def pointer(self, array: Any, index: Any, length: int = 1) -> Any:
        """To a number, or to a vector of several."""
        pointer = self.builder.gep(array, [index], inbounds=True)
        if length == 1:
            return pointer
        return self.builder.bitcast(pointer, self.ir.VectorType(array.type.pointee, length).as_pointer())

    def words(self, places: Any, first: Any, count: int) -> list[Any]:
        """Pointers to a lone place, or to a block's places two at a time."""
        start = self.pointer(places, first)
        if count == 1:
            return [start]
        pairs = self.builder.bitcast(start, self.index.as_pointer())
        return [self.pointer(pairs, self.index(i)) for i in range(count // 2)]

    def places(self, places: Any, first: Any, count: int) -> list[Any]:
        builder, found = self.builder, []
        for pointer in self.words(places, first, count):
            word = builder.zext(builder.load(pointer, align=4), self.index)
            found += [builder.and_(word, self.index(2**32 - 1)), builder.lshr(word, self.index(32))]
        return found[:count]

    def vector(self, numbers: list[Any], length: int) -> Any:
        vector = self.ir.VectorType(numbers[0].type, length)(None)
        for i, number in enumerate(numbers):
            vector = self.builder.insert_element(vector, number, self.index(i))
        return vector

    def sum(self, terms: list[Any]) -> Any:
        """In pairs, which keeps the chain of dependent additions short."""
        half = len(terms) // 2
        return self.builder.fadd(self.sum(terms[:half]), self.sum(terms[half:])) if half else terms[0]

    def in_blocks(self, count: Any, total: Any, add: Callable[[Any, int], Any]) -> Any:
        """Call `add(first, size)` for each block. `total` is a zero, to which all that they return is added."""
        builder = self.builder
        with builder.if_else(builder.icmp_unsigned("==", count, self.index(BLOCK)), likely=True) as (lone, other):
            with lone:
                term = add(self.index(0), BLOCK)
                ways = [(total if term is None else term, builder.block)]
            with other:
                whole = builder.and_(count, self.index(-BLOCK))
                total = self._loop(self.index(0), whole, BLOCK, total, add)
                ways.append((self._loop(whole, count, 1, total, add), builder.block))
        result = builder.phi(total.type)
        for way in ways:
            result.add_incoming(*way)
        return result

    def _loop(self, start: Any, stop: Any, size: int, total: Any, add: Callable[[Any, int], Any]) -> Any:
        builder, before = self.builder, self.builder.block
        body, after = builder.append_basic_block(), builder.append_basic_block()
        builder.cbranch(builder.icmp_unsigned("!=", start, stop), body, after)
        builder.position_at_end(body)
        first, so_far = builder.phi(self.index), builder.phi(total.type)
        term = add(first, size)
        summed, following = so_far if term is None else builder.fadd(so_far, term), builder.add(first, self.index(size))
        again = builder.cbranch(builder.icmp_unsigned("!=", following, stop), body, after)
        again.set_metadata("llvm.loop", self._as_written())
        builder.position_at_end(after)
        result = builder.phi(total.type)
        for merged, entering, looping in ((first, start, following), (so_far, total, summed), (result, total, summed)):
            merged.add_incoming(entering, before)
            merged.add_incoming(looping, body)
        return result

    def _as_written(self) -> Any:
        """A loop's note against unrolling and vectorising, which at these counts cost more than they save."""
        module = self.builder.module
        instruction = module.add_metadata(["llvm.loop.disable_nonforced"])
        note = self.ir.MDValue(module, [], str(len(module.metadata)))
        note.operands = (note, instruction)  # LLVM wants it to begin by naming itself.
        return note


def _emit_sum_rows_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    write, length = _Writer(context, builder, signature, arguments), len(signature.return_type)
    (zeros, array, starts, count), width = write.arguments, max(vector_width(length), 2)

    def add(first: Any, size: int) -> Any:
        places = write.places(starts, first, size)
        if size > 1 and length > 1:
            return write.sum([builder.load(write.pointer(array, each, width), align=8) for each in places])
        # A vector cannot be read from a number just written until that reaches the cache, so a lone row goes by number.
        rows = [write.pointer(array, each) for each in places]
        columns = [[builder.load(write.pointer(row, write.index(i))) for row in rows] for i in range(length)]
        return write.vector([write.sum(column) for column in columns], width)

    total = write.in_blocks(count, write.vector([write.ir.DoubleType()(0)], width), add)
    return to_row(builder, total, zeros, length, write.index)


@emitted_by(_emit_sum_rows_at)
def sum_rows_at(zeros: Row, array: np.ndarray, starts: np.ndarray, count: int) -> Row:
    """The sum of the rows that begin at these places."""
    return tuple(sum_at(array, i, starts, count) for i in range(len(zeros)))


def _emit_sum_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    write = _Writer(context, builder, signature, arguments)
    array, offset, places, count = write.arguments
    array = write.pointer(array, offset)

    def add(first: Any, size: int) -> Any:
        return write.sum([builder.load(write.pointer(array, each)) for each in write.places(places, first, size)])

    return write.in_blocks(count, write.ir.DoubleType()(0), add)


@emitted_by(_emit_sum_at)
def sum_at(array: np.ndarray, offset: int, places: np.ndarray, count: int) -> float:
    return float(array[offset + places[:count]].sum())


def _emit_add_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    write = _Writer(context, builder, signature, arguments)
    array, offset, places, count, amount = write.arguments
    shifted = write.pointer(array, offset)

    def add(first: Any, size: int) -> None:
        for each in write.places(places, first, size):
            pointer = write.pointer(shifted, each)
            builder.store(builder.fadd(builder.load(pointer), amount), pointer)

    write.in_blocks(count, amount, add)
    return context.get_dummy_value()


@emitted_by(_emit_add_at)
def add_at(array: np.ndarray, offset: int, places: np.ndarray, count: int, amount: float) -> None:
    array[offset + places[:count]] += amount


def _emit_scaled_sums(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    write = _Writer(context, builder, signature, arguments)
    out, left, right, factor, count = write.arguments

    def add(first: Any, size: int) -> None:
        # Not as a vector: taking the places out of one again is slower than all the sums.
        for target, *terms in zip(*(write.words(each, first, size) for each in (out, left, right)), strict=True):
            total = builder.add(*(builder.load(term, align=4) for term in terms))
            builder.store(builder.mul(total, builder.trunc(factor, total.type)), target, align=4)

    write.in_blocks(count, count, add)
    return context.get_dummy_value()


@emitted_by(_emit_scaled_sums)
def scaled_sums(out: np.ndarray, left: np.ndarray, right: np.ndarray, factor: int, count: int) -> None:
    """For 32-bit indices that do not overflow."""
    out[:count] = (left[:count] + right[:count]) * factor


def _emit_scale_within(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    write = _Writer(context, builder, signature, arguments)
    array, target, source, count, factor = write.arguments

    def add(first: Any, size: int) -> None:
        numbers = builder.load(write.pointer(array, builder.add(source, first), size), align=8)
        scaled = builder.fmul(numbers, write.vector([factor] * size, size) if size > 1 else factor)
        builder.store(scaled, write.pointer(array, builder.add(target, first), size), align=8)

    write.in_blocks(count, count, add)
    return context.get_dummy_value()


@emitted_by(_emit_scale_within)
def scale_within(array: np.ndarray, target: int, source: int, count: int, factor: float) -> None:
    """The two stretches are the same, or apart."""
    array[target : target + count] = array[source : source + count] * factor
