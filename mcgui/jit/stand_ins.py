"""Instructions that stand in for `int`, `min` and `max` in kernels."""

import operator
from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.cpython.builtins import do_minmax
from numba.extending import intrinsic

_NUMBERS = (types.Integer, types.Float, types.Boolean)


@intrinsic
def _int(typing: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, arguments[0], signature.args[0], signature.return_type)

    result = number if isinstance(number, types.Integer) else types.intp
    return (result(number), emit) if isinstance(number, _NUMBERS) else None


def _extreme(beats: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return do_minmax(context, builder, signature.args, arguments, beats)

    def extreme(typing: Any, first: Any, second: Any) -> Any:
        are_numbers = isinstance(first, _NUMBERS) and isinstance(second, _NUMBERS)
        return (typing.unify_types(first, second)(first, second), emit) if are_numbers else None

    return intrinsic(extreme)


# A built-in function, its number of arguments, and the instructions that stand in for it.
_STAND_INS = ((int, 1, _int), (min, 2, _extreme(operator.lt)), (max, 2, _extreme(operator.gt)))


@register_pass(mutates_CFG=False, analysis_only=False)
class WriteOutBuiltins(FunctionPass):
    """numba would compile `int`, `min` and `max` as whole functions, to machine code, for each type of argument."""

    _name = "mcgui_write_out_builtins"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for call in block.find_exprs("call"):
                callee, *others = state.func_ir._definitions[call.func.name]
                if isinstance(callee, ir.Global) and not (others or call.vararg or call.kws):
                    for builtin, count, stand_in in _STAND_INS:
                        if callee.value is builtin and len(call.args) == count:
                            callee.name, callee.value = f"_{callee.name}", stand_in
        return True
