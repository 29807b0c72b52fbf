"""The autosaves of release 0.1, which lie loose in the state folder. They are listed there, and never deleted."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

# A pattern within the state folder, the kind of file, and its title in the list of recent work.
_AUTOSAVES = (
    ("last-run.mcgui", "run", "The last run of an earlier release"),
    ("last-comparison.mcgui", "comparison", "The last comparison of an earlier release"),
    ("recovery/*/run.mcgui", "run", "A run that an earlier release left open"),
)


def autosaves(state_folder: Path) -> Iterator[tuple[Path, dict[str, object]]]:
    """Each autosave that release 0.1 left, with the fields of its description in the recent work."""
    for pattern, kind, title in _AUTOSAVES:
        for path in state_folder.glob(pattern):
            with suppress(OSError):
                yield path, {"kind": kind, "title": title, "written": path.stat().st_mtime}


def claim_crash(folder: Path, state_folder: Path) -> bool:
    """Whether an old autosave was left by a window that crashed. Each is reported only once."""
    if folder != state_folder:
        with suppress(OSError), FileLock(folder / "lock", timeout=0):
            (folder / "offered").touch(exist_ok=False)
            return True
    return False
