"""Compiling kernels through numba's public API alone, for versions of numba whose internals are not tested.

The results are the same as with `private_api.py`. Compiling is slower, since numba optimises at each level of calls.
"""

import contextlib
import io
import tempfile
import threading
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numba
from numba import types
from numba.extending import is_jitted, overload_method, register_jitable

from mcgui.jit.cache import read_compiled, write_compiled
from mcgui.jit.decorators import INLINED, OPTIONS, RECIPES, Kernel

if TYPE_CHECKING:
    from numba.core.dispatcher import Dispatcher

_method_names: set[str] = set()
_lock = threading.Lock()  # numba's cache folder is one setting for the whole process.


def declare(function: Kernel) -> None:
    """Let compiled code call a kernel, as a function and as a method of the named tuples that have it."""
    register_jitable(**RECIPES[function].options)(function)
    if "." in function.__qualname__ and function.__name__ not in _method_names:
        _method_names.add(function.__name__)
        _declare_method(function.__name__)


def _declare_method(name: str) -> None:
    """Let compiled code call the methods with this name. numba knows a method by its name alone, not by its class."""

    # Of all tuples, since numba asks about a subclass first, and a named tuple may have a field with this name.
    @overload_method(types.BaseTuple, name, jit_options=INLINED)
    def choose(self, *arguments):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN002, ANN202
        method = getattr(self.instance_class, name, None) if isinstance(self, types.BaseNamedTuple) else None
        return (lambda self, *arguments: method(self, *arguments)) if method in RECIPES else None


def dispatcher_for(function: Kernel) -> "Dispatcher":
    """numba's wrapper of an entry kernel, which compiles it for each signature or loads it from mcgui's cache."""
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    if is_jitted(dispatcher):  # Not so under NUMBA_DISABLE_JIT.
        compile_plainly = dispatcher.compile
        dispatcher.compile = lambda signature: _compile_or_load(dispatcher, compile_plainly, signature)
    return dispatcher


def _compile_or_load(dispatcher: "Dispatcher", compile_plainly: Callable[..., object], signature: object) -> object:
    """Compile or load one signature. numba's own cache gets a temporary folder, which mcgui's cache keeps as a zip.

    So numba never meets a file that is stale, damaged or being written by another process.
    """
    name = f"{dispatcher.py_func.__module__}.{dispatcher.py_func.__name__}"

    def compile_from(archive: bytes | None) -> object:
        with tempfile.TemporaryDirectory(prefix="mcgui-", ignore_cleanup_errors=True) as folder:
            files = _cache_under(dispatcher, Path(folder))
            if files and archive:
                zipfile.ZipFile(io.BytesIO(archive)).extractall(files)
            compiled = compile_plainly(signature)
            if files and signature not in dispatcher.stats.cache_hits:
                write_compiled(name, signature, _zipped(files))
            return compiled

    with _lock:
        if archive := read_compiled(name, signature):
            # It may name a class that cannot be imported here, such as one from a user's file.
            with contextlib.suppress(Exception):
                return compile_from(archive)
        try:
            return compile_from(None)
        except OSError:  # The temporary folder is full or cannot be made, which costs only the caching.
            return compile_plainly(signature)


def _cache_under(dispatcher: "Dispatcher", folder: Path) -> Path | None:
    """Switch on numba's cache inside a folder, and return where its files go, or None if they would go elsewhere."""
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        # A cache cannot be switched off again, so its place is first tried on another dispatcher.
        files = Path(numba.njit(cache=True)(dispatcher.py_func).stats.cache_path)
        if not files.is_relative_to(folder):
            return None
        dispatcher.enable_caching()
        return files
    except RuntimeError:  # numba finds no place for a function that has no source file.
        return None
    finally:
        numba.config.CACHE_DIR = users_folder


def _zipped(folder: Path) -> bytes:
    """The files of a folder, as the bytes of a zip file."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in folder.iterdir():
            archive.write(path, path.name)
    return content.getvalue()
