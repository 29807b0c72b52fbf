"""The `mcgui` command."""

import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from difflib import get_close_matches

from mcgui.cli.arguments import COMMANDS, app_parser, command_parser
from mcgui.core.errors import InputError
from mcgui.storage.commands import restored

BAD_INPUT, INTERRUPTED = 2, 130
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _open_app(words: Sequence[str]) -> int:
    """Open the desktop app on the preset or file that the arguments name. Returns the exit code."""
    if words and "." not in words[0] and (meant := get_close_matches(words[0], COMMANDS, n=1, cutoff=0.75)):
        raise InputError(f"Unknown command {words[0]!r}. Did you mean {meant[0]}?")
    given = app_parser().parse_words(words)
    gc.disable()  # Searching the imports for garbage would delay the window, which then collects by itself.
    try:
        from mcgui.gui.launch import launch, launch_lecture
        from mcgui.students.options import with_options

        sources, (agent,) = with_options(
            given.sources or [None], [given.agent], given.values, given.python, given.arguments
        )
        return launch_lecture(given.sources, agent) if len(sources) > 1 else launch(sources[0], agent)
    except InputError:
        gc.enable()
        raise


def _discard_output() -> None:
    """Drop what standard output could not take, or Python would try again as it exits, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the `mcgui` command with these arguments, or the program's own. Returns the exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows' own encoding for pipes and files has no Greek letters.
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")
    try:
        words = list(map(restored, sys.argv[1:] if arguments is None else arguments))
        first = words[0].lower().partition("=")[0] if words else ""
        if first in ("--agent", "--values", "--python") or not (first in COMMANDS or first.startswith("-")):
            return _open_app(words)
        parsed = command_parser().parse_words([words[0].lower(), *words[1:]])
        from mcgui.cli.commands import HANDLERS

        code = HANDLERS[parsed.command](parsed) or 0
        sys.stdout.flush()
        return code
    except InputError as error:
        print(f"mcgui: {error}", file=sys.stderr)
        return BAD_INPUT
    except MemoryError:
        print("mcgui: There is not enough memory. Use fewer runs, jobs or weights.", file=sys.stderr)
        return BAD_INPUT
    except BrokenPipeError:  # Whoever was reading, such as `head`, has had enough.
        _discard_output()
        return 0
    except OSError as error:
        if error.errno not in _NO_SPACE:
            raise
        print(f"mcgui: Cannot write {error.filename or 'the output'}: {error.strerror}.", file=sys.stderr)
        _discard_output()
        return BAD_INPUT
    except KeyboardInterrupt:
        print("mcgui: Interrupted.", file=sys.stderr, flush=True)
        os._exit(INTERRUPTED)  # A thread that is compiling cannot be stopped, and need not be waited for.
