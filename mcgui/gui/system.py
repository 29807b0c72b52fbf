"""What Qt needs from a Linux system, checked first: without it Qt aborts, or blames something else.

The set-up scripts use this before anything is installed, so it needs only the standard library.
"""

import ctypes
import os
import sys

from mcgui.core.errors import InputError

# Each library, with the Debian package that has it.
_ALWAYS = {
    "libGL.so.1": "libgl1",
    "libEGL.so.1": "libegl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_FOR_X11 = {
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
DEBIAN_PACKAGES = (*_ALWAYS.values(), *_FOR_X11.values())  # .ci/system-packages installs these.


def _loads(library: str) -> bool:
    """Whether a shared library can be loaded."""
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def check_libraries(x11: bool) -> None:
    """Raise InputError, with the command that installs them, if libraries that Qt needs on Linux are missing."""
    needed = _ALWAYS | (_FOR_X11 if x11 else {}) if sys.platform == "linux" else {}
    if missing := [library for library in needed if not _loads(library)]:
        raise InputError(
            f"Qt needs system libraries that are missing: {', '.join(missing)}. On Debian or Ubuntu, run:\n"
            f"  sudo apt-get install {' '.join(needed[library] for library in missing)}"
        )


def _x_server_answers() -> bool:
    """Whether the X server that DISPLAY names takes a connection."""
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    failed = xcb.xcb_connection_has_error(connection)
    if failed:  # A good one stays open, since a bare server such as Xvfb restarts when its last client leaves.
        xcb.xcb_disconnect(connection)
    return not failed


def check_system() -> None:
    """Raise InputError if Qt could not open a window here, for lack of libraries or of a display."""
    platform = os.environ.get("QT_QPA_PLATFORM") or ("wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb")
    x11 = sys.platform == "linux" and platform == "xcb"
    check_libraries(x11)
    if x11 and not _x_server_answers():
        display = os.environ.get("DISPLAY")
        raise InputError(
            "There is no display to open a window on "
            f"({f'DISPLAY={display} does not answer' if display else 'DISPLAY is not set'}). "
            "Start mcgui from a desktop, through `ssh -X`, or under `xvfb-run`. `mcgui train` needs no window."
        )
