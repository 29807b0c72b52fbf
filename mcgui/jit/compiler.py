"""Registering kernels with numba: by its private API on tested versions, and otherwise by its public one."""

import functools
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import typeof, types
from numba.extending import is_jitted, lower_builtin, type_callable

from mcgui.jit.decorators import RECIPES, Index, Kernel
from mcgui.jit.instructions import Call, Emitter
from mcgui.jit.versions import uses_private_api

if uses_private_api():
    from mcgui.jit.private_api import declare, dispatcher_for
else:
    from mcgui.jit.public_api import declare, dispatcher_for

__all__ = ["declare_kernels", "dispatcher_for", "machine_code"]

_ANNOTATED_RESULTS = {None: types.none, float: types.float64, Index: types.uint64}
_declared: set[Kernel] = set()


def declare_kernels() -> int:
    """Register with numba the functions marked `@kernel` since the last call, and return how many it now knows."""
    for function, recipe in list(RECIPES.items()):
        if function not in _declared:
            if recipe.emit:
                _declare_emitted(function, recipe.emit)
            else:
                declare(function)
            _declared.add(function)
    return len(_declared)


def machine_code(dispatcher: Any, arguments: Sequence[object]) -> Any:
    """The function that a numba dispatcher has already compiled for the types of these arguments."""
    if not is_jitted(dispatcher):  # As under NUMBA_DISABLE_JIT.
        return dispatcher
    return dispatcher.get_overload(tuple(map(typeof, arguments)))


def _declare_emitted(function: Kernel, emit: Emitter) -> None:
    """Register with numba a function whose LLVM instructions are written by hand, by `emit`."""

    @functools.wraps(function)
    def signature(*arguments: types.Type) -> object:
        arguments = tuple(map(types.unliteral, arguments))
        return _ANNOTATED_RESULTS.get(function.__annotations__["return"], arguments[0])(*arguments)

    def write(context: object, builder: ir.IRBuilder, signature: object, arguments: Sequence[ir.Value]) -> object:
        return emit(Call(context, builder, signature, arguments))

    type_callable(function)(lambda context: signature)
    lower_builtin(function, types.VarArg(types.Any))(write)
