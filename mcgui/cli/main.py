"""The `mcgui` command."""

import errno
import io
import os
import sys
from collections.abc import Sequence

from mcgui.cli import app, check, evaluate, new, presets, solve, study, sweep, train
from mcgui.cli.options import Parser
from mcgui.core.errors import InputError

COMMANDS = {
    "presets": presets,
    "train": train,
    "evaluate": evaluate,
    "solve": solve,
    "sweep": sweep,
    "study": study,
    "new": new,
    "check": check,
}
BAD_INPUT, INTERRUPTED = 2, 130
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _parser() -> Parser:
    parser = Parser(
        prog="mcgui",
        usage="mcgui [SOURCE | SAVED_FILE] [--agent FILE]\n       mcgui COMMAND ...",
        description="A laboratory for classic reinforcement learning. Without a command it opens the desktop app, "
        "on a preset, a TOML configuration, a saved run or comparison, or weights. --agent runs your own agent there.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", prog="mcgui")
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _discard_output() -> None:
    """Drop what standard output could not take, or Python would try again as it exits, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows' own encoding for pipes and files has no Greek letters.
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        first = words[0].lower().partition("=")[0] if words else ""
        if first == "--agent" or not (first in COMMANDS or first.startswith("-")):
            return app.run(words, COMMANDS)
        parsed = _parser().parse_args([words[0].lower(), *words[1:]])
        code = parsed.run(parsed) or 0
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
