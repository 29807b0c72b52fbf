"""Hints about branches. They change no result, only how well the processor runs ahead."""

from typing import Any

from mcgui.jit.decorators import emitted_by


def _emit_rarely(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    from llvmlite import ir

    bit = arguments[0].type
    expect = builder.module.declare_intrinsic("llvm.expect", [bit], ir.FunctionType(bit, [bit, bit]))
    return builder.call(expect, [arguments[0], bit(0)])


@emitted_by(_emit_rarely)
def rarely(condition: bool) -> bool:
    """The condition. What it guards is moved out of the way, and leaves the registers to the usual path."""
    return condition


def _emit_by_branching(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    from llvmlite import ir

    index, last, after = arguments[0], len(signature.args[1]) - 1, builder.append_basic_block()
    with builder.goto_block(after):
        found = builder.phi(index.type)

    def give(each: int) -> None:
        # Empty assembly keeps the compiler from merging the branches again.
        hidden = builder.asm(ir.FunctionType(index.type, [index.type]), "", "=r,0", [index.type(each)], True)
        found.add_incoming(hidden, builder.block)
        builder.branch(after)

    for each in range(last):
        with builder.if_then(builder.icmp_signed("==", index, index.type(each))):
            give(each)
    give(last)
    builder.position_at_end(after)
    return found


@emitted_by(_emit_by_branching)
def by_branching(index: int, row: tuple[Any, ...]) -> int:
    """An index into the row, found by branching, so that what needs it can start on the processor's guess."""
    return index
