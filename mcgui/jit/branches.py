"""Hints for the processor's branch prediction. They change the speed, and no result."""

from typing import TypeVar

from llvmlite import ir

from mcgui.jit.decorators import emitted_by, kernel
from mcgui.jit.instructions import Call

Number = TypeVar("Number", int, float)
_MOST_MISSES = 64  # Of the last 256 guesses or so. With more wrong ones, waiting for the real value is quicker.


def _emit_rarely(call: Call) -> ir.Value:
    builder, (condition,) = call.builder, call.arguments
    bit = condition.type
    expect = builder.module.declare_intrinsic("llvm.expect", [bit], ir.FunctionType(bit, [bit, bit]))
    return builder.call(expect, [condition, bit(0)])


@emitted_by(_emit_rarely)
def rarely(condition: bool) -> bool:
    """A condition, marked as seldom true, so that the code that it guards leaves the registers to the usual path."""
    return condition


def _hidden(builder: ir.IRBuilder, number: ir.Value) -> ir.Value:
    """An integer passed through empty assembly, which the compiler can neither see through nor move."""
    return builder.asm(ir.FunctionType(number.type, [number.type]), "", "=r,0", [number], True)


@emitted_by(lambda call: _hidden(call.builder, call.arguments[0]))
def behind_branch(number: int) -> int:
    """Return an integer unchanged, but keep the `if` around this call a branch, so that nothing waits for its test."""
    return number


def _emit_compute_now(call: Call) -> None:
    (number,) = call.arguments
    call.builder.asm(ir.FunctionType(ir.VoidType(), [number.type]), "", "X", [number], True)


@emitted_by(_emit_compute_now)
def compute_now(number: float) -> None:
    """Have a number computed at this point. The compiler reuses it where the same expression comes again."""


def _emit_assuming(call: Call) -> ir.Value:
    builder, (value, _) = call.builder, call.arguments
    if not isinstance(value.type, ir.IntType):
        return value
    guess = call.converted(1, call.signature.return_type)
    copy, wrong = _hidden(builder, guess), builder.block  # Or the compiler would use the value, which is equal.
    with builder.if_then(builder.icmp_signed("==", value, guess), likely=True):
        copy, right = _hidden(builder, copy), builder.block
    result = builder.phi(value.type)
    result.add_incoming(value, wrong)
    result.add_incoming(copy, right)
    return result


@emitted_by(_emit_assuming)
def _assuming(value: Number, guess: Number) -> Number:
    """Return `value`. If it is an integer, the processor goes on with `guess` meanwhile, and starts again if wrong."""
    return value


@kernel
def predicted(value: Number, guess: Number, misses: int) -> tuple[Number, int]:
    """Return `value` unchanged, but let later work start from `guess` while such guesses are mostly right.

    `misses` is a moving average of the wrong guesses, in 256ths. It starts at 0, and is returned up to date.
    """
    if misses < _MOST_MISSES:
        value = _assuming(value, guess)
    return value, misses + (16 if value != guess else 0) - (misses >> 4)
