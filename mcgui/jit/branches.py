"""Hints for the processor's branch prediction. They change the speed, and no result."""

from llvmlite import ir

from mcgui.jit.decorators import emitted_by
from mcgui.jit.instructions import Call
from mcgui.jit.rows import Row


def _emit_rarely(call: Call) -> ir.Value:
    builder, (condition,) = call.builder, call.arguments
    bit = condition.type
    expect = builder.module.declare_intrinsic("llvm.expect", [bit], ir.FunctionType(bit, [bit, bit]))
    return builder.call(expect, [condition, bit(0)])


@emitted_by(_emit_rarely)
def rarely(condition: bool) -> bool:
    """A condition, marked as seldom true, so that the code that it guards leaves the registers to the usual path."""
    return condition


def _emit_by_branching(call: Call) -> ir.Value:
    builder, index = call.builder, call.arguments[0]
    last, after = len(call.signature.args[1]) - 1, builder.append_basic_block()
    with builder.goto_block(after):
        found = builder.phi(index.type)

    def return_constant(each: int) -> None:
        # Empty assembly keeps the compiler from merging the branches again.
        hidden = builder.asm(ir.FunctionType(index.type, [index.type]), "", "=r,0", [index.type(each)], True)
        found.add_incoming(hidden, builder.block)
        builder.branch(after)

    for each in range(last):
        with builder.if_then(builder.icmp_signed("==", index, index.type(each))):
            return_constant(each)
    return_constant(last)
    builder.position_at_end(after)
    return found


@emitted_by(_emit_by_branching)
def by_branching(index: int, row: Row) -> int:
    """Return `index` unchanged, but through branches, so that the CPU's branch prediction can start later work."""
    return index
