"""The systems for which the locked packages are built."""

import platform
import sys
import sysconfig
from typing import NamedTuple

NEWEST_PYTHON = (3, 15)
NEWEST_PYTHON_ON_INTEL_MACS = (3, 13)
MACOS_13 = (22,)  # As a release of Darwin. Some builds of Python give every recent macOS as 10.16.
OLDEST_GLIBC = {"x86_64": (2, 34), "aarch64": (2, 39)}


class System(NamedTuple):
    name: str  # As in sys.platform.
    machine: str
    release: tuple[int, ...]  # Of Darwin or glibc. It is empty on Windows, and with another C library.
    python: tuple[int, int]
    is_64_bit: bool = True
    is_standard_python: bool = True


def this_system() -> System:
    release = platform.release() if sys.platform == "darwin" else ""
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        release = platform.libc_ver()[1]
    return System(
        sys.platform,
        platform.machine(),
        tuple(int(part) for part in release.split(".") if part.isdigit()),
        sys.version_info[:2],
        is_64_bit=sys.maxsize > 2**32,
        is_standard_python=sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED"),
    )


def obstacle(system: System) -> str | None:
    """Why the packages cannot be installed there, if that is known."""
    if not system.is_64_bit:
        return "This Python is 32-bit, and numba and Qt are built only for 64 bits. Use a 64-bit Python."
    if not system.is_standard_python:
        return "Qt is built only for standard CPython, not for free-threaded builds or PyPy. Use a standard one."
    if system.name == "darwin" and system.release < MACOS_13:
        return "mcgui's Qt needs macOS 13 or newer, and this Mac has an older one."
    if system.name == "darwin" and system.machine == "x86_64" and system.python > NEWEST_PYTHON_ON_INTEL_MACS:
        return (
            f"The last numba for Intel Macs needs Python {_dotted(NEWEST_PYTHON_ON_INTEL_MACS)} or older, and this is "
            f"{_dotted(system.python)}. Use an older Python or, on Apple silicon, one that is built for arm64."
        )
    if system.name == "win32" and system.machine == "ARM64" and system.python < (3, 12):
        return "numba for Windows on Arm needs Python 3.12 or newer."
    if system.name == "linux" and system.machine in OLDEST_GLIBC:
        if system.release < (oldest := OLDEST_GLIBC[system.machine]):
            present = _dotted(system.release) or "another C library"
            return f"mcgui's Qt needs glibc {_dotted(oldest)} or newer, and this Linux has {present}."
    elif system.name not in ("darwin", "win32"):
        return f"numba and Qt are not built for {system.name} on {system.machine}."
    if system.python > NEWEST_PYTHON:
        return f"The locked packages are built for Python up to {_dotted(NEWEST_PYTHON)}. Use one of those."
    return None


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
