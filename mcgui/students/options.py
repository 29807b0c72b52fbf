"""The options that say how to run a user's program: `--values`, `--python` and its own arguments."""

import os
import shlex
from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from mcgui.core.errors import InputError
from mcgui.learners.parts.own import ScriptSettings
from mcgui.students.describing import ProgramFile
from mcgui.students.programs import AgentSource, ScriptOptions, agent_name, program_of
from mcgui.students.snapshots import is_program_file
from mcgui.training.config import Config

GIVE_VALUES = 'Give an expression of `state` for them, such as --values "agent.q(state)".'

Source = TypeVar("Source")
Agent = TypeVar("Agent")


def with_options(
    sources: Sequence[Source],
    agents: Sequence[Agent],
    values: str | None,
    python: str | os.PathLike[str] | None,
    arguments: Sequence[str],
) -> tuple[list[Source], list[Agent]]:
    """A command's sources and agents, with the options attached to those that are programs' files."""
    if (values or python or arguments) and not any(map(is_program_file, [*sources, *agents])):
        raise InputError("--values, --python and arguments after -- are for a .py or .ipynb file, and none is named.")
    attach = partial(ProgramFile.of, values=values, python=python, arguments=arguments)
    return list(map(attach, sources)), list(map(attach, agents))


def require_options(config: Config, agent: AgentSource) -> None:
    """Refuse to repeat a script's run unless the user gives the `--values`, `--python` and arguments that it had."""
    if isinstance(script := config.learner, ScriptSettings) and config.program_name == agent_name(agent):
        given = agent.options if isinstance(agent, ProgramFile) else ScriptOptions()
        if (script.about.values and not given.values) or (script.about.arguments and not given.arguments):
            words = shlex.join(option_words(ScriptOptions(script.about.values, None, script.about.arguments)))
            raise InputError(f"This was made with options that a file cannot give. If you trust them, add: {words}")


def options_of(config: Config) -> ScriptOptions:
    """The options with which the user has named a configuration's program."""
    program = program_of(config)
    return program.options if program else ScriptOptions()


def option_keywords(options: ScriptOptions) -> dict[str, object]:
    """A user's program's options (values, Python, arguments) as keywords of `mcgui.train`."""
    keywords = {"values": options.values, "python": options.python, "arguments": list(options.arguments)}
    return {name: value for name, value in keywords.items() if value}


def option_words(options: ScriptOptions) -> list[str]:
    """A user's program's options (values, Python, arguments) as the last words of a command line."""
    # Parentheses, since a word that begins with a minus sign would be taken for an option.
    values = f"({options.values})" if options.values.startswith("-") else options.values
    named = [word for pair in (("--values", values), ("--python", options.python)) if pair[1] for word in pair]
    return [*map(str, named), *(["--", *options.arguments] if options.arguments else [])]
