"""Which of numba's two APIs mcgui compiles through."""

import os

import numba

# To add a version, run the tests of jit/ and the contract tests with it. 0.62 is the last for Intel Macs.
TESTED_VERSIONS = {(0, 62), (0, 68)}


def uses_private_api() -> bool:
    """Whether numba's internals may be used: its version is a tested one, and MCGUI_NUMBA_API is not `public`."""
    forced_public = os.environ.get("MCGUI_NUMBA_API", "").strip().lower() == "public"
    return numba.version_info.short in TESTED_VERSIONS and not forced_public
