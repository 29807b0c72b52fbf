"""The options that say how to run a user's program: `--values`, `--python` and its own arguments."""

import os
from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from mcgui.core.errors import InputError
from mcgui.students.describing import ProgramFile
from mcgui.students.snapshots import is_program_file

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
