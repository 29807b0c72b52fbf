"""The programs that the user has named in this process. Only those are ever run: a description alone starts nothing."""

import ast
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from mcgui.learners.parts.own import SHIFT_KEY
from mcgui.students import likely_values
from mcgui.students.agent_classes import AgentCode, AgentFile
from mcgui.students.constants import Constant, constants_of, with_constants
from mcgui.students.errors import ProgramNeededError
from mcgui.students.guest.script import Script
from mcgui.students.snapshots import Snapshot, nodes_of, parse
from mcgui.training.config import Config

Route = tuple[tuple[float, float], ...]
AgentSource = str | os.PathLike[str] | type


@dataclass(frozen=True)
class ScriptOptions:
    """How the user wants a program run. These are never read from a file, since each of them can run code."""

    values: str = ""  # An expression of `state`.
    python: str | None = None
    arguments: tuple[str, ...] = ()


@dataclass(eq=False)
class Program:
    """A user's script, notebook or Agent, as it was when it was named."""

    origin: Snapshot | type  # A type is an Agent class of the host's own process.
    script_text: str | None = None  # None for an Agent.
    options: ScriptOptions = field(default_factory=ScriptOptions)
    echoes: bool = False  # Whether what it prints also goes to standard error.
    route: Route = ()  # If it is to repeat a check's run, the states through which that took the car.
    reads_other_files: bool = False  # Whether a run has read a file that the program's digest does not cover.
    time_limit: float = math.inf  # For each of its runs, in seconds of its own.

    @property
    def snapshot(self) -> Snapshot | None:
        return self.origin if isinstance(self.origin, Snapshot) else None

    @property
    def agent_code(self) -> AgentCode:
        return self.origin if isinstance(self.origin, type) else AgentFile(str(self.origin.path), self.origin.text)

    @cached_property
    def constants(self) -> dict[str, Constant]:
        return constants_of(self._trees[0], reserved=(SHIFT_KEY, "kind", "agent"))

    def script(self, values: Mapping[str, object]) -> Script:
        """The script to send to the process that runs it, with its top-level constants set to `values`."""
        assert self.snapshot
        assert self.script_text is not None
        chosen = {name: values[name.lower()] for name in self.constants if name.lower() in values}
        return self._script._replace(text=with_constants(self.script_text, self.constants, chosen))

    @cached_property
    def obeys_step_limit(self) -> bool:
        """Whether the script's episodes end at the step limit. They go on if it never reads `truncated`."""
        names = (node for tree in self._trees for node in nodes_of(tree) if isinstance(node, ast.Name))
        read = {each.id for each in names if isinstance(each.ctx, ast.Load)} - {"_"}
        flags = [each[3] for tree in self._trees for each in likely_values.step_targets(tree) if len(each) == 5]
        return not flags or any(not isinstance(each, ast.Name) or each.id in read for each in flags)

    @cached_property
    def _trees(self) -> list[ast.Module]:
        assert self.snapshot
        own, *others = self.snapshot.trees.values()
        return [own if self.script_text == self.snapshot.text else parse(self.script_text or ""), *others]

    @cached_property
    def _script(self) -> Script:
        """The description of this program for the process that runs it, still without its source text."""
        assert self.snapshot
        trees, returns = self._trees, likely_values.values_from_step(self._trees)
        candidates = likely_values.likely_values(trees, returns)
        expressions = [self.options.values] if self.options.values else [each.expression for each in candidates]
        return Script(
            str(self.snapshot.path),
            "",
            list(self.options.arguments),
            self.snapshot.is_notebook,
            self.snapshot.imports("gym"),
            returns,
            [tuple(each) for each in candidates],
            likely_values.names_behind(expressions, trees),
        )


named: dict[str, Program] = {}  # By digest.


def program_of(config: Config) -> Program | None:
    """The program that the user has named for this configuration's learner, if any."""
    return named.get(config.program_digest)


def program_path(config: Config) -> Path | None:
    """The file that the user has named for this configuration's learner, if any."""
    program = program_of(config)
    return program.snapshot.path if program and program.snapshot else None


def agent_name(agent: AgentSource) -> str:
    """The title of a learner that is made from this file or class."""
    return Path(agent).name if isinstance(agent, str | os.PathLike) else getattr(agent, "__name__", "")


def agent_argument(config: Config) -> str:
    """What follows --agent in a command that repeats this configuration."""
    return str(program_path(config) or config.learner.title)


def needs_program(config: Config) -> bool:
    """Whether a configuration's program has not been named by the user, so that it can be shown but not run."""
    return config.description is not None and program_of(config) is None


def require_program(config: Config) -> None:
    """Raise ProgramNeededError if the configuration's program has not been named."""
    if needs_program(config):
        raise ProgramNeededError(
            f"This was made with {config.learner.title}, and code runs only when you name its file. "
            "Add --agent FILE, or open that file in the window."
        )
