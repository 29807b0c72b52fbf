"""How code is compiled. Every kernel gets its options here, and numba is imported only when one first runs.

A kernel is a plain function, or a method of a named tuple. Methods dispatch on the tuple's class at compile time,
which composes learners, features and loops at no cost. Closures and jitclass would do that too, but never reach
numba's disk cache.
"""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

# Kernels never allocate, so reference counting (_nrt) is off. Full fastmath would make isfinite(nan) true.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False, "no_cfunc_wrapper": True}
_INLINED = OPTIONS | {"forceinline": True}

_waiting: list[tuple[Callable[..., Any], dict[str, Any]]] = []
_method_names: set[str] = set()
_class_modules: dict[str, str] = {}
_lock = threading.Lock()


def kernel(function: Function) -> Function:
    """Let other kernels call this function or named-tuple method. It is inlined into them."""
    owner = function.__qualname__.rpartition(".")[0]
    # numba takes two named tuples with the same name and fields for one type.
    if owner and _class_modules.setdefault(owner, function.__module__) != function.__module__:
        raise TypeError(f"{_class_modules[owner]} already has a compiled class named {owner}")
    _waiting.append((function, _INLINED))
    return function


def summing_kernel(function: Function) -> Function:
    """A kernel function whose sums may be reordered, so that they use vector instructions."""
    _waiting.append((function, _INLINED | {"fastmath": {"contract", "reassoc"}}))
    return function


def large_kernel(function: Function) -> Function:
    """A kernel function that does so much per call that inlining it would only slow compiling."""
    _waiting.append((function, OPTIONS | {"forceinline": False}))
    return function


def entry(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """A kernel that Python calls. It releases the GIL, and its machine code is cached on disk."""
    dispatcher: Any = None

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        nonlocal dispatcher
        if dispatcher is None or _waiting:
            with _lock:
                _register_waiting()
                dispatcher = dispatcher or _dispatcher_for(function)
        return dispatcher(*arguments, **keywords)

    return call


def _dispatcher_for(function: Callable[..., Any]) -> Any:
    import numba

    from mcgui.core.cache import KernelCache

    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def _register_waiting() -> None:
    from numba import types
    from numba.extending import overload_method, register_jitable

    while _waiting:
        function, options = _waiting[-1]
        name = function.__name__
        if name == function.__qualname__:
            register_jitable(**options)(function)
        elif name not in _method_names:
            _method_names.add(name)
            overload_method(types.BaseNamedTuple, name, jit_options=options, strict=False)(_method_finder(function))
        _waiting.pop()


def _method_finder(example: Callable[..., Any]) -> Callable[..., Any]:
    """Methods of one name must take the same number of arguments, since numba reads it from this one function."""

    def find(self: Any, *arguments: Any) -> Any:
        return getattr(self.instance_class, example.__name__, None)

    find.__signature__ = inspect.signature(example)  # type: ignore[attr-defined]
    return find
