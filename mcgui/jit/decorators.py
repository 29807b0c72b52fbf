"""The decorators that mark functions for compiling. numba is imported only when a kernel first runs.

A kernel is a plain function, or a method of a named tuple. Methods dispatch on the tuple's class at compile time,
which composes agents, features, problems and loops at no cost. Closures and jitclass would do that too, but never
reach numba's disk cache. Marking leaves a function as it is, so Python can call it too.
"""

import functools
import threading
from collections.abc import Callable
from typing import Annotated, Generic, NamedTuple, ParamSpec, TypeAlias, TypeVar

import numpy as np

from mcgui.jit.instructions import Emitter

Kernel: TypeAlias = Callable[..., object]
Function = TypeVar("Function", bound=Kernel)
Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
Index: TypeAlias = Annotated[int, "unsigned in machine code"]

# Kernels never allocate, so reference counting (_nrt) is off. Full fastmath would make isfinite(nan) true.
OPTIONS: dict[str, object] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False, "no_cfunc_wrapper": True}
INLINED = OPTIONS | {"forceinline": True}
_CHECKED_CALLS = 30  # Finding the machine code for some types costs about as much as checking them this often.


class Recipe(NamedTuple):
    """How a function is compiled: by numba with `options`, or from the LLVM instructions that `emit` writes."""

    options: dict[str, object]
    emit: Emitter | None = None


RECIPES: dict[Kernel, Recipe] = {}
_class_modules: dict[str, str] = {}
_lock = threading.Lock()


def kernel(function: Function) -> Function:
    """Mark a function or a named tuple's method as one that compiled code may call. It is inlined into its callers."""
    owner = function.__qualname__.rpartition(".")[0]
    # numba takes two named tuples with the same name and fields for one type.
    if owner and _class_modules.setdefault(owner, function.__module__) != function.__module__:
        raise TypeError(f"{_class_modules[owner]} already has a compiled class named {owner}")
    RECIPES[function] = Recipe(INLINED)
    return function


def summing_kernel(function: Function) -> Function:
    """A decorator for a compiled function whose sums may be reordered, so that they use vector instructions."""
    RECIPES[function] = Recipe(INLINED | {"fastmath": {"contract", "reassoc"}})
    return function


def large_kernel(function: Function) -> Function:
    """A decorator for a compiled function that is too large to be worth inlining into its callers."""
    RECIPES[function] = Recipe(OPTIONS)
    return function


def emitted_by(emit: Emitter) -> Callable[[Function], Function]:
    """A decorator for a function whose compiled form is the LLVM code that `emit` writes. Python runs its body.

    The kernel returns None, a float or an Index if it is annotated so, and otherwise the type of its first argument.
    """

    def mark(function: Function) -> Function:
        RECIPES[function] = Recipe({}, emit)
        return function

    return mark


def is_uncompiled(part: object) -> bool:
    """Whether an object holds plain Python code, such as a user's agent, and so cannot be passed to numba."""
    return getattr(part, "uncompiled", False)  # Named tuples cannot inherit a default, and this is asked at every call.


class entry(Generic[Arguments, Returned]):
    """A decorator for a numba function that Python calls. It is compiled lazily, cached, and releases the GIL.

    If its first argument `is_uncompiled`, as a plain Python agent is, the same code runs as Python.
    """

    def __init__(self, function: Callable[Arguments, Returned]) -> None:
        functools.update_wrapper(self, function)
        self._function = self._compiled = function
        self._as_python = np.errstate(over="ignore")(function)  # A random stream's counter wraps round.
        self._declared_count = 0

    def __call__(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        if is_uncompiled(arguments[0]):
            return self._as_python(*arguments, **keywords)
        if self._declared_count < len(RECIPES):
            from mcgui.jit import compiler

            with _lock:
                if self._compiled is self._function:
                    compiled = compiler.dispatcher_for(self._function)  # The same under NUMBA_DISABLE_JIT.
                    self._compiled = self._as_python if compiled is self._function else compiled
                self._declared_count = compiler.declare_kernels()
        return self._compiled(*arguments, **keywords)

    def for_fixed_types(self) -> Callable[Arguments, Returned]:
        """This function, for a caller whose arguments always have the same types. Others would corrupt memory.

        numba takes ten microseconds to check the types of nested tuples, so the checks stop after some calls.
        """
        calls, unchecked = 0, None

        def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
            nonlocal calls, unchecked
            if unchecked and not is_uncompiled(arguments[0]):
                return unchecked(*arguments, **keywords)
            calls, result = calls + 1, self(*arguments, **keywords)
            if calls > _CHECKED_CALLS and not is_uncompiled(arguments[0]):
                from mcgui.jit import compiler

                unchecked = compiler.machine_code(self._compiled, arguments)
            return result

        return call
