"""Command lines that cmd, PowerShell and POSIX shells all read alike.

The three agree on double quotes around most text. What they would read differently is kept in a file of mcgui's own,
and the command names that file.
"""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from mcgui.core.errors import InputError
from mcgui.folders import state_folder
from mcgui.storage.files import naming, write_bytes

LONGEST_COMMAND = 8000  # cmd takes 8,191 characters.
# PowerShell makes a list at a comma, and splits a word that begins like an option at a dot or a colon.
_BARE = re.compile(r"--[a-z-]+|[\w./][\w./=:+-]*", re.ASCII)
# Within double quotes these still mean something to some shell. PowerShell takes curly quotes for straight ones.
_SPECIAL = re.compile(r'["“”„$`%!]|\\\\|\\$')
_KEPT = re.compile(r"kept:([0-9a-f]{12}\.txt)")


def command_line(words: Iterable[str]) -> str:
    given = list(words)
    typed = [_typed(word) for word in given]
    for place in sorted(range(len(given)), key=lambda each: -len(given[each])):
        if len(" ".join(typed)) <= LONGEST_COMMAND:
            break
        typed[place] = _kept(given[place])
    return " ".join(typed)


def restored(word: str) -> str:
    """The argument that a word of such a command stands for."""
    if not (kept := _KEPT.fullmatch(word)):
        return word
    path = _folder() / kept[1]
    if not path.exists():
        raise InputError(f"{word} stands for the text in {path}, which is missing. Copy the command again.")
    with naming(path, "read"):
        return path.read_bytes().decode("utf-8", "surrogateescape")


def keep(text: str, ending: str) -> Path:
    """A file for a command to name. It is named by its text, so a later command never changes an earlier one."""
    content = text.encode("utf-8", "surrogateescape")
    path = _folder() / f"{hashlib.sha256(content).hexdigest()[:12]}.{ending}"
    with naming(path.parent, "create"):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(path, content)
    return path


def _typed(word: str) -> str:
    # Windows PowerShell drops an empty argument.
    if not word or not word.isprintable() or _SPECIAL.search(word) or _KEPT.fullmatch(word):
        return _kept(word)
    return word if _BARE.fullmatch(word) else f'"{word}"'


def _kept(word: str) -> str:
    """Without its folder, whose own name may be one that the shells read differently."""
    return f"kept:{keep(word, 'txt').name}"


def _folder() -> Path:
    return state_folder().absolute() / "commands"
