"""Loading the Agent class from a user's file. This runs the file, so use it only for one that the user named."""

import builtins
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from mcgui.core.errors import InputError
from mcgui.students.errors import ProgramError
from mcgui.students.guest import files, headless
from mcgui.students.guest.server import failure_of
from mcgui.students.guest.undo import Undo
from mcgui.students.guest.values import users_modules


class AgentFile(NamedTuple):
    """A file's path, and its Python text at the moment when it was named."""

    path: str
    text: str


AgentCode = AgentFile | type


class LoadedAgent(NamedTuple):
    """An Agent class, ready to be instantiated."""

    kind: type
    modules: list[ModuleType]  # The user's, whose variables the agent may change.
    reset: Callable[[], object]  # Puts those variables back as they were after loading.


_loaded: dict[AgentFile, LoadedAgent] = {}


def load_agent(code: AgentCode) -> LoadedAgent:
    """Load and check an Agent class, given directly or as a file. A file is run once, and only in a guest process."""
    if isinstance(code, type):
        return LoadedAgent(checked_class(code), [], bool)
    if code not in _loaded:
        module = _run_as_module(code)
        modules = users_modules()
        undo = Undo(modules, with_generators=False)
        _loaded[code] = LoadedAgent(checked_class(_agent_in(module, code.path), code.path), modules, undo)
    return _loaded[code]


def _run_as_module(code: AgentFile) -> ModuleType:
    """Run an Agent's file as an imported module, so that its main block is left out."""
    assert files.mirror
    path, name = files.mirrored(files.mirror.root, code.path), Path(code.path).stem.replace(".", "_")
    # Pickle and numba's cache find a class by its module's name.
    module = sys.modules.setdefault(name := f"users_{name}" if name in sys.modules else name, ModuleType(name))
    module.__file__, sys.argv = path, [path]
    vars(builtins).update(input=_refuse_input, exit=sys.exit, quit=sys.exit)
    # After the standard library, which a user's random.py must not hide, and before the folders of whoever runs it.
    place = next((index for index, each in enumerate(sys.path) if files.is_users(each)), len(sys.path))
    sys.path.insert(place, str(Path(path).parent))
    headless.never_wait()
    if path.lower().endswith(".ipynb"):
        headless.stand_in_for_jupyter()
    try:
        exec(compile(code.text, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise ProgramError.at(*failure_of(error), code.path) from None
    return module


def checked_class(agent: object, file: str | None = None) -> type:
    """Return a user's agent class, or raise ProgramError if its constructor or methods do not fit the loop."""
    if not isinstance(agent, type):
        raise ProgramError(f"An agent must be a class or the path of a file, not a {type(agent).__name__}.", file)
    if not any(callable(getattr(agent, name, None)) for name in ("act", "values")):  # On a chain, it need not act.
        raise ProgramError(f"{agent.__name__} has no method act(self, state).", file)
    try:
        inspect.signature(agent).bind("task")
    except (TypeError, ValueError):
        reason = f"{agent.__name__} must begin __init__(self, task), and every further argument needs a default."
        raise ProgramError(reason, file) from None
    return agent


def keywords_of(agent: type) -> dict[str, Any]:
    """The keywords after `task` whose defaults can be typed: bool, int, float, str, None, or a row of numbers."""
    _, *rest = inspect.signature(agent).parameters.values()
    named = {each.name: _plain(each.default) for each in rest if each.kind is not each.POSITIONAL_ONLY}
    return {name: value for name, value in named.items() if _can_be_typed(value)}


def _refuse_input(prompt: object = "") -> NoReturn:
    raise InputError("The agent called input(), and nobody can answer it. Make the value a keyword of __init__.")


def _agent_in(module: ModuleType, path: str) -> object:
    """The module's class `Agent`, or else its only class with a method `act` or `learn`."""
    if hasattr(module, "Agent"):
        return module.Agent
    own = {each for each in vars(module).values() if isinstance(each, type) and each.__module__ == module.__name__}
    acting = [each for each in own if hasattr(each, "act") or hasattr(each, "learn")]
    if len(acting) != 1:
        raise ProgramError("The file has no class named Agent.", path)
    return acting[0]


def _plain(value: object) -> object:
    value = value.item() if isinstance(value, np.generic) else value
    return tuple(map(_plain, value)) if isinstance(value, list | tuple) and type(value) in (list, tuple) else value


def _can_be_typed(value: object) -> bool:
    if type(value) is tuple:
        return all(type(each) in (int, float) for each in value)
    return value is None or type(value) in (bool, int, float, str)
