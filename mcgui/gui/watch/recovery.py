"""Where the first release kept the last run."""

from pathlib import Path

from mcgui.core.folders import state_folder


def last_run_path() -> Path:
    return state_folder() / "last-run.mcgui"
