import os
from pathlib import Path

# Tests never touch the user's own settings or cache, and need no display.
os.environ.setdefault("MCGUI_HOME", str(Path(__file__).parent.parent / "build" / "test-home"))
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
