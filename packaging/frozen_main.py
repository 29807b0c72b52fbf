"""Where the standalone executable starts."""

import multiprocessing
import os
import sys

from mcgui.folders import cache_folder
from mcgui.students.guest import launcher

# PyInstaller gives matplotlib a new folder at each launch, so it would search the system's fonts every time.
os.environ["MPLCONFIGDIR"] = str(cache_folder() / "matplotlib")
# Programs that mcgui starts, such as a file manager, must not load the bundle's libraries.
os.environ.pop("LD_LIBRARY_PATH", None)
if original := os.environ.get("LD_LIBRARY_PATH_ORIG"):
    os.environ["LD_LIBRARY_PATH"] = original
os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"  # So that this executable, started again, finds them by itself.

multiprocessing.freeze_support()  # A worker of a user's program is this executable again.
if sys.argv[1:2] == [launcher.GUEST_FLAG]:  # And so is the program's own process.
    launcher.main(sys.argv[2])
else:
    from mcgui.cli.main import main

    raise SystemExit(main())
