"""From a student's file to its Agent class. This runs the file, so call it only for one that the user named."""

import importlib
import inspect
import itertools
import linecache
import os
import sys
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from mcgui.agents.faults import AgentError, fault_of
from mcgui.core.errors import InputError

__all__ = ["AgentError", "Source", "keywords_of", "load_agent", "read_source"]

MAX_BYTES = 2**22
_numbers = itertools.count()
_folders: set[str] = set()  # Those that were put on the path, so that one student never imports another's module.


class Source(NamedTuple):
    """A file's text at the moment when it was named. Saving the file again does not change a run under way."""

    path: str
    text: str


def read_source(path: str | os.PathLike[str]) -> Source:
    """Nothing is run."""
    file = Path(path).expanduser().absolute()
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise AgentError(f"Cannot read {file}: {error.strerror or error}.") from None
    if len(content) > MAX_BYTES:
        raise AgentError(f"An agent's file may have {MAX_BYTES // 2**20} MB at most.", str(file))
    if file.suffix.lower() == ".ipynb":
        raise AgentError("This is a notebook. Copy the Agent class into a .py file.", str(file))
    try:
        return Source(str(file), decode_source(content))
    except (SyntaxError, UnicodeError):
        reason = "Python reads UTF-8, and this file is in another encoding, such as UTF-16 or ANSI. Save it as UTF-8."
        raise AgentError(reason, str(file)) from None


def load_agent(file: str | os.PathLike[str] | Source) -> type:
    """Run the file as a new module, with its folder open to imports, and return its Agent class."""
    return load_with_modules(file if isinstance(file, Source) else read_source(file))[0]


def load_with_modules(source: Source) -> tuple[type, list[ModuleType]]:
    """Also the file's module and those that it imported from its folder. The next loading gets new ones."""
    path, text = source
    folder, known = Path(path).parent, set(sys.modules)
    module = ModuleType(f"mcgui_agent_{next(_numbers)}")
    vars(module).update(__file__=path, input=refuse_input, exit=sys.exit, quit=sys.exit)
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
    # Last, so that a student's random.py or mcgui.py cannot stand in for the real one.
    sys.path[:] = [*(each for each in sys.path if each not in _folders), str(folder)]
    if sys.path.count(str(folder)) == 1:
        _folders.add(str(folder))
    importlib.invalidate_caches()
    try:
        exec(compile(text, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise fault_of(error, path) from None
    finally:
        del sys.modules[module.__name__]
        siblings = [sys.modules.pop(name) for name in sorted(set(sys.modules) - known) if _is_in(folder, name)]
    return checked_class(_agent_in(module, path), path), [module, *siblings]


def _is_in(folder: Path, name: str) -> bool:
    file, top = getattr(sys.modules[name], "__file__", None) or "", name.partition(".")[0]
    is_there = Path(file) == folder / f"{top}.py" or Path(file).is_relative_to(folder / top)
    return file.endswith(".py") and is_there and top != "mcgui"


def checked_class(agent: Any, file: str | None = None) -> type:
    """Refuse what cannot be called as the loop will call it."""
    if not isinstance(agent, type):
        raise AgentError(f"An agent must be a class or the path of a file, not a {type(agent).__name__}.", file)
    if not any(callable(getattr(agent, name, None)) for name in ("act", "values")):  # On a chain, it need not act.
        raise AgentError(f"{agent.__name__} has no method act(self, state).", file)
    try:
        inspect.signature(agent).bind("task")
    except (TypeError, ValueError):
        reason = f"{agent.__name__} must begin __init__(self, task), and every further argument needs a default."
        raise AgentError(reason, file) from None
    return agent


def keywords_of(agent: type) -> dict[str, Any]:
    """The keywords after `task` whose defaults can be typed: bool, int, float, str, None, or a row of numbers."""
    _, *rest = inspect.signature(agent).parameters.values()
    named = {each.name: _plain(each.default) for each in rest if each.kind is not each.POSITIONAL_ONLY}
    return {name: value for name, value in named.items() if _can_be_typed(value)}


def refuse_input(prompt: object = "") -> NoReturn:
    raise InputError("The agent called input(), and nobody can answer it. Make the value a keyword of __init__.")


def _agent_in(module: ModuleType, path: str) -> Any:
    """`Agent`, or else the file's one class that can act."""
    if hasattr(module, "Agent"):
        return module.Agent
    own = {each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__}
    acting = [each for each in own if hasattr(each, "act") or hasattr(each, "learn")]
    if len(acting) != 1:
        raise AgentError("The file has no class named Agent.", path)
    return acting[0]


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return tuple(map(_plain, value)) if type(value) in (list, tuple) else value


def _can_be_typed(value: Any) -> bool:
    if type(value) is tuple:
        return all(type(each) in (int, float) for each in value)
    return value is None or type(value) in (bool, int, float, str)
