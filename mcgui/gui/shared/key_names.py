"""The names of keys as this system's keyboards have them. Qt does this for menus, but not for other text."""

import re
import sys

_ON_MACOS = {
    r"Ctrl(?!-C)": "Cmd",  # Qt gives Cmd the shortcuts of Ctrl. A terminal's Ctrl-C is the same everywhere.
    r"Alt": "Option",
    r"Enter": "Return",
    r"(?:Shift\+)?F(?:1[0-2]|[1-9])": r"fn+\g<0>",
    r"Home": "fn+←",
    r"End(?! [a-z]{4})": "fn+→",  # Not in a name such as "End probability".
    r"Page Up": "fn+↑",
    r"Page Down": "fn+↓",
}


def with_key_names(text: str) -> str:
    """mcgui's own text, whose keys are named as on Windows and Linux, with them named as on this system."""
    for key, name in _ON_MACOS.items() if sys.platform == "darwin" else ():
        text = re.sub(rf"\b{key}\b", name, text)
    return text
