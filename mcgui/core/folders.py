"""Where mcgui keeps its own files. MCGUI_HOME moves all of them under one folder."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """Compiled kernels and optima: safe to delete."""
    home = os.environ.get("MCGUI_HOME")
    return Path(home, "cache") if home else platformdirs.user_cache_path("mcgui", appauthor=False)


def state_folder() -> Path:
    """Settings, the log, and runs kept for recovery."""
    home = os.environ.get("MCGUI_HOME")
    return Path(home, "state") if home else platformdirs.user_state_path("mcgui", appauthor=False)
