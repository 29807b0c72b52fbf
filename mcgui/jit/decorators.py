"""How code is marked for compiling. numba is imported only when a kernel first runs.

A kernel is a plain function, or a method of a named tuple. Methods dispatch on the tuple's class at compile time,
which composes agents, features, problems and loops at no cost. Closures and jitclass would do that too, but never
reach numba's disk cache. Marking leaves a function as it is, so Python can call it too.
"""

import functools
import threading
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, ParamSpec, TypeAlias, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
Index: TypeAlias = Annotated[int, "unsigned in machine code"]

# Kernels never allocate, so reference counting (_nrt) is off. Full fastmath would make isfinite(nan) true.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False, "no_cfunc_wrapper": True}


class Recipe(NamedTuple):
    """How a kernel becomes machine code: numba compiles it with `options`, or `emit` writes its instructions."""

    options: dict[str, Any]
    emit: Callable[..., Any] | None = None


RECIPES: dict[Callable[..., Any], Recipe] = {}
_class_modules: dict[str, str] = {}
_lock = threading.Lock()


def kernel(function: Function) -> Function:
    """Let other kernels call this function or named-tuple method. It is inlined into them."""
    owner = function.__qualname__.rpartition(".")[0]
    # numba takes two named tuples with the same name and fields for one type.
    if owner and _class_modules.setdefault(owner, function.__module__) != function.__module__:
        raise TypeError(f"{_class_modules[owner]} already has a compiled class named {owner}")
    RECIPES[function] = Recipe(OPTIONS | {"forceinline": True})
    return function


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they use vector instructions."""
    RECIPES[function] = Recipe(OPTIONS | {"forceinline": True, "fastmath": {"contract", "reassoc"}})
    return function


def large_kernel(function: Function) -> Function:
    """A kernel that does so much per call that inlining it would only slow compiling."""
    RECIPES[function] = Recipe(OPTIONS)
    return function


def emitted_by(emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """A kernel whose instructions `emit` writes. It returns None, a float, an Index or its first argument's type."""

    def mark(function: Function) -> Function:
        RECIPES[function] = Recipe({}, emit)
        return function

    return mark


def entry(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """A kernel that Python calls. It releases the GIL, and its machine code is cached on disk.

    If its first argument says that it is `uncompiled`, as a plain Python agent does, the same code runs as Python.
    """
    dispatcher: Any = None
    known = 0

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        nonlocal dispatcher, known
        if getattr(arguments[0], "uncompiled", False):
            return function(*arguments, **keywords)
        if known < len(RECIPES):
            from mcgui.jit import linking

            with _lock:
                dispatcher = dispatcher or linking.dispatcher_for(function)
                known = linking.declare_kernels()
        return dispatcher(*arguments, **keywords)

    return call
