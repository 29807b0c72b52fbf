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
import shutil
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numba
from llvmlite.binding import get_host_cpu_features, get_host_cpu_name, get_process_triple

from mcgui.folders import cache_folder, read_checked, write_checked
from mcgui.jit.versions import uses_private_api

PACKAGE = Path(__file__).parent.parent
SHIPPED = PACKAGE / "kernels"
# Any file of the lower layers may hold a constant that a kernel bakes in. Above them, only files with kernels count.
LOWER_LAYERS = ("jit", "core", "envs", "features", "learners")
KERNEL_LAYERS = (*LOWER_LAYERS, "training", "analysis")
# Another release may be running from its own folder, so only those that have long lain unused are removed.
UNUSED_SECONDS = 30 * 24 * 3600


class Processor(NamedTuple):
    """A kind of processor, by LLVM's name for it and a list of features such as "+avx2,-avx512f"."""

    name: str
    features: str

    def can_run(self, other: "Processor") -> bool:
        """Whether this processor has every feature that code compiled for the other may use."""
        return set(filter(None, other.features.split(","))) <= set(self.features.split(","))


# The levels of the x86-64 psABI. A level's name switches on exactly these features, so all of them must be checked.
_V3 = "+cx16,+sahf,+popcnt,+crc32,+sse3,+ssse3,+sse4.1,+sse4.2,+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+xsave"
_V4 = f"{_V3},+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl"
# What the standalone's kernels are compiled for, by the start of LLVM's triple, the fastest first.
# Every Arm Mac can do what the M1 can.
COMMON = {
    "x86_64": (Processor("x86-64-v4", _V4), Processor("x86-64-v3", _V3)),
    "arm64-apple": (Processor("apple-m1", ""),),
    "aarch64": (Processor("generic", ""),),
}


def common_processors(triple: str, host: Processor) -> list[Processor]:
    """The processor types for which the standalone app ships compiled kernels, and whose code the host can run."""
    return [each for start, kinds in COMMON.items() if triple.startswith(start) for each in kinds if host.can_run(each)]


@functools.cache
def source_stamp(package: Path = PACKAGE) -> str:
    """A hash of the sources and versions that compiled kernels depend on, which names their cache folder.

    The compile options are part of the sources.
    """
    # Not sys.version, whose build date can differ between a Python and the library that is frozen in its place.
    versions = sys.platform, tuple(sys.version_info), numba.__version__, uses_private_api(), numba.config.BOUNDSCHECK
    digest = hashlib.sha256(str(versions).encode())
    for layer in KERNEL_LAYERS:
        for path in sorted((package / layer).rglob("*.py")):
            source = path.read_bytes()
            if layer in LOWER_LAYERS or b"mcgui.jit.decorators" in source:
                digest.update(source)
    return digest.hexdigest()[:16]


@functools.cache
def this_computer() -> tuple[str, Processor]:
    """This computer's platform, as LLVM's target triple, and the processor that numba compiles for."""
    name, features = numba.config.CPU_NAME, numba.config.CPU_FEATURES
    host = Processor(name or get_host_cpu_name(), _host_features() if features is None else features)
    return get_process_triple(), host


def _host_features() -> str:
    """The features of this computer's processor that numba may use. NUMBA_ENABLE_AVX=0 takes some away."""
    try:
        features = get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on every system.
        return ""
    return features if numba.config.ENABLE_AVX else features.replace("+avx", "-avx")


def read_compiled(name: str, key: object) -> bytes | None:
    """A kernel's cached code that this processor can run, or None if it is missing or damaged."""
    triple, host = this_computer()
    for processor in common_processors(triple, host):
        if (content := read_checked(_path(SHIPPED, name, key, processor))) is not None:
            return content
    path = _path(cache_folder() / "kernels", name, key, host)
    with contextlib.suppress(OSError):
        os.utime(path.parent)
    return read_checked(path)


def write_compiled(name: str, key: object, content: bytes) -> None:
    """Keep a kernel's code in the user's cache, under its name and a key such as its signature."""
    kernels = cache_folder() / "kernels"
    write_checked(_path(kernels, name, key, this_computer()[1]), content)
    _remove_unused(kernels)


def _path(kernels: Path, name: str, key: object, processor: Processor) -> Path:
    """The file for one kernel, key and processor, under a folder of kernels."""
    architecture = this_computer()[0].partition("-")[0]  # On macOS the rest names the system's release.
    variant = hashlib.sha256(f"{key} {architecture} {processor.name} {processor.features}".encode())
    return kernels / source_stamp() / f"{name}-{variant.hexdigest()[:16]}.kernel"


def _remove_unused(kernels: Path) -> None:
    """Delete the cached kernels of other releases that have not been used for UNUSED_SECONDS."""
    with contextlib.suppress(OSError):
        for folder in kernels.glob("[0-9a-f]" * len(source_stamp())):
            if time.time() - folder.stat().st_mtime > UNUSED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
