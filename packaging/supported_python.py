"""Import this first. It stops a Python too old to parse the other scripts, so it keeps to what Python 2 can read."""

import platform
import sys

OLDEST = (3, 11)

if sys.version_info < OLDEST:
    sys.exit(
        "mcgui needs Python " + ".".join(map(str, OLDEST)) + " or newer, but this is " + platform.python_version() + "."
    )
