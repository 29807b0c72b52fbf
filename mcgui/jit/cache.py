"""The disk cache of compiled kernels.

numba's own cache misses changes to a callee in another file, follows the working directory when frozen, runs damaged
machine code, and lets two processes number different signatures alike. This one keeps a file per signature, headed by
its checksum, in a per-user folder named by the sources. Other numba code in the process is not affected.

The standalone has such a folder inside the package, for common processors, which is read first and never written.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import shutil
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_name, get_process_triple
from numba.core.caching import NullCache
from numba.core.codegen import get_host_cpu_features
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from mcgui.folders import cache_folder, read_checked, write_checked
from mcgui.jit.processors import Processor, common_processors

PACKAGE = Path(__file__).parent.parent
SHIPPED = PACKAGE / "kernels"
# Any file of the lower layers may hold a constant that a kernel bakes in. Above them, only files with kernels count.
LOWER_LAYERS = ("jit", "core", "envs", "features", "learners")
KERNEL_LAYERS = (*LOWER_LAYERS, "training", "analysis")
# Another release may be running from its own folder, so only those that have long lain unused are removed.
UNUSED_SECONDS = 30 * 24 * 3600


@functools.cache
def source_stamp(package: Path = PACKAGE) -> str:
    """A hash of all that machine code depends on. The compile options are part of the sources."""
    # Not sys.version, whose build date can differ between a Python and the library that is frozen in its place.
    versions = sys.platform, tuple(sys.version_info), numba.__version__, numba.config.BOUNDSCHECK
    digest = hashlib.sha256(str(versions).encode())
    for layer in KERNEL_LAYERS:
        for path in sorted((package / layer).rglob("*.py")):
            source = path.read_bytes()
            if layer in LOWER_LAYERS or b"mcgui.jit." in source or b"mcgui.core.compiled" in source:
                digest.update(source)
    return digest.hexdigest()[:16]


@functools.cache
def this_computer() -> tuple[str, Processor]:
    """LLVM's triple, and the processor that numba compiles for."""
    name, features = numba.config.CPU_NAME, numba.config.CPU_FEATURES
    host = Processor(name or get_host_cpu_name(), get_host_cpu_features() if features is None else features)
    return get_process_triple(), host


def read_compiled(name: str, key: object) -> bytes | None:
    """Only what was made for a processor whose code this one can run. None if it is missing or damaged."""
    triple, host = this_computer()
    for processor in common_processors(triple, host):
        if (content := read_checked(_path(SHIPPED, name, key, processor))) is not None:
            return content
    path = _path(cache_folder() / "kernels", name, key, host)
    with contextlib.suppress(OSError):
        os.utime(path.parent)
    return read_checked(path)


def write_compiled(name: str, key: object, content: bytes) -> None:
    kernels = cache_folder() / "kernels"
    write_checked(_path(kernels, name, key, this_computer()[1]), content)
    _remove_unused(kernels)


class KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """None for a file that is missing or damaged. Compiling again replaces it."""
        target_context.refresh()
        code = read_compiled(self._name, signature)
        if code is None:
            return None
        try:
            return CompileResult._rebuild(target_context, *pickle.loads(zlib.decompress(code)))
        except Exception:  # It may name a class that cannot be imported here, such as one from a user's file.
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        write_compiled(self._name, signature, zlib.compress(dumps(compiled._reduce())))


def _path(kernels: Path, name: str, key: object, processor: Processor) -> Path:
    architecture = this_computer()[0].partition("-")[0]  # On macOS the rest names the system's release.
    variant = hashlib.sha256(f"{key} {architecture} {processor.name} {processor.features}".encode())
    return kernels / source_stamp() / f"{name}-{variant.hexdigest()[:16]}.kernel"


def _remove_unused(kernels: Path) -> None:
    with contextlib.suppress(OSError):
        for folder in kernels.glob("[0-9a-f]" * len(source_stamp())):
            if time.time() - folder.stat().st_mtime > UNUSED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
