"""Open the desktop app."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from mcgui.cli.options import Parser
from mcgui.core.errors import InputError


def run(words: Sequence[str], commands: Iterable[str]) -> int:
    parser = Parser(prog="mcgui", add_help=False)
    parser.add_argument("--agent")
    options, words = parser.parse_known_args(words)
    if words and (meant := get_close_matches(words[0], commands, n=1, cutoff=0.75)):
        raise InputError(f"Unknown command {words[0]!r}. Did you mean {meant[0]}?")
    if len(words) > 1:
        raise InputError(f"The app opens one preset or file, but got {' '.join(words)}. See `mcgui --help`.")
    if words and words[0].lower().endswith(".py"):
        raise InputError(f"To run {words[0]} as an agent, write: mcgui --agent {words[0]}")
    from mcgui.gui.launch import launch

    return launch(words[0] if words else None, options.agent)
