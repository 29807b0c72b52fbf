"""The autosaves of release 0.1, which lie loose in the state folder. They are listed there, and never deleted."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock

# A pattern within the state folder, the kind of file, and its title in the list of recent work.
AUTOSAVES: tuple[tuple[str, Literal["run", "comparison"], str], ...] = (
    ("last-run.mcgui", "run", "The last run of an earlier release"),
    ("last-comparison.mcgui", "comparison", "The last comparison of an earlier release"),
    ("recovery/*/run.mcgui", "run", "A run that an earlier release left open"),
)


def claim_crash(folder: Path, state_folder: Path) -> bool:
    """Whether an autosave's folder was left by a window that crashed. It is true only once for each."""
    if folder != state_folder:
        with suppress(OSError), FileLock(folder / "lock", timeout=0):
            (folder / "offered").touch(exist_ok=False)
            return True
    return False
