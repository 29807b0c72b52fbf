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
from mcgui.storage.files import file_errors, write_bytes

LONGEST_COMMAND = 8000  # cmd takes 8,191 characters.
# PowerShell makes a list at a comma, and splits a word that begins like an option at a dot or a colon.
_BARE = re.compile(r"--[a-z-]+|[\w./][\w./=:+-]*", re.ASCII)
# Within double quotes these still mean something to some shell. PowerShell takes curly quotes for straight ones.
_SPECIAL = re.compile(r'["“”„$`%!]|\\\\|\\$')
_KEPT = re.compile(r"kept:([0-9a-f]{12}\.txt)")


def command_line(words: Iterable[str]) -> str:
    """Join arguments into one line that every shell reads alike. Any that is too long or unsafe goes in a file."""
    given = list(words)
    typed = [_shell_word(word) for word in given]
    for place in sorted(range(len(given)), key=lambda each: -len(given[each])):
        if len(" ".join(typed)) <= LONGEST_COMMAND:
            break
        typed[place] = _file_reference(given[place])
    return " ".join(typed)


def restored(word: str) -> str:
    """The text that a command-line argument `kept:NAME` stands for. Any other argument is returned as it is."""
    if not (kept := _KEPT.fullmatch(word)):
        return word
    path = _commands_folder() / kept[1]
    if not path.exists():
        raise InputError(f"{word} stands for the text in {path}, which is missing. Copy the command again.")
    with file_errors(path, "read"):
        return path.read_bytes().decode("utf-8", "surrogateescape")


def keep(text: str, ending: str) -> Path:
    """Store a long argument of a copied command in a file, named by its hash, to which the command then refers."""
    content = text.encode("utf-8", "surrogateescape")
    path = _commands_folder() / f"{hashlib.sha256(content).hexdigest()[:12]}.{ending}"
    with file_errors(path.parent, "create"):
        path.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(path, content)
    return path


def _shell_word(word: str) -> str:
    """An argument for a shell: bare, in double quotes, or if no quoting is safe, written to a file that it names."""
    # Windows PowerShell drops an empty argument.
    if not word or not word.isprintable() or _SPECIAL.search(word) or _KEPT.fullmatch(word):
        return _file_reference(word)
    return word if _BARE.fullmatch(word) else f'"{word}"'


def _file_reference(word: str) -> str:
    """Store a command-line argument that no shell can quote in a file, and return the reference `kept:NAME`."""
    return f"kept:{keep(word, 'txt').name}"


def _commands_folder() -> Path:
    return state_folder().absolute() / "commands"
