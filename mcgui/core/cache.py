"""The disk cache of compiled kernels.

numba's own cache misses changes to a callee in another file, follows the working directory when frozen, runs damaged
machine code, and lets two processes number different signatures alike. This one keeps a file per signature, headed by
its checksum, in a per-user folder named by the sources. Other numba code in the process is not affected.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from mcgui.core.checked import read_checked, write_checked
from mcgui.core.folders import cache_folder

PACKAGE = Path(__file__).parent.parent
# Any file of the lower layers may hold a constant that a kernel bakes in. Above them, only files with kernels count.
LOWER_LAYERS = ("core", "envs", "features", "learners")
KERNEL_LAYERS = (*LOWER_LAYERS, "training", "analysis")
# Another release may be running from its own folder, so only those that have long lain unused are removed.
UNUSED_SECONDS = 30 * 24 * 3600


@functools.cache
def source_stamp(package: Path = PACKAGE) -> str:
    """A hash of all that machine code depends on. The compile options are part of the sources."""
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for layer in KERNEL_LAYERS:
        for path in sorted((package / layer).rglob("*.py")):
            source = path.read_bytes()
            if layer in LOWER_LAYERS or b"mcgui.core.compiled" in source:
                digest.update(source)
    return digest.hexdigest()[:16]


class KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        self._folder = cache_folder() / "kernels" / source_stamp()

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """None for a file that is missing or damaged. Compiling again replaces it."""
        target_context.refresh()
        code = read_checked(self._path(signature, target_context.codegen()))
        if code is None:
            return None
        with contextlib.suppress(OSError):
            os.utime(self._folder)
        try:
            return CompileResult._rebuild(target_context, *pickle.loads(code))
        except Exception:  # It may name a class that cannot be imported here, such as one from a user's file.
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        write_checked(self._path(signature, compiled.codegen), dumps(compiled._reduce()))
        _remove_unused(self._folder.parent)

    def _path(self, signature: Any, codegen: Any) -> Path:
        variant = hashlib.sha256(f"{signature} {codegen.magic_tuple()}".encode())
        return self._folder / f"{self._name}-{variant.hexdigest()[:16]}.kernel"


def _remove_unused(kernels: Path) -> None:
    with contextlib.suppress(OSError):
        for folder in kernels.glob("[0-9a-f]" * len(source_stamp())):
            if time.time() - folder.stat().st_mtime > UNUSED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
