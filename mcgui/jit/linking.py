"""Teaching numba to call kernels.

numba's own overloads know a method by its name alone, compile again for every literal argument, and optimise and
make machine code at each level of calls. Here a method belongs to its class, and only the outermost kernel is
optimised, once, with all the others linked into it.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.core import compiler
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import lower_builtin

from mcgui.jit.cache import KernelCache
from mcgui.jit.decorators import OPTIONS, RECIPES, Index
from mcgui.jit.pipeline import InnerLibrary, KernelCompiler

_PLAIN_RESULTS = {None: types.none, float: types.float64, Index: types.uint64}
_method_templates: dict[Callable[..., Any], type] = {}


def dispatcher_for(function: Callable[..., Any]) -> Any:
    dispatcher = numba.njit(nogil=True, pipeline_class=KernelCompiler, **OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def declare_kernels() -> int:
    """Declare those that are new, and return how many there are."""
    for function in [each for each in list(RECIPES) if each not in _method_templates]:
        _declare(function)
    return len(_method_templates)


@functools.cache
def _compile(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    flags, target = compiler.Flags(), cpu_target.target_context
    cpu_target.options.parse_as_flags(flags, RECIPES[function].options | {"nopython": True, "no_cpython_wrapper": True})
    flags.no_compile = True
    library = InnerLibrary(target.codegen(), function.__qualname__)
    pipeline = KernelCompiler(cpu_target.typing_context, target, library, arguments, None, flags, {})
    return pipeline.compile_extra(function)


def _declare(function: Callable[..., Any]) -> None:
    emit = RECIPES[function].emit

    def signature(arguments: tuple[Any, ...], keywords: Any) -> Any:
        if keywords:
            raise TypeError(f"The kernel {function.__qualname__} takes its arguments by position")
        arguments = tuple(map(types.unliteral, arguments))
        if emit:
            return _PLAIN_RESULTS.get(function.__annotations__["return"], arguments[0])(*arguments)
        return _compile(function, arguments).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compiled = _compile(function, signature.args)
        context.add_linking_libs([compiled.library])
        return context.call_internal(builder, compiled.fndesc, signature, arguments)

    class AsFunction(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return signature(arguments, keywords)

    class AsMethod(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            whole = signature((self.this, *arguments), keywords)
            return whole.replace(args=whole.args[1:], recvr=whole.args[0])

    infer_global(function, types.Function(AsFunction))
    lower_builtin(function, types.VarArg(types.Any))(emit or call)
    _method_templates[function] = AsMethod


@infer_getattr
class _Methods(AttributeTemplate):
    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        template = _method_templates.get(getattr(owner.instance_class, name, None))  # type: ignore[arg-type]
        return template and types.BoundFunction(template, owner)
