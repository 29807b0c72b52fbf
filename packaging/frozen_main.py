"""Where the standalone executable starts."""

import multiprocessing
import os

from mcgui.cli.main import main
from mcgui.folders import cache_folder

# PyInstaller gives matplotlib a new folder at each launch, so it would search the system's fonts every time.
os.environ["MPLCONFIGDIR"] = str(cache_folder() / "matplotlib")
# Programs that mcgui starts, such as a file manager, must not load the bundle's libraries.
os.environ.pop("LD_LIBRARY_PATH", None)
if original := os.environ.get("LD_LIBRARY_PATH_ORIG"):
    os.environ["LD_LIBRARY_PATH"] = original

multiprocessing.freeze_support()  # An agent's process is this executable again.
raise SystemExit(main())
