"""The disk cache of compiled kernels.

numba's own cache misses changes to a callee in another file, follows the working directory when frozen, raises for
ever on a truncated file, and lets two processes number different signatures alike. This one keeps a file per
signature in a per-user folder named by the sources. Other numba code in the process is not affected.
"""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import IndexDataCacheFile, NullCache
from numba.core.compiler import CompileResult

from mcgui.core.folders import cache_folder

PACKAGE = Path(__file__).parent.parent
# Any file of the lower layers may hold a constant that a kernel bakes in. Above them, only files with kernels count.
LOWER_LAYERS = ("core", "envs", "features", "learners")
KERNEL_LAYERS = (*LOWER_LAYERS, "training", "analysis")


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
        target_context.refresh()
        stem = self._stem(signature, target_context.codegen())
        try:
            payload = self._file(stem).load(stem)
            return payload and CompileResult._rebuild(target_context, *payload)
        except Exception:  # A damaged file can raise anything. Compiling again replaces it.
            for path in self._folder.glob(f"{stem}*"):
                with contextlib.suppress(OSError):
                    path.unlink()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        stem = self._stem(signature, compiled.codegen)
        with contextlib.suppress(OSError):  # Without a cache, kernels still run.
            self._folder.mkdir(parents=True, exist_ok=True)
            self._file(stem).save(stem, compiled._reduce())

    def _stem(self, signature: Any, codegen: Any) -> str:
        variant = hashlib.sha256(f"{signature} {codegen.magic_tuple()}".encode())
        return f"{self._name}-{variant.hexdigest()[:16]}"

    def _file(self, stem: str) -> Any:
        return IndexDataCacheFile(str(self._folder), stem, source_stamp())
