"""Telling apart the files that the app can open."""

from pathlib import Path

from mcgui.storage.archives import archive_kind, is_archive
from mcgui.storage.configs import read_toml
from mcgui.storage.plain_tables import is_plain


def is_comparison(path: Path) -> bool:
    if is_plain(path):
        return False
    if is_archive(path):
        return archive_kind(path) == "comparison"
    return "vary" in {key.lower() for key in read_toml(path)}
