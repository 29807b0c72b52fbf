"""The folders for mcgui's cache and its own state. MCGUI_HOME moves all of them under one folder."""

import contextlib
import hashlib
import os
import secrets
from pathlib import Path

import platformdirs

_CHECKSUM_BYTES = 32


def cache_folder() -> Path:
    """The folder for compiled kernels and cached optimal policies. It is safe to delete."""
    home = os.environ.get("MCGUI_HOME")
    return Path(home, "cache") if home else platformdirs.user_cache_path("mcgui", appauthor=False)


def state_folder() -> Path:
    """The folder for the app's preferences, its log, and autosaved runs."""
    home = os.environ.get("MCGUI_HOME")
    return Path(home, "state") if home else platformdirs.user_state_path("mcgui", appauthor=False)


def read_checked(path: Path) -> bytes | None:
    """The content of a cache file that is headed by its checksum, or None if it is missing or damaged."""
    try:
        whole = path.read_bytes()
    except OSError:
        return None
    checksum, content = whole[:_CHECKSUM_BYTES], whole[_CHECKSUM_BYTES:]
    return content if checksum == _checksum(path, content) else None


def write_checked(path: Path, content: bytes) -> None:
    """Write a cache file, headed by its checksum. A folder that cannot be written is no error."""
    partial = path.with_name(f"{secrets.token_hex(8)}.partial")
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(_checksum(path, content) + content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _checksum(path: Path, content: bytes) -> bytes:
    """A hash of a cache file's content and name, so that a file meant for another name counts as damaged."""
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + content).digest()
