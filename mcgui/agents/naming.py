"""Naming an agent. Only code that a user has named in this process is ever run: a description alone starts nothing."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mcgui.agents.adapter import Code
from mcgui.agents.describing import describe
from mcgui.agents.faults import AgentError
from mcgui.agents.loading import Source, read_source
from mcgui.agents.processes import give_back, take_spare
from mcgui.core.errors import InputError
from mcgui.learners.parts.own import OwnSettings
from mcgui.training.config import Config, plain_key

AgentSource = str | os.PathLike[str] | type


class Named(NamedTuple):
    code: Code
    echo: bool  # Whether what it prints also goes to standard error.


_named: dict[str, Named] = {}  # By digest.


class AgentNeededError(InputError):
    pass


NO_ANSWER = AgentError, AgentNeededError  # Why a run may be unable to show something.


def with_agent(source: Config, agent: Any, changes: Mapping[str, Any] | None = None, *, echo: bool = False) -> Config:
    """The source with this file or class as its learner, and the dotted keys on top. Calling again reloads the file."""
    # These come first, since the values that the source's learner hands on depend on them.
    keys = {plain_key(key): value for key, value in (changes or {}).items()}
    early = {key for key in keys if key in ("learner.kind", "run.iterations") or key.startswith(("env.", "features."))}
    source = source.changed({key: keys[key] for key in early})
    if isinstance(agent, str | os.PathLike):
        code, child = read_source(agent), take_spare()
        try:
            config = child.call(None, (describe, code, source), code.path, id)
        finally:
            give_back(child)
    else:
        code, config = agent, describe(agent, source)
    _named[config.own_agent.digest] = Named(code, echo)
    return config.changed({key: keys[key] for key in keys if key not in early or key == "env.max_steps"})


def agent_name(agent: AgentSource) -> str:
    """The title of a learner made from it."""
    return Path(agent).name if isinstance(agent, str | os.PathLike) else getattr(agent, "__name__", "")


def named_code(config: Config) -> Named | None:
    return _named.get(config.learner.about.digest) if isinstance(config.learner, OwnSettings) else None


def named_file(config: Config) -> Source | None:
    """The file that the user named for it, as it was then."""
    named = named_code(config)
    return named.code if named and isinstance(named.code, Source) else None


def agent_argument(config: Config) -> str:
    """What follows --agent in a command that repeats it."""
    return file.path if (file := named_file(config)) else config.learner.title


def needs_agent(config: Config) -> bool:
    """Whether it was made with an agent that the user has not named, so that it can be shown but not run."""
    return isinstance(config.learner, OwnSettings) and named_code(config) is None


def require_agent(config: Config) -> None:
    if needs_agent(config):
        raise AgentNeededError(
            f"This was made with the agent {config.learner.title}, and code runs only when you name its file. "
            "Add --agent FILE, or open the agent in the window."
        )
